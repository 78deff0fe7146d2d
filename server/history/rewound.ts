import { LEDGER } from '../../shared/base/names.js';
import { rootName } from '../../shared/base/roots.js';
import type { Work } from '../../shared/base/slices.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import type { Context } from '../dispatch/context.js';
import type { Workspace } from '../engine/workspace.js';
import type { Change } from './rewind.js';

type Named = Pick<Result<'history.restore'>, 'changed' | 'approvals' | 'versions'>;

/** Says what a restore or a revert has changed, once all of it is written. A document goes by its present path. */
export function* nameChanges(context: Context<Workspace>, partition: string, changes: readonly Change[]): Work<Named> {
  const { roots } = context.workspace.environment;
  const subjectOf = roots.subjects && (yield* roots.subjects.in(context.source(partition)));
  const textCalled = (name: string): string => rootName('text', subjectOf?.(rootName('text', name))?.path ?? name);
  const [changed, approvals, versions] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const noteRecord = (home: string, root: string): void => {
    const found = roots.annotationsIn(home, root);
    if (found?.kind === 'approvals') approvals.add(textCalled(found.text));
    if (found?.kind === 'versions') versions.add(textCalled(found.text));
  };
  for (const { root, key } of changes) {
    const path = roots.subjects?.concerns(root) ? subjectOf?.(root, key)?.path : undefined;
    changed.add(path === undefined ? root : `${root.startsWith('text:') ? 'text' : 'document'}:${path}`);
    noteRecord(partition, root);
    yield;
  }
  // Features write their records in the ledger themselves, so only the open commit knows of them all.
  const ledger = context.workspace.contents.edited().find(({ name }) => name === LEDGER);
  for (const root of ledger?.doc.share.keys() ?? []) {
    if (ledger?.changed(root)) noteRecord(LEDGER, root);
    yield;
  }
  return {
    changed: [...changed],
    ...(approvals.size > 0 && { approvals: [...approvals] }),
    ...(versions.size > 0 && { versions: [...versions] }),
  };
}
