import { crc32 } from 'node:zlib';
import { CoslateError } from '../../../shared/protocol/errors.js';
import { assertNoGap, assertUnbroken } from '../continuity.js';
import { damagedBytes, missingRow } from '../damage.js';
import type { Batch, Commit, CommitHeader, FullState, Log, Receipt, StoredStream, WorkspaceRow } from '../store.js';
import type { Database } from './database.js';

interface BytesRow {
  revision: number;
  checksum: number;
  bytes: Uint8Array;
}

/** The revisions at which a stream begins and ends. See continuity.ts. */
interface Span {
  first: number;
  last: number;
}

function readSpan(db: Database, workspace: number, stream: string): Span | undefined {
  return db.get('SELECT first, last FROM streams WHERE workspace = ? AND stream = ?', workspace, stream);
}

export function readReceipt(db: Database, workspace: number, caller: string, id: string): Receipt | undefined {
  const row = db.get<Omit<Receipt, 'streams'> & { streams: string }>(
    'SELECT caller, id, input_hash AS inputHash, answer, streams, time FROM receipts WHERE workspace = ? AND caller = ? AND id = ?',
    workspace,
    caller,
    JSON.stringify(id),
  );
  return row && { ...row, id, streams: JSON.parse(row.streams) };
}

export function readHead(db: Database, workspace: number): CommitHeader | undefined {
  return db.get('SELECT revision, id, time FROM commits WHERE workspace = ? ORDER BY revision DESC LIMIT 1', workspace);
}

/** Call it inside a transaction. */
export function writeBatch(db: Database, workspace: number, { commits, receipts, states }: Batch): void {
  const spans = new Map<string, Span>();
  for (const { revision, id, time, operation, erases, entries } of commits) {
    for (const stream of erases) {
      db.erased();
      spans.delete(stream);
      db.run('DELETE FROM streams WHERE workspace = ? AND stream = ?', workspace, stream);
      db.run('DELETE FROM entries WHERE workspace = ? AND stream = ?', workspace, stream);
      db.run('DELETE FROM states WHERE workspace = ? AND stream = ?', workspace, stream);
      db.run(
        'UPDATE receipts SET answer = NULL WHERE workspace = ? AND ? IN (SELECT value FROM json_each(streams))',
        workspace,
        stream,
      );
    }
    const streams = JSON.stringify(entries.map(({ stream }) => stream));
    db.run(
      'INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)',
      workspace,
      revision,
      id,
      time,
      operation,
      streams,
      JSON.stringify(erases),
    );
    for (const { stream, bytes } of entries) {
      const { first, last } = spans.get(stream) ?? readSpan(db, workspace, stream) ?? { first: revision, last: 0 };
      db.run('INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)', workspace, stream, revision, last, crc32(bytes), bytes);
      spans.set(stream, { first, last: revision });
    }
  }
  for (const [stream, { first, last }] of spans)
    db.run(
      'INSERT INTO streams VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET last = excluded.last',
      workspace,
      stream,
      first,
      last,
    );
  for (const { caller, id, inputHash, streams, time, answer } of receipts) {
    db.run(
      'INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?)',
      workspace,
      caller,
      // As JSON, since Node 24 hands SQLite every lone surrogate as U+FFFD, which would make two ids one.
      JSON.stringify(id),
      inputHash,
      JSON.stringify(streams),
      time,
      answer,
    );
  }
  for (const { stream, revision, debt, bytes } of states) {
    db.run('DELETE FROM states WHERE workspace = ? AND stream = ? AND debt > 0', workspace, stream);
    writeState(db, workspace, { stream, revision, debt, bytes });
  }
}

function writeState(db: Database, workspace: number, { stream, revision, debt, bytes }: FullState): void {
  db.run(
    'INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?, ?, ?)',
    workspace,
    stream,
    revision,
    debt,
    crc32(bytes),
    bytes,
  );
  if (debt > 0) return;
  // A stream that came from a snapshot begins with a full state.
  db.run('INSERT OR IGNORE INTO streams VALUES (?, ?, ?, ?)', workspace, stream, revision + 1, revision);
  db.run(
    'UPDATE entries SET previous = ? WHERE workspace = ? AND stream = ? AND revision > ? AND previous = 0',
    revision,
    workspace,
    stream,
    revision,
  );
}

export class SqliteLog implements Log {
  readonly #db: Database;
  readonly #id: number;
  readonly workspace: WorkspaceRow;

  constructor(db: Database, id: number, workspace: WorkspaceRow) {
    this.#db = db;
    this.#id = id;
    this.workspace = workspace;
  }

  stream(stream: string, revision: number): Promise<StoredStream> {
    return this.#db.transaction(() => {
      const head = this.#head().revision;
      const row = this.#db.get<BytesRow & { debt: number }>(
        'SELECT revision, debt, checksum, bytes FROM states WHERE workspace = ? AND stream = ? AND revision <= ? ORDER BY revision DESC LIMIT 1',
        this.#id,
        stream,
        revision,
      );
      const state = row && { stream, debt: row.debt, ...this.#verified(stream, row) };
      const from = state?.revision ?? 0;
      const entries = this.#entries(stream, from, revision);
      const next = this.#db.get<{ previous: number }>(
        'SELECT previous FROM entries WHERE workspace = ? AND stream = ? AND revision > ? AND revision <= ? ORDER BY revision LIMIT 1',
        this.#id,
        stream,
        revision,
        head,
      );
      const end = next?.previous ?? readSpan(this.#db, this.#id, stream)?.last ?? 0;
      assertUnbroken(this.workspace.name, stream, { from, upTo: revision, end, head }, entries);
      return { state, entries: entries.map((entry) => this.#verified(stream, entry)) };
    });
  }

  commits(after: number, upTo: number, only?: readonly string[]): Promise<Commit[]> {
    return this.#db.transaction(() => {
      const [head, start] = [this.#head().revision, this.#start()];
      const rows = this.#db.all<CommitHeader & { operation: string | null; streams: string; erases: string }>(
        'SELECT revision, id, time, operation, streams, erases FROM commits WHERE workspace = ? AND revision > ? AND revision <= ? ORDER BY revision',
        this.#id,
        after,
        upTo,
      );
      assertNoGap(this.workspace.name, { after, upTo, start, head }, rows);
      const read = new Map<string, Map<number, Uint8Array>>();
      const bytesOf = (stream: string, revision: number): Uint8Array | undefined => {
        if (only && !only.includes(stream)) return undefined;
        if (!read.has(stream))
          read.set(
            stream,
            new Map(
              this.#entries(stream, after, upTo).map((entry) => [entry.revision, this.#verified(stream, entry).bytes]),
            ),
          );
        const bytes = read.get(stream)?.get(revision);
        // Only a prune or an erasure takes an entry away.
        if (bytes || revision <= start || revision < (readSpan(this.#db, this.#id, stream)?.first ?? Infinity))
          return bytes;
        throw missingRow(this.workspace.name, revision, stream);
      };
      return rows.map(({ streams, erases, ...header }) => ({
        ...header,
        erases: JSON.parse(erases),
        entries: JSON.parse(streams).flatMap((stream: string) => {
          const bytes = bytesOf(stream, header.revision);
          return bytes ? { stream, bytes } : [];
        }),
      }));
    });
  }

  receipt(caller: string, id: string): Promise<Receipt | undefined> {
    return this.#db.transaction(() => readReceipt(this.#db, this.#id, caller, id));
  }

  append(batch: Batch): Promise<void> {
    return this.#db.grouped(() => {
      const head = this.#head();
      if (batch.commits.some(({ revision }, index) => revision !== head.revision + 1 + index)) {
        throw new CoslateError(
          'storage_failed',
          `The commits do not continue the log, which ends at revision ${head.revision}.`,
        );
      }
      writeBatch(this.#db, this.#id, batch);
    });
  }

  /** Throws once the workspace is deleted, so that its log never reads as an empty one. */
  #head(): CommitHeader {
    const head = readHead(this.#db, this.#id);
    if (head) return head;
    throw new CoslateError('not_found', `The workspace "${this.workspace.name}" was deleted.`);
  }

  start(): Promise<number> {
    return this.#db.transaction(() => this.#start());
  }

  prune(start: number, keep: readonly number[], states: readonly FullState[]): Promise<void> {
    const db = this.#db;
    return db.transaction(() => {
      if (start < this.#start() || start > (readHead(db, this.#id)?.revision ?? 0))
        throw new CoslateError('storage_failed', `Cannot prune up to revision ${start}, which is not in the log.`);
      db.run('DELETE FROM entries WHERE workspace = ? AND revision <= ?', this.#id, start);
      db.run('DELETE FROM states WHERE workspace = ? AND revision <= ?', this.#id, start);
      db.run(
        'DELETE FROM commits WHERE workspace = ? AND revision < ? AND revision NOT IN (SELECT value FROM json_each(?))',
        this.#id,
        start,
        JSON.stringify(keep),
      );
      for (const state of states) writeState(db, this.#id, { ...state, debt: 0 });
      db.run('UPDATE workspaces SET start = ? WHERE id = ?', start, this.#id);
      db.erased();
    });
  }

  #start(): number {
    const row = this.#db.get<{ start: number }>('SELECT start FROM workspaces WHERE id = ?', this.#id);
    if (!row) throw new CoslateError('not_found', `The workspace "${this.workspace.name}" was deleted.`);
    return row.start;
  }

  #entries(stream: string, after: number, upTo: number): (BytesRow & { previous: number })[] {
    return this.#db.all(
      'SELECT revision, previous, checksum, bytes FROM entries WHERE workspace = ? AND stream = ? AND revision > ? AND revision <= ? ORDER BY revision',
      this.#id,
      stream,
      after,
      upTo,
    );
  }

  #verified(stream: string, { revision, checksum, bytes }: BytesRow): { revision: number; bytes: Uint8Array } {
    if (bytes instanceof Uint8Array && crc32(bytes) === checksum) return { revision, bytes };
    throw damagedBytes(this.workspace.name, stream, revision);
  }
}
