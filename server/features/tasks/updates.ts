import { isDeepStrictEqual } from 'node:util';
import type { Row } from '../../../shared/features/tasks/board.js';
import { SPECS, type Spec } from '../../../shared/features/tasks/records.js';
import type { TaskStore, Update } from './store.js';

const UPDATES_KEPT = 16;

/** Replaces fields of a task's spec, and keeps what they held outside the ledger, for a revert. */
export async function changeSpec(store: TaskStore, { id, spec }: Row, changes: Partial<Spec>): Promise<void> {
  const { ledger, caller, workspace } = store.context;
  // The keys are those of the type.
  const fields = (Object.keys(changes) as (keyof Spec)[]).filter((one) => !isDeepStrictEqual(changes[one], spec[one]));
  if (fields.length === 0) return;
  ledger.map<Spec>(SPECS).set(id, { ...spec, ...changes, updated: true });
  const was = Object.fromEntries(fields.map((field) => [field, spec[field]]));
  const update = { by: caller.name, revision: workspace.contents.nextRevision, fields, was };
  const earlier = spec.updated ? await store.updates(id) : [];
  store.setUpdates(id, [...earlier.slice(1 - UPDATES_KEPT), update]);
}

/** For each field that a member was the last to change since a revision, the first of its changes in a row. */
export function ownUpdates(updates: readonly Update[], member: string, since: number): Map<keyof Spec, Update> {
  const own = new Map<keyof Spec, Update>();
  for (const update of updates.filter(({ revision }) => revision > since)) {
    for (const field of update.fields) {
      if (update.by !== member) own.delete(field);
      else if (!own.has(field)) own.set(field, update);
    }
  }
  return own;
}
