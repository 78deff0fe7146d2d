import type * as Y from 'yjs';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { addressOf, rootName } from '../../../shared/base/roots.js';
import { FACT_MAPS, firstPath, PATHS, PREFIX } from '../../../shared/features/documents/ids.js';
import { pathProblem } from '../../../shared/features/documents/path.js';
import { OWNED_TEXTS } from '../../../shared/features/texts/roots.js';
import type { EventSubject } from '../../../shared/protocol/operations/feed.js';
import { fragmentOf } from '../../../shared/state/content.js';
import { candidatesOf } from '../../../shared/state/register.js';
import { mapRoot } from '../../../shared/yjs/roots.js';
import { annotationEvents, type FeedHooks, type Happening } from '../../feed/events.js';

const PATHS_ROOT = rootName('map', PATHS);
const FACT_ROOTS = FACT_MAPS.map((name) => rootName('map', name));

/** It does without the catalog, which every workspace that is written would otherwise have to build and keep up. */
function subjectOf(doc: Y.Doc | undefined, document: string): EventSubject {
  const given = doc?.share.has(PATHS_ROOT) && candidatesOf({ map: mapRoot(doc, PATHS), key: document })[0]?.value;
  return { document, path: typeof given === 'string' && !pathProblem(given) ? given : firstPath(document) };
}

const changed = (doc: Y.Doc, id: string): Happening => ({ type: 'content.changed', subject: subjectOf(doc, id) });

export const documentEvents: FeedHooks = {
  eventsOf(edit) {
    const { root, source, workspace } = edit;
    if (root.startsWith('text:'))
      return OWNED_TEXTS.find(source.name, root) ? undefined : [changed(source.doc, root.slice('text:'.length))];
    // An editor's rich text is a document, and its editor knows it as a root.
    if (addressOf(root).kind === 'doc' && fragmentOf(source.doc, root))
      return [{ type: 'content.changed', subject: { ...addressOf(root), ...subjectOf(source.doc, root) } }];
    if (!root.includes(PREFIX)) return undefined;
    if (FACT_ROOTS.includes(root)) return Array.from(edit.keys(), (id) => changed(source.doc, id));
    const annotations = workspace.environment.roots.annotationsIn(source.name, root);
    const doc = source.name === LEDGER ? workspace.contents.document(SHARED).built : source.doc;
    return annotations && annotationEvents(annotations.kind, edit, subjectOf(doc, annotations.text));
  },
};
