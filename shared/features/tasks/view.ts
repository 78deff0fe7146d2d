import { quote } from '../../base/errors.js';
import { freeze, type Json } from '../../base/json.js';
import { Handles } from '../../state/handles.js';
import type { Source } from '../../state/source.js';
import { Board, type Row } from './board.js';
import { TASK_STATUSES, type TaskCounts, type TaskStatus } from './lifecycle.js';
import { pathOfLink } from './links.js';
import type { TaskFilter, TaskInfo } from './operations.js';
import { merged, type Rank } from './ranked.js';
import {
  ARCHIVED,
  COMMENTS,
  type Content,
  commentKey,
  DEFAULT_ATTEMPTS,
  type Outside,
  type TaskComment,
} from './records.js';

/** A task that has left the board carries its comments. */
export interface ArchivedRow extends Row {
  readonly comments: readonly TaskComment[];
}

export const isArchived = (row: Row): row is ArchivedRow => 'comments' in row;

export const inlineOf = (content: Content | undefined): Json | undefined =>
  content && 'value' in content ? content.value : undefined;
const outsideOf = (content: Content | undefined): Outside | undefined =>
  content && 'hash' in content ? content : undefined;

/** Names a few tasks, and counts the rest. */
export function nameSome(ids: readonly string[], most = 5): string {
  const named = ids.slice(0, most).map((id) => quote(id));
  return named.join(', ') + (ids.length > most ? ` and ${ids.length - most} more` : '');
}

function mentions({ id, spec, progress }: Row, text: string): boolean {
  const result = inlineOf(progress.result) ?? '';
  const fields = [id, spec.title, spec.description ?? '', typeof result === 'string' ? result : JSON.stringify(result)];
  return fields.some((field) => field.toLowerCase().includes(text));
}

export function passes({ status, labels = [], assignee, holder, text }: TaskFilter, row: Row): boolean {
  const { spec } = row;
  return (
    (status === undefined || [status].flat().includes(row.status)) &&
    (labels.length === 0 || labels.some((label) => spec.labels?.includes(label))) &&
    (assignee === undefined || assignee === spec.assignee) &&
    (holder === undefined || holder === row.progress.holder?.member) &&
    (text === undefined || mentions(row, text.toLowerCase()))
  );
}

/** The board as members read it, on a replica or on the server. */
export class BoardView {
  constructor(
    readonly ledger: Source,
    readonly shared: Source,
  ) {}

  /** The index, as of now. */
  get board(): Board {
    return Board.of(this.ledger);
  }

  get archivedCount(): number {
    return new Handles(this.ledger).value<number>(ARCHIVED).get() ?? 0;
  }

  counts(): TaskCounts {
    const { board } = this;
    const counts = Object.fromEntries(TASK_STATUSES.map((status) => [status, board.withStatus(status).size]));
    // There is an entry for each status.
    return Object.freeze({ ...(counts as Record<TaskStatus, number>), archived: this.archivedCount });
  }

  /** By rank, and only those after one if that is given. */
  *select(filter: TaskFilter, after?: Rank): Generator<Row> {
    const { board } = this;
    const { holder, status } = filter;
    const lists = holder === undefined ? [status].flat().map((one) => board.withStatus(one)) : [board.heldBy(holder)];
    for (const row of merged(lists, after)) if (passes(filter, row)) yield row;
  }

  /** The task that moved last comes first. */
  *latest(filter: TaskFilter): Generator<Row> {
    const { board } = this;
    const lists = [filter.status ?? TASK_STATUSES].flat().map((status) => board.byLatestMove(status));
    for (const { row } of merged(lists)) if (passes(filter, row)) yield row;
  }

  comments(row: Row): readonly TaskComment[] {
    if (isArchived(row)) return row.comments;
    const all = Array.from({ length: row.progress.comments ?? 0 }, (_, index) => this.#comment(row, index));
    return Object.freeze(all.filter((comment) => comment !== undefined));
  }

  /** Large content is left out. */
  info(row: Row): TaskInfo {
    const { id, status, spec, progress } = row;
    const [input, result] = [outsideOf(spec.input), outsideOf(progress.result)];
    const blockedBy = this.#blockers(row);
    const optional = {
      reason: status === 'blocked' ? this.#whyBlocked(row, blockedBy) : progress.reason,
      assignee: spec.assignee,
      holder: progress.holder,
      review: spec.review,
      input: inlineOf(spec.input),
      result: inlineOf(progress.result),
      large: (input ?? result) && { ...(input && { input }), ...(result && { result }) },
      worker: progress.worker,
      takenAt: progress.takenAt,
      finishedAt: progress.finishedAt,
      note: progress.note === undefined ? undefined : this.#comment(row, progress.note),
    };
    const info = {
      id,
      title: spec.title,
      description: spec.description ?? '',
      status,
      after: spec.after ?? [],
      blockedBy,
      priority: spec.priority ?? 0,
      labels: spec.labels ?? [],
      attempts: progress.attempts,
      maxAttempts: spec.maxAttempts ?? DEFAULT_ATTEMPTS,
      documents: spec.documents?.map((link) => pathOfLink(this.shared, link)) ?? [],
      commentCount: progress.comments ?? 0,
      moves: progress.moves,
      createdBy: spec.by,
      time: spec.time,
      archived: isArchived(row),
    };
    for (const [name, value] of Object.entries(optional)) if (value !== undefined) Reflect.set(info, name, value);
    return freeze(info);
  }

  #comment(row: Row, index: number): TaskComment | undefined {
    if (isArchived(row)) return row.comments[index];
    return new Handles(this.ledger).map<TaskComment>(COMMENTS).get(commentKey(row.id, index));
  }

  #blockers({ status, spec: { after = [] } }: Row): TaskInfo['blockedBy'] {
    if (status !== 'blocked') return [];
    const { board } = this;
    const rows = after.map((id) => board.get(id));
    return rows.flatMap((row) => (row && row.status !== 'done' ? { id: row.id, status: row.status } : []));
  }

  #whyBlocked(row: Row, blockers: TaskInfo['blockedBy']): string {
    const waits = `It waits for ${nameSome(blockers.map(({ id }) => id))}.`;
    const cause = this.board.causeOf(row);
    if (!cause) return waits;
    const why = cause.progress.reason ? ` (${quote(cause.progress.reason, 200)})` : '';
    const fate = `${cause.status === 'failed' ? 'has failed' : 'was cancelled'}${why}`;
    return `${waits} It cannot start, since ${quote(cause.id)} ${fate}. Retry that task, or update what comes after it.`;
  }
}
