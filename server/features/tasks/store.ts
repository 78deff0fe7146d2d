import { quote } from '../../../shared/base/errors.js';
import { type Json, toJsonText } from '../../../shared/base/json.js';
import { readJson } from '../../../shared/base/large-json.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { meantBy } from '../../../shared/base/options.js';
import type { Work } from '../../../shared/base/slices.js';
import { Board, type Row } from '../../../shared/features/tasks/board.js';
import { noSuchTask } from '../../../shared/features/tasks/lifecycle.js';
import type { TaskInfo } from '../../../shared/features/tasks/operations.js';
import {
  ARCHIVED,
  COMMENTS,
  type Content,
  commentKey,
  PROGRESS,
  SPECS,
  type Spec,
} from '../../../shared/features/tasks/records.js';
import { type ArchivedRow, BoardView, isArchived, nameSome } from '../../../shared/features/tasks/view.js';
import { eraseKeys } from '../../../shared/state/map.js';
import { sha256 } from '../../base/tokens.js';
import type { Context } from '../../dispatch/context.js';
import { recordsOf } from '../../dispatch/records.js';
import type { Workspace } from '../../engine/workspace.js';

/** Begins the keys of the ledger's records, outside Yjs, that belong to tasks. */
export const RECORDS = 'task/';
export type Field = 'input' | 'result';
const recordKey = (kind: Field | 'archived' | 'updates', id: string): string => `${RECORDS}${kind}/${id}`;

/** The largest input or result that the ledger holds itself, and the same once tasks take half of the ledger. */
const INLINE_BYTES = { roomy: 16 * 1024, crowded: 128 };
/** How many tasks one commit archives or deletes. */
export const MOST_MOVED = 1000;
/** An unknown id is compared with this many others, to say which was meant. */
const MOST_COMPARED = 1000;

/** One change to a task's spec. */
export interface Update {
  readonly by: string;
  readonly revision: number;
  readonly fields: readonly (keyof Spec)[];
  /** What those fields held before. One that had its default is missing. */
  readonly was: Partial<Spec>;
}

/** The board and what the server keeps of it outside Yjs: large inputs and results, past updates, and the archive. */
export class TaskStore extends BoardView {
  readonly context: Context<Workspace>;
  /** What this operation has kept inline so far. */
  #inlined = 0;
  readonly #boardBytes: number;

  static async open(context: Context<Workspace>): Promise<TaskStore> {
    // The answer, which is stored for retries, holds tasks. So a purge of the ledger must erase it.
    context.partitions.add(LEDGER);
    return new TaskStore(context, await context.run(Board.loading(context.privileged(LEDGER))));
  }

  private constructor(context: Context<Workspace>, { bytes }: Board) {
    super(context.privileged(LEDGER), context.privileged(SHARED));
    this.context = context;
    this.#boardBytes = bytes;
  }

  get #records(): ReturnType<typeof recordsOf> {
    return recordsOf(this.context, LEDGER);
  }

  /** `board`, after a write to many tasks. */
  refreshed(): Promise<Board> {
    return this.context.run(Board.loading(this.ledger));
  }

  /** A task as it was in the archive at a revision. */
  async archivedAt(id: string, at: number): Promise<ArchivedRow | undefined> {
    const bytes = await this.#records.get(recordKey('archived', id), at);
    return bytes && this.#parse<ArchivedRow>(bytes);
  }

  /** On the board, or else in the archive. */
  async find(id: string): Promise<Row | undefined> {
    const row = this.board.get(id);
    if (row || this.archivedCount === 0) return row;
    const bytes = await this.#records.get(recordKey('archived', id));
    return bytes && this.#parse<ArchivedRow>(bytes);
  }

  async require(id: string): Promise<Row> {
    const row = await this.find(id);
    if (!row) throw noSuchTask(id, `. ${this.suggestFor(id)}`);
    return row;
  }

  /** The sentence that says which ids there are. */
  suggestFor(id: string): string {
    const ids = Array.from(this.board.withStatus(), (row) => row.id);
    const meant = meantBy(id, ids.slice(-MOST_COMPARED));
    if (meant !== undefined) return `Did you mean ${quote(meant)}?`;
    return ids.length > 0 ? `The board has ${nameSome(ids, 10)}.` : 'The board is empty. Add one with task.add.';
  }

  /** The task on the board, to which it returns if it was archived. */
  revive(row: Row): Row {
    if (!isArchived(row)) return row;
    const { id, spec, progress, status, comments } = row;
    const { ledger } = this.context;
    ledger.map(SPECS).set(id, spec);
    ledger.map(PROGRESS).set(id, progress);
    for (const [index, comment] of comments.entries()) ledger.map(COMMENTS).set(commentKey(id, index), comment);
    this.#records.delete(recordKey('archived', id));
    this.#countArchived(-1);
    return { id, spec, progress, status };
  }

  /** Stores an input or a result in place of any earlier one, and gives what the ledger is to hold of it. */
  keep(id: string, field: Field, value: Json | undefined, earlier?: Content): Content | undefined {
    if (earlier && 'hash' in earlier) this.#records.delete(recordKey(field, id));
    if (value === undefined) return undefined;
    const { limits } = this.context.workspace.environment;
    const text = toJsonText(value, `The ${field} of task ${quote(id)}`, limits);
    const bytes = Buffer.byteLength(text);
    const crowded = this.#boardBytes + this.#inlined + bytes > limits.partitionBytes / 2;
    if (bytes <= (crowded ? INLINE_BYTES.crowded : Math.min(INLINE_BYTES.roomy, limits.valueBytes / 4))) {
      this.#inlined += bytes;
      return { value };
    }
    this.#records.put(recordKey(field, id), Buffer.from(text));
    return { hash: sha256(text), bytes };
  }

  /** With `at`, the content that was stored at that revision. */
  async load(id: string, field: Field, content: Content | undefined, at?: number): Promise<Json | undefined> {
    if (!content || 'value' in content) return content?.value;
    const bytes = await this.#records.get(recordKey(field, id), at);
    return bytes && this.#parse<Json>(bytes);
  }

  /** A task's latest updates, the oldest first. */
  async updates(id: string): Promise<readonly Update[]> {
    const bytes = await this.#records.get(recordKey('updates', id));
    return bytes ? this.#parse<Update[]>(bytes) : [];
  }

  setUpdates(id: string, updates: readonly Update[]): void {
    this.#records.put(recordKey('updates', id), Buffer.from(JSON.stringify(updates)));
  }

  /** The tasks that have been updated. */
  async *updated(): AsyncGenerator<[id: string, updates: readonly Update[]]> {
    const prefix = recordKey('updates', '');
    for await (const { key, content } of this.#records.list({ prefix }))
      yield [key.slice(prefix.length), await this.#parse<Update[]>(content)];
  }

  /** With its input and result, however large. */
  async whole(row: Row): Promise<TaskInfo> {
    const info = this.info(row);
    if (!info.large) return info;
    const input = await this.load(row.id, 'input', row.spec.input);
    const result = await this.load(row.id, 'result', row.progress.result);
    return { ...info, ...(input !== undefined && { input }), ...(result !== undefined && { result }) };
  }

  /** The archive in the order of its ids. */
  async *archived(after?: string): AsyncGenerator<ArchivedRow> {
    const page = { prefix: recordKey('archived', ''), after: after && recordKey('archived', after) };
    for await (const { content } of this.#records.list(page)) yield await this.#parse<ArchivedRow>(content);
  }

  /** Moves finished tasks from the board to the archive. */
  *archive(rows: readonly Row[]): Work {
    for (const row of rows) {
      const { id, spec, progress, status } = row;
      const archived: ArchivedRow = { id, spec, progress, status, comments: this.comments(row) };
      this.#records.put(recordKey('archived', id), Buffer.from(JSON.stringify(archived)));
      yield;
    }
    yield* this.#erase(rows);
    this.#countArchived(rows.length);
  }

  /** Deletes tasks from the board or the archive. */
  *delete(rows: readonly Row[]): Work {
    for (const { id, spec, progress } of rows) {
      this.keep(id, 'input', undefined, spec.input);
      this.keep(id, 'result', undefined, progress.result);
      if (spec.updated) this.#records.delete(recordKey('updates', id));
    }
    const archived = rows.filter(isArchived);
    for (const { id } of archived) this.#records.delete(recordKey('archived', id));
    yield* this.#erase(rows.filter((row) => !isArchived(row)));
    this.#countArchived(-archived.length);
  }

  /**
   * Archives the oldest finished tasks once such tasks take a quarter of what the ledger may hold, so that they never
   * fill it. A task has about ten Yjs items.
   */
  async makeRoom(): Promise<void> {
    const { board, context } = this;
    const { partitionBytes, partitionItems } = context.workspace.environment.limits;
    if (board.archivableBytes <= partitionBytes / 4 && board.archivableCount <= partitionItems / 40) return;
    await context.run(this.archive(this.oldestArchivable(Math.min(board.archivableCount / 4, MOST_MOVED / 4))));
  }

  oldestArchivable(most: number): Row[] {
    const rows: Row[] = [];
    for (const row of this.board.archivable()) if (rows.push(row) >= most) break;
    return rows;
  }

  *#erase(rows: readonly Row[]): Work {
    const step = 100;
    for (let from = 0; from < rows.length; from += step, yield) {
      const some = rows.slice(from, from + step);
      const ids = some.map(({ id }) => id);
      const comments = some.flatMap(({ id, progress }) =>
        Array.from({ length: progress.comments ?? 0 }, (_, index) => commentKey(id, index)),
      );
      eraseKeys(this.ledger, COMMENTS, comments);
      eraseKeys(this.ledger, PROGRESS, ids);
      eraseKeys(this.ledger, SPECS, ids);
    }
  }

  #countArchived(more: number): void {
    if (more !== 0) this.context.ledger.value(ARCHIVED).set(this.archivedCount + more);
  }

  /** A record holds what was put under its kind of key. */
  #parse<T>(bytes: Uint8Array): Promise<T> {
    return this.context.run(readJson(new TextDecoder().decode(bytes))) as Promise<T>;
  }
}
