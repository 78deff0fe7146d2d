import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { keySchema, nameSchema, partitionSchema } from '../names.js';
import { byName, jsonSchema, nothing, type Operation } from './operation.js';

const partition = partitionSchema.default('shared');
const address = { partition, name: keySchema };
const register = { ...address, key: keySchema.optional().describe('With it, this key of the map of that name.') };
const present = jsonSchema.refine((value) => value !== undefined, 'give any JSON');
const limit = z.int().min(1).max(INPUT_LIMITS.pageLength).default(100);
const version = z.string().describe('For value.swap.');
const total = z.object({ total: z.number() });

export const textAddress = {
  partition,
  name: keySchema.optional().describe('The name of a text. Give this or "section".'),
  section: nameSchema.optional().describe('The id of a section, for its draft.'),
};
export const readRevision = z.int().nonnegative().describe('The revision at which you read the text.');
export const textConflicts = z.object({
  conflicts: z
    .array(z.object({ base: z.string(), current: z.string(), proposed: z.string() }))
    .describe('Passages that someone else changed too. The present text stayed.'),
});

export const handleKindSchema = z.enum(['value', 'counter', 'list', 'map', 'text']);

const read = { access: 'member', effect: 'read' } as const;
const write = { access: 'member', effect: 'write' } as const;

/** What a replica's handles do by themselves, for callers that hold no replica. */
export const handleOperations = {
  'state.list': {
    summary: 'List the names in use in a partition, without their content.',
    ...read,
    input: z.strictObject({ partition }),
    output: z.object({
      names: z.array(
        z.object({
          kind: handleKindSchema,
          name: z.string(),
          size: z.int().describe('Items of a list, keys of a map, UTF-16 units of a text, or else 1.'),
        }),
      ),
      problems: z
        .array(z.object({ path: z.string(), author: z.string(), reason: z.string() }))
        .readonly()
        .describe('What another Yjs client wrote in the wrong layout.'),
    }),
  },
  'value.get': {
    summary: 'Read a value, or a key of a map. "value" is absent if it is not set.',
    ...read,
    input: z.strictObject(register),
    output: z.object({
      value: jsonSchema.optional(),
      author: z.string().optional(),
      version,
      conflicts: z
        .array(z.object({ value: jsonSchema.optional(), author: z.string() }))
        .readonly()
        .describe('Concurrent writes that lost. One with no value was a deletion.'),
    }),
  },
  'value.set': {
    summary: 'Set a value, or a key of a map, whatever it holds.',
    ...write,
    input: z.strictObject({ ...register, value: present }),
    output: z.object({ version }),
  },
  'value.delete': {
    summary: 'Delete a value, or a key of a map.',
    ...write,
    input: z.strictObject(register),
    output: z.object({ version }),
  },
  'counter.get': { summary: 'Read a counter.', ...read, input: z.strictObject(address), output: total },
  'counter.add': {
    summary: 'Add to a counter, and give its new total.',
    ...write,
    input: z.strictObject({ ...address, amount: z.number().default(1) }),
    output: total,
  },
  'counter.reset': { summary: 'Set a counter back to 0.', ...write, input: z.strictObject(address), output: nothing },
  'list.get': {
    summary: 'Read a page of a list. There is more while "next" is below "length".',
    ...read,
    input: z.strictObject({ ...address, from: z.int().nonnegative().default(0), limit }),
    output: z.object({
      items: z.array(z.object({ value: jsonSchema, author: z.string() })).readonly(),
      next: z.int(),
      length: z.int(),
    }),
  },
  'list.push': {
    summary: 'Append items to a list, and give its new length.',
    ...write,
    input: z.strictObject({ ...address, items: z.array(jsonSchema).max(INPUT_LIMITS.listLength).readonly() }),
    output: z.object({ length: z.int() }),
  },
  'list.remove': {
    summary: 'Remove the items of a list that equal a value. With an index, only that one, and only if it still does.',
    ...write,
    input: z.strictObject({ ...address, value: present, index: z.int().nonnegative().optional() }),
    output: z.object({ removed: z.int() }),
  },
  'list.clear': { summary: 'Empty a list.', ...write, input: z.strictObject(address), output: nothing },
  'map.get': {
    summary: 'Read a page of a map, in the order of its keys. Pass "next" as "after" until it is null.',
    ...read,
    input: z.strictObject({ ...address, after: z.string().optional(), limit }),
    output: z.object({
      entries: z.array(z.object({ key: z.string(), value: jsonSchema, author: z.string(), version })),
      next: z.string().nullable(),
      size: z.int(),
    }),
  },
  'map.set': {
    summary: 'Set some keys of a map and leave the others. For a single key there are also the value operations.',
    ...write,
    input: z.strictObject({ ...address, entries: byName(jsonSchema) }),
    output: nothing,
  },
  'map.clear': { summary: 'Empty a map.', ...write, input: z.strictObject(address), output: nothing },
  'text.get': {
    summary: 'Read a text. To rewrite it, pass the revision of this answer as "read".',
    ...read,
    input: z.strictObject({
      ...textAddress,
      at: z.int().nonnegative().optional().describe('Read it as of this revision, so that pages join up.'),
      from: z.int().nonnegative().default(0),
      limit: z.int().min(1).optional().describe('In UTF-16 units. A page never splits a character.'),
    }),
    output: z.object({ text: z.string(), next: z.int(), length: z.int() }),
  },
  'text.append': {
    summary: 'Append to a text.',
    ...write,
    input: z.strictObject({ ...textAddress, text: z.string() }),
    output: nothing,
  },
  'text.splice': {
    summary: 'Delete and insert at an index into the text as you read it. If it has changed since, this is merged.',
    ...write,
    input: z.strictObject({
      ...textAddress,
      read: readRevision,
      index: z.int().nonnegative().describe('In UTF-16 units.'),
      deleteCount: z.int().nonnegative().default(0),
      text: z.string().default(''),
    }),
    output: textConflicts,
  },
  'text.stream': {
    summary: 'Append a piece of a stream. Pieces stay together and in order, whatever others write meanwhile.',
    ...write,
    input: z.strictObject({
      ...textAddress,
      text: z.string().min(1),
      anchor: z
        .string()
        .max(INPUT_LIMITS.anchorLength)
        .optional()
        .describe('From the answer to the piece before. The first has none.'),
    }),
    output: z.object({ anchor: z.string() }),
  },
} as const satisfies Record<string, Operation>;
