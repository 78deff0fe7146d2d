import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import { SHARED } from '../../../shared/base/names.js';
import { addressOf } from '../../../shared/base/roots.js';
import { Layout, REMOVALS } from '../../../shared/features/article/layout.js';
import { candidatesOf } from '../../../shared/state/register.js';
import { mapRoot } from '../../../shared/yjs/roots.js';
import type { Context } from '../../dispatch/context.js';
import type { Deferred } from '../../dispatch/handler.js';
import type { Workspace } from '../../engine/workspace.js';
import { rewindTo } from '../../history/rewind.js';
import { withoutWrite } from '../../history/undo-write.js';
import { layoutOf } from './sources.js';

const notRemoved = (id: string): CoslateError =>
  new CoslateError('not_found', `No section "${id}" has been removed, so there is none to restore. Check the id.`);

/** The item that records a section's last removal. */
function removalOf(context: Context, id: string): Y.ID {
  const layout = layoutOf(context);
  if (layout.exists(layout.keyOf(id))) {
    throw new CoslateError(
      'already_exists',
      `The article has a section "${id}". If that is a new one, read the removed one in the history instead.`,
    );
  }
  const [removal] = candidatesOf({ map: mapRoot(context.source(SHARED).doc, REMOVALS), key: id });
  if (!removal?.value) throw notRemoved(id);
  return removal.id;
}

/** Undoes a section's last removal. It gets its old key again, and so its status, and any words written since. */
export function restoreSection(first: Context<Workspace>, id: string): Deferred<Record<string, never>> {
  const removal = removalOf(first, id);
  return withoutWrite(first, SHARED, removal, async (context, target) => {
    if (!Y.compareIDs(removal, removalOf(context, id))) return restoreSection(context, id);
    const layout = layoutOf(context);
    const earlier = new Layout({ ...layout.sources, shared: target });
    const section = earlier.keyOf(id);
    if (!earlier.exists(section)) throw notRemoved(id);
    const only = (root: string): boolean => addressOf(root).name.startsWith(`article/${section.key}/`);
    await rewindTo(context, target, { counterAuthor: context.caller.name, only });
    layout.copyFields(earlier, section);
    return {};
  });
}
