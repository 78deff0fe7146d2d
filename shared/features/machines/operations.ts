import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import {
  byName,
  editorWrites,
  jsonSchema,
  listUpTo,
  memberReads,
  memberWrites,
  nothing,
  type Operation,
} from '../../protocol/operation.js';
import { definitionSchema, wordSchema } from './definition.js';

const name = wordSchema;
const moved = { from: z.string(), to: z.string() };
export const transitionSchema = z.object({ event: z.string(), ...moved, author: z.string(), time: z.number() });

export const machineOperations = {
  'machine.declare': {
    summary: 'Declare a machine. The same definition again changes nothing; a higher version replaces the stored one.',
    ...memberWrites,
    input: z.strictObject({
      name,
      definition: definitionSchema,
      migrate: byName(wordSchema).optional().describe('For each old state that changes, the new state.'),
    }),
    output: z.object({ state: z.string() }),
  },
  'machine.send': {
    summary: 'Send an event to a declared machine.',
    ...editorWrites,
    batchable: true,
    input: z.strictObject({
      name,
      event: z.string(),
      payload: jsonSchema.optional(),
      from: z.string().optional().describe('Refuse the event unless the machine is in this state.'),
    }),
    output: z.object(moved),
  },
  'machine.get': {
    summary:
      'Read a declared machine: its state, the events that you may send, its diagram and a page of its transitions.',
    ...memberReads,
    batchable: true,
    input: z.strictObject({
      name,
      from: z.int().nonnegative().default(0).describe('The index of the first transition to give.'),
      limit: z
        .int()
        .min(0)
        .max(...atMost('pageLength'))
        .default(100),
    }),
    output: z.object({
      state: z.string(),
      allowed: z.array(z.string()).readonly(),
      definition: definitionSchema,
      mermaid: z.string(),
      length: z.number().describe('How many transitions the machine has made, less those that were deleted.'),
      transitions: z.array(transitionSchema.extend({ payload: jsonSchema.optional() })),
    }),
  },
  'machine.delete': {
    summary:
      'Delete declared machines with their transitions. Only an owner may delete one that limits who may send events.',
    ...editorWrites,
    input: z
      .strictObject({
        names: listUpTo(name, 'listLength').optional(),
        finished: z.literal(true).optional().describe('Only machines in a state that no transition leaves.'),
      })
      .refine(({ names, finished }) => names ?? finished, 'give "names", or "finished": true'),
    output: z.object({ deleted: z.array(z.string()).readonly() }),
  },
  'machine.deleteTransitions': {
    summary:
      'Delete the old transitions of machines, of the article and of its sections, with the approvals among them. No state changes.',
    ...editorWrites,
    input: z.strictObject({
      keep: z.int().min(1).describe('How many of the newest transitions each machine keeps.'),
      names: listUpTo(name, 'listLength').optional().describe('Only these declared machines.'),
    }),
    output: z.object({ deleted: z.number() }),
  },
  'machine.list': {
    summary: 'List the declared machines and their states.',
    ...memberReads,
    input: nothing,
    output: z.object({ machines: z.array(z.object({ name: z.string(), state: z.string() })) }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof machineOperations> {}
}
