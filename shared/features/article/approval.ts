import { type Approval, type ApprovalRecord, approvalOf, approvalsOf } from '../../annotations/approvals.js';
import { type Version, versionsOf } from '../../annotations/versions.js';
import type { Unsubscribe } from '../../state/source.js';
import { textRoot } from '../../yjs/roots.js';
import type { StoredMachine, Transition } from '../machines/machine.js';
import { annotatedDraft } from './drafts.js';
import { contentName, type Layout, type SectionKey } from './layout.js';
import { type SectionEvent, type SectionStatus, sectionMachine } from './machines.js';

/**
 * The approval that makes a section complete, if it is. With `undone`, its last moves, the one that did before those.
 */
export function standingApproval(
  layout: Layout,
  section: SectionKey,
  undone: readonly Transition[] = [],
): ApprovalRecord | undefined {
  const machine = sectionMachine(layout.ledger, section);
  if ((undone[0]?.from ?? machine.state) !== 'complete') return undefined;
  const draft = annotatedDraft(layout, section.key);
  const isUndone = ({ by, time }: ApprovalRecord): boolean =>
    undone.some((move) => move.event === 'approve' && move.author === by && move.time === time);
  const recorded = approvalsOf(draft).findLast((approval) => !isUndone(approval));
  if (recorded) return recorded;
  const { transitions } = machine;
  return approvalInMoves(transitions.slice(0, transitions.length - undone.length), versionsOf(draft));
}

/**
 * Release 0.1.0 recorded an approval only as a move, which covers the last version of its time. A restore takes later
 * versions away and leaves the moves, so an approval that follows a submission whose version is gone was undone.
 */
function approvalInMoves(moves: readonly Transition[], versions: readonly Version[]): ApprovalRecord | undefined {
  const approvals = moves
    .filter(({ event }) => event === 'approve')
    .map(({ author, time }) => {
      const last = versions.findLast((version) => version.time <= time);
      const stands =
        last && !moves.some((move) => move.event === 'submit' && move.time > last.time && move.time <= time);
      return { by: author, time, version: stands ? last.number : undefined };
    });
  return approvals.findLast(({ version }) => version !== undefined) ?? approvals.at(-1);
}

export function sectionApproval(layout: Layout, section: SectionKey): Approval | undefined {
  const standing = standingApproval(layout, section);
  return standing && approvalOf(annotatedDraft(layout, section.key), standing);
}

/** The section's machine, with the events that its draft allows now. */
export const presentMachine = (layout: Layout, section: SectionKey): StoredMachine<SectionStatus, SectionEvent> =>
  sectionMachine(layout.ledger, section, sectionApproval(layout, section)?.changed);

/**
 * Calls `listener` when an edit makes a draft differ from its approved text, or equal it again. Only the drafts of
 * complete sections are watched, so call `update` after each change to the outline or the ledger.
 */
export function watchApprovals(layout: Layout, listener: () => void): { update(): void; stop: Unsubscribe } {
  const watched = new Map<string, { changed: boolean; stop: Unsubscribe }>();
  function update(): void {
    const gone = new Set(watched.keys());
    for (const section of layout.outline()) {
      const { key } = section;
      const changed = sectionApproval(layout, section)?.changed;
      if (changed === undefined) continue;
      const check = (): void => {
        if (sectionApproval(layout, section)?.changed === watched.get(key)?.changed) return;
        update();
        listener();
      };
      const stop =
        watched.get(key)?.stop ?? layout.sources.shared.watch((doc) => textRoot(doc, contentName(key, 'draft')), check);
      watched.set(key, { changed, stop });
      gone.delete(key);
    }
    forget(gone);
  }
  function forget(keys: Iterable<string>): void {
    for (const key of keys) {
      watched.get(key)?.stop();
      watched.delete(key);
    }
  }
  update();
  return { update, stop: () => forget(watched.keys()) };
}
