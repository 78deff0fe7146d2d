import { CoslateError } from '../../../shared/base/errors.js';
import { fingerprint, slugOf } from '../../../shared/base/ids.js';
import { compareText, fieldOf } from '../../../shared/base/json.js';
import { SHARED } from '../../../shared/base/names.js';
import { pathProblem } from '../../../shared/base/path-rule.js';
import { mapping, type Work } from '../../../shared/base/slices.js';
import {
  type Artifact,
  type artifactOperations,
  artifactSchema,
} from '../../../shared/features/adk/artifact-operations.js';
import { readingCatalog } from '../../../shared/features/documents/catalog.js';
import { putFile } from '../../../shared/features/documents/changes.js';
import { deleteDocuments } from '../../../shared/features/documents/moves.js';
import type { Parsed } from '../../../shared/protocol/operations/table.js';
import { ValueMap } from '../../../shared/state/map.js';
import type { Source } from '../../../shared/state/source.js';
import { namesOf } from '../../../shared/yjs/roots.js';
import type { Handlers } from '../../dispatch/handler.js';
import type { NamedBlob } from '../../history/blobs.js';
import { blobIn } from '../documents/files.js';

const USER = 'user:';
const VERSIONS = 'adk/artifact-versions/';

/** A name that every file system holds. Different texts get names that differ by more than case. */
function safeName(text: string): string {
  if (/^[a-z0-9_-][a-z0-9._-]{0,99}$/.test(text) && !pathProblem(text)) return text;
  const [extension = ''] = /\.[a-z0-9]{1,10}$/i.exec(text) ?? [];
  const stem = slugOf(text.slice(0, text.length - extension.length))?.slice(0, 60) ?? '';
  return `${stem}~${fingerprint(text, 16)}${extension.toLowerCase()}`;
}

/** By filename, how many versions each artifact of a session, or of the user, has. */
const countsIn = (source: Source, session: string | undefined): ValueMap =>
  new ValueMap(source, session === undefined ? 'adk/user-artifacts' : `adk/artifacts/${session}`);

/** One artifact. Its versions name their bytes by hash, and the latest is also a binary file that people can open. */
class StoredArtifact {
  readonly path: string;
  readonly #source: Source;
  readonly #filename: string;
  readonly #counts: ValueMap;
  readonly #versions: ValueMap;

  constructor(source: Source, { filename, session: given }: Parsed<'artifact.delete'>) {
    const session = filename.startsWith(USER) ? undefined : given;
    const name = filename.startsWith(USER) ? filename.slice(USER.length) : filename;
    this.path = `artifacts/${session === undefined ? 'user' : `sessions/${safeName(session)}`}/${safeName(name)}`;
    this.#source = source;
    this.#filename = session === undefined ? USER + name : name;
    this.#counts = countsIn(source, session);
    this.#versions = new ValueMap(source, VERSIONS + fingerprint(JSON.stringify([session, name]), 32));
  }

  get count(): number {
    const count = this.#counts.get(this.#filename);
    return typeof count === 'number' && Number.isSafeInteger(count) && count > 0 ? count : 0;
  }

  /** Any Yjs client may write the map, so a version that is out of shape counts as missing. */
  get(version: number | string): Artifact | undefined {
    return artifactSchema.safeParse(this.#versions.get(`${version}`)).data;
  }

  *all(): Work<Artifact[]> {
    const found = yield* mapping(this.#versions.keys(), (version) => this.get(version));
    return found.filter((one) => one !== undefined).sort((a, b) => a.version - b.version);
  }

  add(artifact: Omit<Artifact, 'version'>): number {
    const version = this.count;
    this.#versions.set(`${version}`, { ...artifact, version });
    this.#counts.set(this.#filename, version + 1);
    return version;
  }

  *removeFile(revision: number): Work {
    const catalog = yield* readingCatalog(this.#source);
    if (catalog.idAt(this.path) !== undefined) yield* deleteDocuments(this.#source, { path: this.path }, revision);
  }

  delete(): void {
    this.#versions.clear();
    this.#counts.delete(this.#filename);
  }
}

function mimeTypeOf({ part, file }: Parsed<'artifact.save'>): string | undefined {
  if (!file && !part.fileData)
    throw new CoslateError('invalid_input', 'An artifact needs inline data, text or file data. Give one of them.');
  const type = file?.holds === 'text' ? 'text/plain' : fieldOf(file ? part.inlineData : part.fileData, 'mimeType');
  return typeof type === 'string' ? type : undefined;
}

export const artifactHandlers: Handlers<keyof typeof artifactOperations> = {
  async 'artifact.save'(context, input) {
    const { part, file, metadata } = input;
    const source = context.writable(SHARED);
    const [artifact, mimeType] = [new StoredArtifact(source, input), mimeTypeOf(input)];
    if (file) {
      const { hash, size } = await blobIn(context, source, file.hash);
      await context.run(readingCatalog(source));
      putFile(source, artifact.path, { hash, bytes: size, type: mimeType || 'application/octet-stream' });
    } else await context.run(artifact.removeFile(context.workspace.contents.nextRevision));
    return { version: artifact.add({ part, file, metadata, mimeType, time: context.now }) };
  },

  'artifact.get'(context, input) {
    const artifact = new StoredArtifact(context.source(SHARED), input);
    return { artifact: artifact.get(input.version ?? artifact.count - 1) ?? null };
  },

  'artifact.versions': async (context, input) => ({
    versions: await context.run(new StoredArtifact(context.source(SHARED), input).all()),
  }),

  'artifact.list'(context, { session }) {
    const scopes = [...new Set([session, undefined])];
    return { filenames: scopes.flatMap((scope) => countsIn(context.source(SHARED), scope).keys()).sort(compareText) };
  },

  async 'artifact.delete'(context, input) {
    const artifact = new StoredArtifact(context.writable(SHARED), input);
    await context.run(artifact.removeFile(context.workspace.contents.nextRevision));
    artifact.delete();
  },
};

export function* artifactBlobs(source: Source): Work<NamedBlob[]> {
  const named: NamedBlob[] = [];
  for (const name of namesOf(source.doc, 'map', (name) => name.startsWith(VERSIONS))) {
    const versions = new ValueMap(source, name);
    for (const version of versions.keys()) {
      const hash = fieldOf(fieldOf(versions.get(version), 'file'), 'hash');
      if (typeof hash === 'string') named.push({ hash });
      yield;
    }
  }
  return named;
}
