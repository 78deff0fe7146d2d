import {
  type Alarm,
  EVENT_COLUMNS,
  EVENTS_PER_STEP,
  type EventRow,
  eventIn,
  type FeedBounds,
  type FeedStore,
  joinKey,
  type PublishedEvent,
  rowOfEvent,
  type StoredWebhook,
} from '../feed.js';
import { REGISTRY, type StoredAnswer, type StoredEvent } from '../store.js';
import { LOCKS, type Pool, type Query } from './pool.js';
import { insertRows } from './rows.js';
import { SAME_FORMAT } from './schema.js';

/** Whoever changes the feed, or rows that are in the outbox, holds this lock. Its holder takes no other. */
export const FEED_LOCK = -1;
/** Each commit has rows of its own in the outbox, and most of them are joined. */
const ROWS_PER_STEP = 4 * EVENTS_PER_STEP;

type Row = EventRow & { position: number };

/** Call it under the feed's lock. */
export async function appendEvents(query: Query, rows: readonly Row[], last: number): Promise<void> {
  await query(
    `WITH added AS (INSERT INTO coslate.feed SELECT * FROM json_populate_recordset(NULL::coslate.feed, $1))
     UPDATE coslate.feed_bounds SET last = $2`,
    [JSON.stringify(rows), last],
  );
}

/** With no streams, the workspace is deleted. Call it last in a transaction, since it takes the feed's lock. */
export async function eraseEvents(query: Query, epoch: string, streams?: readonly string[]): Promise<void> {
  await query(`SELECT pg_advisory_xact_lock(${LOCKS}, ${FEED_LOCK})`);
  for (const table of streams ? ['outbox', 'feed'] : ['outbox', 'feed', 'alarms']) {
    const blank = `UPDATE coslate.${table} SET subject = NULL WHERE epoch = $1 AND stream = ANY ($2) AND subject IS NOT NULL`;
    await (streams ? query(blank, [epoch, streams]) : query(`DELETE FROM coslate.${table} WHERE epoch = $1`, [epoch]));
  }
}

function joined(events: readonly StoredEvent[]): StoredEvent[] {
  const byKey = new Map<string, StoredEvent>();
  for (const event of events) {
    const key = joinKey(event);
    byKey.set(key, { ...(byKey.get(key) ?? event), revision: event.revision });
  }
  return [...byKey.values()];
}

export class PostgresFeed implements FeedStore {
  readonly #pool: Pool;

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  async publish(): Promise<{ published: number; more: boolean }> {
    const waiting = await this.#pool.query('SELECT FROM coslate.outbox ORDER BY position LIMIT 1');
    if (waiting.length === 0) return { published: 0, more: false };
    const move = async (query: Query, [bounds]: FeedBounds[]): Promise<{ published: number; more: boolean }> => {
      const rows = await query<Row>(
        `DELETE FROM coslate.outbox WHERE position = ANY (ARRAY(
           SELECT position FROM coslate.outbox ORDER BY position LIMIT ${ROWS_PER_STEP})) RETURNING *`,
      );
      const events = joined(rows.sort((a, b) => a.position - b.position).map(eventIn));
      let position = bounds?.last ?? 0;
      const added = events.map((event) => ({ ...rowOfEvent(event), position: ++position }));
      if (added.length > 0) await appendEvents(query, added, position);
      return { published: added.length, more: rows.length === ROWS_PER_STEP };
    };
    return this.#pool.transaction(move, { lock: FEED_LOCK, first: 'SELECT last FROM coslate.feed_bounds' });
  }

  async read(after: number, limit: number): Promise<FeedBounds & { events: PublishedEvent[] }> {
    const [found] = await this.#pool.query<FeedBounds & { rows: Row[] | null }>(
      `SELECT birth, start, last, (SELECT json_agg(page ORDER BY position) FROM (
         SELECT position, ${EVENT_COLUMNS} FROM coslate.feed WHERE position > $1 ORDER BY position LIMIT $2) page) AS rows
       FROM coslate.feed_bounds WHERE (SELECT ${SAME_FORMAT})`,
      [after, limit],
    );
    // The table has one row from the day that it is made.
    const { rows, ...bounds } = found as NonNullable<typeof found>;
    return { ...bounds, events: rows?.map(eventIn) ?? [] };
  }

  async trim(before: number, keep: number): Promise<boolean> {
    const [due] = await this.#pool.query<{ upTo: number | null }>(
      `SELECT max(position) AS "upTo" FROM (SELECT position, time FROM coslate.feed ORDER BY position LIMIT ${ROWS_PER_STEP}) oldest
       WHERE time < $1 OR position <= (SELECT last FROM coslate.feed_bounds) - $2`,
      [Math.floor(before), keep],
    );
    if (!due?.upTo) return false;
    const drop = `WITH moved AS (UPDATE coslate.feed_bounds SET start = greatest(start, $1))
      DELETE FROM coslate.feed WHERE position <= $1 RETURNING 1`;
    const dropped = await this.#pool.transaction((query) => query(drop, [due.upTo]), { lock: FEED_LOCK });
    return dropped.length === ROWS_PER_STEP;
  }

  webhooks(): Promise<StoredWebhook[]> {
    return this.#pool.query(
      `SELECT id, settings, progress FROM coslate.webhooks WHERE (SELECT ${SAME_FORMAT}) ORDER BY place`,
    );
  }

  addWebhook({ id, settings, progress }: StoredWebhook, storedAnswer?: StoredAnswer): Promise<void> {
    return this.#pool.transaction(async (query) => {
      await query('INSERT INTO coslate.webhooks VALUES ($1, $2, $3)', [id, settings, progress]);
      if (storedAnswer) await insertRows(query, REGISTRY, [], [storedAnswer]);
    });
  }

  deleteWebhook(id: string, storedAnswer?: StoredAnswer): Promise<boolean> {
    return this.#pool.transaction(async (query) => {
      if ((await query('DELETE FROM coslate.webhooks WHERE id = $1 RETURNING 1', [id])).length === 0) return false;
      if (storedAnswer) await insertRows(query, REGISTRY, [], [storedAnswer]);
      return true;
    });
  }

  /** The rows are locked in one order, so that two nodes cannot deadlock. */
  leaseWebhooks(node: string, now: number, until: number): Promise<StoredWebhook[]> {
    return this.#pool.query(
      `UPDATE coslate.webhooks SET node = $1, until = $3 WHERE id = ANY (ARRAY(
         SELECT id FROM coslate.webhooks WHERE (node = $1 OR until <= $2) AND (SELECT ${SAME_FORMAT}) ORDER BY id FOR UPDATE))
       RETURNING id, settings, progress`,
      [node, now, until],
    );
  }

  async saveProgress(node: string, id: string, progress: string): Promise<void> {
    await this.#pool.query('UPDATE coslate.webhooks SET progress = $3 WHERE id = $2 AND node = $1', [
      node,
      id,
      progress,
    ]);
  }

  takeAlarms(now: number, retryAt: number, limit: number): Promise<Alarm[]> {
    return this.#pool.query(
      `UPDATE coslate.alarms SET at = $2 WHERE epoch = ANY (ARRAY(
         SELECT epoch FROM coslate.alarms WHERE at <= $1 AND (SELECT ${SAME_FORMAT}) ORDER BY at LIMIT $3 FOR UPDATE SKIP LOCKED))
       RETURNING workspace, epoch`,
      [now, retryAt, limit],
    );
  }

  async resetAlarm(epoch: string, retryAt: number, at: number | null): Promise<void> {
    await (at === null
      ? this.#pool.query('DELETE FROM coslate.alarms WHERE epoch = $1 AND at = $2', [epoch, retryAt])
      : this.#pool.query('UPDATE coslate.alarms SET at = $3 WHERE epoch = $1 AND at = $2', [epoch, retryAt, at]));
  }
}
