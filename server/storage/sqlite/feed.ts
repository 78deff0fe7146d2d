import { setImmediate as nextTurn } from 'node:timers/promises';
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
import { type Batch, REGISTRY, type StoredAnswer, type StoredEvent, type WorkspaceRow } from '../store.js';
import type { Database } from './database.js';
import { readHead, writeStoredAnswers } from './rows.js';

interface Waiting {
  /** Its row in the outbox. */
  readonly row: number;
  readonly event: StoredEvent;
  revision: number;
}

/** The events up to `last` that must lose their subjects, or with no stream, go. */
interface Erasure {
  readonly rowid: number;
  readonly epoch: string;
  readonly stream: string | null;
  readonly reached: number;
  readonly last: number;
}

const INSERT = (table: string): string =>
  `INSERT INTO ${table} VALUES (@position, @epoch, @stream, @time, @facts, @subject)`;

/**
 * Most commits repeat an event that is still in the outbox, as each key of someone's typing does. So the outbox is also
 * held in memory, and such a commit writes nothing for its event.
 */
export class SqliteFeed implements FeedStore {
  readonly #db: Database;
  /** By `joinKey`. */
  readonly #waiting = new Map<string, Waiting>();
  /** Those that have lost their subjects, or were found at the start. Nothing more is joined to them. */
  #closed: readonly Waiting[];

  /** Make it once the journal is in the tables. */
  constructor(db: Database) {
    this.#db = db;
    const sql = `SELECT position, ${EVENT_COLUMNS}, (SELECT id FROM workspaces WHERE name = facts ->> 'workspace') AS owner
      FROM outbox ORDER BY position`;
    this.#closed = db.transactionSync(() =>
      db.all<EventRow & { position: number; owner: number }>(sql).map(({ position, owner, ...row }) => {
        const event = eventIn(row);
        // A row does not tell of the commits that were joined to it.
        return { row: position, event, revision: readHead(db, owner)?.revision ?? event.revision };
      }),
    );
  }

  /** Stores a batch's events and alarm. Call it inside the batch's transaction, and after erasures `finishErasures`. */
  write({ name, epoch }: WorkspaceRow, { events, alarm, commits }: Batch): void {
    for (const event of events ?? []) this.#add(event);
    if (alarm !== undefined) this.#db.run('INSERT OR REPLACE INTO alarms VALUES (?, ?, ?)', epoch, name, alarm);
    for (const { erases } of commits) for (const stream of erases) this.erase(epoch, stream);
  }

  /** With no stream, the workspace is deleted. Call it inside a transaction, and afterwards `finishErasures`. */
  erase(epoch: string, stream: string | null = null): void {
    const db = this.#db;
    const isHit = ({ event }: Waiting): boolean => event.epoch === epoch && (stream ?? event.stream) === event.stream;
    const [closed, waiting] = [this.#closed, [...this.#waiting].filter(([, one]) => isHit(one))];
    db.onRollback(() => {
      this.#closed = closed;
      for (const [key, one] of waiting) this.#waiting.set(key, one);
    });
    for (const [key] of waiting) this.#waiting.delete(key);
    this.#closed = [...closed, ...waiting.map(([, one]) => one)].flatMap((one) =>
      !isHit(one) ? one : stream === null ? [] : { ...one, event: { ...one.event, subject: null } },
    );
    if (stream === null) {
      db.run('DELETE FROM outbox WHERE epoch = ?', epoch);
      db.run('DELETE FROM alarms WHERE epoch = ?', epoch);
    } else db.run('UPDATE outbox SET subject = NULL WHERE epoch = ? AND stream = ?', epoch, stream);
    const sql = `INSERT INTO feed_erasures SELECT @epoch, @stream, 0, last FROM feed_bounds
      WHERE EXISTS (SELECT 1 FROM feed WHERE epoch = @epoch AND stream = coalesce(@stream, stream))`;
    db.run(sql, { epoch, stream });
  }

  /** Goes through the erased events in steps. If it fails, `trim` or the next start goes on. */
  async finishErasures(): Promise<void> {
    const db = this.#db;
    try {
      while (db.open && (await db.transaction(() => this.#eraseSome()))) await nextTurn();
    } catch (error) {
      db.warn('clear erased names from the feed', error);
    }
  }

  finishErasuresSync(): void {
    while (this.#db.transactionSync(() => this.#eraseSome()));
  }

  async publish(): Promise<{ published: number; more: boolean }> {
    const db = this.#db;
    let published = 0;
    const work = (): void => {
      const closed = this.#closed;
      const taken: [string, Waiting][] = [];
      const due = closed.slice(0, EVENTS_PER_STEP);
      for (const entry of this.#waiting) {
        if (due.length === EVENTS_PER_STEP) break;
        taken.push(entry);
        due.push(entry[1]);
      }
      db.onRollback(() => {
        this.#closed = closed;
        for (const [key, one] of taken) this.#waiting.set(key, one);
      });
      this.#closed = closed.slice(EVENTS_PER_STEP);
      for (const [key] of taken) this.#waiting.delete(key);
      let position = this.#bounds().last;
      for (const { row, event, revision } of due) {
        db.run(INSERT('feed'), { ...rowOfEvent({ ...event, revision }), position: ++position });
        db.run('DELETE FROM outbox WHERE position = ?', row);
      }
      db.run('UPDATE feed_bounds SET last = ?', position);
      published = due.length;
    };
    if (this.#waiting.size + this.#closed.length > 0) await db.grouped(work);
    return { published, more: published === EVENTS_PER_STEP };
  }

  read(after: number, limit: number): Promise<FeedBounds & { events: PublishedEvent[] }> {
    const sql = `SELECT position, ${EVENT_COLUMNS} FROM feed WHERE position > ? ORDER BY position LIMIT ?`;
    return this.#db.transaction(() => ({
      ...this.#bounds(),
      events: this.#db.all<EventRow & { position: number }>(sql, after, limit).map(eventIn),
    }));
  }

  trim(before: number, keep: number): Promise<boolean> {
    const db = this.#db;
    return db.transaction(() => {
      const oldest = `SELECT position, time FROM feed ORDER BY position LIMIT ${EVENTS_PER_STEP}`;
      const sql = `SELECT max(position) AS upTo FROM (${oldest}) WHERE time < ? OR position <= ?`;
      const upTo = db.get<{ upTo: number | null }>(sql, before, this.#bounds().last - keep)?.upTo;
      if (!upTo) return this.#eraseSome();
      db.run('UPDATE feed_bounds SET start = ?', upTo);
      return db.run('DELETE FROM feed WHERE position <= ?', upTo).changes === EVENTS_PER_STEP;
    });
  }

  webhooks(): Promise<StoredWebhook[]> {
    return this.#db.transaction(() => this.#db.all('SELECT id, settings, progress FROM webhooks ORDER BY rowid'));
  }

  addWebhook({ id, settings, progress }: StoredWebhook, storedAnswer?: StoredAnswer): Promise<void> {
    return this.#db.transaction(() => {
      this.#db.run('INSERT INTO webhooks VALUES (?, ?, ?)', id, settings, progress);
      if (storedAnswer) writeStoredAnswers(this.#db, REGISTRY, [storedAnswer]);
    });
  }

  deleteWebhook(id: string, storedAnswer?: StoredAnswer): Promise<boolean> {
    return this.#db.transaction(() => {
      if (this.#db.run('DELETE FROM webhooks WHERE id = ?', id).changes === 0) return false;
      if (storedAnswer) writeStoredAnswers(this.#db, REGISTRY, [storedAnswer]);
      this.#db.erased();
      return true;
    });
  }

  /** No other node can have this store. */
  leaseWebhooks(): Promise<StoredWebhook[]> {
    return this.webhooks();
  }

  saveProgress(_node: string, id: string, progress: string): Promise<void> {
    return this.#db.grouped(() => void this.#db.run('UPDATE webhooks SET progress = ? WHERE id = ?', progress, id));
  }

  takeAlarms(now: number, retryAt: number, limit: number): Promise<Alarm[]> {
    const db = this.#db;
    return db.transaction(() => {
      const due = db.all<Alarm>('SELECT workspace, epoch FROM alarms WHERE at <= ? ORDER BY at LIMIT ?', now, limit);
      for (const { epoch } of due) db.run('UPDATE alarms SET at = ? WHERE epoch = ?', retryAt, epoch);
      return due;
    });
  }

  resetAlarm(epoch: string, retryAt: number, at: number | null): Promise<void> {
    return this.#db.grouped(() => {
      if (at === null) this.#db.run('DELETE FROM alarms WHERE epoch = ? AND at = ?', epoch, retryAt);
      else this.#db.run('UPDATE alarms SET at = ? WHERE epoch = ? AND at = ?', at, epoch, retryAt);
    });
  }

  #bounds(): FeedBounds {
    // The table has one row from the day that it is made.
    return this.#db.get<FeedBounds>('SELECT birth, start, last FROM feed_bounds') as FeedBounds;
  }

  #add(event: StoredEvent): void {
    const key = joinKey(event);
    const joined = this.#waiting.get(key);
    if (joined) {
      const { revision } = joined;
      joined.revision = event.revision;
      this.#db.onRollback(() => Object.assign(joined, { revision }));
      return;
    }
    const row = Number(this.#db.run(INSERT('outbox'), { ...rowOfEvent(event), position: null }).lastInsertRowid);
    this.#waiting.set(key, { row, event, revision: event.revision });
    this.#db.onRollback(() => this.#waiting.delete(key));
  }

  /** Says whether there was anything to do. */
  #eraseSome(): boolean {
    const db = this.#db;
    const erasure = db.get<Erasure>('SELECT rowid, * FROM feed_erasures LIMIT 1');
    if (!erasure) return false;
    const { rowid, epoch, stream, reached, last } = erasure;
    const some = `SELECT position FROM feed WHERE epoch = ? AND stream = ? AND position > ? AND position <= ?
      ORDER BY position LIMIT ${EVENTS_PER_STEP}`;
    const erased =
      stream === null
        ? db.all<{ position: number }>(
            `DELETE FROM feed WHERE epoch = ? RETURNING position LIMIT ${EVENTS_PER_STEP}`,
            epoch,
          )
        : db.all<{ position: number }>(
            `UPDATE feed SET subject = NULL WHERE position IN (${some}) RETURNING position`,
            ...[epoch, stream, reached, last],
          );
    if (erased.length === EVENTS_PER_STEP) {
      const furthest = Math.max(...erased.map(({ position }) => position));
      db.run('UPDATE feed_erasures SET reached = ? WHERE rowid = ?', furthest, rowid);
    } else {
      db.run('DELETE FROM feed_erasures WHERE rowid = ?', rowid);
      db.erased();
    }
    return true;
  }
}
