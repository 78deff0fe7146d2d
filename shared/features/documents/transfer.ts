// This file loads neither zod nor Yjs, so the admin client and the command line can move files without them.
import { joinBytes } from '../../base/byte-reader.js';
import { CoslateError } from '../../base/errors.js';
import { assertSpelling } from '../../base/options.js';
import { checkPath } from '../../base/path-rule.js';
import type { Call, CallOptions } from '../../protocol/operations/table.js';
import { chunksIn, type FileContent, MEDIA_TYPE, SHA_256, type Transfer } from '../../protocol/transfer.js';

/** How to store a binary file. */
export interface UploadOptions extends CallOptions {
  /** Its media type, such as `image/png`. By default a Blob's own, or one that fits the path's extension. */
  readonly type?: string | undefined;
  /** The hash of the version that you have seen, or null if you saw none. If the path holds anything else, it rejects with `changed`. */
  readonly replaces?: string | null | undefined;
}

/** Which version of a file to fetch. */
export interface DownloadOptions extends Pick<CallOptions, 'signal'> {
  /** The hash of a version that the partition has or had, whatever the path holds now. */
  readonly hash?: string | undefined;
}

/** A binary file as it was stored. */
export interface UploadedFile {
  /** It stays the same through renames and later uploads. */
  readonly id: string;
  /** Where it is. */
  readonly path: string;
  /** The SHA-256 of its content, in hex. */
  readonly hash: string;
  /** The size of its content. */
  readonly bytes: number;
  /** Its media type. */
  readonly type: string;
  /** The revision that stored it. */
  readonly revision: number;
}

interface Address {
  readonly partition?: string | undefined;
  readonly path: string;
}

const invalid = (message: string): CoslateError => new CoslateError('invalid_input', message);

function bodyOf(content: FileContent): Transfer['content'] {
  if (content instanceof Blob) return content;
  // A Blob copies the bytes, so the caller may change them at once. It takes a shared buffer's too, whatever its type says.
  if (ArrayBuffer.isView(content) || content instanceof ArrayBuffer) return new Blob([content as ArrayBuffer]);
  if (content instanceof ReadableStream) return chunksIn(content);
  if (Symbol.asyncIterator in Object(content)) return content;
  throw invalid('A file must be a Uint8Array, a Blob or a stream of bytes. For a text, use document(path).');
}

function checkHash(hash: string | undefined): string | undefined {
  if (hash === undefined || SHA_256.test(hash)) return hash;
  throw invalid("A file's hash is its SHA-256, as 64 characters in lower-case hex. Take it from a listing.");
}

/** @internal */
export async function uploadFile(
  call: Call,
  { partition, path }: Address,
  content: FileContent,
  options: UploadOptions = {},
): Promise<UploadedFile> {
  assertSpelling('upload', options, ['type', 'replaces']);
  const { type = (content instanceof Blob && content.type) || undefined, replaces, ...terms } = options;
  if (type !== undefined && !MEDIA_TYPE.test(type)) throw invalid('"type" must be a media type, such as "image/png".');
  checkHash(replaces ?? undefined);
  // The server works the hash out from the bytes.
  const input = { partition, path: checkPath(path), hash: '', type, replaces };
  return call('document.upload', input, { ...terms, transfer: { content: bodyOf(content) } });
}

/** Sends bytes that get no path, and gives the hash by which another operation can name them. @internal */
export async function stageFile(call: Call, partition: string, content: FileContent): Promise<string> {
  return (await call('document.stage', { partition, hash: '' }, { transfer: { content: bodyOf(content) } })).hash;
}

/** @internal */
export async function downloadByHash(call: Call, partition: string, hash: string): Promise<Uint8Array> {
  return allBytes(await downloadFile(call, { partition, path: '' }, { hash }));
}

/** @internal */
export async function downloadFile(
  call: Call,
  { partition, path }: Address,
  options: DownloadOptions = {},
): Promise<ReadableStream<Uint8Array>> {
  assertSpelling('download', options, ['hash']);
  const hash = checkHash(options.hash);
  const input = hash === undefined ? { partition, path: checkPath(path) } : { partition, hash };
  const answer: unknown = await call('document.download', input, { signal: options.signal, transfer: {} });
  // A transfer without content is answered with the body.
  return answer as ReadableStream<Uint8Array>;
}

/** @internal */
export async function allBytes(stream: ReadableStream<Uint8Array>): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [new Uint8Array()];
  for await (const chunk of chunksIn(stream)) chunks.push(chunk);
  return joinBytes(chunks);
}
