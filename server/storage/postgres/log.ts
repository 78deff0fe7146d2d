import { crc32 } from 'node:zlib';
import { assertContinues, assertNoGap, assertUnbroken } from '../damage.js';
import { cannotPrune, damagedBytes, missingRow, workspaceDeleted } from '../errors.js';
import type { Expiries, News, SharedLog } from '../shared-store.js';
import type { Batch, Commit, CommitHeader, FullState, StoredAnswer, StoredStream, WorkspaceRow } from '../store.js';
import type { Clock } from './clock.js';
import { eraseEvents } from './feed.js';
import { LOCKS, type Pool, type Query } from './pool.js';
import { deleteRecords, PostgresRecords, writeRecords } from './records.js';
import { entriesOf, HEAD, insertState, readStoredAnswer, writeCommits } from './rows.js';
import { SAME_FORMAT } from './schema.js';

/** A node that is further behind than this loads the workspace again, from its full states. */
const MAX_NEWS = 10_000;

interface BytesRow {
  revision: number;
  checksum: number;
  bytes: Uint8Array;
}

/** One for each entry. A commit with none still has a row, and so has a workspace with no commit in the range. */
interface CommitRow extends Omit<Commit, 'entries' | 'revision'> {
  revision: number | null;
  streams: string[];
  stream: string | null;
  checksum: number;
  bytes: Uint8Array;
}

interface NewsRow extends CommitRow {
  head: number;
  now: number;
  expiries: Expiries;
}

/** Every read is one statement, and so sees one moment, whatever other nodes erase or prune meanwhile. */
export class PostgresLog extends PostgresRecords implements SharedLog {
  readonly workspace: WorkspaceRow;
  readonly #pool: Pool;
  readonly #clock: Clock;
  readonly #id: number;
  /** Set under the write lock. Reads use its connection too, or holders that waited for a second could take the whole pool. */
  #lock: { readonly query: Query; head: number } | undefined;
  /** By stream: the revision of the last lasting state that this node offered. */
  readonly #offered = new Map<string, number>();

  constructor(pool: Pool, clock: Clock, id: number, workspace: WorkspaceRow) {
    super(id, workspace.name);
    this.#pool = pool;
    this.#clock = clock;
    this.#id = id;
    this.workspace = workspace;
  }

  async stream(stream: string, revision: number): Promise<StoredStream> {
    const rows = await this.query<BytesRow & { debt: number | null; previous: number; end: number; head: number }>(
      `WITH state AS (
         SELECT revision, debt, 0::bigint AS previous, checksum, bytes FROM coslate.states
         WHERE workspace = $1 AND stream = $2 AND revision <= $3 ORDER BY revision DESC LIMIT 1),
       head AS (SELECT max(revision) AS revision FROM coslate.commits WHERE workspace = $1)
       SELECT found.*, (SELECT revision FROM head) AS head, coalesce(
         (SELECT previous FROM coslate.entries WHERE workspace = $1 AND stream = $2 AND revision > $3
            AND revision <= (SELECT revision FROM head) ORDER BY revision LIMIT 1),
         (SELECT last FROM coslate.streams WHERE workspace = $1 AND stream = $2), 0) AS "end"
       FROM coslate.workspaces LEFT JOIN (
         SELECT * FROM state UNION ALL
         SELECT revision, NULL, previous, checksum, bytes FROM coslate.entries
         WHERE workspace = $1 AND stream = $2 AND revision <= $3 AND revision > coalesce((SELECT revision FROM state), 0)
       ) found ON true WHERE id = $1 ORDER BY revision`,
      [this.#id, stream, revision],
    );
    const first = this.#existing(rows);
    const found = first.revision === null ? [] : rows.map((row) => this.#verified(stream, row));
    const state = first.debt === null ? undefined : found.shift();
    const range = { from: state?.revision ?? 0, upTo: revision, end: first.end, head: first.head };
    assertUnbroken(this.workspace.name, stream, range, rows.slice(rows.length - found.length));
    return { state: state && { ...state, stream, backlog: first.debt ?? 0 }, entries: found };
  }

  async commits(after: number, upTo: number, streams?: readonly string[]): Promise<Commit[]> {
    const rows = await this.query<CommitRow & { start: number; head: number }>(
      `SELECT c.revision, c.id, c.time, c.operation, c.streams, c.erases, e.*,
         w.start, (SELECT max(revision) FROM coslate.commits WHERE workspace = $1) AS head
       FROM coslate.workspaces w
       LEFT JOIN coslate.commits c ON c.workspace = $1 AND c.revision > $2 AND c.revision <= $3
       ${entriesOf('$4::text[] IS NULL OR listed = ANY ($4)')} WHERE w.id = $1 ORDER BY c.revision`,
      [this.#id, after, upTo, streams ?? null],
    );
    const { start, head } = this.#existing(rows);
    const commits = this.#commitsIn(rows);
    assertNoGap(this.workspace.name, { after, upTo, start, head }, commits);
    const listed = new Map(rows.map((row) => [row.revision, row.streams]));
    const absent = new Map<string, number>();
    for (const { revision, entries } of commits) {
      for (const stream of revision > start ? (listed.get(revision) ?? []) : []) {
        const wanted = streams?.includes(stream) ?? true;
        if (wanted && !entries.some((entry) => entry.stream === stream)) absent.set(stream, revision);
      }
    }
    if (absent.size > 0) await this.#assertErased(absent);
    return commits;
  }

  /** Takes the last revision that lacks each stream's entry. An erasure since then only moves `first` further on. */
  async #assertErased(absent: ReadonlyMap<string, number>): Promise<void> {
    const sql = 'SELECT stream, first FROM coslate.streams WHERE workspace = $1 AND stream = ANY ($2)';
    const spans = await this.query<{ stream: string; first: number }>(sql, [this.#id, [...absent.keys()]]);
    for (const { stream, first } of spans) {
      const revision = absent.get(stream) ?? 0;
      if (revision >= first) throw missingRow(this.workspace.name, revision, stream);
    }
  }

  storedAnswer(caller: string, id: string): Promise<StoredAnswer | undefined> {
    return readStoredAnswer(this.query, this.#id, caller, id);
  }

  async start(): Promise<number> {
    const rows = await this.query<{ start: number }>('SELECT start FROM coslate.workspaces WHERE id = $1', [this.#id]);
    return this.#existing(rows).start;
  }

  append({ commits, answers, states, records = [], events, alarm }: Batch): Promise<void> {
    const { name, epoch } = this.workspace;
    const forFeed = events || alarm !== undefined ? { name, epoch, events, alarm } : undefined;
    return this.#locked(async (lock) => {
      assertContinues(lock.head, commits);
      await writeCommits(lock.query, this.#id, commits, answers, forFeed);
      await writeRecords(lock.query, this.#id, records);
      lock.head += commits.length;
      for (const state of states) await this.#offer(lock.query, state);
      const erased = commits.flatMap(({ erases }) => erases);
      if (erased.length > 0) await eraseEvents(lock.query, epoch, erased);
    });
  }

  prune(start: number, keep: readonly number[], states: readonly FullState[]): Promise<void> {
    return this.#locked(async ({ query, head }) => {
      const move = 'UPDATE coslate.workspaces SET start = $2 WHERE id = $1 AND start <= $2 AND $2 <= $3 RETURNING id';
      if ((await query(move, [this.#id, start, head])).length === 0) throw cannotPrune(start);
      await query(
        `WITH entries AS (DELETE FROM coslate.entries WHERE workspace = $1 AND revision <= $2),
           states AS (DELETE FROM coslate.states WHERE workspace = $1 AND revision <= $2)
         DELETE FROM coslate.commits WHERE workspace = $1 AND revision < $2 AND revision <> ALL ($3)`,
        [this.#id, start, keep],
      );
      const atNoneOf = 'NOT EXISTS (SELECT FROM unnest($3::bigint[]) kept WHERE kept >= revision AND kept < until)';
      await deleteRecords(query, `workspace = $1 AND until <= $2 AND ${atNoneOf}`, [this.#id, start, keep]);
      for (const state of states) await insertState(query, this.#id, { ...state, backlog: 0 });
    });
  }

  async news(known: CommitHeader): Promise<News> {
    const askedAt = performance.now();
    const rows = await this.query<NewsRow>(`${this.#newsQuery(known)} WHERE (SELECT ${SAME_FORMAT})`);
    return this.#newsIn(rows, known, askedAt);
  }

  withWriteLock(known: CommitHeader, work: (news: News) => Promise<void>): Promise<void> {
    const askedAt = performance.now();
    const locked = async (query: Query, rows: NewsRow[]): Promise<void> => {
      const news = this.#newsIn(rows, known, askedAt);
      this.#lock = { query, head: this.#existing(rows).head };
      try {
        await work(news);
      } finally {
        this.#lock = undefined;
      }
    };
    return this.#pool.transaction(locked, { lock: this.#id, first: this.#newsQuery(known) });
  }

  async isUnlocked(): Promise<boolean> {
    // Outside a transaction, the lock ends with this statement.
    return (await this.query(`SELECT WHERE pg_try_advisory_xact_lock(${LOCKS}, ${this.#id})`)).length > 0;
  }

  keepLock(): void {
    // If it fails, so does the transaction's next statement.
    this.#lock?.query('SELECT 1').catch(() => {});
  }

  async keepExpiries(expiries: Expiries): Promise<void> {
    const sql = 'UPDATE coslate.workspaces SET expiries = $2 WHERE id = $1';
    await this.query(sql, [this.#id, JSON.stringify(expiries)]);
  }

  protected get query(): Query {
    return this.#lock?.query ?? this.#pool.query;
  }

  #locked(work: (lock: { query: Query; head: number }) => Promise<void>): Promise<void> {
    if (this.#lock) return work(this.#lock);
    return this.#pool.transaction(
      async (query, rows: CommitHeader[]) => work({ query, head: this.#existing(rows).revision }),
      { lock: this.#id, first: `SELECT head.* FROM coslate.workspaces w, ${HEAD} WHERE w.id = ${this.#id}` },
    );
  }

  /** The node that made a state may be behind, or may not be the first to offer one. */
  async #offer(query: Query, state: FullState): Promise<void> {
    const { stream, revision, backlog } = state;
    const since = this.#offered.get(stream) ?? this.workspace.head.revision;
    if (backlog === 0) this.#offered.set(stream, revision);
    const needless = await query(
      `SELECT FROM coslate.workspaces WHERE id = $1 AND (start > $3
         OR EXISTS (SELECT FROM coslate.commits WHERE workspace = $1 AND revision > $3 AND erases ? $2)
         OR EXISTS (SELECT FROM coslate.states WHERE workspace = $1 AND stream = $2
           AND CASE WHEN $4 THEN debt = 0 AND revision > $5 ELSE revision >= $3 END))`,
      [this.#id, stream, revision, backlog === 0, since],
    );
    if (needless.length > 0) return;
    const outdated = 'DELETE FROM coslate.states WHERE workspace = $1 AND stream = $2 AND debt > 0 AND revision <= $3';
    await query(outdated, [this.#id, stream, revision]);
    await insertState(query, this.#id, state);
  }

  /** It has no parameters, so that it can share a round trip with the lock. The values are this server's numbers. */
  #newsQuery({ revision }: CommitHeader): string {
    return `SELECT * FROM coslate.news(${this.#id}, ${revision}, ${MAX_NEWS})`;
  }

  #newsIn(rows: readonly NewsRow[], known: CommitHeader, askedAt: number): News {
    const { head, now, expiries, revision, id } = this.#existing(rows);
    this.#clock.read(now, askedAt);
    const commits = this.#commitsIn(rows).slice(1);
    const streams = new Map(rows.map((row) => [row.revision, row.streams?.length]));
    const whole =
      revision === known.revision &&
      id === known.id &&
      commits.length === head - known.revision &&
      commits.every((commit) => commit.entries.length === streams.get(commit.revision));
    return whole ? { commits, expiries } : { commits: undefined, expiries: [] };
  }

  #commitsIn(rows: readonly CommitRow[]): Commit[] {
    const commits = new Map<number, Commit & { entries: Commit['entries'][number][] }>();
    for (const { revision, id, time, operation, erases, streams, stream, checksum, bytes } of rows) {
      if (revision === null) continue;
      const commit = commits.get(revision) ?? { revision, id, time, operation, erases, entries: [] };
      commits.set(revision, commit);
      if (stream === null) continue;
      commit.entries.push({ stream, bytes: this.#verified(stream, { revision, checksum, bytes }).bytes });
      commit.entries.sort((a, b) => streams.indexOf(a.stream) - streams.indexOf(b.stream));
    }
    return [...commits.values()];
  }

  /** Throws once the workspace is deleted, so that its log never reads as an empty one. */
  #existing<Row>([first]: readonly Row[]): Row {
    if (first) return first;
    throw workspaceDeleted(this.workspace.name);
  }

  #verified(stream: string, { revision, checksum, bytes }: BytesRow): { revision: number; bytes: Uint8Array } {
    if (crc32(bytes) === checksum) return { revision, bytes };
    throw damagedBytes(this.workspace.name, stream, revision);
  }
}
