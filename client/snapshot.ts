import { CoslateError } from '../shared/base/errors.js';
import { freeze } from '../shared/base/json.js';
import type { CallOptions, Result } from '../shared/protocol/operations/table.js';
import {
  encodeRecord,
  readStream,
  type SnapshotPiece,
  type SnapshotProgress,
} from '../shared/protocol/snapshot-stream.js';
import type { Post } from './http.js';

/** A whole workspace at one revision, without tokens. */
export interface Snapshot {
  /** The revision at which it was taken. */
  readonly revision: number;
  /** The files of a snapshot folder, by their paths inside it. */
  readonly files: ReadonlyMap<string, Uint8Array>;
}

/** A snapshot that is read as it is sent, so that it need not fit in memory. */
export interface StreamedSnapshot {
  /** Gives every file, from the start. It is called again if the connection breaks. */
  pieces(): AsyncIterable<SnapshotPiece>;
  /** The bytes of all files. Without it, sending shows no progress. */
  readonly size?: number | undefined;
}

export interface ProgressOptions {
  /** Called as each step begins and ends, and a few times a second in between. */
  readonly onProgress?: ((progress: SnapshotProgress) => void) | undefined;
}

export interface SnapshotOptions extends CallOptions, ProgressOptions {
  /** With false, private and team partitions are left out, with their rosters and authorship. */
  readonly private?: boolean | undefined;
  /** Adds the log, which holds deleted content too. */
  readonly history?: boolean | undefined;
}

const ignore = (): void => {};

/** Gives the snapshot's revision. */
export function takeSnapshot(
  post: Post,
  workspace: string,
  receive: (pieces: AsyncIterable<SnapshotPiece>) => Promise<unknown>,
  { private: withPrivate, history, onProgress = ignore, ...options }: SnapshotOptions,
): Promise<number> {
  async function read(body: AsyncIterable<Uint8Array>): Promise<number> {
    let end: Pick<Result<'workspace.snapshot'>, 'at'> | undefined;
    async function* pieces(): AsyncGenerator<SnapshotPiece> {
      // A stream ends with its operation's output.
      end = (yield* readStream(body, onProgress)) as typeof end;
    }
    await receive(pieces());
    if (end) return end.at;
    throw new CoslateError('invalid_input', 'The snapshot was not read to its end. Read every piece of it.');
  }
  async function readWhole(output: unknown): Promise<number> {
    // It is this operation's output.
    const { at, files } = output as Result<'workspace.snapshot'>;
    const { fromBase64 } = await import('lib0/buffer');
    async function* stream(): AsyncGenerator<Uint8Array> {
      for (const { path, base64 } of files) yield* encodeRecord({ path, bytes: fromBase64(base64) });
      yield* encodeRecord({ end: { at } });
    }
    return read(stream());
  }
  const input = { private: withPrivate, history };
  return post(`workspaces/${workspace}/workspace.snapshot`, input, options, { read, readWhole });
}

export function sendSnapshot(
  post: Post,
  snapshot: Pick<Snapshot, 'files'> | StreamedSnapshot,
  name: string | undefined,
  { onProgress = ignore, ...options }: Pick<CallOptions, 'signal' | 'id'> & ProgressOptions,
): Promise<Result<'workspace.load'>> {
  const end = encodeRecord({ end: { name } });
  async function* chunks(pieces: AsyncIterable<SnapshotPiece>, total: number | undefined): AsyncGenerator<Uint8Array> {
    let done = 0;
    for await (const piece of pieces) {
      yield* encodeRecord(piece);
      done += piece.bytes.length;
      if (total !== undefined) onProgress({ step: 'sending', done, total });
    }
    yield* end;
  }
  function body(): Blob | AsyncIterable<Uint8Array> {
    if (!('files' in snapshot)) return chunks(snapshot.pieces(), snapshot.size);
    const records = [...snapshot.files].flatMap(([path, bytes]) => encodeRecord({ path, bytes }));
    // Browsers send a stream only over HTTP/2, and a Blob always. No file is in a SharedArrayBuffer.
    return new Blob([...records, ...end] as Uint8Array<ArrayBuffer>[]);
  }
  async function read(answer: AsyncIterable<Uint8Array>): Promise<Result<'workspace.load'>> {
    // The answer has no pieces, so its first step is its end: the operation's output.
    return freeze((await readStream(answer, onProgress).next()).value) as Result<'workspace.load'>;
  }
  return post('workspace.load', {}, options, { body, read });
}
