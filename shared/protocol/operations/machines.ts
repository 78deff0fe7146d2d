import { z } from 'zod';
import { definitionSchema, wordSchema } from '../../workflow/definition.js';
import { INPUT_LIMITS } from '../limits.js';
import { byName, jsonSchema, nothing, type Operation } from './operation.js';

const name = wordSchema;

export const machineOperations = {
  'machine.declare': {
    summary: 'Declare a machine. The same definition again changes nothing; a higher version replaces the stored one.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({
      name,
      definition: definitionSchema,
      migrate: byName(wordSchema).optional().describe('For each old state that changes, the new state.'),
    }),
    output: z.object({ state: z.string() }),
  },
  'machine.send': {
    summary: 'Send an event to a declared machine.',
    access: 'editor',
    effect: 'write',
    input: z.strictObject({
      name,
      event: z.string(),
      payload: jsonSchema.optional(),
      from: z.string().optional().describe('Refuse the event unless the machine is in this state.'),
    }),
    output: z.object({ from: z.string(), to: z.string() }),
  },
  'machine.get': {
    summary:
      'Read a declared machine: its state, the events that you may send, its diagram and a page of its transitions.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      name,
      from: z.int().nonnegative().default(0).describe('The index of the first transition to give.'),
      limit: z.int().min(0).max(INPUT_LIMITS.pageLength).default(100),
    }),
    output: z.object({
      state: z.string(),
      allowed: z.array(z.string()).readonly(),
      definition: definitionSchema,
      mermaid: z.string(),
      length: z.number().describe('How many transitions the machine has made.'),
      transitions: z.array(
        z.object({
          event: z.string(),
          from: z.string(),
          to: z.string(),
          author: z.string(),
          time: z.number(),
          payload: jsonSchema.optional(),
        }),
      ),
    }),
  },
  'machine.list': {
    summary: 'List the declared machines and their states.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({ machines: z.array(z.object({ name: z.string(), state: z.string() })) }),
  },
} as const satisfies Record<string, Operation>;
