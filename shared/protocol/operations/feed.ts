import { z } from 'zod';
import { atMost, INPUT_LIMITS } from '../../base/limits.js';
import { nameSchema } from '../../base/names.js';
import {
  adminReads,
  adminWrites,
  countUpTo,
  listUpTo,
  nothing,
  type ObjectOf,
  type Operation,
  textUpTo,
} from '../operation.js';
import { namePart } from './workspace.js';

const EVENT_TYPES = [
  'content.changed',
  'comment.added',
  'comment.changed',
  'suggestion.added',
  'suggestion.closed',
  'message.sent',
  'task.ready',
  'task.changed',
  'review.requested',
  'review.approved',
  'review.changes_requested',
] as const;

/** What kind of thing an event tells of. A later release may add kinds. */
export type FeedEventType = (typeof EVENT_TYPES)[number];

const subjectFields = {
  /** For plain state, the kind of handle. It is `doc` for a root that no handle owns, and `machine` for a workflow. */
  kind: z.string().optional(),
  /** The name of that handle, root or machine. */
  name: z.string().optional(),
  /** A document's id, which stays the same when it is renamed. */
  document: z.string().optional(),
  /** That document's path at the time. */
  path: z.string().optional(),
  /** The id of a section of the article. */
  section: z.string().optional(),
  /** A task's id. */
  task: z.string().optional(),
  /** The status that the task had then. */
  status: z.string().optional(),
  /** The member to whom the task is assigned, if any. */
  assignee: z.string().optional(),
};

/** What an event is about, inside its partition. */
export type EventSubject = ObjectOf<typeof subjectFields>;

const eventFields = {
  /** Names this event for good. A webhook gets it as `webhook-id` too, the same on every attempt. */
  id: z.string(),
  /** What kind of thing happened. */
  type: z.enum(EVENT_TYPES),
  /** When it first happened, in ISO 8601. */
  timestamp: z.string(),
  /** Where it happened, and who did it. */
  data: z.object({
    /** The workspace's name. */
    workspace: z.string(),
    /** Tells the workspace from an earlier one of the same name. */
    epoch: z.string(),
    /** Such as `shared`. Events of private and team partitions name nothing inside them. */
    partition: z.string(),
    /** The member who did it, or `@admin` or `@server`. */
    author: z.string(),
    /** The revision before the first change that it stands for. */
    since: z.int(),
    /** No change that it stands for is later than this revision. */
    revision: z.int(),
    ...subjectFields,
  }),
};

/** Something that happened in a workspace, as the feed and webhooks tell of it. It carries no content. */
export type FeedEvent = ObjectOf<typeof eventFields>;

const filterFields = {
  /** Only events of these types. */
  types: z.array(z.enum(EVENT_TYPES)).min(1).max(INPUT_LIMITS.pageLength).readonly().optional(),
  /** Only events of these workspaces, which need not exist yet. */
  workspaces: listUpTo(nameSchema, 'pageLength')
    .refine((names) => names.length > 0, 'name a workspace, or leave this out for all')
    .optional(),
  /** Only events of workspaces whose names begin with this, in any case. */
  prefix: namePart.optional(),
};

/** Which events are wanted. An event must pass every field that is given. */
export type EventFilter = ObjectOf<typeof filterFields>;

const webhookFields = {
  /** Names it in `webhooks.delete`. */
  id: z.string(),
  /** Where events are sent. A password in it is shown as `***`. */
  url: z.string(),
  ...filterFields,
  /** When it was created, in milliseconds since 1970. */
  createdAt: z.number(),
};

const stateFields = {
  ...webhookFields,
  /** It is `failing` while any event waits to be sent again. */
  status: z.enum(['ok', 'failing']),
  /** How many events the receiver has accepted. */
  delivered: z.int(),
  /** How many events are not yet accepted, at most. Those that it has yet to look at count, whatever its filters. */
  pending: z.int(),
  /** How many events, at most, left the feed before they could be delivered. */
  missed: z.int(),
  /** When the receiver last accepted an event. */
  lastDeliveredAt: z.number().nullable(),
  /** When an attempt last failed, and why. */
  lastFailure: z.object({ time: z.number(), reason: z.string() }).nullable(),
  /** When the next failed event is sent again. */
  nextRetryAt: z.number().nullable(),
};

/** A webhook, and how its deliveries are going. */
export type WebhookInfo = ObjectOf<typeof stateFields>;

/** A webhook that has just been created. */
export type NewWebhook = ObjectOf<typeof webhookFields> & {
  /** What verifies its signatures, beginning with `whsec_`. It is shown only this once. */
  readonly secret: string;
};

const pageFields = {
  /** The oldest first. */
  events: z.array(z.object(eventFields)).readonly(),
  /** Pass it as `cursor` the next time. */
  cursor: z.string(),
  /** Whether the feed goes on after this page. */
  more: z.boolean(),
};

/** Some events of the feed, and where to go on. */
export type FeedPage = ObjectOf<typeof pageFields>;

/** These act on the server as a whole. */
export const feedOperations = {
  'webhook.create': {
    summary: 'Have events sent to a URL from now on, as Standard Webhooks. The secret is shown once.',
    ...adminWrites,
    mintsTokens: true,
    input: z.strictObject({
      url: textUpTo('sourceLength').describe('An http or https URL.'),
      ...filterFields,
    }),
    output: z.object({ ...webhookFields, secret: z.string().nullable() }),
  },
  'webhook.list': {
    summary: 'List the webhooks, and how their deliveries are going.',
    ...adminReads,
    input: nothing,
    output: z.object({ webhooks: z.array(z.object(stateFields)) }),
  },
  'webhook.delete': {
    summary: 'Delete a webhook. What it has not delivered stays in the feed.',
    ...adminWrites,
    input: z.strictObject({ id: nameSchema }),
    output: nothing,
  },
  'feed.read': {
    summary: 'Read the events of all workspaces in order, or wait for one. Pass "cursor" on to the next call.',
    ...adminReads,
    input: z.strictObject({
      cursor: textUpTo('nameLength')
        .optional()
        .describe('The cursor of the page before, or "now". By default, it begins with the oldest event that is kept.'),
      limit: countUpTo('pageLength').default(100),
      waitMs: z
        .int()
        .min(0)
        .max(...atMost('waitMs'))
        .default(0)
        .describe('How long to wait if there is no event yet.'),
      ...filterFields,
    }),
    output: z.object(pageFields),
  },
} as const satisfies Record<string, Operation>;
