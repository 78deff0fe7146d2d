import { CoslateError } from '../../../shared/protocol/errors.js';
import { ADMIN } from '../../../shared/protocol/names.js';
import { missingLog } from '../damage.js';
import type { SharedLog, SharedStore } from '../shared-store.js';
import type { NewWorkspace, Receipt, WorkspaceRow } from '../store.js';
import { Clock, NOW } from './clock.js';
import { PostgresLog } from './log.js';
import { Pool, type PostgresOptions, type Query } from './pool.js';
import { deleteWorkspace, HEAD, insertRows, insertState, REGISTRY, readReceipt, writeCommits } from './rows.js';
import { migrate, SAME_FORMAT } from './schema.js';

/** A workspace that has lost its log is still listed, so that it can be deleted. */
const SELECT_WORKSPACES = `
  SELECT w.id, name, epoch, created_at AS "createdAt", json_build_object(
    'revision', coalesce(head.revision, 0), 'id', coalesce(head.id, ''), 'time', coalesce(head.time, created_at)) AS head
  FROM coslate.workspaces w LEFT JOIN ${HEAD} ON true`;

/** Dropping this many receipts holds no row for long. */
const RECEIPTS_PER_SWEEP = 5000;

type Row = WorkspaceRow & { id: number };

/** Matches in any case. */
export async function findWorkspace(query: Query, name: string): Promise<Row | undefined> {
  return (
    await query<Row>(`${SELECT_WORKSPACES} WHERE (SELECT ${SAME_FORMAT}) AND lower(name) = lower($1 COLLATE "C")`, [
      name,
    ])
  )[0];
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
  const taken = (await findWorkspace(query, name))?.name ?? name;
  throw new CoslateError('already_exists', `There is already a workspace "${taken}". Choose another name.`);
}

export class PostgresStore implements SharedStore {
  readonly #pool: Pool;
  readonly #clock = new Clock();

  private constructor(pool: Pool) {
    this.#pool = pool;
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

  async list(): Promise<WorkspaceRow[]> {
    const rows = await this.#pool.query<Row>(`${SELECT_WORKSPACES} WHERE (SELECT ${SAME_FORMAT}) ORDER BY lower(name)`);
    return rows.map(({ id: _, ...workspace }) => workspace);
  }

  async open(name: string): Promise<SharedLog | undefined> {
    const row = await findWorkspace(this.#pool.query, name);
    if (row?.name !== name) return undefined;
    const { id, ...workspace } = row;
    if (workspace.head.revision === 0) throw missingLog(name);
    return new PostgresLog(this.#pool, this.#clock, id, workspace);
  }

  create(workspace: NewWorkspace, receipt?: Receipt): Promise<void> {
    const { commits, states, start } = workspace;
    const first = commits[0]?.revision ?? 0;
    return this.#pool.transaction(async (query) => {
      const id = await insertWorkspace(query, workspace, start ?? (first > 1 ? first : 0));
      await writeCommits(query, id, commits, []);
      for (const state of states) await insertState(query, id, state);
      if (receipt) await insertRows(query, REGISTRY, [], [receipt]);
    });
  }

  async delete(name: string, receipt?: Receipt): Promise<string | undefined> {
    const row = await findWorkspace(this.#pool.query, name);
    if (row?.name !== name) return undefined;
    const remove = async (query: Query): Promise<string | undefined> => {
      if ((await findWorkspace(query, name))?.id !== row.id) return undefined;
      await deleteWorkspace(query, row.id);
      if (receipt) await insertRows(query, REGISTRY, [], [receipt]);
      return row.epoch;
    };
    return this.#pool.transaction(remove, { lock: row.id });
  }

  keep(receipt: Receipt): Promise<void> {
    return this.#pool.transaction((query) => insertRows(query, REGISTRY, [], [receipt]));
  }

  /** The readiness check calls it. As a transaction, it fails that check on a node whose schema has been upgraded. */
  receipt(id: string): Promise<Receipt | undefined> {
    return this.#pool.transaction((query) => readReceipt(query, REGISTRY, ADMIN, id));
  }

  /** Skipping locked rows keeps it from deadlocking with an erasure, a deletion or another node's sweep. */
  async expireReceipts(before: number): Promise<void> {
    const sweep = `DELETE FROM coslate.receipts WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM coslate.receipts WHERE time < $1 AND (SELECT ${SAME_FORMAT})
      LIMIT ${RECEIPTS_PER_SWEEP} FOR UPDATE SKIP LOCKED)) RETURNING 1`;
    let dropped = RECEIPTS_PER_SWEEP;
    while (dropped === RECEIPTS_PER_SWEEP) dropped = (await this.#pool.query(sweep, [before])).length;
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
