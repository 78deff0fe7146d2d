import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { partitionSchema } from '../../shared/base/names.js';
import type { Work } from '../../shared/base/slices.js';
import { DIRECTORY } from '../engine/contents/directory.js';
import { conforming, parseJson } from '../storage/snapshot/files.js';
import { fromBase64, toBase64 } from './base64.js';

// A line is JSON, and may hold a whole partition in base64. So in a long line those bytes are written and read apart
// from the rest, a piece at a time.

/** A shorter line is handled in about a millisecond. */
const LONG_BYTES = 256 * 1024;
const BYTES_FIELD = '"bytes":"';

const streamSchema = z.union([z.literal(DIRECTORY), partitionSchema]);
export const bytesSchema = z.union([
  z.string().transform((text): Uint8Array => Buffer.from(text, 'base64')),
  z.custom<Uint8Array>((value) => value instanceof Uint8Array),
]);
const revision = z.int().positive();

const lineSchema = z.discriminatedUnion('type', [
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

/** An object whose last member is its bytes. */
export function* withBytes({ bytes, ...rest }: { bytes: Uint8Array }): Generator<string> {
  yield `${JSON.stringify(rest).slice(0, -1)},${BYTES_FIELD}`;
  yield* toBase64(bytes);
  yield '"}';
}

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

/** Parses a long line with a mark in place of each run of base64. */
function* parseLong(line: Buffer, where: string): Work<unknown> {
  const decoded = new Map<unknown, Uint8Array>();
  const rest: Uint8Array[] = [];
  let from = 0;
  for (let at = line.indexOf(BYTES_FIELD); at >= 0; at = line.indexOf(BYTES_FIELD, from), yield) {
    const start = at + BYTES_FIELD.length;
    const end = line.indexOf('"', start);
    if (end < 0 || line.subarray(start, end).includes('\\')) break;
    const mark = randomUUID();
    decoded.set(mark, yield* fromBase64(line.subarray(start, end)));
    rest.push(line.subarray(from, start), Buffer.from(mark));
    from = end;
  }
  return parseJson(Buffer.concat([...rest, line.subarray(from)]), where, (_, value) => decoded.get(value) ?? value);
}

/** Any line of JSON whose large members are named `bytes`. `where` names the line for an error. */
export function* parseAny({ buffer, byteOffset, length }: Uint8Array, where: string): Work<unknown> {
  const line = Buffer.from(buffer, byteOffset, length);
  return length < LONG_BYTES ? parseJson(line, where) : yield* parseLong(line, where);
}

export function* parseLine(line: Uint8Array, where: string): Work<HistoryLine> {
  return conforming(lineSchema, yield* parseAny(line, where), where);
}
