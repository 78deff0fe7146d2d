import { createHash, type Hash } from 'node:crypto';
import { z } from 'zod';
import { assertKnownFormat, CoslateError } from '../../../shared/base/errors.js';
import { canonicalJson } from '../../../shared/base/json.js';
import { nameSchema } from '../../../shared/base/names.js';
import type { SnapshotPiece } from '../../../shared/protocol/snapshot-stream.js';
import { sha256 } from '../../base/tokens.js';
import { conforming, damagedSnapshot, isSnapshotPath, parseJson } from './files.js';

export const MANIFEST_FILE = 'manifest.json';
const FORMAT = 'coslate-snapshot';
/** Version 1 has no documents' files and no records. */
const VERSION = 2;

const manifestSchema = z.object({
  workspace: nameSchema,
  epoch: z.string(),
  revision: z.int().positive(),
  takenAt: z.iso.datetime(),
  private: z.boolean(),
  history: z.boolean(),
  /** A server took it on a schedule, and may delete it once there are newer ones. */
  scheduled: z.boolean(),
  files: z.array(
    z.object({
      path: z.string().refine(isSnapshotPath, 'not the name of a file in a snapshot'),
      bytes: z.int().nonnegative(),
      sha256: z.string(),
    }),
  ),
});

export type Manifest = Readonly<z.infer<typeof manifestSchema>>;

const fileText = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** The sizes and checksums of files whose pieces pass by. */
export class Listing {
  readonly #files = new Map<string, { bytes: number; hash: Hash }>();

  add(piece: SnapshotPiece): SnapshotPiece {
    const { bytes = 0, hash = createHash('sha256') } = this.#files.get(piece.path) ?? {};
    this.#files.set(piece.path, { bytes: bytes + piece.bytes.length, hash: hash.update(piece.bytes) });
    return piece;
  }

  /** Call it once, after the last piece. */
  files(): Manifest['files'] {
    return [...this.#files].map(([path, { bytes, hash }]) => ({ path, bytes, sha256: hash.digest('hex') }));
  }
}

export function manifestText(fields: Manifest): string {
  const manifest = { format: FORMAT, version: VERSION, ...fields };
  return fileText({ ...manifest, checksum: sha256(canonicalJson(manifest)) });
}

/** The manifest's checksum covers its values, so it may be laid out in any way. */
export function parseManifest(bytes: Uint8Array): Manifest {
  const parsed = parseJson(bytes, MANIFEST_FILE);
  const { checksum, ...manifest } = conforming(z.record(z.string(), z.json()), parsed, MANIFEST_FILE);
  if (manifest.format !== FORMAT) {
    throw new CoslateError('invalid_data', `This is not a Coslate snapshot: its ${MANIFEST_FILE} is something else's.`);
  }
  if (typeof manifest.version === 'number') assertKnownFormat('The snapshot', manifest.version, VERSION);
  if (checksum !== sha256(canonicalJson(manifest)))
    throw damagedSnapshot(`${MANIFEST_FILE} does not match its checksum`);
  return conforming(manifestSchema, manifest, MANIFEST_FILE);
}

/**
 * Git, editors and formatters change the line ends, byte-order mark and layout of a text that says the same as before. Gives
 * the form of it that has a checksum, if any has.
 */
export function asWritten(path: string, bytes: Uint8Array, checksum: string): Uint8Array | undefined {
  try {
    const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
    const forms =
      path.endsWith('.json') && !path.startsWith('documents/')
        ? [fileText(JSON.parse(text))]
        : [text, `${text}\n`, text.replace(/\n$/, ''), text.replaceAll('\n', '\r\n')];
    const found = forms.find((form) => sha256(form) === checksum);
    return found === undefined ? undefined : Buffer.from(found);
  } catch {
    // What cannot be read as JSON has no other form.
    return undefined;
  }
}

/** `asWritten` for a worker thread, which gives only plain data back. */
export function wasWritten(path: string, bytes: Uint8Array, checksum: string): boolean {
  return asWritten(path, bytes, checksum) !== undefined;
}
