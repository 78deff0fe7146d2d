import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { ByteReader, joiningBytes } from '../../shared/base/byte-reader.js';
import type { Work } from '../../shared/base/slices.js';
import { conforming, parseJson } from '../storage/snapshot/files.js';
import type { SourceFile } from '../storage/snapshot/source.js';
import { MAX_TEXT_BYTES } from '../storage/snapshot/verify.js';
import { fromBase64, toBase64 } from './base64.js';
import type { SnapshotJob } from './job.js';

// A line of the history or of the records is JSON, and may hold a whole partition in base64, in a member named `bytes`.
// So in a long line those bytes are written and read apart from the rest, a piece at a time.

/** A shorter line is handled in about a millisecond. */
const LONG_BYTES = 256 * 1024;
const BYTES_FIELD = '"bytes":"';

export const bytesSchema = z.union([
  z.string().transform((text): Uint8Array => Buffer.from(text, 'base64')),
  z.custom<Uint8Array>((value) => value instanceof Uint8Array),
]);

/** An object whose last member is its bytes. */
export function* withBytes({ bytes, ...rest }: { bytes: Uint8Array }): Generator<string> {
  yield `${JSON.stringify(rest).slice(0, -1)},${BYTES_FIELD}`;
  yield* toBase64(bytes);
  yield '"}';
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

/** `where` names the line for an error. */
export function* parseLine<T>(
  { buffer, byteOffset, length }: Uint8Array,
  schema: z.ZodType<T>,
  where: string,
): Work<T> {
  const line = Buffer.from(buffer, byteOffset, length);
  return conforming(schema, length < LONG_BYTES ? parseJson(line, where) : yield* parseLong(line, where), where);
}

/** Reads a file's lines, each of which must fit a schema. */
export async function* readLines<T>(
  file: SourceFile,
  path: string,
  schema: z.ZodType<T>,
  job: SnapshotJob,
): AsyncGenerator<{ line: T; where: string; size: number }> {
  const reader = new ByteReader(file.read());
  try {
    for (let number = 1; ; number++) {
      const parts = await reader.lineParts(MAX_TEXT_BYTES);
      if (!parts) return;
      const [text, where] = [await job.run(joiningBytes(parts)), `line ${number} of ${path}`];
      yield { line: await job.run(parseLine(text, schema, where)), where, size: text.length };
    }
  } finally {
    await reader.close();
  }
}
