import type { Readable } from 'node:stream';
import { ReadableStream as NodeStream } from 'node:stream/web';
import type { HonoRequest } from 'hono';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { ADMIN, checkName } from '../../shared/base/names.js';
import { adviceFor } from '../../shared/base/options.js';
import { checkPath } from '../../shared/base/path-rule.js';
import { argument } from '../../shared/base/schema.js';
import type { Answer } from '../../shared/protocol/messages.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { MEDIA_TYPE } from '../../shared/protocol/transfer.js';
import { reportable } from '../base/failure.js';
import { accountOf } from '../base/rates.js';
import { sha256 } from '../base/tokens.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { Uploads } from '../dispatch/uploads.js';
import { authenticate, type Credential } from '../engine/admission/access.js';
import type { Registry } from '../engine/registry.js';
import { readBlob } from '../storage/records.js';
import { assertUncompressed, bodyOf, termsOf } from './http-request.js';

// `document.upload`, `document.stage` and `document.download` with the bytes as the body.

/**
 * The types that a browser can only show or save. A page that makes a `blob:` address of an answer keeps its type and
 * loses its other headers, so any other type is served as plain bytes.
 */
const INERT_TYPE = /^(?:(?:image|audio|video|font)\/(?!svg)[\w.-]+|application\/(?:pdf|zip|gzip|json)|text\/plain)$/;

const DOWNLOAD_HEADERS = {
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  // An erased file must not stay in a cache, and a proxy must not change the bytes.
  'cache-control': 'no-store, no-transform',
};

/** What curl sends when it is told no type. */
const FORM_TYPE = 'application/x-www-form-urlencoded';

/** Anyone who may write the partition can store any string as a type. */
function servedType(type: string): string {
  const [essence = ''] = MEDIA_TYPE.test(type) ? type.toLowerCase().split(/ *;/) : [];
  if (essence === 'text/plain') return `text/plain; charset=${/; *charset="?([\w-]+)/i.exec(type)?.[1] ?? 'utf-8'}`;
  return INERT_TYPE.test(essence) ? essence : 'application/octet-stream';
}

function dispositionOf(path: string | undefined): string {
  const name = encodeURIComponent(path?.slice(path.lastIndexOf('/') + 1) ?? '');
  const escaped = name.replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return escaped ? `attachment; filename*=UTF-8''${escaped}` : 'attachment';
}

/** Ignoring a misspelt `partition` would put a private file in `shared`. */
function parametersOf(req: HonoRequest, known: readonly string[]): Record<string, string> {
  for (const [name, values] of Object.entries(req.queries())) {
    if (!known.includes(name))
      throw new CoslateError('invalid_input', `There is no parameter ${quote(name)}. ${adviceFor(name, known)}.`);
    if (values.length > 1) throw new CoslateError('invalid_input', `Give the parameter ${quote(name)} only once.`);
  }
  return req.query();
}

function replacedVersion(req: HonoRequest): string | null | undefined {
  const [match, noneMatch] = [req.header('if-match'), req.header('if-none-match')];
  if (match === undefined && noneMatch === undefined) return undefined;
  if (match === undefined && noneMatch === '*') return null;
  const hash = noneMatch === undefined ? /^"?([\da-f]{64})"?$/.exec(match ?? '')?.[1] : undefined;
  if (hash) return hash;
  throw new CoslateError('invalid_input', 'Send either If-Match with the hash of one version, or "If-None-Match: *".');
}

export class FileRoutes {
  readonly #registry: Registry;
  readonly #dispatcher: Dispatcher;
  readonly #uploads: Uploads;

  constructor(registry: Registry, dispatcher: Dispatcher) {
    this.#registry = registry;
    this.#dispatcher = dispatcher;
    this.#uploads = new Uploads(registry, dispatcher);
  }

  upload(req: HonoRequest, credential: Credential, body: Readable): Promise<Answer> {
    const [type, size] = [req.header('content-type'), req.header('content-length')];
    if (/^multipart\/form-data/i.test(type ?? ''))
      throw new CoslateError('unsupported_type', "The body is a form. Send the file's own bytes, as curl -T does.");
    assertUncompressed(req);
    // A sender that resumes an upload would otherwise replace the file with its last piece.
    if (req.header('content-range') !== undefined)
      throw new CoslateError(
        'invalid_input',
        'An upload cannot be resumed. Send the whole file, with no Content-Range.',
      );
    const staged = req.query('stage') === 'true';
    const name = staged ? 'document.stage' : 'document.upload';
    const { stage: _, ...address } = parametersOf(req, [staged ? 'stage' : 'path', 'partition']);
    const given = staged
      ? address
      : { ...address, type: type && type !== FORM_TYPE ? type : undefined, replaces: replacedVersion(req) };
    const operation = this.#dispatcher.operations.get(name);
    if (!operation) throw new CoslateError('not_found', 'This server keeps no files.');
    // Bad input is refused before the body is read, so any hash stands in. The name says which input this is.
    const input = argument(operation.input, { ...given, hash: sha256('') }, 'upload a file') as Parsed<typeof name>;
    if ('path' in input) checkPath(input.path);
    const terms = termsOf(req);
    return this.#uploads.answer({
      workspace: checkName(req.param('workspace') ?? '', 'workspace'),
      credential,
      partition: input.partition,
      size: size === undefined ? size : Number(size),
      // A web stream would copy each chunk. The socket must outlive a refusal, to carry it.
      chunks: bodyOf(body.iterator({ destroyOnReturn: false })),
      request: (hash) => ({ ...terms, name, input: { ...input, hash } }),
    });
  }

  /** Access is checked once, before the first byte. If the file is erased meanwhile, the answer breaks off. */
  async download(req: HonoRequest, credential: Credential, socket: { destroy(): void }): Promise<Response> {
    const { runtime, rates, logger } = this.#registry.environment;
    const input = parametersOf(req, ['path', 'hash', 'partition']);
    const workspace = await this.#registry.get(checkName(req.param('workspace') ?? '', 'workspace'));
    if (credential !== ADMIN) {
      const caller = await workspace.read(() => authenticate(workspace.contents.directory, credential, runtime.now()));
      rates?.admit(accountOf(workspace, caller.name));
    }
    const request = { ...termsOf(req), name: 'document.download', input };
    const answer = await this.#dispatcher.answer(workspace, credential, request);
    if (answer.error) throw CoslateError.from(answer.error);
    // The dispatcher gives each operation the output that the table says.
    const { hash, bytes: size, type, text } = answer.output as Result<'document.download'>;
    const headers = {
      ...DOWNLOAD_HEADERS,
      'content-type': servedType(type),
      'content-disposition': dispositionOf(input.path),
      'content-length': `${size}`,
      etag: `"${hash}"`,
    };
    if (text !== undefined || req.method === 'HEAD') return new Response(text, { headers });

    // This log is not the loop's, whose connection may hold the write lock on Postgres.
    const parts = readBlob((await this.#registry.store.open(workspace.name)) ?? workspace.log, { hash, size });
    // A file that is damaged from its start gets an answer that says so.
    const first = await parts.next();
    async function* body(): AsyncGenerator<Uint8Array> {
      try {
        if (!first.done) yield first.value;
        yield* parts;
      } catch (error) {
        // The status has gone out, so only a short answer can tell the client. Hono would print the error past the logger.
        reportable(error, logger);
        socket.destroy();
      }
    }
    // Node's stream is the global one, whose DOM type lacks `from`.
    return new Response(NodeStream.from(body()) as ReadableStream<Uint8Array>, { headers });
  }
}
