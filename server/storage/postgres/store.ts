import { CoslateError } from '../../../shared/base/errors.js';
import { ADMIN } from '../../../shared/base/names.js';
import { missingLog, nameTaken } from '../errors.js';
import type { FeedStore } from '../feed.js';
import type { Release, StoredBlob } from '../records.js';
import type { SharedLog, SharedStore } from '../shared-store.js';
import {
  type LogPart,
  type NewWorkspace,
  type Page,
  REGISTRY,
  type StoredAnswer,
  startOf,
  type WorkspaceRow,
} from '../store.js';
import { Clock, NOW } from './clock.js';
import { eraseEvents, PostgresFeed } from './feed.js';
import { PostgresLog } from './log.js';
import { Pool, type PostgresOptions, type Query } from './pool.js';
import { expireHolds, holdBlob, writeRecords } from './records.js';
import { deleteWorkspace, HEAD, insertRows, insertState, readStoredAnswer, writeCommits } from './rows.js';
import { migrate, SAME_FORMAT } from './schema.js';

/** A workspace that has lost its log is still listed, so that it can be deleted. */
const SELECT_WORKSPACES = `
  SELECT w.id, name, epoch, created_at AS "createdAt", json_build_object(
    'revision', coalesce(head.revision, 0), 'id', coalesce(head.id, ''), 'time', coalesce(head.time, created_at)) AS head
  FROM coslate.workspaces w LEFT JOIN ${HEAD} ON true`;

/** Dropping this many stored answers holds no row for long. */
const ANSWERS_PER_SWEEP = 5000;

type Row = WorkspaceRow & { id: number };

/** Matches in any case. */
export async function findWorkspace(query: Query, name: string): Promise<Row | undefined> {
  const sql = `${SELECT_WORKSPACES} WHERE (SELECT ${SAME_FORMAT}) AND lower(name) = lower($1 COLLATE "C")`;
  return (await query<Row>(sql, [name]))[0];
}

/** Gives the new row's id. If another transaction is adding the name, it waits for that one's outcome. */
export async function insertWorkspace(
  query: Query,
  { name, epoch, createdAt }: Omit<WorkspaceRow, 'head'>,
  start: number,
): Promise<number> {
  const [inserted] = await query<{ id: number }>(
    'INSERT INTO coslate.workspaces (name, epoch, created_at, start) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING id',
    [name, epoch, createdAt, start],
  );
  if (inserted) return inserted.id;
  throw nameTaken((await findWorkspace(query, name))?.name ?? name);
}

export class PostgresStore implements SharedStore {
  readonly feed: FeedStore;
  readonly #pool: Pool;
  readonly #clock = new Clock();

  private constructor(pool: Pool) {
    this.#pool = pool;
    this.feed = new PostgresFeed(pool);
  }

  /** Makes or upgrades the schema `coslate`. */
  static async open(options: PostgresOptions): Promise<PostgresStore> {
    const store = new PostgresStore(await Pool.open(options, migrate));
    // This sets the clock.
    await store.heads([]);
    return store;
  }

  now(): number {
    return this.#clock.now();
  }

  async heads(epochs: readonly string[]): Promise<Map<string, string>> {
    const askedAt = performance.now();
    const [row] = await this.#pool.query<{ now: number; heads: Record<string, string> | null }>(
      `SELECT ${NOW} AS now, json_object_agg(epoch, head.id) AS heads, (SELECT ${SAME_FORMAT})
       FROM coslate.workspaces w, ${HEAD} WHERE epoch = ANY ($1)`,
      [epochs],
    );
    if (row) this.#clock.read(row.now, askedAt);
    return new Map(Object.entries(row?.heads ?? {}));
  }

  async list({ after = '', limit, prefix = '', withOldest }: Page = {}): Promise<WorkspaceRow[]> {
    // Names are ASCII, so none that begins with the prefix comes after the prefix and DEL.
    const rows = await this.#pool.query<Row>(
      `${SELECT_WORKSPACES} WHERE (SELECT ${SAME_FORMAT}) AND lower(name) > $1 AND lower(name) >= $2 AND lower(name) < $3
       ORDER BY lower(name) LIMIT $4`,
      [after.toLowerCase(), prefix.toLowerCase(), `${prefix.toLowerCase()}\x7f`, limit ?? null],
    );
    const oldest = withOldest ? await this.#oldest(rows.map(({ id }) => id)) : undefined;
    return rows.map(({ id, ...workspace }) => ({ ...workspace, ...(oldest && { oldest: oldest.get(id) }) }));
  }

  async #oldest(workspaces: readonly number[]): Promise<Map<number, number>> {
    const rows = await this.#pool.query<{ id: number; time: number }>(
      `SELECT w.id, time FROM coslate.workspaces w JOIN coslate.commits ON workspace = w.id AND revision = start + 1
       WHERE w.id = ANY ($1)`,
      [workspaces],
    );
    return new Map(rows.map(({ id, time }) => [id, time]));
  }

  async open(name: string): Promise<SharedLog | undefined> {
    const row = await findWorkspace(this.#pool.query, name);
    if (row?.name !== name) return undefined;
    const { id, ...workspace } = row;
    if (workspace.head.revision === 0) throw missingLog(name);
    return new PostgresLog(this.#pool, this.#clock, id, workspace);
  }

  create(workspace: NewWorkspace, storedAnswer?: StoredAnswer): Promise<void> {
    return this.#pool.transaction(async (query) => {
      const id = await insertWorkspace(query, workspace, startOf(workspace));
      const write = async ({ commits, states, records = [] }: LogPart): Promise<void> => {
        await writeCommits(query, id, commits, []);
        await writeRecords(query, id, records);
        for (const state of states) await insertState(query, id, state);
      };
      for await (const part of workspace.earlier ?? []) await write(part);
      await write(workspace);
      if (storedAnswer) await insertRows(query, REGISTRY, [], [storedAnswer]);
    });
  }

  async delete(name: string, storedAnswer?: StoredAnswer): Promise<string | undefined> {
    const row = await findWorkspace(this.#pool.query, name);
    if (row?.name !== name) return undefined;
    const remove = async (query: Query): Promise<string | undefined> => {
      if ((await findWorkspace(query, name))?.id !== row.id) return undefined;
      await deleteWorkspace(query, row.id);
      if (storedAnswer) await insertRows(query, REGISTRY, [], [storedAnswer]);
      await eraseEvents(query, row.epoch);
      return row.epoch;
    };
    return this.#pool.transaction(remove, { lock: row.id });
  }

  keep(storedAnswer: StoredAnswer): Promise<void> {
    return this.#pool.transaction((query) => insertRows(query, REGISTRY, [], [storedAnswer]));
  }

  /** The failure closes its connection, so the next call sees a setting that has changed, or a new primary. */
  assertWritable(): Promise<void> {
    const check = async (_: Query, [row]: { refuses: string }[]): Promise<void> => {
      if (row?.refuses === 'on') throw new CoslateError('storage_failed', 'The database is read-only.');
    };
    return this.#pool.transaction(check, { first: "SELECT current_setting('transaction_read_only') AS refuses" });
  }

  /** The readiness check calls it. As a transaction, it fails that check on a node whose schema has been upgraded. */
  storedAnswer(id: string): Promise<StoredAnswer | undefined> {
    return this.#pool.transaction((query) => readStoredAnswer(query, REGISTRY, ADMIN, id));
  }

  hold(blob: StoredBlob, chunks: AsyncIterable<Uint8Array>): Promise<Release> {
    return holdBlob(this.#pool, blob, chunks);
  }

  /** Skipping locked rows keeps it from deadlocking with an erasure, a deletion or another node's sweep. */
  async expireAnswers(before: number): Promise<void> {
    const sweep = `DELETE FROM coslate.receipts WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM coslate.receipts WHERE time < $1 AND (SELECT ${SAME_FORMAT})
      LIMIT ${ANSWERS_PER_SWEEP} FOR UPDATE SKIP LOCKED)) RETURNING 1`;
    let dropped = ANSWERS_PER_SWEEP;
    while (dropped === ANSWERS_PER_SWEEP) dropped = (await this.#pool.query(sweep, [before])).length;
    await expireHolds(this.#pool);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
