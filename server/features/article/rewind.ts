import { isDeepStrictEqual } from 'node:util';
import { type ApprovalRecord, recordApproval } from '../../../shared/annotations/approvals.js';
import { LEDGER } from '../../../shared/base/names.js';
import type { Work } from '../../../shared/base/slices.js';
import { standingApproval } from '../../../shared/features/article/approval.js';
import { annotatedDraft, leftBehindIn } from '../../../shared/features/article/drafts.js';
import type { SectionKey } from '../../../shared/features/article/layout.js';
import { sectionMachine } from '../../../shared/features/article/machines.js';
import type { Source } from '../../../shared/state/source.js';
import type { Context } from '../../dispatch/context.js';
import { writeAttributed } from '../../history/attributed-writer.js';
import type { HistoryHooks } from '../../history/hooks.js';
import { revertedMoves } from '../machines/rewind.js';
import { settleArticle } from './handlers.js';
import { layoutOf } from './sources.js';

// Going back can change which approval makes a section complete, even where the section's state stays the same.

/** By section, the approvals that are to stand once the machines have been moved back. */
type Approvals = Map<SectionKey, ApprovalRecord | undefined>;

/** Those that stood in an earlier ledger. */
export function approvalsAt(context: Context, ledger: Source): Approvals {
  const earlier = layoutOf(context, ledger);
  const sections = layoutOf(context).outline();
  return new Map(sections.map((section) => [section, standingApproval(earlier, section)]));
}

/** Those that stood before the moves that a revert of a member takes back. */
function approvalsBefore(context: Context, ledger: Source, member: string): Approvals {
  const [earlier, layout] = [layoutOf(context, ledger), layoutOf(context)];
  return new Map(
    layout.outline().map((section) => {
      const since = sectionMachine(layout.ledger, section).movesSince(sectionMachine(earlier.ledger, section).position);
      return [section, standingApproval(layout, section, revertedMoves(since, member))];
    }),
  );
}

/** Records each approval again, under its reviewer's name, where another would be taken to stand. */
export function* reinstateApprovals(context: Context, approvals: Approvals): Work {
  const layout = layoutOf(context);
  const displaced = [...approvals].filter(
    ([section, approval]) => approval && !isDeepStrictEqual(approval, standingApproval(layout, section)),
  );
  if (displaced.length === 0) return;
  yield* writeAttributed(context, LEDGER, function* (writer) {
    for (const [{ key }, approval] of displaced) {
      if (approval?.version === undefined) continue;
      writer.as(approval.by);
      recordApproval({ ...annotatedDraft(layout, key), records: writer.source }, approval.version, approval.time);
      yield;
    }
  });
}

/** The machines' hooks come first, so the sections have their old states when this work runs. */
export const articleHistory: HistoryHooks = {
  *afterRestore(context, earlier) {
    yield* reinstateApprovals(context, approvalsAt(context, earlier));
    return [];
  },
  planRevert(context, earlier, member) {
    const approvals = approvalsBefore(context, earlier, member);
    return (function* () {
      yield* reinstateApprovals(context, approvals);
      settleArticle(context.workspace);
      return [];
    })();
  },
  leftBehindIn,
};
