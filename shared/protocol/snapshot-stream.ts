// This file loads no zod, so the admin client starts without it.
import { ByteReader, joinBytes } from '../base/byte-reader.js';
import { CoslateError, type ErrorJson } from '../base/errors.js';

/** The content type of a snapshot as a stream: lines of JSON, and after one that names a file, some of its bytes. */
export const SNAPSHOT_STREAM = 'application/vnd.coslate.snapshot';

/** Some of one file of a snapshot folder. A file's pieces come in order, with no other file's in between. */
export interface SnapshotPiece {
  /** The file's path inside the folder. */
  readonly path: string;
  /** The next bytes of that file. */
  readonly bytes: Uint8Array;
}

/** How far one step of taking or loading a snapshot has come. */
export interface SnapshotProgress {
  /** Taking has `partitions` and perhaps `history`. Loading has the rest, in this order. */
  readonly step: 'partitions' | 'history' | 'sending' | 'checksums' | 'checking' | 'storing';
  /** How much of the step is done: in commits for `history`, and otherwise in bytes. */
  readonly done: number;
  /** The size of the whole step, in the same unit. */
  readonly total: number;
}

/** A stream ends with an `end` or an `error`. Without either it was cut short. */
export type StreamRecord =
  | SnapshotPiece
  | { readonly progress: SnapshotProgress }
  /** The operation's input if a client sends it, and its output if the server does. */
  | { readonly end: unknown }
  | { readonly error: ErrorJson };

const LINE_BYTES = 64 * 1024;
const utf8 = new TextEncoder();

export function encodeRecord(record: StreamRecord): Uint8Array[] {
  const lineOf = (value: object): Uint8Array => utf8.encode(`${JSON.stringify(value)}\n`);
  return 'path' in record
    ? [lineOf({ path: record.path, bytes: record.bytes.length }), record.bytes]
    : [lineOf(record)];
}

const unreadable = (): CoslateError =>
  new CoslateError('malformed', `The body is not in the form of ${SNAPSHOT_STREAM}. Send it with "coslate load".`);

const cutShort = (): CoslateError =>
  new CoslateError('unavailable', 'The snapshot was cut short on its way. Try again.');

function parseLine(line: Uint8Array): { path?: unknown; bytes?: unknown } {
  if (line.length > LINE_BYTES) throw unreadable();
  if (line.at(-1) !== 0x0a) throw cutShort();
  try {
    return Object(JSON.parse(new TextDecoder().decode(line)));
  } catch {
    throw unreadable();
  }
}

/** Gives the pieces as their bytes arrive, and returns the `end`. An `error` is thrown. */
export async function* readStream(
  body: AsyncIterable<Uint8Array>,
  onProgress?: (progress: SnapshotProgress) => void,
): AsyncGenerator<SnapshotPiece, unknown> {
  const reader = new ByteReader(body);
  try {
    for (let line = await reader.line(LINE_BYTES); line; line = await reader.line(LINE_BYTES)) {
      const record = parseLine(line);
      const { path, bytes: size } = record;
      if ('end' in record) return record.end;
      // Only a server sends these two, and a client trusts its server's answers.
      if ('error' in record && onProgress) throw CoslateError.from(record.error as ErrorJson);
      if ('progress' in record && onProgress) {
        onProgress(record.progress as SnapshotProgress);
        continue;
      }
      if (typeof path !== 'string' || typeof size !== 'number' || !Number.isSafeInteger(size) || size < 0)
        throw unreadable();
      if (size === 0) yield { path, bytes: new Uint8Array() };
      for (let left = size; left > 0; ) {
        const bytes = await reader.some(left);
        if (!bytes) throw cutShort();
        left -= bytes.length;
        yield { path, bytes };
      }
    }
    throw cutShort();
  } finally {
    await reader.close();
  }
}

/** Whole files, by their paths. */
export async function gather(pieces: AsyncIterable<SnapshotPiece>): Promise<Map<string, Uint8Array>> {
  const files = new Map<string, Uint8Array>();
  let file: { path: string; parts: Uint8Array[] } | undefined;
  for await (const { path, bytes } of pieces) {
    if (file && file.path !== path) files.set(file.path, joinBytes(file.parts));
    if (file?.path === path) file.parts.push(bytes);
    else file = { path, parts: [bytes] };
  }
  return file ? files.set(file.path, joinBytes(file.parts)) : files;
}
