import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import { keySchema } from '../../base/names.js';
import {
  byName,
  editorWrites,
  jsonSchema,
  memberReads,
  nothing,
  type Operation,
  textUpTo,
} from '../../protocol/operation.js';
import { SHA_256 } from '../../protocol/transfer.js';

export const idSchema = textUpTo('sessionIdLength')
  .min(1)
  .refine((id) => id.isWellFormed(), 'it holds half a character');

const keys = z.array(keySchema).readonly().default([]);

/** A rule covers everything inside its key's value. Keys are written with their prefix, such as `user:visits`. */
const rulesSchema = z.strictObject({
  counters: keys.describe('Keys whose numbers add up.'),
  lists: keys.describe('Keys whose lists keep every addition, even equal ones.'),
  whole: keys.describe('Keys whose values are never combined.'),
});

const changeSchema = z.strictObject({
  key: keySchema,
  value: jsonSchema.optional().describe('What the writer wrote. Without it, the key is deleted.'),
  read: z
    .array(z.strictObject({ value: jsonSchema.optional() }))
    .max(...atMost('sessionReadings'))
    .readonly()
    .default([])
    .describe(
      'What the writer read: [{ value }], or [{}] if the key was missing. Of several, the nearest to the new value ' +
        'counts. With none, the value is simply set.',
    ),
});

const deliverySchema = z.strictObject({
  source: idSchema,
  sequence: z.int().positive(),
  changes: z.array(changeSchema).readonly(),
  rules: rulesSchema,
});

const conflictSchema = z.object({
  key: z.string(),
  /** Where inside the key's value. */
  path: z.array(z.union([z.string(), z.number()])).readonly(),
  /** What another writer had put there. Missing if it had deleted it. */
  overwritten: jsonSchema.optional(),
  reason: z.string(),
  session: z.string().optional(),
  event: z.string().optional(),
  time: z.number(),
});

/** An ADK event as JSON, with camel-case fields and a timestamp in milliseconds. Other fields are kept as given. */
const eventSchema = z.looseObject({
  id: idSchema,
  timestamp: z.number(),
  actions: z.looseObject({ stateDelta: byName(jsonSchema).optional() }).optional(),
  coslateFiles: z
    .array(z.string().regex(SHA_256))
    .optional()
    .describe('The staged files that hold its long strings. Each stands in the event as { "coslate:file": hash }.'),
});

const recordSchema = z.object({
  id: z.string(),
  app: z.string(),
  user: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
  /** How many events it has. */
  length: z.int().nonnegative(),
});

/** Who said something, and when. With the session's id, it is the `source` of a note, as JSON text. */
export const spokenSchema = z.object({
  id: idSchema,
  author: textUpTo('sessionIdLength').optional(),
  role: textUpTo('sessionRoleLength').optional(),
  timestamp: z.number().min(0).max(8.64e15),
});

const state = byName(jsonSchema);
const conflicts = z.array(conflictSchema).readonly();
/** Changes to `app:` keys that are stored here, but not yet known to be in the app's workspace. */
const outbox = z.array(deliverySchema).readonly();
const found = z.object({ session: recordSchema, state, events: z.array(jsonSchema).readonly(), outbox });

export const storedSchemas = { record: recordSchema, delivery: deliverySchema, conflict: conflictSchema };

export type Rules = z.infer<typeof rulesSchema>;
export type StateChange = z.infer<typeof changeSchema>;
export type Delivery = z.infer<typeof deliverySchema>;
export type StateConflict = z.infer<typeof conflictSchema>;
export type SessionEvent = z.infer<typeof eventSchema>;
export type SessionRecord = z.infer<typeof recordSchema>;

/** All but the last two run in one user's workspace. Those two run in the app's. */
export const sessionOperations = {
  'session.create': {
    summary: 'Create an ADK session. Its "user:" and "app:" keys are set in those scopes.',
    ...editorWrites,
    input: z.strictObject({
      id: idSchema,
      app: z.string().min(1),
      user: z.string().min(1),
      state: state.default({}),
      ifMissing: z.boolean().default(false).describe('Give the session with this id, if there is one.'),
    }),
    output: found,
  },
  'session.get': {
    summary: 'Read an ADK session: its events, and its own and its user\'s state, without the "app:" keys.',
    ...memberReads,
    input: z.strictObject({
      id: idSchema,
      last: z.int().nonnegative().optional().describe('At most this many of the last events.'),
      after: z.number().optional().describe('Only the events since the last that is older than this timestamp.'),
    }),
    output: found,
  },
  'session.list': {
    summary: "List a user's ADK sessions, oldest first.",
    ...memberReads,
    input: z.strictObject({ state: z.boolean().optional().describe('Give the state too, without the "app:" keys.') }),
    output: z.object({
      sessions: z.array(recordSchema.extend({ state: state.optional() })).readonly(),
      userState: state.optional(),
      outbox: outbox.optional(),
    }),
  },
  'session.delete': {
    summary: "Remove an ADK session with its events and state. The user's state stays.",
    ...editorWrites,
    input: z.strictObject({ id: idSchema }),
    output: z.object({ deleted: z.boolean() }),
  },
  'session.append': {
    summary:
      "Store an ADK event and its state changes in one commit, each merged against what its writer read. A rewind event takes the session's own state back.",
    ...editorWrites,
    input: z.strictObject({
      id: idSchema,
      event: eventSchema.optional().describe('It replaces an event with its id, whose changes are not made twice.'),
      changes: z.array(changeSchema).readonly().optional().describe("By default the event's stateDelta, simply set."),
      rules: rulesSchema.prefault({}),
    }),
    output: z.object({ session: recordSchema, state: state.describe('The changed keys, merged.'), conflicts, outbox }),
  },
  'session.settle': {
    summary: 'Drop from the outbox what "session.deliver" has taken.',
    access: 'editor',
    effect: 'repeatable',
    input: z.strictObject({ through: z.int().positive().describe('The last sequence number delivered.') }),
    output: nothing,
  },
  'session.conflicts': {
    summary: 'List the ADK state changes that could not be merged, oldest first.',
    ...memberReads,
    input: nothing,
    output: z.object({ conflicts }),
  },
  'session.remember': {
    summary: "Keep the text of ADK events as the user's notes, for recall. An event that comes again is one note.",
    access: 'editor',
    effect: 'repeatable',
    input: z.strictObject({
      id: idSchema,
      events: z.array(spokenSchema.extend({ text: z.string() })).readonly(),
    }),
    output: z.object({ added: z.int() }),
  },
  'session.deliver': {
    summary: "Merge a user's outbox into an ADK app's state. Each entry takes effect once, however often it comes.",
    access: 'editor',
    effect: 'repeatable',
    input: z.strictObject({ outbox }),
    output: z.object({ state, conflicts }),
  },
  'session.appState': {
    summary: 'Read the "app:" keys of an ADK app.',
    ...memberReads,
    input: nothing,
    output: z.object({ state }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof sessionOperations> {}
}
