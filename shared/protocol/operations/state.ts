import { z } from 'zod';
import { keySchema, partitionSchema } from '../names.js';
import { readRevision, textAddress, textConflicts } from './handles.js';
import { byName, jsonSchema, nothing, type Operation } from './operation.js';

export const partitionStateSchema = z.strictObject({
  values: byName(jsonSchema),
  counters: byName(z.number()),
  lists: byName(z.array(jsonSchema).readonly()),
  maps: byName(byName(jsonSchema)),
  texts: byName(z.string()),
});

const address = { partition: partitionSchema.default('shared'), name: keySchema };

export const stateOperations = {
  'state.read': {
    summary: 'Read all values, counters, lists, maps and texts of a partition.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({ partition: partitionSchema.default('shared') }),
    output: z.object({ state: partitionStateSchema }),
  },
  'value.swap': {
    summary: 'Set a value, or a key of a map, if it still has the version that was read. No value deletes it.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ ...address, key: keySchema.optional(), version: z.string(), value: jsonSchema.optional() }),
    output: nothing,
  },
  'text.replace': {
    summary: 'Replace the one place in a text where a quotation stands.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({ ...textAddress, quote: z.string(), replacement: z.string() }),
    output: nothing,
  },
  'text.rewrite': {
    summary: 'Merge a new version of a text with what others changed since it was read.',
    access: 'member',
    effect: 'write',
    input: z.strictObject({
      ...textAddress,
      read: readRevision.optional(),
      base: z.string().optional().describe('The text that you read. Give this or "read".'),
      proposed: z.string(),
    }),
    output: textConflicts,
  },
} as const satisfies Record<string, Operation>;
