import { assertContinues, assertNoGap, assertUnbroken } from '../damage.js';
import { cannotPrune, missingRow, workspaceDeleted } from '../errors.js';
import type { Batch, Commit, FullState, Log, StoredAnswer, StoredStream, WorkspaceRow } from '../store.js';
import type { Database } from './database.js';
import { bytesIn } from './parts.js';
import { type BytesRow, Reading, type Steps } from './reading.js';
import { SqliteRecords } from './records.js';
import { answerIn, type Rows, readAnswerRow, readSpan } from './rows.js';
import type { Tables } from './tables.js';

type EntryRow = BytesRow & { previous: number };
type CommitRow = Omit<Commit, 'entries' | 'erases'> & { streams: string; erases: string };

const IN_RANGE = 'revision > ? AND revision <= ? ORDER BY revision';
const COMMITS = `SELECT revision, id, time, operation, streams, erases FROM commits WHERE workspace = ? AND ${IN_RANGE}`;
const STREAM_IN_RANGE = `workspace = ? AND stream = ? AND ${IN_RANGE}`;
const ENTRIES = `SELECT revision, previous, checksum, bytes FROM entries WHERE ${STREAM_IN_RANGE}`;
const FIRST_LINK = `SELECT previous FROM entries WHERE ${STREAM_IN_RANGE} LIMIT 1`;
const LAST_STATE = `SELECT revision, debt, checksum, bytes FROM states WHERE ${STREAM_IN_RANGE} DESC LIMIT 1`;

/** Flushing more takes longer than handing the flush to another thread. */
const SMALL_BYTES = 64 * 1024;

export class SqliteLog extends SqliteRecords implements Log {
  readonly #tables: Tables;
  readonly #db: Database;
  readonly #id: number;
  readonly workspace: WorkspaceRow;

  constructor(tables: Tables, id: number, workspace: WorkspaceRow) {
    super(tables, id, workspace.name);
    this.#tables = tables;
    this.#db = tables.db;
    this.#id = id;
    this.workspace = workspace;
  }

  stream(stream: string, revision: number): Promise<StoredStream> {
    return this.#read([stream], (reading) => this.#stream(reading, stream, revision));
  }

  /** What may change between two steps is read in the first. */
  *#stream(reading: Reading, stream: string, revision: number): Steps<StoredStream> {
    const { journal, deletions } = this.#tables;
    const waiting = [...journal.waiting(this.#id)];
    const head = this.#head() - waiting.length;
    const deleted = (table: 'entries' | 'states'): number => deletions.upTo(this.#id, stream, table);
    const row = this.#db.get<BytesRow & { debt: number }>(LAST_STATE, this.#id, stream, deleted('states'), revision);
    const later = Math.max(revision, deleted('entries'));
    const next = this.#db.get<{ previous: number }>(FIRST_LINK, this.#id, stream, later, head);
    const end = next?.previous ?? readSpan(this.#db, this.#id, stream)?.last ?? 0;
    const from = row?.revision ?? 0;

    const links = yield* this.#entries(reading, stream, from, Math.min(revision, head));
    const state = row && { stream, revision: from, backlog: row.debt, bytes: yield* reading.bytes(stream, row) };
    const entries = [];
    for (const link of links) entries.push({ revision: link.revision, bytes: yield* reading.bytes(stream, link) });
    assertUnbroken(this.workspace.name, stream, { from, upTo: revision, end, head }, links);
    for (const commit of waiting) {
      const entry = commit.revision <= revision && commit.entries.find((one) => one.stream === stream);
      if (entry) entries.push({ revision: commit.revision, bytes: entry.bytes });
    }
    return { state, entries };
  }

  commits(after: number, upTo: number, only?: readonly string[]): Promise<Commit[]> {
    return this.#read(only, (reading) => this.#commits(reading, after, upTo, only));
  }

  *#commits(reading: Reading, after: number, upTo: number, only: readonly string[] | undefined): Steps<Commit[]> {
    const waiting = [...this.#tables.journal.waiting(this.#id)];
    const [head, start] = [this.#head() - waiting.length, this.#start()];
    const last = Math.min(upTo, head);
    const rows = yield* reading.rows(after, (from) => this.#db.each<CommitRow>(COMMITS, this.#id, from, last));
    assertNoGap(this.workspace.name, { after, upTo, start, head }, rows);
    const wanted = only && new Set(only);
    /** By stream, its entries that have not been taken yet, the earliest last. */
    const unread = new Map<string, EntryRow[]>();
    const commits: Commit[] = [];
    for (const { revision, id, time, operation, streams, erases } of rows) {
      const entries = [];
      for (const stream of JSON.parse(streams)) {
        if (wanted?.has(stream) === false) continue;
        const links = unread.get(stream) ?? (yield* this.#entries(reading, stream, after, last)).reverse();
        unread.set(stream, links);
        while ((links.at(-1)?.revision ?? Infinity) < revision) links.pop();
        const link = links.at(-1);
        if (link?.revision === revision) entries.push({ stream, bytes: yield* reading.bytes(stream, link) });
        // Only a prune or an erasure takes an entry away.
        else if (revision > start && revision >= (readSpan(this.#db, this.#id, stream)?.first ?? Infinity))
          throw missingRow(this.workspace.name, revision, stream);
      }
      commits.push({ revision, id, time, operation, erases: JSON.parse(erases), entries });
      yield* reading.pause();
    }
    for (const commit of waiting) {
      if (commit.revision <= after || commit.revision > upTo) continue;
      commits.push({ ...commit, entries: commit.entries.filter(({ stream }) => wanted?.has(stream) ?? true) });
    }
    return commits;
  }

  storedAnswer(caller: string, id: string): Promise<StoredAnswer | undefined> {
    return this.#db.transaction(() => {
      const row = readAnswerRow(this.#db, this.#id, caller, id);
      if (!row) return undefined;
      const found = answerIn(row);
      return this.#tables.deletions.hides(this.#id, row.rowid, found) ? { ...found, answer: null } : found;
    });
  }

  append(batch: Batch): Promise<void> {
    const tables = this.#tables;
    const { commits, answers, states, records } = batch;
    const write = (rows: Rows): void => {
      assertContinues(this.#head(), rows.commits);
      tables.write(this.#id, rows);
      tables.feed.write(this.workspace, batch);
    };
    if (commits.length + answers.length === 0) return tables.storeStates(this.#id, states, write);
    if (commits.some(({ erases }) => erases.length > 0))
      return tables.store(this.#id, batch, write).then(() => tables.feed.finishErasures());
    if (records || states.length > 0 || bytesIn(batch) > SMALL_BYTES) return tables.store(this.#id, batch, write);
    return this.#db.grouped(() => {
      assertContinues(this.#head(), commits);
      if (!tables.journal.take(this.#id, batch)) tables.write(this.#id, batch);
      tables.feed.write(this.workspace, batch);
    }, true);
  }

  protected assertExists(): void {
    this.#start();
  }

  /** Throws once the workspace is deleted, so that its log never reads as an empty one. */
  #head(): number {
    const head = this.#tables.head(this.#id);
    if (head) return head.revision;
    throw workspaceDeleted(this.workspace.name);
  }

  start(): Promise<number> {
    return this.#db.transaction(() => this.#start());
  }

  async prune(start: number, keep: readonly number[], states: readonly FullState[]): Promise<void> {
    const { db, journal, deletions } = this.#tables;
    const workspace = this.#id;
    // What an earlier prune keeps must not be mistaken for what this one does.
    await deletions.finish(workspace);
    await this.#tables.storeStates(workspace, states, (rows, last) => {
      if (start < this.#start() || start > (this.#tables.head(workspace)?.revision ?? 0)) throw cannotPrune(start);
      journal.clear(workspace);
      for (const state of rows.states) this.#tables.writeState(workspace, { ...state, backlog: 0 });
      if (!last) return;
      db.run('UPDATE workspaces SET start = ? WHERE id = ?', start, workspace);
      const kept = states.map(({ revision, stream }) => `${revision} ${stream}`);
      deletions.begin({ kind: 'past', workspace, upTo: start, commits: keep, states: kept });
    });
  }

  #start(): number {
    const row = this.#db.get<{ start: number }>('SELECT start FROM workspaces WHERE id = ?', this.#id);
    if (!row) throw workspaceDeleted(this.workspace.name);
    return row.start;
  }

  #read<T>(streams: readonly string[] | undefined, read: (reading: Reading) => Steps<T>): Promise<T> {
    return Reading.run(this.#tables, { id: this.#id, name: this.workspace.name, streams }, read);
  }

  #entries(reading: Reading, stream: string, after: number, upTo: number): Steps<EntryRow[]> {
    const first = Math.max(after, this.#tables.deletions.upTo(this.#id, stream, 'entries'));
    return reading.rows(first, (from) => this.#db.each<EntryRow>(ENTRIES, this.#id, stream, from, upTo));
  }
}
