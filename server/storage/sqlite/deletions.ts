import { setImmediate as nextTurn } from 'node:timers/promises';
import { boundsOf } from '../records.js';
import { REGISTRY, type StoredAnswer } from '../store.js';
import type { Database } from './database.js';
import { partsOf } from './rows.js';

/** One step takes a few milliseconds. */
const ROWS_PER_STEP = 2000;
const BYTES_PER_STEP = 1024 * 1024;

/** Stored answers are indexed by their random ids, so each that changes rewrites a page. */
const ANSWER_WEIGHT = 4096;

/** The id of the parts that hold a row's bytes, or null. */
const PARTS = "iif(typeof(bytes) = 'integer', bytes, NULL) AS parts";

/** Rows that are no longer part of any log. Each is kept as JSON in the table `chores` until its last row is gone. */
export type Deletion =
  | { readonly kind: 'workspace'; readonly workspace: number }
  /** The blobs that no record names any more. Every deletion of records ends with these too. */
  | { readonly kind: 'blobs'; readonly workspace: number }
  /** A stream's records from before a revision: all, or the versions that had ended by then. */
  | {
      readonly kind: 'records';
      readonly workspace: number;
      readonly stream: string;
      readonly revision: number;
      readonly all: boolean;
    }
  /** A stream's records from before a revision, whose keys start with a prefix. */
  | {
      readonly kind: 'prefix';
      readonly workspace: number;
      readonly stream: string;
      readonly revision: number;
      readonly prefix: string;
    }
  | { readonly kind: 'parts'; readonly workspace: number; readonly stream: string; readonly id: number }
  | {
      readonly kind: 'stream';
      readonly workspace: number;
      readonly upTo: number;
      readonly stream: string;
      /** Answers about the stream are erased up to this rowid of the table `receipts`. */
      readonly receipts: number;
    }
  | {
      readonly kind: 'past';
      readonly workspace: number;
      readonly upTo: number;
      /** The commits that stay, and the full states, as `<revision> <stream>`. */
      readonly commits: readonly number[];
      readonly states: readonly string[];
    };

type LargeRow = { id: number; size: number; stream?: string; parts?: number | null };
type AnswerSize = { rowid: number; caller: string; id: string; size: number | null };

interface Budget {
  rows: number;
  bytes: number;
}

/** What reading or writing rows needs, since a deletion may have taken only some of its rows yet. */
export interface RowAccess {
  readonly db: Database;
  readonly deletions: Deletions;
}

/** Deletes in steps, so that other workspaces are served in between. A crash only puts the rest off to the next start. */
export class Deletions {
  readonly #db: Database;
  #pending: readonly Deletion[];
  readonly #watchers = new Set<(deletion: Deletion) => void>();
  /** The caller and the id of the last stored answer that an erasure has dealt with. After a crash it begins again. */
  readonly #reached = new WeakMap<Deletion, readonly [string, string]>();

  constructor(db: Database) {
    this.#db = db;
    const chores = db.transactionSync(() => db.all<{ name: string }>("SELECT name FROM chores WHERE name LIKE '{%'"));
    this.#pending = chores.map(({ name }) => JSON.parse(name));
  }

  /** Deletes at once what is left, with the blobs that were held for uploads. */
  finishSync(): void {
    try {
      this.#db.transactionSync(() => {
        this.#db.run('DELETE FROM records WHERE workspace = ?', REGISTRY);
        this.collectBlobs();
      });
      for (let next = this.#pending[0]; next; next = this.#pending[0]) this.#db.transactionSync(() => this.#step(next));
    } catch (error) {
      this.#db.warn('finish a deletion', error);
    }
  }

  /** Has the next start carry out a deletion, unless it is cancelled. Call both inside a transaction. */
  plan(deletion: Deletion): void {
    this.#db.run('INSERT OR IGNORE INTO chores VALUES (?)', JSON.stringify(deletion));
  }

  cancel(deletion: Deletion): void {
    this.#db.run('DELETE FROM chores WHERE name = ?', JSON.stringify(deletion));
  }

  /** Takes the first step, which is all that a small deletion needs. Call it inside a transaction, then `finish`. */
  begin(deletion: Deletion): void {
    this.#add(deletion);
    this.#step(deletion);
  }

  /** `begin` for what a stream held before a revision, and for the answers about it that are stored so far. */
  erase(workspace: number, stream: string, revision: number): void {
    const receipts = this.#db.get<{ last: number | null }>('SELECT max(rowid) AS last FROM receipts')?.last ?? 0;
    this.begin({ kind: 'stream', workspace, stream, upTo: revision - 1, receipts });
  }

  /** `begin` for the blobs that a hold has let go of, if there are any. */
  collectBlobs(): void {
    if (this.#db.get('SELECT 1 FROM loose_blobs')) this.begin({ kind: 'blobs', workspace: REGISTRY });
  }

  /** Deletes a stream's states that meet a condition. Call it inside a transaction, then `finish` for their parts. */
  dropState(workspace: number, stream: string, condition: string, ...parameters: unknown[]): void {
    const budget = { rows: ROWS_PER_STEP, bytes: Infinity };
    this.#deleteLarge(budget, workspace, 'states', `stream = ? AND ${condition}`, stream, ...parameters);
  }

  /** Carries out what was planned. If it fails, the next start does it. */
  async abandon(workspace: number, planned: readonly Deletion[]): Promise<void> {
    for (const deletion of planned) await this.#db.transaction(() => this.#add(deletion)).catch(() => {});
    await this.finish(workspace);
  }

  /** Tells of each deletion as it begins, until the function that it gives is called. */
  watch(watcher: (deletion: Deletion) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** Resolves once a workspace's deleted rows have left the files. They are out of every log already, so it never fails. */
  async finish(workspace: number): Promise<void> {
    const next = (): Deletion | undefined => this.#pending.find((deletion) => deletion.workspace === workspace);
    try {
      while (next()) {
        await nextTurn();
        if (!this.#db.open) return;
        await this.#db.grouped(() => {
          const deletion = next();
          if (deletion) this.#step(deletion);
        });
      }
      // Another caller may have taken the last step, which is then still on its way to the disk.
      await this.#db.whenFree(() => {});
    } catch (error) {
      this.#db.warn('finish a deletion', error);
    }
  }

  /** Whether a workspace is deleted, though some of its rows are left. */
  hasEnded(workspace: number): boolean {
    return this.#pending.some((deletion) => deletion.workspace === workspace && deletion.kind === 'workspace');
  }

  /** The revision up to which a stream's entries, or its full states, are deleted, though some may be left. */
  upTo(workspace: number, stream: string, table: 'entries' | 'states'): number {
    let upTo = 0;
    for (const deletion of this.#pending) {
      if (deletion.workspace !== workspace || !('upTo' in deletion)) continue;
      if (deletion.kind === 'stream' ? deletion.stream === stream : table === 'entries')
        upTo = Math.max(upTo, deletion.upTo);
    }
    return upTo;
  }

  /** The revision before which a stream's records are erased, though some may be left. */
  firstRecord(workspace: number, stream: string): number {
    let first = 0;
    for (const one of this.#pending)
      if (one.kind === 'records' && one.all && one.workspace === workspace && one.stream === stream)
        first = Math.max(first, one.revision);
    return first;
  }

  /** Whether a stored answer is erased, though it may be left. */
  hides(workspace: number, rowid: number, { streams }: StoredAnswer): boolean {
    return this.#pending.some(
      (one) =>
        one.workspace === workspace && one.kind === 'stream' && rowid <= one.receipts && streams.includes(one.stream),
    );
  }

  #add(deletion: Deletion): void {
    this.plan(deletion);
    this.#setPending([...this.#pending, deletion]);
    for (const watcher of this.#watchers) watcher(deletion);
  }

  #setPending(pending: readonly Deletion[]): void {
    const before = this.#pending;
    this.#db.onRollback(() => {
      this.#pending = before;
    });
    this.#pending = pending;
  }

  #step(deletion: Deletion): void {
    if (!this.#deleteSome(deletion)) return;
    this.cancel(deletion);
    this.#setPending(this.#pending.filter((other) => other !== deletion));
    this.#db.erased();
  }

  /** Says whether that was all. */
  #deleteSome(deletion: Deletion): boolean {
    const db = this.#db;
    const budget = { rows: ROWS_PER_STEP, bytes: BYTES_PER_STEP };
    const { workspace } = deletion;
    const large = (table: string, condition: string, ...parameters: unknown[]): boolean =>
      this.#deleteLarge(budget, workspace, table, condition, ...parameters);
    const small = (table: string, condition: string, ...parameters: unknown[]): boolean => {
      const sql = `DELETE FROM ${table} WHERE workspace = ? AND ${condition} LIMIT ?`;
      budget.rows -= db.run(sql, workspace, ...parameters, budget.rows).changes;
      return budget.rows > 0;
    };

    const records = (condition: string, ...parameters: unknown[]): boolean =>
      large('records', condition, ...parameters) && this.#deleteLooseBlobs(budget);

    if (deletion.kind === 'blobs') return this.#deleteLooseBlobs(budget);
    if (deletion.kind === 'records')
      return records(
        `stream = ? AND ${deletion.all ? 'revision <' : 'until <='} ?`,
        deletion.stream,
        deletion.revision,
      );
    if (deletion.kind === 'prefix') {
      const [from, , to] = boundsOf(deletion);
      return records(
        'stream = ? AND key >= ? AND key < ? AND revision < ?',
        deletion.stream,
        from,
        to,
        deletion.revision,
      );
    }
    if (deletion.kind === 'parts') {
      const [first, ...rest] = partsOf(db, deletion.id);
      if (first) db.run('DELETE FROM parts WHERE id = ? AND at = ?', deletion.id, first.at);
      return rest.length === 0;
    }
    if (deletion.kind === 'workspace') {
      return (
        ['entries', 'states', 'receipts'].every((table) => large(table, 'true')) &&
        records('true') &&
        ['commits', 'streams'].every((table) => small(table, 'true'))
      );
    }
    const { upTo } = deletion;
    if (deletion.kind === 'stream')
      return (
        ['entries', 'states'].every((table) => large(table, 'stream = ? AND revision <= ?', deletion.stream, upTo)) &&
        this.#eraseAnswers(budget, deletion)
      );
    // Naming the streams lets the index find the old rows without passing over the later ones.
    const old = 'stream IN (SELECT stream FROM streams WHERE workspace = ?) AND revision <= ?';
    const unlisted = 'NOT IN (SELECT value FROM json_each(?))';
    const oldStates = `revision <= ? AND revision || ' ' || stream ${unlisted}`;
    const atNoneOf = 'NOT EXISTS (SELECT 1 FROM json_each(?) WHERE value >= revision AND value < until)';
    return (
      large('states', oldStates, upTo, JSON.stringify(deletion.states)) &&
      large('entries', old, workspace, upTo) &&
      records(`until <= ? AND ${atNoneOf}`, upTo, JSON.stringify(deletion.commits)) &&
      small('commits', `revision < ? AND revision ${unlisted}`, upTo, JSON.stringify(deletion.commits))
    );
  }

  /** Deletes rows that may be large while there is budget, and says whether that was all. Their parts follow later. */
  #deleteLarge(budget: Budget, workspace: number, table: string, condition: string, ...parameters: unknown[]): boolean {
    const columns =
      table === 'receipts'
        ? `ifnull(octet_length(answer), 0) + ${ANSWER_WEIGHT} AS size`
        : `ifnull(length(bytes), 0) AS size, stream, ${PARTS}`;
    const sql = `SELECT rowid AS id, ${columns} FROM ${table} WHERE workspace = ? AND ${condition} LIMIT ?`;
    const found = this.#db.all<LargeRow>(sql, workspace, ...parameters, budget.rows);
    for (const { id, size, stream, parts } of found) {
      this.#db.run(`DELETE FROM ${table} WHERE rowid = ?`, id);
      if (stream && parts) this.#add({ kind: 'parts', workspace, stream, id: parts });
      budget.bytes -= size;
      if (--budget.rows === 0 || budget.bytes <= 0) return false;
    }
    return true;
  }

  /** A loose blob may have been named again since, and then it stays. Says whether that was all. */
  #deleteLooseBlobs(budget: Budget): boolean {
    const db = this.#db;
    const unnamed = `SELECT rowid AS id, length(bytes) AS size FROM blob_parts
      WHERE hash = @hash AND NOT EXISTS (SELECT 1 FROM records WHERE hash = @hash) LIMIT 1`;
    for (; budget.rows > 0 && budget.bytes > 0; budget.rows--) {
      const loose = db.get<{ hash: string }>('SELECT hash FROM loose_blobs');
      if (!loose) return true;
      const part = db.get<LargeRow>(unnamed, loose);
      if (part) db.run('DELETE FROM blob_parts WHERE rowid = ?', part.id);
      else db.run('DELETE FROM loose_blobs WHERE hash = ?', loose.hash);
      budget.bytes -= part?.size ?? 0;
      db.streamed(part?.size ?? 0);
    }
    return false;
  }

  /** No index leads from a stream to its answers, so it goes through the workspace's. Says whether that was all. */
  #eraseAnswers(budget: Budget, deletion: Deletion & { kind: 'stream' }): boolean {
    const db = this.#db;
    const from = this.#reached.get(deletion) ?? ['', ''];
    db.onRollback(() => this.#reached.set(deletion, from));
    const sql = `SELECT rowid, caller, id,
        iif(? IN (SELECT value FROM json_each(streams)), octet_length(answer) + ${ANSWER_WEIGHT}, NULL) AS size
      FROM receipts WHERE workspace = ? AND (caller, id) > (?, ?) ORDER BY caller, id LIMIT ?`;
    const found = db.all<AnswerSize>(sql, deletion.stream, deletion.workspace, ...from, budget.rows);
    for (const { rowid, caller, id, size } of found) {
      if (size !== null && rowid <= deletion.receipts)
        db.run('UPDATE receipts SET answer = NULL WHERE rowid = ?', rowid);
      budget.bytes -= size ?? 0;
      if (--budget.rows > 0 && budget.bytes > 0) continue;
      this.#reached.set(deletion, [caller, id]);
      return false;
    }
    return true;
  }
}
