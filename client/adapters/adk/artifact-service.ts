import type {
  ArtifactVersion,
  BaseArtifactService,
  DeleteArtifactRequest,
  ListArtifactKeysRequest,
  ListVersionsRequest,
  LoadArtifactRequest,
  SaveArtifactRequest,
} from '@google/adk';
import { fromBase64, toBase64 } from 'lib0/buffer';
import { assertJson, type Json } from '../../../shared/base/json.js';
import { DEFAULT_LIMITS } from '../../../shared/base/limits.js';
import { SHARED } from '../../../shared/base/names.js';
import type { Artifact } from '../../../shared/features/adk/artifact-operations.js';
import { userWorkspace } from '../../../shared/features/adk/names.js';
import { downloadByHash, stageFile } from '../../../shared/features/documents/transfer.js';
import type { Call } from '../../../shared/protocol/operations/table.js';
import { type ServiceOptions, unlessMissing, Workspaces } from '../workspaces.js';

type Part = SaveArtifactRequest['artifact'];
type Holds = NonNullable<Artifact['file']>['holds'];

const utf8 = new TextEncoder();

/** Splits a part into what goes to a file and the rest. */
function split(part: Part): { rest: Part; bytes?: Uint8Array; holds?: Holds } {
  if (part.inlineData) {
    const { data = '', ...inlineData } = part.inlineData;
    const rest = { ...part, inlineData };
    const bytes = /[^A-Za-z\d+/=]/.test(data) ? undefined : fromBase64(data);
    // Any other spelling of the bytes, such as the URL-safe one, must come back as it was given.
    if (bytes && toBase64(bytes) === data) return { rest, bytes, holds: 'bytes' };
    return { rest, bytes: utf8.encode(data), holds: 'base64' };
  }
  const { text, ...rest } = part;
  return typeof text === 'string' ? { rest, bytes: utf8.encode(text), holds: 'text' } : { rest };
}

function join(rest: Part, bytes: Uint8Array, holds: Holds): Part {
  const text = holds === 'bytes' ? toBase64(bytes) : new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  return holds === 'text' ? { ...rest, text } : { ...rest, inlineData: { ...rest.inlineData, data: text } };
}

function checked(value: object, name: string): Record<string, Json> {
  assertJson(value, name, DEFAULT_LIMITS.valueDepth);
  // It is an object, and has just been found to be JSON.
  return value as Record<string, Json>;
}

const addressOf = ({ sessionId, filename }: ListVersionsRequest) => ({ session: sessionId || undefined, filename });

function versionOf(request: ListVersionsRequest, { version, metadata, mimeType }: Artifact): ArtifactVersion {
  const { appName, userId, sessionId, filename } = request;
  const session = sessionId && !filename.startsWith('user:') ? `/sessions/${sessionId}` : '';
  const canonicalUri = `artifact://apps/${appName}/users/${userId}${session}/artifacts/${filename}/versions/${version}`;
  return { version, canonicalUri, customMetadata: structuredClone(metadata), mimeType };
}

/**
 * Keeps ADK's artifacts as binary files in their user's workspace, with every version.
 * @example
 * const runner = new Runner({ appName: 'shop', agent, sessionService, artifactService: new CoslateArtifactService() });
 */
export class CoslateArtifactService implements BaseArtifactService {
  readonly #workspaces: Workspaces;

  constructor(options: ServiceOptions = {}) {
    this.#workspaces = new Workspaces(options);
  }

  /** Stores the next version, and gives its number, from 0. Saves that race each get their own. */
  async saveArtifact(request: SaveArtifactRequest): Promise<number> {
    const { appName, userId, artifact, customMetadata } = request;
    const call = this.#workspaces.made(userWorkspace(appName, userId));
    const { rest, bytes, holds } = split(artifact);
    const given = {
      part: checked(rest, 'artifact'),
      metadata: customMetadata && checked(customMetadata, 'customMetadata'),
    };
    const file = bytes && holds && { hash: await stageFile(call, SHARED, bytes), holds };
    return (await call('artifact.save', { ...addressOf(request), ...given, file })).version;
  }

  /** Gives a version, by default the latest, or undefined. */
  async loadArtifact(request: LoadArtifactRequest): Promise<Part | undefined> {
    const found = await this.#get(request);
    if (!found) return undefined;
    const { part, file } = structuredClone(found);
    return file ? join(part, await downloadByHash(this.#call(request), SHARED, file.hash), file.holds) : part;
  }

  /** The filenames of the session's artifacts and of the user's, in order. */
  async listArtifactKeys(request: ListArtifactKeysRequest): Promise<string[]> {
    const input = { session: request.sessionId || undefined };
    return [...((await this.#call(request)('artifact.list', input).catch(unlessMissing))?.filenames ?? [])];
  }

  /** Deletes all versions. An artifact that does not exist is no error. */
  async deleteArtifact(request: DeleteArtifactRequest): Promise<void> {
    await this.#call(request)('artifact.delete', addressOf(request)).catch(unlessMissing);
  }

  /** The numbers of an artifact's versions, oldest first. */
  async listVersions(request: ListVersionsRequest): Promise<number[]> {
    return (await this.listArtifactVersions(request)).map(({ version }) => version);
  }

  /** The metadata of an artifact's versions, oldest first. */
  async listArtifactVersions(request: ListVersionsRequest): Promise<ArtifactVersion[]> {
    const found = await this.#call(request)('artifact.versions', addressOf(request)).catch(unlessMissing);
    return found?.versions.map((artifact) => versionOf(request, artifact)) ?? [];
  }

  /** The metadata of a version, by default the latest, or undefined. */
  async getArtifactVersion(request: LoadArtifactRequest): Promise<ArtifactVersion | undefined> {
    const found = await this.#get(request);
    return found && versionOf(request, found);
  }

  async #get(request: LoadArtifactRequest): Promise<Artifact | undefined> {
    const input = { ...addressOf(request), version: request.version };
    return (await this.#call(request)('artifact.get', input).catch(unlessMissing))?.artifact ?? undefined;
  }

  #call({ appName, userId }: ListArtifactKeysRequest): Call {
    return this.#workspaces.existing(userWorkspace(appName, userId));
  }
}
