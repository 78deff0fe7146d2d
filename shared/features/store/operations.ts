import { z } from 'zod';
import { keySchema, partitionSchema } from '../../base/names.js';
import {
  byName,
  jsonSchema,
  listUpTo,
  memberReads,
  memberWrites,
  type Operation,
  textUpTo,
} from '../../protocol/operation.js';

const partition = partitionSchema.default('shared');
const labels = z.array(keySchema.regex(/^[^.]+$/, 'a label has some text, and no dot')).readonly();
const paths = z.union([z.literal(false), listUpTo(textUpTo('patternLength'), 'listLength')]).optional();
const index = paths.describe(
  'The paths that a query searches, unless an item has its own. By default the whole value.',
);
const prefix = labels.default([]).describe('Only the namespaces that begin with these labels.');
const page = (limit: number) => ({
  offset: z.int().nonnegative().default(0),
  limit: z.int().nonnegative().default(limit),
});

const item = z.object({
  namespace: z.array(z.string()).readonly(),
  key: z.string(),
  value: byName(jsonSchema),
  createdAt: z.number(),
  updatedAt: z.number(),
});

const put = z.strictObject({
  namespace: labels.refine(({ length }) => length > 0, 'give at least one label'),
  key: keySchema,
  value: byName(jsonSchema).nullable().describe('Null deletes the item.'),
  index: paths.describe('The paths of this value that a query searches, such as "tags[*]", or false.'),
});

const condition = z.strictObject({
  matchType: z.enum(['prefix', 'suffix']),
  path: labels.describe('"*" stands for any label.'),
});

export const storeOperations = {
  'store.put': {
    summary: 'Write or delete items of a LangGraph store, all or none.',
    ...memberWrites,
    input: z.strictObject({ partition, items: z.array(put).readonly(), index }),
    output: z.object({}),
  },
  'store.get': {
    summary: 'Read one item of a LangGraph store.',
    ...memberReads,
    input: z.strictObject({ partition, namespace: labels, key: keySchema }),
    output: z.object({ item: item.optional() }),
  },
  'store.search': {
    summary: 'List the items of a LangGraph store that pass a filter, oldest first or ranked by a query.',
    ...memberReads,
    input: z.strictObject({
      partition,
      prefix,
      filter: byName(jsonSchema).optional().describe('By field, a value to equal or operators such as { "$gt": 3 }.'),
      partial: z.boolean().optional().describe('An object need only have the fields that the filter names.'),
      query: z.string().optional(),
      index,
      ...page(10),
    }),
    output: z.object({
      items: z.array(item.extend({ score: z.number().optional() })).readonly(),
      outdated: z.boolean().describe('Items were changed straight in their maps. Call store.reindex, and ask again.'),
    }),
  },
  'store.reindex': {
    summary: 'Let queries find the items of a LangGraph store that were changed straight in their maps.',
    ...memberWrites,
    input: z.strictObject({ partition, prefix, index }),
    output: z.object({}),
  },
  'store.namespaces': {
    summary: 'List the namespaces of a LangGraph store, sorted.',
    ...memberReads,
    input: z.strictObject({
      partition,
      conditions: listUpTo(condition, 'listLength').default([]),
      depth: z.int().min(1).optional().describe('Cut each namespace to this many labels.'),
      ...page(100),
    }),
    output: z.object({ namespaces: z.array(z.array(z.string())) }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof storeOperations> {}
}
