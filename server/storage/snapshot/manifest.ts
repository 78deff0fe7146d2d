import { createHash } from 'node:crypto';
import { z } from 'zod';
import { CoslateError, messageOf, quote } from '../../../shared/protocol/errors.js';
import { assertKnownFormat } from '../../../shared/protocol/format.js';
import { nameSchema, partitionSchema } from '../../../shared/protocol/names.js';
import { canonicalJson } from '../../../shared/state/json.js';
import { check } from '../../../shared/state/schema.js';
import { decodeTextFile } from '../../../shared/text-file.js';

/** A snapshot's files, by their paths inside its folder. */
export type SnapshotFiles = ReadonlyMap<string, Uint8Array>;

export const MANIFEST_FILE = 'manifest.json';
export const DIRECTORY_FILE = 'directory.json';
export const ARTICLE_FILE = 'article.md';
export const HISTORY_FILE = 'history.jsonl';
export const partitionFile = (partition: string, ending: 'yjs' | 'json'): string => `partitions/${partition}.${ending}`;

const FORMAT = 'coslate-snapshot';
const VERSION = 1;

/** No such path leads out of the folder. */
const isSnapshotPath = (path: string): boolean =>
  [DIRECTORY_FILE, ARTICLE_FILE, HISTORY_FILE].includes(path) ||
  partitionSchema.safeParse(/^partitions\/(.+)\.(?:yjs|json)$/.exec(path)?.[1]).success;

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

const sha256 = (content: Uint8Array | string): string => createHash('sha256').update(content).digest('hex');

export const encodeJson = (value: unknown): Uint8Array => Buffer.from(`${JSON.stringify(value, null, 2)}\n`);

export function damagedSnapshot(cause: string): CoslateError {
  return new CoslateError('invalid_data', `The snapshot is damaged: ${cause}. Use another copy of it.`);
}

/** Parses JSON out of a snapshot. `where` names the place for an error. */
export function parseJson(text: string | Uint8Array, where: string): unknown {
  try {
    return JSON.parse(typeof text === 'string' ? text : new TextDecoder().decode(text));
  } catch (error) {
    throw damagedSnapshot(`${where} is not JSON (${messageOf(error)})`);
  }
}

export function conforming<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const checked = check(schema, value, '');
  if (checked.ok) return checked.value;
  throw damagedSnapshot(`in ${where}, ${checked.path || 'the content'} is not valid (${checked.reason})`);
}

/** Adds the manifest to a snapshot's other files. */
export function withManifest(about: Omit<Manifest, 'files'>, files: SnapshotFiles): SnapshotFiles {
  const listed = [...files].map(([path, bytes]) => ({ path, bytes: bytes.length, sha256: sha256(bytes) }));
  const manifest = { format: FORMAT, version: VERSION, ...about, files: listed };
  return new Map([...files, [MANIFEST_FILE, encodeJson({ ...manifest, checksum: sha256(canonicalJson(manifest)) })]]);
}

/** The manifest's checksum covers its values, so it may be laid out in any way. */
export function parseManifest(bytes: Uint8Array): Manifest {
  const parsed = parseJson(decodeTextFile(bytes, MANIFEST_FILE), MANIFEST_FILE);
  const { checksum, ...manifest } = conforming(z.record(z.string(), z.json()), parsed, MANIFEST_FILE);
  if (manifest.format !== FORMAT) {
    throw new CoslateError('invalid_data', `This is not a Coslate snapshot: its ${MANIFEST_FILE} is something else's.`);
  }
  if (typeof manifest.version === 'number') assertKnownFormat('The snapshot', manifest.version, VERSION);
  if (checksum !== sha256(canonicalJson(manifest)))
    throw damagedSnapshot(`${MANIFEST_FILE} does not match its checksum`);
  return conforming(manifestSchema, manifest, MANIFEST_FILE);
}

/** Git, editors and formatters change the line ends, encoding and layout of a file that says the same as before. */
function* asWritten(path: string, bytes: Uint8Array): Generator<Uint8Array> {
  yield bytes;
  if (path.endsWith('.yjs')) return;
  try {
    const text = decodeTextFile(bytes, path);
    if (path.endsWith('.json')) yield encodeJson(JSON.parse(text));
    else for (const candidate of [text, `${text}\n`, text.replace(/\n$/, '')]) yield Buffer.from(candidate);
  } catch {
    // What cannot be read as text has no other form.
  }
}

/** Checks every file that the manifest lists, and gives those and the manifest, as they were written. */
export function verifySnapshot(given: SnapshotFiles): { manifest: Manifest; files: SnapshotFiles } {
  const manifestBytes = fileIn(given, MANIFEST_FILE);
  const manifest = parseManifest(manifestBytes);
  const verified = ({ path, bytes, sha256: expected }: Manifest['files'][number]): [string, Uint8Array] => {
    const found = fileIn(given, path);
    for (const candidate of asWritten(path, found)) if (sha256(candidate) === expected) return [path, candidate];
    const size = found.length === bytes ? '' : ` (it has ${found.length} bytes, and had ${bytes})`;
    throw damagedSnapshot(`${quote(path, 300)} does not match its checksum${size}`);
  };
  return { manifest, files: new Map([...manifest.files.map(verified), [MANIFEST_FILE, manifestBytes]]) };
}

export function fileIn(files: SnapshotFiles, path: string): Uint8Array {
  const bytes = files.get(path);
  if (bytes) return bytes;
  throw damagedSnapshot(`${quote(path, 300)} is missing`);
}
