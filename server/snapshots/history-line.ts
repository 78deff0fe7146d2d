import { z } from 'zod';
import { partitionSchema } from '../../shared/base/names.js';
import { DIRECTORY } from '../engine/contents/directory.js';
import { bytesSchema, withBytes } from './json-lines.js';

const streamSchema = z.union([z.literal(DIRECTORY), partitionSchema]);
const revision = z.int().positive();

export const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('start'), revision: z.int().nonnegative() }),
  z.object({ type: z.literal('state'), revision, stream: streamSchema, bytes: bytesSchema }),
  z.object({
    type: z.literal('commit'),
    revision,
    id: z.string(),
    time: z.int().nonnegative(),
    operation: z.string().nullable(),
    erases: z.array(partitionSchema),
    entries: z.array(z.object({ stream: streamSchema, bytes: bytesSchema })),
  }),
]);

export type HistoryLine = z.infer<typeof lineSchema>;

/** A line with its line feed, in pieces. */
export function* printLine(line: HistoryLine): Generator<string> {
  if (line.type === 'start') yield JSON.stringify(line);
  else if (line.type === 'state') yield* withBytes(line);
  else {
    const { entries, ...header } = line;
    yield `${JSON.stringify(header).slice(0, -1)},"entries":[`;
    for (const [nth, entry] of entries.entries()) {
      if (nth > 0) yield ',';
      yield* withBytes(entry);
    }
    yield ']}';
  }
  yield '\n';
}
