import { z } from 'zod';
import { keySchema } from '../../base/names.js';
import { byName, editorWrites, jsonSchema, memberReads, nothing, type Operation } from '../../protocol/operation.js';
import { SHA_256 } from '../../protocol/transfer.js';
import { idSchema } from './operations.js';

const session = idSchema.optional().describe('Without it, the artifact belongs to the user.');
const address = {
  session,
  filename: keySchema.min(1).describe('One that starts with "user:" belongs to the user, in every session.'),
};

const saved = {
  part: byName(jsonSchema).describe("ADK's Part in camel case, less what is in the file."),
  file: z
    .strictObject({
      hash: z.string().regex(SHA_256).describe('From "document.stage".'),
      holds: z
        .enum(['text', 'bytes', 'base64'])
        .describe("The part's text as UTF-8, or its inline data: decoded, or as the text that was given."),
    })
    .optional(),
  metadata: byName(jsonSchema).optional(),
};

export const artifactSchema = z.object({
  ...saved,
  version: z.int(),
  time: z.number(),
  mimeType: z.string().optional(),
});
export type Artifact = z.infer<typeof artifactSchema>;

/** They run in one user's workspace. */
export const artifactOperations = {
  'artifact.save': {
    summary: 'Store the next version of an ADK artifact. The first is 0.',
    ...editorWrites,
    input: z.strictObject({ ...address, ...saved }),
    output: z.object({ version: z.int() }),
  },
  'artifact.get': {
    summary: 'Read one version of an ADK artifact, by default the latest. For its bytes, GET "file" with its hash.',
    ...memberReads,
    input: z.strictObject({ ...address, version: z.int().optional() }),
    output: z.object({ artifact: artifactSchema.nullable() }),
  },
  'artifact.versions': {
    summary: 'List the versions of an ADK artifact, oldest first.',
    ...memberReads,
    input: z.strictObject(address),
    output: z.object({ versions: z.array(artifactSchema).readonly() }),
  },
  'artifact.list': {
    summary: "List the names of a session's ADK artifacts and of its user's, in order.",
    ...memberReads,
    input: z.strictObject({ session }),
    output: z.object({ filenames: z.array(z.string()).readonly() }),
  },
  'artifact.delete': {
    summary: 'Remove an ADK artifact with all its versions.',
    ...editorWrites,
    input: z.strictObject(address),
    output: nothing,
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof artifactOperations> {}
}
