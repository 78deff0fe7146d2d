import { LEDGER } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import { atOnce } from '../../../shared/base/slices.js';
import { Board, type Row } from '../../../shared/features/tasks/board.js';
import { COMMENTS, commentKey, PROGRESS, SPECS } from '../../../shared/features/tasks/records.js';
import type { FeedEventType } from '../../../shared/protocol/operations/feed.js';
import type { FeedHooks, Happening, RootEdit } from '../../feed/events.js';
import { leaseKey } from './moves.js';

const [SPECS_ROOT, PROGRESS_ROOT] = [rootName('map', SPECS), rootName('map', PROGRESS)];

const REVIEWS: Readonly<Record<string, FeedEventType>> = {
  approve: 'review.approved',
  requestChanges: 'review.changes_requested',
};

const about = (type: FeedEventType, { id, status, spec }: Row): Happening => ({
  type,
  subject: { task: id, status, assignee: spec.assignee },
});

function* happenings(edit: RootEdit): Generator<Happening> {
  // Whatever wrote these tasks has built the board.
  const board = atOnce(Board.loading(edit.source));
  const { nextRevision } = edit.workspace.contents;
  const comments = edit.keys(rootName('map', COMMENTS));
  for (const id of edit.keys()) {
    const row = board.get(id);
    if (!row) continue;
    const { moves, comments: count = 0 } = row.progress;
    const move = moves.at(-1)?.revision === nextRevision ? moves.at(-1) : undefined;
    if (edit.root === PROGRESS_ROOT) {
      const commented = comments.has(commentKey(id, count - 1));
      const review = move && (move.to === 'review' ? 'review.requested' : REVIEWS[move.event]);
      if (review) yield about(review, row);
      if (commented) yield about('comment.added', row);
      if (commented && !move) continue;
    }
    yield about(row.status === 'ready' ? 'task.ready' : 'task.changed', row);
    if (row.status !== 'done' || edit.root !== PROGRESS_ROOT) continue;
    for (const next of board.dependents(id)) if (next.status === 'ready') yield about('task.ready', next);
  }
}

export const taskEvents: FeedHooks = {
  eventsOf: (edit) =>
    edit.source.name === LEDGER && (edit.root === SPECS_ROOT || edit.root === PROGRESS_ROOT)
      ? happenings(edit)
      : undefined,

  endsOnTime: (key) => key.startsWith(leaseKey('')),
};
