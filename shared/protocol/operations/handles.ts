import { z } from 'zod';
import { keySchema, nameSchema, partitionSchema } from '../../base/names.js';
import { HANDLE_KINDS, type HandleKind } from '../../base/roots.js';
import { TEXT_FORMATS } from '../../merge/format.js';
import {
  byName,
  countUpTo,
  jsonSchema,
  listUpTo,
  memberReads,
  memberWrites,
  nothing,
  type Operation,
  textUpTo,
} from '../operation.js';

const partition = partitionSchema.default('shared');
const address = { partition, name: keySchema };
const register = { ...address, key: keySchema.optional().describe('With it, this key of the map of that name.') };
const present = jsonSchema.refine((value) => value !== undefined, 'give any JSON');
const limit = countUpTo('pageLength').default(100);
const version = z.string().describe('For value.swap.');
const total = z.object({ total: z.number() });

export const documentAddress = {
  path: z.string().optional().describe('The path of a document, such as "notes/plan.md".'),
  document: keySchema.optional().describe('In place of "path", the id of a document, which no rename changes.'),
};
export const textAddress = {
  partition,
  name: keySchema.optional().describe('The name of a text. Give this, "section", "path" or "document".'),
  section: nameSchema.optional().describe('The id of a section, for its draft.'),
  ...documentAddress,
};
const readRevision = z.int().nonnegative().describe('The revision at which you read the text.');
export const textFormat = z
  .enum(TEXT_FORMATS, { error: 'give the format "prose" or "code"' })
  .optional()
  .describe(
    'How to merge. "prose" merges by sections and sentences. "code" merges by lines, whole or not at all. The default is "prose", or for a document, what its extension calls for.',
  );
export const conflictsSchema = z.array(z.object({ base: z.string(), current: z.string(), proposed: z.string() }));

const rewriteOutcome = z.object({
  conflicts: conflictsSchema.describe(
    'Passages that someone else changed too. The present text stayed. With "code", nothing else landed either.',
  ),
  merged: z
    .boolean()
    .describe('Whether it was merged with changes made since your reading. False if "code" conflicts.'),
  removed: z
    .array(z.object({ author: z.string(), words: z.int() }))
    .describe("How many of each other member's words it deleted or replaced. Moved words do not count."),
});

export const partitionStateSchema = z.strictObject({
  values: byName(jsonSchema),
  counters: byName(z.number()),
  lists: byName(z.array(jsonSchema).readonly()),
  maps: byName(byName(jsonSchema)),
  texts: byName(z.string()),
} satisfies Record<`${HandleKind}s`, z.ZodType>);

const read = { ...memberReads, batchable: true } as const;
const write = { ...memberWrites, batchable: true } as const;

/** What a replica's handles do by themselves, for callers that hold no replica. */
export const handleOperations = {
  'state.read': {
    summary: 'Read all values, counters, lists, maps and texts of a partition.',
    ...read,
    input: z.strictObject({ partition }),
    output: z.object({ state: partitionStateSchema }),
  },
  'value.swap': {
    summary: 'Set a value, or a key of a map, if it still has the version that was read. No value deletes it.',
    ...write,
    input: z.strictObject({ ...address, key: keySchema.optional(), version: z.string(), value: jsonSchema.optional() }),
    output: nothing,
  },
  'text.replace': {
    summary: 'Replace the one place in a text where a quotation stands.',
    ...write,
    input: z.strictObject({ ...textAddress, quote: z.string(), replacement: z.string() }),
    output: nothing,
  },
  'text.rewrite': {
    summary: 'Merge a new version of a text with what others changed since it was read.',
    ...write,
    input: z.strictObject({
      ...textAddress,
      read: readRevision.optional(),
      base: z.string().optional().describe('The text that you read. Give this or "read".'),
      proposed: z.string(),
      format: textFormat,
    }),
    output: rewriteOutcome,
  },
  'state.list': {
    summary: 'List the names in use in a partition, without their content.',
    ...read,
    input: z.strictObject({
      partition,
      name: keySchema.optional().describe('Only this name, in any case. "problems" is then empty.'),
    }),
    output: z.object({
      names: z.array(
        z.object({
          kind: z.enum(HANDLE_KINDS),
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
    input: z.strictObject({
      ...address,
      items: listUpTo(jsonSchema, 'listLength'),
    }),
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
    output: z.object({
      text: z.string(),
      next: z.int(),
      length: z.int(),
      document: z.string().optional().describe('If you asked for a document, its id. Without one, there is none yet.'),
      rich: z.boolean().optional().describe("True if it is a rich-text editor's content, as Markdown."),
    }),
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
    // It may have to read the past.
    batchable: false,
    input: z.strictObject({
      ...textAddress,
      read: readRevision,
      index: z.int().nonnegative().describe('In UTF-16 units.'),
      deleteCount: z.int().nonnegative().default(0),
      text: z.string().default(''),
      format: textFormat,
    }),
    output: rewriteOutcome,
  },
  'text.stream': {
    summary: 'Append a piece of a stream. Pieces stay together and in order, whatever others write meanwhile.',
    ...write,
    input: z.strictObject({
      ...textAddress,
      text: z.string().min(1),
      anchor: textUpTo('anchorLength').optional().describe('From the answer to the piece before. The first has none.'),
    }),
    output: z.object({ anchor: z.string() }),
  },
} as const satisfies Record<string, Operation>;

export const eventOperations = {
  'events.append': {
    summary: 'Append an event to a log, and give its index.',
    ...write,
    input: z.strictObject({
      ...address,
      event: jsonSchema,
      ifLength: z.int().nonnegative().optional().describe('Refuse the event unless the log has this length.'),
    }),
    output: z.object({ index: z.number() }),
  },
  'events.get': {
    summary: 'Read a page of a log. There is more while "next" is below "length".',
    ...read,
    input: z.strictObject({ ...address, from: z.int().nonnegative().default(0), limit }),
    output: z.object({
      entries: z.array(z.object({ index: z.number(), event: jsonSchema, author: z.string(), time: z.number() })),
      next: z.number(),
      length: z.number(),
    }),
  },
} as const satisfies Record<string, Operation>;
