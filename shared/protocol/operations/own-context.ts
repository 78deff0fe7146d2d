import { z } from 'zod';
import { chatMessageSchema } from '../../context/conversation.js';
import { goalSchema, newGoalSchema, planSchema, progressSchema } from '../../context/goals.js';
import { newObservationSchema, observationSchema } from '../../context/observations.js';
import { MAIN_THREAD, threadSchema } from '../../context/thread.js';
import { INPUT_LIMITS } from '../limits.js';
import { keySchema, partitionSchema } from '../names.js';
import { nothing, type Operation } from './operation.js';

const thread = threadSchema.default(MAIN_THREAD);
const last = z.int().min(1).optional().describe('Only this many, from the end.');
const oneGoal = z.object({ goal: goalSchema });
const own = { access: 'member', effect: 'write' } as const;

/** A member's private state, for callers that hold no replica. */
export const ownContextOperations = {
  'conversation.get': {
    summary: 'Read a thread of your conversation. "last" counts a tool call and its results as one.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({ thread, last }),
    output: z.object({ messages: z.array(chatMessageSchema).readonly(), threads: z.array(z.string()).readonly() }),
  },
  'conversation.append': {
    summary: 'Append chat messages to a thread of your conversation.',
    ...own,
    input: z.strictObject({ thread, messages: z.array(chatMessageSchema).min(1).max(INPUT_LIMITS.listLength) }),
    output: nothing,
  },
  'conversation.replace': {
    summary: 'Put other messages, such as a summary, or none, in place of a whole thread. Its inbox stays.',
    ...own,
    input: z.strictObject({ thread, messages: z.array(chatMessageSchema).max(INPUT_LIMITS.listLength) }),
    output: nothing,
  },
  'conversation.receive': {
    summary: "Keep a thread's unread messages in your conversation, quoted under their senders, and mark them as read.",
    access: 'member',
    effect: 'repeatable',
    input: z.strictObject({ thread }),
    output: z.object({ received: z.array(z.string()).readonly() }),
  },
  'goal.list': {
    summary: 'List your goals with their steps.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ goals: z.array(goalSchema).readonly() }),
  },
  'goal.add': {
    summary: 'Add a goal, with the steps of its plan. An id that exists gives that goal unchanged.',
    ...own,
    input: z.strictObject(newGoalSchema.shape),
    output: oneGoal,
  },
  'goal.plan': {
    summary: "Replace a goal's steps. A step whose text stays keeps its status.",
    ...own,
    input: z.strictObject({ id: z.string(), steps: planSchema }),
    output: oneGoal,
  },
  'goal.setStatus': {
    summary: 'Set the status of a goal or a step.',
    ...own,
    input: z.strictObject({ id: z.string(), ...progressSchema.shape }),
    output: nothing,
  },
  'goal.remove': {
    summary: 'Remove a goal with its steps.',
    ...own,
    input: z.strictObject({ id: z.string() }),
    output: nothing,
  },
  'observation.list': {
    summary: 'List your observations, oldest first.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({ last }),
    output: z.object({ observations: z.array(observationSchema).readonly() }),
  },
  'observation.add': {
    summary: 'Record something that you saw, and where.',
    ...own,
    input: z.strictObject(newObservationSchema.shape),
    output: nothing,
  },
  'context.reset': {
    summary: 'Clear one thread of your conversation and inbox. With no thread, erase your whole private partition.',
    ...own,
    input: z.strictObject({ thread: threadSchema.optional() }),
    output: nothing,
  },
  'context.share': {
    summary: 'Copy something from your private partition to the shared one or to a team. Gives its name there.',
    ...own,
    input: z.strictObject({
      kind: z.enum(['value', 'counter', 'list', 'map', 'text', 'note', 'conversation', 'goals', 'observations']),
      name: keySchema.optional().describe("A handle's name, a note's id, or a conversation's thread."),
      to: partitionSchema,
      as: keySchema.optional().describe('Its name there.'),
    }),
    output: z.object({ name: z.string() }),
  },
} as const satisfies Record<string, Operation>;
