import { EVENTS_PER_STEP, type FeedBounds, type Progress, rowOfEvent } from '../feed.js';
import type { Tables } from '../sqlite/tables.js';
import { appendEvents, FEED_LOCK } from './feed.js';
import type { Pool, Query } from './pool.js';

/** What an earlier run took from a folder. */
interface Copied {
  readonly last: number;
  readonly webhooks: readonly string[];
}

type Target = FeedBounds & { readonly copied: Readonly<Record<string, Copied>> };

/**
 * Puts a folder's events after the database's own, and moves its webhooks with them. A database that has had no event
 * takes over the folder's positions, so that cursors stay valid. Another run takes only what is new.
 */
export async function copyFeed(tables: Tables, pool: Pool): Promise<void> {
  const { db, feed } = tables;
  while ((await feed.publish()).more);
  const copy = async (query: Query, [target]: Target[]): Promise<void> => {
    const { birth, start, last } = await feed.read(0, 0);
    const earlier = target?.copied[birth];
    const from = Math.max(start, earlier?.last ?? 0);
    const offset = target?.last ? target.last - from : 0;
    if (!target?.last) await query('UPDATE coslate.feed_bounds SET birth = $1, start = $2', [birth, start]);
    for (let after: number | undefined = from; after !== undefined; ) {
      const { events } = await feed.read(after, EVENTS_PER_STEP);
      const rows = events.map((event) => ({ ...rowOfEvent(event), position: event.position + offset }));
      await appendEvents(query, rows, Math.max(from, last) + offset);
      after = events.at(-1)?.position;
    }
    await query(
      `INSERT INTO coslate.alarms SELECT * FROM json_populate_recordset(NULL::coslate.alarms, $1)
       ON CONFLICT (epoch) DO UPDATE SET at = least(alarms.at, excluded.at)`,
      [JSON.stringify(db.all('SELECT epoch, workspace, at FROM alarms'))],
    );

    const webhooks = await feed.webhooks();
    const ids = webhooks.map(({ id }) => id);
    await query('DELETE FROM coslate.webhooks WHERE id = ANY ($1) AND id <> ALL ($2)', [earlier?.webhooks ?? [], ids]);
    for (const { id, settings, progress: stored } of webhooks.filter(({ id }) => !earlier?.webhooks.includes(id))) {
      const progress: Progress = JSON.parse(stored);
      const kept = progress.open.filter(([position]) => position > from);
      const moved = {
        ...progress,
        cursor: Math.max(progress.cursor, from) + offset,
        open: kept.map(([position, ...rest]) => [position + offset, ...rest]),
        missed: progress.missed + progress.open.length - kept.length + Math.max(0, from - progress.cursor),
      };
      await query('INSERT INTO coslate.webhooks VALUES ($1, $2, $3)', [id, settings, JSON.stringify(moved)]);
    }
    const copied = JSON.stringify({ [birth]: { last: Math.max(from, last), webhooks: ids } });
    await query('UPDATE coslate.feed_bounds SET copied = copied || $1::jsonb', [copied]);
  };
  return pool.transaction(copy, { lock: FEED_LOCK, first: 'SELECT * FROM coslate.feed_bounds' });
}
