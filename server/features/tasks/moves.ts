import { CoslateError, quote } from '../../../shared/base/errors.js';
import { INPUT_LIMITS } from '../../../shared/base/limits.js';
import { LEDGER, mayEdit, SERVER } from '../../../shared/base/names.js';
import { Board, type Row } from '../../../shared/features/tasks/board.js';
import { eventsFrom, type TaskEvent } from '../../../shared/features/tasks/lifecycle.js';
import {
  COMMENTS,
  commentKey,
  DEFAULT_ATTEMPTS,
  PROGRESS,
  type Progress,
  SPECS,
  type Stage,
  type TaskComment,
} from '../../../shared/features/tasks/records.js';
import type { BoardView } from '../../../shared/features/tasks/view.js';
import { claimLost } from '../../../shared/state/holdings.js';
import { eraseKeys } from '../../../shared/state/map.js';
import type { ClaimHooks } from '../../dispatch/claims.js';
import type { Context } from '../../dispatch/context.js';
import type { TaskStore } from './store.js';

const LEASES = 'task/';
export const leaseKey = (id: string): string => LEASES + id;

/** The log has the earlier ones. */
const MOVES_KEPT = 16;
/** How many outages among those moves cost no attempt. A task may be what brings the server down, and must still end. */
const OUTAGES_EXCUSED = 3;

/** Records a move, and ends the task's claim unless the move takes it. */
export function move(
  context: Context,
  { id, progress }: Row,
  event: string,
  to: Stage,
  changes: Partial<Progress> = {},
  by = context.caller.name,
): void {
  const made = { event, to, by, time: context.now, revision: context.workspace.contents.nextRevision };
  const moves = [...progress.moves.slice(1 - MOVES_KEPT), made];
  const next: Progress = { ...progress, holder: undefined, reason: undefined, ...changes, stage: to, moves };
  context.ledger.map<Progress>(PROGRESS).set(id, next);
  if (to !== 'active') context.leases.end(leaseKey(id));
}

/** What a move changes when its attempt is not to count. */
export const uncounted = ({ progress }: Row): Partial<Progress> => ({ attempts: progress.attempts - 1 });

export const hasAttemptsLeft = ({ spec, progress }: Row): boolean =>
  progress.attempts < (spec.maxAttempts ?? DEFAULT_ATTEMPTS);

const bytesOf = (id: string, comment: TaskComment): number => Buffer.byteLength(JSON.stringify(comment) + id);

/** Stores a comment, and gives what that changes of the task's progress. */
export function addComment(context: Context, row: Row, text: string, event?: TaskComment['event']): Partial<Progress> {
  const { comments: index = 0, commentBytes = 0 } = row.progress;
  // A move's own text is always taken, or a task with many comments could not be handed over or sent back.
  const { valueBytes } = context.workspace.environment.limits;
  if ((index >= INPUT_LIMITS.taskComments || commentBytes >= valueBytes) && !event) {
    throw new CoslateError(
      'too_large',
      `Task ${quote(row.id)} may have ${INPUT_LIMITS.taskComments} comments (taskComments) of ${valueBytes} bytes in all (valueBytes). Go on in a document or in messages.`,
    );
  }
  const comment = { author: context.caller.name, text, time: context.now, event };
  context.ledger.map<TaskComment>(COMMENTS).set(commentKey(row.id, index), comment);
  return { comments: index + 1, commentBytes: commentBytes + bytesOf(row.id, comment) };
}

/** Removes the comments at some indexes, and closes the gaps. */
export function dropComments(store: TaskStore, row: Row, dropped: ReadonlySet<number>): void {
  const { id, progress } = row;
  const { ledger } = store.context;
  const all = store.comments(row);
  const kept = all.filter((_, index) => !dropped.has(index));
  const note = [...all.keys()].filter((index) => !dropped.has(index)).indexOf(progress.note ?? -1);
  eraseKeys(
    store.ledger,
    COMMENTS,
    Array.from(all.keys(), (index) => commentKey(id, index)),
  );
  for (const [index, comment] of kept.entries()) ledger.map<TaskComment>(COMMENTS).set(commentKey(id, index), comment);
  const commentBytes = kept.reduce((sum, comment) => sum + bytesOf(id, comment), 0);
  const changes = { comments: kept.length, commentBytes, note: note < 0 ? undefined : note };
  ledger.map<Progress>(PROGRESS).set(id, { ...progress, ...changes });
}

/** The refusal of a move that a task's status does not allow. It says what is possible instead. */
export function refusal(view: BoardView, row: Row, action: string): CoslateError {
  const { status, reason, holder } = view.info(row);
  const allowed = eventsFrom(status);
  const state = `it is ${status === 'review' ? 'in review' : status}${holder ? `, held by ${holder.member}` : ''}`;
  const remedy =
    allowed.length > 0 ? `From there you can: ${allowed.join(', ')}.` : 'That is final. Add a new task for more work.';
  const why = status === 'blocked' ? ` ${reason}` : '';
  return new CoslateError('invalid_transition', `Cannot ${action} task ${quote(row.id)}: ${state}.${why} ${remedy}`, {
    details: { task: row.id, state: status, allowed },
  });
}

export function assertAllowed(view: BoardView, row: Row, event: TaskEvent): void {
  if (!eventsFrom(row.status).includes(event)) throw refusal(view, row, event);
}

/** Throws unless the caller holds the task, under this fencing number if one is given. */
export function assertHolder(context: Context, view: BoardView, row: Row, event: TaskEvent, fence?: number): void {
  const { name } = context.caller;
  const lease = context.leases.live(leaseKey(row.id), context.now);
  if (lease?.member === name && (fence ?? lease.fence) === lease.fence) return;
  const { holder, moves } = row.progress;
  const lastOwn = moves.findLast(({ by }) => by === name);
  if (fence === undefined && lastOwn?.event !== 'take') {
    if (!holder) throw refusal(view, row, event);
    throw new CoslateError(
      'forbidden',
      `Cannot ${event} task ${quote(row.id)}: ${holder.member} holds it. You can comment on it, or cancel it.`,
    );
  }
  const now = lease ? `is now held by ${lease.member} under claim ${lease.fence}` : `is now ${row.status}`;
  throw claimLost(`Your claim on task ${quote(row.id)}`, holder && !lease ? 'it ran out' : `the task ${now}`);
}

export function canTakeTasks({ directory }: Context, name: string): boolean {
  const member = directory.members.get(name);
  return member !== undefined && mayEdit(member);
}

/** Throws unless a member can take tasks. */
export function assertAssignable(context: Context, name: string): void {
  if (canTakeTasks(context, name)) return;
  const { members } = context.directory;
  const member = members.get(name);
  const able = [...members.entries()].filter(([, other]) => mayEdit(other)).map(([other]) => other);
  const choice = able.length > 0 ? `Choose one of: ${able.slice(0, 20).join(', ')}.` : 'Add an editor first.';
  throw member
    ? new CoslateError('invalid_input', `${name} is a ${member.role}, and cannot take a task. ${choice}`)
    : new CoslateError('not_found', `There is no member ${quote(name)} to assign a task to. ${choice}`);
}

const boardOf = (context: Context): Board => Board.of(context.privileged(LEDGER));

/** A task is active exactly as long as its claim lasts. Only a claim that its holder let run out counts as an attempt. */
export const taskClaims: ClaimHooks = {
  claimEnded(context, key, cause) {
    const row = key.startsWith(LEASES) ? boardOf(context).get(key.slice(LEASES.length)) : undefined;
    const { holder, attempts } = row?.progress ?? {};
    if (!row || !holder) return;
    const outages = row.progress.moves.filter(({ event }) => event === '@outage').length;
    if (cause === 'released') move(context, row, 'release', 'ready', uncounted(row));
    else if (cause === 'voided') move(context, row, '@void', 'ready', uncounted(row), SERVER);
    else if (cause === 'outage' && outages < OUTAGES_EXCUSED)
      move(context, row, '@outage', 'ready', uncounted(row), SERVER);
    else {
      const reason = `The claim of ${holder.member} ran out on attempt ${attempts}.`;
      move(context, row, '@expire', hasAttemptsLeft(row) ? 'ready' : 'failed', { reason }, SERVER);
    }
  },

  claimsVoided(context) {
    for (const row of [...boardOf(context).withStatus('active')])
      move(context, row, '@void', 'ready', uncounted(row), SERVER);
  },
};

/** Whoever is left may take what was assigned to a member that is gone, or may no longer edit. */
export function unassign(context: Context, member: string): void {
  const board = boardOf(context);
  // An active task is listed under its holder, who need not be its assignee.
  for (const { id, spec } of new Set([...board.ofMember(member), ...board.withStatus('active')]))
    if (spec.assignee === member) context.ledger.map(SPECS).set(id, { ...spec, assignee: undefined });
}
