import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import { partitionSchema } from '../../base/names.js';
import { countUpTo, memberReads, type ObjectOf, type Operation, textUpTo } from '../../protocol/operation.js';

const matchFields = {
  /** The document's path. */
  path: z.string(),
  /** The line's number, counted from 1. */
  line: z.int(),
  /** The line. Of one with more than 400 characters, the part around the match, with `…` at each cut. */
  text: z.string(),
  /** Where the line's first match starts in the whole document, in UTF-16 units. */
  start: z.int(),
  /** Where that match ends. */
  end: z.int(),
  /** The lines above it, as many as `context` asks for. */
  before: z.array(z.string()).readonly(),
  /** The lines below it. */
  after: z.array(z.string()).readonly(),
};

/** A line that `documents.grep` found. */
export type GrepMatch = ObjectOf<typeof matchFields>;

export const grepOperations = {
  'document.grep': {
    summary:
      'Find the lines of text documents that hold an exact text or match a regular expression, by path and line.',
    ...memberReads,
    input: z.strictObject({
      partition: partitionSchema.default('shared'),
      pattern: textUpTo('patternLength').regex(/^[^\n]+$/, 'give some text from one line'),
      regex: z.boolean().default(false).describe("The pattern is a regular expression, in RE2's syntax."),
      ignoreCase: z.boolean().default(false),
      glob: z.string().optional().describe('Only the paths that match, such as "notes/**/*.md".'),
      context: z
        .int()
        .min(0)
        .max(...atMost('contextLines'))
        .default(0)
        .describe('How many lines to give above and below each match.'),
      limit: countUpTo('pageLength').default(100),
      after: z
        .string()
        .regex(/^\d{1,15}:/, 'give the "next" of an earlier answer')
        .optional(),
    }),
    output: z.object({
      matches: z.array(z.object(matchFields)).readonly(),
      next: z
        .string()
        .nullable()
        .describe('Unless it is null, pass it as "after" to go on. A costly search stops early, even with no matches.'),
    }),
  },
} as const satisfies Record<string, Operation>;

declare module '../../protocol/operations/table.js' {
  interface Operations extends Readonly<typeof grepOperations> {}
}
