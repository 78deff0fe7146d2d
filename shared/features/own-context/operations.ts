import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import { keySchema, nameSchema, partitionSchema } from '../../base/names.js';
import { HANDLE_KINDS } from '../../base/roots.js';
import { byName, jsonSchema, memberReads, memberWrites, nothing, type Operation } from '../../protocol/operation.js';
import { chatMessageSchema, MAIN_THREAD, threadSchema, toolCallSchema } from '../prompt/chat.js';
import { goalSchema, newGoalSchema, planSchema, progressSchema } from './goals.js';
import { newObservationSchema, observationSchema } from './observations.js';
import { keepSchema, summarySchema } from './summary.js';

const thread = threadSchema.default(MAIN_THREAD);
const last = z.int().min(1).optional().describe('Only this many, from the end.');
const member = nameSchema.optional().describe('With the admin key: whose to read.');
const messages = z.array(chatMessageSchema).max(...atMost('listLength'));
const items = z.array(byName(jsonSchema)).max(...atMost('listLength'));
const oneGoal = z.object({ goal: goalSchema });

/** A member's private state, for callers that hold no replica. */
export const ownContextOperations = {
  'conversation.get': {
    summary: 'Read a thread of your conversation. "last" counts a tool call and its results as one.',
    ...memberReads,
    input: z.strictObject({
      thread,
      last,
      member,
      compacted: z.boolean().optional().describe('As prompts show it: with its summary in place of the older turns.'),
    }),
    output: z.object({
      messages: z.array(chatMessageSchema).readonly(),
      threads: z.array(z.string()).readonly(),
      pending: z.array(toolCallSchema).readonly().describe('The tool calls of the thread that have no result yet.'),
    }),
  },
  'conversation.append': {
    summary: 'Append messages of Chat Completions, OpenAI Responses, Anthropic or the AI SDK to a thread of yours.',
    ...memberWrites,
    input: z.strictObject({ thread, messages: messages.min(1) }),
    output: nothing,
  },
  'conversation.replace': {
    summary: 'Put other messages, such as a summary, or none, in place of a whole thread. Its inbox stays.',
    ...memberWrites,
    input: z.strictObject({
      thread,
      messages,
      since: z
        .int()
        .nonnegative()
        .optional()
        .describe('The revision at which you read the thread. Later turns stay. By default that of If-Unchanged.'),
      seen: z.string().optional().describe('A replica fills this in, in place of "since": which turns it had read.'),
    }),
    incidental: 'seen',
    output: nothing,
  },
  'conversation.older': {
    summary: 'Read what to summarise for "conversation.compact": the summary so far, and all but the latest turns.',
    ...memberReads,
    input: z.strictObject({ thread, keep: keepSchema.describe('How many of the latest turns stay as they are.') }),
    output: z.object({
      messages: z.array(chatMessageSchema).readonly(),
      turns: z.int().describe('How many turns a summary would stand for. With 0, there is nothing to compact.'),
      covers: z.string().describe('Pass it to "conversation.compact".'),
    }),
  },
  'conversation.compact': {
    summary: 'Put a summary in place of the older turns in prompts. They stay stored and searchable.',
    ...memberWrites,
    input: summarySchema.extend({ thread }),
    output: nothing,
  },
  'conversation.receive': {
    summary: "Keep a thread's unread messages in your conversation, quoted under their senders, and mark them as read.",
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({ thread }),
    output: z.object({ received: z.array(z.string()).readonly() }),
  },
  'conversation.items': {
    summary: 'Read a thread of yours as it was recorded, item by item, for a framework that keeps its own history.',
    ...memberReads,
    input: z.strictObject({ thread, last }),
    output: z.object({ items: z.array(jsonSchema).readonly() }),
  },
  'conversation.record': {
    summary:
      'Append items of any shape to a thread of yours. A large one may be a short form whose "coslateFile" is the hash of its JSON, from "document.stage".',
    ...memberWrites,
    input: z.strictObject({
      thread,
      items,
      replaces: z
        .union([z.literal('all'), items])
        .optional()
        .describe('What to remove first: all, or these items. It is refused unless the thread ends with them.'),
    }),
    output: nothing,
  },
  'conversation.pop': {
    summary: 'Remove the last item of a thread of yours, and give it, or null.',
    ...memberWrites,
    input: z.strictObject({ thread }),
    output: z.object({ item: jsonSchema }),
  },
  'goal.list': {
    summary: 'List your goals with their steps.',
    ...memberReads,
    input: z.strictObject({ member }),
    output: z.object({ goals: z.array(goalSchema).readonly() }),
  },
  'goal.add': {
    summary: 'Add a goal, with the steps of its plan. An id that exists gives that goal unchanged.',
    ...memberWrites,
    input: z.strictObject(newGoalSchema.shape),
    output: oneGoal,
  },
  'goal.plan': {
    summary: "Replace a goal's steps. A step whose text stays keeps its status.",
    ...memberWrites,
    input: z.strictObject({ id: z.string(), steps: planSchema }),
    output: oneGoal,
  },
  'goal.setStatus': {
    summary: 'Set the status of a goal or a step.',
    ...memberWrites,
    input: z.strictObject({ id: z.string(), ...progressSchema.shape }),
    output: nothing,
  },
  'goal.remove': {
    summary: 'Remove a goal with its steps.',
    ...memberWrites,
    input: z.strictObject({ id: z.string() }),
    output: nothing,
  },
  'observation.list': {
    summary: 'List your observations, oldest first.',
    ...memberReads,
    input: z.strictObject({ last, member }),
    output: z.object({ observations: z.array(observationSchema).readonly() }),
  },
  'observation.add': {
    summary: 'Record something that you saw, and where.',
    ...memberWrites,
    input: z.strictObject(newObservationSchema.shape),
    output: nothing,
  },
  'context.reset': {
    summary: 'Clear one thread of your conversation and inbox. With no thread, erase your whole private partition.',
    ...memberWrites,
    input: z.strictObject({ thread: threadSchema.optional() }),
    output: nothing,
  },
  'context.share': {
    summary: 'Copy something from your private partition to the shared one or to a team. Gives its name there.',
    ...memberWrites,
    input: z.strictObject({
      kind: z.enum([...HANDLE_KINDS, 'note', 'conversation', 'goals', 'observations']),
      name: keySchema.optional().describe("A handle's name, a note's id, or a conversation's thread."),
      to: partitionSchema,
      as: keySchema.optional().describe('Its name there.'),
    }),
    output: z.object({ name: z.string() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof ownContextOperations> {}
}
