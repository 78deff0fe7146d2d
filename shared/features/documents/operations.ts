import { z } from 'zod';
import { partitionSchema } from '../../base/names.js';
import { countUpTo, memberReads, memberWrites, type Operation } from '../../protocol/operation.js';
import {
  approvalSchema,
  suggestionSchema,
  threadSchema,
  versionSchema,
} from '../../protocol/operations/annotations.js';
import { documentAddress } from '../../protocol/operations/handles.js';

const partition = partitionSchema.default('shared');
const address = { partition, ...documentAddress };
const id = z.string().describe('Names the document through renames: give it as "document".');

const entrySchema = z.object({
  id,
  path: z.string(),
  bytes: z.int().describe('A text counts as UTF-8.'),
  binary: z.boolean(),
  type: z.string().optional().describe("A binary file's media type."),
  hash: z.string().optional().describe("The SHA-256 of a binary file's content."),
  deleted: z.object({ by: z.string(), time: z.number() }).optional(),
});

const write = { ...memberWrites, batchable: true } as const;

export const documentOperations = {
  'document.list': {
    summary: 'List a page of the documents in a partition, by path. Pass "next" as "after" until it is null.',
    ...memberReads,
    batchable: true,
    input: z.strictObject({
      partition,
      glob: z.string().optional().describe('Only the paths that match, such as "notes/**/*.md".'),
      deleted: z.boolean().default(false).describe('List the deleted documents instead.'),
      after: z.string().optional(),
      limit: countUpTo('pageLength').default(1000),
    }),
    output: z.object({ documents: z.array(entrySchema), next: z.string().nullable() }),
  },
  'document.get': {
    summary:
      'Read what is known of a document, with its comments, suggestions, versions and approval. For its text, use text.get.',
    ...memberReads,
    batchable: true,
    input: z.strictObject(address),
    output: entrySchema.extend({
      comments: z.array(threadSchema).readonly(),
      suggestions: z.array(suggestionSchema).readonly(),
      versions: z.array(versionSchema).readonly(),
      approval: approvalSchema.optional(),
      approvedVersion: z.int().optional().describe('The number of the version that the approval covers.'),
    }),
  },
  'document.create': {
    summary: 'Create a text document, unless the path is taken.',
    ...write,
    input: z.strictObject({ partition, path: z.string(), text: z.string().default('') }),
    output: z.object({ id }),
  },
  'document.rename': {
    summary: 'Give a document, or a folder with all that is in it, another path. Edits on their way follow it.',
    ...write,
    input: z.strictObject({ ...address, to: z.string().describe('The whole new path.') }),
    output: z.object({ renamed: z.array(z.object({ id, from: z.string(), to: z.string() })) }),
  },
  'document.delete': {
    summary: 'Delete a document. Its content is kept until a purge, so that document.undelete can bring it back.',
    ...write,
    input: z.strictObject({
      ...address,
      recursive: z.boolean().optional().describe('The path may be a folder, and all that is in it is deleted.'),
      discard: z.boolean().optional().describe('Drop the content too, which frees its room. Only history keeps it.'),
    }),
    output: z.object({ deleted: z.array(id) }),
  },
  'document.undelete': {
    summary: 'Bring back a deleted document with its comments and authors. A path names the last one deleted there.',
    ...write,
    input: z.strictObject({ ...address, to: z.string().optional().describe('Another path, if its own is taken.') }),
    output: z.object({ id, path: z.string() }),
  },
  'document.approve': {
    summary: 'Approve a document as you read it. It is refused if the text has changed since.',
    ...memberWrites,
    input: z.strictObject({
      ...address,
      text: z.string().optional().describe('The text that you read. Give this or "read".'),
      read: z.int().nonnegative().optional().describe('The revision at which you read it.'),
    }),
    output: z.object({ version: z.int().describe('The number of the version that was approved.') }),
  },
  'document.saveVersion': {
    summary: "Keep a document's present text as a version, unless the last version is the same.",
    ...write,
    input: z.strictObject(address),
    output: z.object({ version: z.int().describe('Its number.') }),
  },
  'document.deleteVersions': {
    summary: "Delete a document's old versions, to free their room. The approved one stays.",
    ...memberWrites,
    input: z.strictObject({
      ...address,
      keep: z.int().nonnegative().describe('How many of the newest stay.'),
    }),
    output: z.object({ deleted: z.int() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof documentOperations> {}
}
