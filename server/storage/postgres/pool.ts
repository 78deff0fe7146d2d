import type { Pool as DriverPool, PoolClient, QueryResult } from 'pg';
import { CoslateError, codeOf } from '../../../shared/base/errors.js';
import { loadDriver, reasonOf, ServiceAddress } from '../../base/service-address.js';
import { type Attempt, attemptsFor, isWrongKind } from './tls.js';

/** How a server connects to Postgres. */
export interface PostgresOptions {
  /** `postgres://user:password@host:port/database`, with libpq's parameters such as `sslmode`. */
  readonly url: string;
  /** The most connections that one server uses for workspaces. By default 10. Search uses up to 4 more. */
  readonly poolSize?: number | undefined;
  /** How long a stalled server keeps a workspace's write lock, in ms: from 100 to an hour. By default 10 seconds. */
  readonly lockTimeoutMs?: number | undefined;
}

/** Runs one statement. The caller names the row type of its own query. */
export type Query = <Row>(sql: string, parameters?: readonly unknown[]) => Promise<Row[]>;

const CONNECT_TIMEOUT_MS = 10_000;
/** A database that has vanished without closing its sockets is noticed after this long. */
const SILENCE_TIMEOUT_MS = 60_000;
const LOCK_NOT_AVAILABLE = '55P03';
/** Waiting this many times for a stalled holder, with no success, is an error. */
const LOCK_ATTEMPTS = 3;
const INT8 = 20;

/** The first half of every advisory lock's key. The second is a workspace's id, or 0 for the schema. */
export const LOCKS = 0x636f736c;

/**
 * Connections to Postgres. Nothing outlives a transaction: no session setting, session lock, `LISTEN` or named
 * statement. So a pooler may give each transaction another connection.
 */
export class Pool {
  readonly address: ServiceAddress;
  readonly #driver: DriverPool;
  readonly #lockTimeoutMs: number;
  #guard: string | undefined;
  #closing: Promise<void> | undefined;

  private constructor(address: ServiceAddress, driver: DriverPool, lockTimeoutMs: number) {
    this.address = address;
    this.#driver = driver;
    this.#lockTimeoutMs = lockTimeoutMs;
  }

  /** Connects, and lets `prepare` check the database. If either fails, nothing stays open. */
  static async open(options: PostgresOptions, prepare: (pool: Pool) => Promise<void>): Promise<Pool> {
    const { poolSize = 10, lockTimeoutMs = 10_000 } = options;
    const address = new ServiceAddress('Postgres', options.url, ['postgres:', 'postgresql:']);
    if (!(Number.isInteger(poolSize) && poolSize >= 1))
      throw new CoslateError('invalid_input', 'The pool size must be a whole number above 0.');
    if (!(Number.isInteger(lockTimeoutMs) && lockTimeoutMs >= 100 && lockTimeoutMs <= 3_600_000))
      throw new CoslateError('invalid_input', 'The lock timeout must be from 100 ms to an hour.');
    const { default: pg } = await loadDriver('pg', () => import('pg'));
    const types = new pg.TypeOverrides();
    types.setTypeParser(INT8, Number);
    const connect = async ([attempt, ...others]: readonly Attempt[]): Promise<DriverPool> => {
      const driver = new pg.Pool({
        ...attempt,
        max: poolSize,
        types,
        keepAlive: true,
        fallback_application_name: 'coslate',
        connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
        query_timeout: SILENCE_TIMEOUT_MS + lockTimeoutMs,
      });
      // A connection that breaks fails its next statement, which is where that is reported.
      driver.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
      try {
        (await driver.connect()).release();
        return driver;
      } catch (error) {
        await driver.end();
        if (others.length === 0 || !isWrongKind(error)) throw error;
        return connect(others);
      }
    };
    const driver = await (async () => connect(attemptsFor(options.url)))().catch((error) => {
      throw address.cannotConnect(error);
    });
    const pool = new Pool(address, driver, lockTimeoutMs);
    try {
      await prepare(pool);
      return pool;
    } catch (error) {
      await pool.close();
      throw error;
    }
  }

  /** Has each later transaction begin with this expression, which stops it by raising an error. */
  guard(expression: string): void {
    this.#guard = expression;
  }

  readonly query: Query = (sql, parameters = []) =>
    this.#driver.query(sql, [...parameters]).then(({ rows }) => rows, this.#fail);

  /**
   * Runs `work` as one transaction. With `lock`, it first waits for that lock, which it holds to the end. `first` is
   * a statement to send in the same round trip, and `work` gets its rows. Being a statement of its own, it sees all
   * that the lock's last holder stored.
   */
  async transaction<T, Row = never>(
    work: (query: Query, first: Row[]) => Promise<T>,
    { lock, first }: { lock?: number | undefined; first?: string } = {},
  ): Promise<T> {
    const client = await this.#driver.connect().catch(this.#fail);
    // A connection takes one statement at a time.
    let last: Promise<unknown> = Promise.resolve();
    const send = (sql: string, parameters: readonly unknown[] = []): Promise<QueryResult> => {
      const sent = last.then(() => client.query(sql, [...parameters]));
      last = sent.catch(() => {});
      return sent.catch(this.#fail);
    };
    try {
      const rows = await this.#begin<Row>(client, lock, first).catch(this.#fail);
      const result = await work(async (sql, parameters) => (await send(sql, parameters)).rows, rows);
      // Postgres answers the COMMIT of a failed transaction with ROLLBACK, and no error.
      if ((await send('COMMIT')).command !== 'COMMIT') this.#fail('the transaction was rolled back');
      client.release();
      return result;
    } catch (error) {
      // After the database's own trouble the connection's state is unknown, and closing it rolls back too.
      const sound = !(error instanceof CoslateError) || error.code !== 'storage_failed';
      client.release(!(sound && (await send('ROLLBACK').catch(() => false))));
      throw error;
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#driver.end();
    return this.#closing;
  }

  async #begin<Row>(client: PoolClient, lock: number | undefined, first: string | undefined): Promise<Row[]> {
    const timeout = this.#lockTimeoutMs;
    const statements = [
      'BEGIN ISOLATION LEVEL READ COMMITTED',
      `SELECT set_config('idle_in_transaction_session_timeout', '${timeout}', true),
        set_config('lock_timeout', '${Math.round(timeout * 1.2)}', true),
        CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`,
      ...(lock === undefined ? [] : [`SELECT pg_advisory_xact_lock(${LOCKS}, ${lock})`]),
      ...(this.#guard === undefined ? [] : [`SELECT ${this.#guard}`]),
      ...(first === undefined ? [] : [first]),
    ];
    for (let attempt = 1; ; attempt++) {
      try {
        // Several statements give a result each, which the driver's types do not say.
        const results = (await client.query(statements.join(';'))) as unknown as QueryResult[];
        return results.at(-1)?.rows ?? [];
      } catch (error) {
        if (codeOf(error) !== LOCK_NOT_AVAILABLE || lock === undefined || attempt === LOCK_ATTEMPTS) throw error;
        // A node that froze half-way through sending a statement or reading its rows does not count as idle.
        await client.query('ROLLBACK');
        await client.query(
          `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
           WHERE locktype = 'advisory' AND granted AND classid = ${LOCKS} AND objid = ${lock} AND objsubid = 2
             AND datname = current_database() AND wait_event_type = 'Client'
             AND state_change < clock_timestamp() - interval '${timeout} ms'`,
        );
      }
    }
  }

  /** The driver's error is not kept as the cause, since it may quote a row or the connection's settings. */
  readonly #fail = (error: unknown): never => {
    throw new CoslateError('storage_failed', `Storage failed: ${this.address.hide(reasonOf(error))}.`);
  };
}
