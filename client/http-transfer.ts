import { CoslateError } from '../shared/base/errors.js';
import type { Input } from '../shared/protocol/operations/table.js';
import { assertFileSize, type Transfer } from '../shared/protocol/transfer.js';

/** How a request differs from the POST of its input. */
export interface FileRequest {
  readonly method: 'GET' | 'PUT';
  /** Under `/v1`. */
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body: Transfer['content'];
}

/** `maxBytes` spares sending what the server would refuse. */
async function* checked(chunks: AsyncIterable<Uint8Array>, maxBytes: number): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    if (!ArrayBuffer.isView(chunk))
      throw new CoslateError('invalid_input', 'The stream gave something other than bytes. Open it with no encoding.');
    size += chunk.byteLength;
    assertFileSize(size, maxBytes);
    // The stream may fill its buffer again while these bytes wait to be sent.
    yield new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength).slice();
  }
}

/** The request for `document.upload`, `document.stage` or `document.download`, whose path under `/v1` is `operation`. */
export async function fileRequest(
  operation: string,
  input: unknown,
  { content, maxBytes = Infinity }: Transfer,
): Promise<FileRequest> {
  // Only the library's own calls of these operations have a transfer.
  const { partition, path, hash, type, replaces } = input as Partial<Input<'document.upload'>>;
  const query = new URLSearchParams({ ...(partition && { partition }), ...(path && { path }), ...(hash && { hash }) });
  if (content && !path) query.set('stage', 'true');
  const headers = {
    ...(type && { 'content-type': type }),
    ...(replaces && { 'if-match': `"${replaces}"` }),
    ...(replaces === null && { 'if-none-match': '*' }),
  };
  let body = content;
  if (body instanceof Blob) assertFileSize(body.size, maxBytes);
  else if (body) {
    body = checked(body, maxBytes);
    // Browsers send a stream only over HTTP/2, and most not at all.
    if (!globalThis.process?.versions?.node) {
      const parts: Blob[] = [];
      for await (const chunk of body) parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
      body = new Blob(parts);
    }
  }
  return { method: body ? 'PUT' : 'GET', path: operation.replace(/[^/]+$/, `file?${query}`), headers, body };
}
