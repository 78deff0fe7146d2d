import { z } from 'zod';
import { partitionSchema } from '../../base/names.js';
import { memberReads, memberWrites, type Operation } from '../../protocol/operation.js';
import { MEDIA_TYPE, SHA_256 } from '../../protocol/transfer.js';

const partition = partitionSchema.default('shared');
const hash = z.string().regex(SHA_256, 'expected a SHA-256 in lower-case hex');
const replaces = hash
  .nullable()
  .optional()
  .describe('Refuse with "changed" unless the path holds the file with this hash or, with null, holds nothing.');
const file = { hash: z.string(), bytes: z.int(), type: z.string() };

export const fileOperations = {
  'document.upload': {
    summary:
      'Put a binary file at a path, from bytes that the partition has or had. To send new bytes, PUT them to "file".',
    ...memberWrites,
    input: z.strictObject({
      partition,
      path: z.string(),
      hash,
      type: z.string().regex(MEDIA_TYPE, 'expected a media type such as image/png').optional(),
      replaces,
    }),
    output: z.object({ id: z.string(), path: z.string(), ...file }),
  },
  'document.stage': {
    summary:
      'Keep bytes under no path, for a later operation to name by hash. PUT them to "file" with stage=true. A prune takes them if nothing does.',
    ...memberWrites,
    input: z.strictObject({ partition, hash }),
    output: z.object({ hash: file.hash, bytes: file.bytes }),
  },
  'document.download': {
    summary: 'Say what a download of a path or a hash gives. For the bytes themselves, GET "file".',
    ...memberReads,
    input: z.strictObject({ partition, path: z.string().optional(), hash: hash.optional() }),
    output: z.object({ ...file, text: z.string().optional().describe("A text document's content.") }),
  },
  'document.copy': {
    summary: "Copy a document's content to another path, in any partition. A binary file's bytes are not stored again.",
    ...memberWrites,
    input: z.strictObject({
      from: z.strictObject({ partition, path: z.string() }),
      partition,
      path: z.string(),
      replaces,
    }),
    output: z.object({ id: z.string() }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof fileOperations> {}
}
