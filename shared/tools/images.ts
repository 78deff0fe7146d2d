import { allBytes, downloadFile } from '../features/documents/transfer.js';
import type { Call } from '../protocol/operations/table.js';
import type { Reply } from './tool.js';

/** In base64 this stays under the megabyte that some hosts allow a tool's result. */
const IMAGE_BYTES = 700_000;

/** What all providers take, by how the file begins. A wrong type would make them refuse every later request too. */
const SIGNATURES = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
};

/** The content of the binary file that a reply describes, if that is a small image. */
export async function imageOf(call: Call, reply: Reply): Promise<{ bytes: Uint8Array; type: string } | undefined> {
  const { binary, partition, path, hash } = reply;
  if (!binary || !String(reply.type).startsWith('image/') || !(Number(reply.bytes) <= IMAGE_BYTES)) return undefined;
  const address = { partition: String(partition), path: String(path) };
  // Any writer can record a size, so the server's own record is asked too.
  const stored = await call('document.download', { partition: address.partition, hash: String(hash) });
  if (stored.bytes > IMAGE_BYTES) return undefined;
  const bytes = await allBytes(await downloadFile(call, address, { hash: stored.hash }));
  const beginning = String.fromCharCode(...bytes.subarray(0, 12));
  const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(beginning)) ?? [];
  return type === undefined ? undefined : { bytes, type };
}
