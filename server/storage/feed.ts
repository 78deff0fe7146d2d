import type { WebhookInfo } from '../../shared/protocol/operations/feed.js';
import type { StoredAnswer, StoredEvent } from './store.js';

export interface PublishedEvent extends StoredEvent {
  readonly position: number;
}

/** The feed holds the events after position `start`, up to `last`, but for those of deleted workspaces. */
export interface FeedBounds {
  /** Tells this feed from that of another database. */
  readonly birth: string;
  readonly start: number;
  readonly last: number;
}

/** How far a webhook has got. */
export interface Progress extends Pick<WebhookInfo, 'delivered' | 'missed' | 'lastDeliveredAt' | 'lastFailure'> {
  /** Each event up to this position is delivered, or not wanted, or among `open`. */
  readonly cursor: number;
  readonly open: readonly (readonly [position: number, failures: number, dueAt: number])[];
}

export interface StoredWebhook {
  readonly id: string;
  /** Both are JSON text. Only `progress`, which is a `Progress`, ever changes. */
  readonly settings: string;
  readonly progress: string;
}

/** A workspace that must be looked at by a time, even if nobody uses it. */
export interface Alarm {
  readonly workspace: string;
  readonly epoch: string;
}

/**
 * The events of all workspaces, and the webhooks. A batch's events go to an **outbox** in its own transaction. `publish`
 * moves them to the feed, one caller at a time, and only that gives them positions. So a transaction that commits late
 * gets a late position, and a reader never passes an event that is yet to show.
 *
 * Every store must give these, and the tests in `test/server/feed/` run on each:
 * - Events in the outbox with the same `joinKey` are published as one, which keeps the id of the first.
 * - A published event changes only by losing its subject.
 * - An erasure takes the subjects of its stream's events, and a deleted workspace takes its events and its alarm.
 */
export interface FeedStore {
  /** Publishes some of the outbox, the oldest first. `more` says that it left some. */
  publish(): Promise<{ published: number; more: boolean }>;
  /** The events after a position, with the bounds at that same moment. */
  read(after: number, limit: number): Promise<FeedBounds & { events: PublishedEvent[] }>;
  /** Drops some of the events that are older than a time or not among the latest `keep`. Says whether it left any. */
  trim(before: number, keep: number): Promise<boolean>;

  /** The oldest first. */
  webhooks(): Promise<StoredWebhook[]>;
  addWebhook(webhook: StoredWebhook, storedAnswer?: StoredAnswer): Promise<void>;
  /** Gives false, storing nothing, if there is no such webhook. */
  deleteWebhook(id: string, storedAnswer?: StoredAnswer): Promise<boolean>;
  /** Gives the webhooks that a node is to deliver until a time: those that it holds, and those that no node does. */
  leaseWebhooks(node: string, now: number, until: number): Promise<StoredWebhook[]>;
  /** Does nothing unless the node holds the webhook. */
  saveProgress(node: string, id: string, progress: string): Promise<void>;

  /** Gives some alarms that are due, and puts them off until `retryAt`, in case the caller dies. */
  takeAlarms(now: number, retryAt: number, limit: number): Promise<Alarm[]>;
  /** Moves or ends an alarm that was taken, unless a batch has set it since. */
  resetAlarm(epoch: string, retryAt: number, at: number | null): Promise<void>;
}

/** Publishing, dropping or erasing this many events takes a few milliseconds. */
export const EVENTS_PER_STEP = 500;

// Only the subject may hold a space.
export const joinKey = ({ epoch, type, stream, author, subject }: StoredEvent): string =>
  `${epoch} ${type} ${stream} ${author} ${subject ?? ''}`;

// Both databases lay the outbox and the feed out alike.

export interface EventRow {
  readonly epoch: string;
  readonly stream: string;
  readonly time: number;
  readonly facts: string;
  readonly subject: string | null;
}

export const EVENT_COLUMNS = 'epoch, stream, time, facts, subject';

export function rowOfEvent(event: StoredEvent): EventRow {
  const { id, type, workspace, author, since, revision, epoch, stream, time, subject } = event;
  return { epoch, stream, time, facts: JSON.stringify({ id, type, workspace, author, since, revision }), subject };
}

export const eventIn = <Row extends EventRow>({ facts, ...row }: Row): StoredEvent & Omit<Row, 'facts'> => ({
  ...JSON.parse(facts),
  ...row,
});
