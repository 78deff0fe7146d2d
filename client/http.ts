import { CoslateError, messageOf, retryAfterMsOf } from '../shared/base/errors.js';
import { freeze } from '../shared/base/json.js';
import { checkName } from '../shared/base/name-rule.js';
import { abortError, backoffMs, sleep } from '../shared/base/runtime.js';
import { conditionHeader } from '../shared/protocol/given-condition.js';
import type { Request } from '../shared/protocol/messages.js';
import type { Call, CallOptions } from '../shared/protocol/operations/table.js';
import { SNAPSHOT_STREAM } from '../shared/protocol/snapshot-stream.js';
import { chunksIn } from '../shared/protocol/transfer.js';
import { type FileRequest, fileRequest } from './http-transfer.js';
import { withPartitionNames } from './partition-names.js';
import { serverAddress } from './replica/address.js';
import { requestOf } from './replica/request.js';
import { systemRuntime } from './replica/runtime.js';

const ATTEMPTS = 4;
/** How long a call waits in all for a rate limit. These waits are not among its attempts. */
const PATIENCE_MS = 60_000;

/** For an operation whose answer is a snapshot stream. Each attempt calls these again. */
interface Streams<T> {
  /** A snapshot stream to send in place of the input. */
  body?(): Blob | AsyncIterable<Uint8Array>;
  read(answer: AsyncIterable<Uint8Array>): Promise<T>;
  /** Takes the operation's output from a server of release 0.1.0, which has no streams. */
  readWhole?(output: unknown): Promise<T>;
}

/** `onError` hears why the chunks broke off, which `fetch` would report as trouble with the network. */
function streamOf(chunks: AsyncIterable<Uint8Array>, onError: (error: unknown) => void): ReadableStream<Uint8Array> {
  const iterator = chunks[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await iterator.next().catch((error) => {
        onError(error);
        throw error;
      });
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: async () => void (await iterator.return?.()),
  });
}

/** Sends an operation's input to a path under `/v1`. The caller knows the output from the operation's name. */
export type Post = <T>(path: string, input: unknown, options?: CallOptions, streams?: Streams<T>) => Promise<T>;

/** Passing trouble is retried a few times under one id, so the operation still takes effect once. */
export function httpPost(url: string, secret: string): Post {
  const base = serverAddress(url, 'http');
  if (typeof secret !== 'string' || !/^[\x21-\x7e]+$/.test(secret.trim())) {
    throw new CoslateError(
      'unauthorized',
      'The token or admin key is missing, or has spaces or characters outside ASCII.',
    );
  }

  async function attempt<T>(
    request: Request & { id: string },
    json: string,
    signal?: AbortSignal,
    streams?: Streams<T>,
    file?: FileRequest,
  ): Promise<T> {
    const { id, name: path, claim, ifUnchanged: condition } = request;
    const headers = {
      authorization: `Bearer ${secret.trim()}`,
      ...(file?.headers ?? { 'content-type': streams?.body ? SNAPSHOT_STREAM : 'application/json' }),
      ...(streams && { accept: SNAPSHOT_STREAM }),
      'idempotency-key': encodeURIComponent(id),
      ...(claim !== undefined && { 'coslate-claim': `${claim}` }),
      ...(condition && { 'coslate-if-unchanged': conditionHeader(condition) }),
    };
    let ownFailure: unknown;
    const unreachable = (cause: unknown): never => {
      if (signal?.aborted) throw abortError(signal, path);
      if (ownFailure) throw ownFailure;
      const reason = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
      throw new CoslateError(
        'unavailable',
        `Cannot reach the server at ${base} (${reason}). Check that it is running.`,
        { cause },
      );
    };
    const body = file ? file.body : (streams?.body?.() ?? json);
    // Unless a redirect is an error, Node keeps a copy of all that a stream has sent.
    const sending =
      typeof body !== 'object' || body instanceof Blob
        ? ({ body, redirect: 'manual' } as const)
        : ({ body: streamOf(body, (error) => (ownFailure = error)), duplex: 'half', redirect: 'error' } as const);
    const init = { method: file?.method ?? 'POST', headers, signal, ...sending };
    const response = await fetch(`${base}/v1/${file?.path ?? path}`, init).catch(unreachable);
    if (file?.method === 'GET' && response.ok && response.headers.has('etag') && response.body) {
      // The caller of a download expects its body.
      return streamOf(chunksIn(response.body, unreachable), () => {}) as T;
    }
    const type = response.headers.get('content-type') ?? '';
    const reader = streams && response.ok && type === SNAPSHOT_STREAM && response.body?.getReader();
    if (reader) {
      const next = async (): Promise<IteratorResult<Uint8Array>> => {
        const { value } = await reader.read().catch(unreachable);
        return value ? { value } : { done: true, value: undefined };
      };
      return streams.read({ [Symbol.asyncIterator]: () => ({ next }) }).finally(() => reader.cancel().catch(() => {}));
    }
    const text = await response.text().catch(unreachable);
    if (streams?.readWhole && response.ok && type.startsWith('application/json'))
      return streams.readWhole(JSON.parse(text));
    if (streams && (response.ok || response.status === 415) && /^application\/(problem\+)?json/.test(type))
      throw new CoslateError(
        'malformed',
        `The server at ${base} cannot stream snapshots. Upgrade it, or use its own release.`,
      );
    if (response.ok && type.startsWith('application/json')) return freeze(JSON.parse(text));
    if (type.startsWith('application/problem+json')) {
      const { code, detail, details } = JSON.parse(text);
      throw new CoslateError(code, detail, { details });
    }
    // A proxy in front of the server may have a rate limit of its own.
    const seconds = Number(response.headers.get('retry-after') ?? Number.NaN);
    if (response.status === 429 || (response.status === 503 && seconds >= 0)) {
      throw new CoslateError('unavailable', `${base} answered ${response.status}. Send less at once, or try later.`, {
        details: { retryAfterMs: seconds > 0 ? seconds * 1000 : 1000 },
      });
    }
    throw new CoslateError(
      response.status >= 500 ? 'unavailable' : 'malformed',
      `${base} answered ${response.status}, and not as a Coslate server does. Check the address.`,
    );
  }

  return async (path, input, options, streams) => {
    const request = requestOf(systemRuntime, path, withPartitionNames(path, input), options);
    const body = JSON.stringify(request.input);
    const signal = options?.signal;
    const file = options?.transfer && (await fileRequest(path, request.input, options.transfer));
    // What has been read of a stream cannot be sent again.
    const once = file?.body !== undefined && !(file.body instanceof Blob);
    for (let failures = 0, waitedMs = 0; ; ) {
      try {
        return await attempt(request, body, signal, streams, file);
      } catch (error) {
        if (once || !(error instanceof CoslateError && error.retryable)) throw error;
        // Retry-After counts whole seconds, and the jitter keeps those who wait from returning together.
        const askedMs = Math.ceil((retryAfterMsOf(error) ?? 0) / 1000) * 1000;
        waitedMs += askedMs;
        if (askedMs > 0 ? waitedMs > PATIENCE_MS : ++failures === ATTEMPTS) throw error;
        const jitterMs = backoffMs(systemRuntime, Math.max(0, failures - 1), askedMs > 0 ? 500 : 100, 1000);
        await sleep(systemRuntime, askedMs + jitterMs, signal);
      }
    }
  };
}

export interface HttpMember {
  /** The server's address, such as `http://127.0.0.1:4455`. */
  readonly url: string;
  /** The workspace's name. */
  readonly workspace: string;
  /** The member's token. */
  readonly token: string;
}

/** Runs operations as a token's member, with no replica and no connection to keep. */
export function httpCall({ url, workspace, token }: HttpMember): Call {
  const post = httpPost(url, token);
  checkName(workspace, 'workspace');
  return (operation, input, options) => post(`workspaces/${workspace}/${operation}`, input, options);
}
