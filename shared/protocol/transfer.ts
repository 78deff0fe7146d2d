import { CoslateError } from '../base/errors.js';

/** The bytes of a file to upload. A Node stream is an `AsyncIterable`. */
export type FileContent = Uint8Array | ArrayBuffer | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>;

/**
 * Makes an operation go over HTTP with a file's bytes: as the request's body, or without `content`, as the answer's.
 * It travels among a call's options, so a claim fences it as it does any other call.
 * @internal
 */
export interface Transfer {
  readonly content?: Blob | AsyncIterable<Uint8Array> | undefined;
  /** The server's limit, where the client knows it. */
  readonly maxBytes?: number | undefined;
}

/** @internal */
export function assertFileSize(size: number, fileBytes: number): void {
  if (size <= fileBytes) return;
  throw new CoslateError('too_large', `A file may have ${fileBytes} bytes (fileBytes). Split it, or raise the limit.`);
}

/**
 * Not every browser can iterate over a stream. `fail` throws the error to give if it breaks off.
 * @internal
 */
export async function* chunksIn(
  stream: ReadableStream<Uint8Array>,
  fail?: (cause: unknown) => never,
): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  const read = () => reader.read().catch(fail);
  try {
    for (let next = await read(); !next.done; next = await read()) yield next.value;
  } finally {
    await reader.cancel().catch(() => {});
  }
}

/** A media type with any parameters, in characters that a header can hold. @internal */
export const MEDIA_TYPE = /^[\w!#$&^.+-]{1,127}\/[\w!#$&^.+-]{1,127}(?: *;[\x20-\x7e]{0,200})?$/;
/** @internal */
export const SHA_256 = /^[\da-f]{64}$/;
