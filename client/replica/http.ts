import { CoslateError, messageOf } from '../../shared/protocol/errors.js';
import { conditionHeader } from '../../shared/protocol/given-condition.js';
import type { Request } from '../../shared/protocol/messages.js';
import { checkName } from '../../shared/protocol/name-rule.js';
import type { Call, CallOptions } from '../../shared/protocol/operations/table.js';
import { abortError, backoffMs, sleep } from '../../shared/protocol/runtime.js';
import { freeze } from '../../shared/state/json.js';
import { systemRuntime } from '../runtime.js';
import { serverAddress } from './address.js';
import { requestOf } from './request.js';

const ATTEMPTS = 4;

/** Sends an operation's input to a path under `/v1`. The caller knows the output from the operation's name. */
export type Post = <T>(path: string, input: unknown, options?: CallOptions) => Promise<T>;

/** Passing trouble is retried a few times under one id, so the operation still takes effect once. */
export function poster(url: string, secret: string): Post {
  const base = serverAddress(url, 'http');
  if (typeof secret !== 'string' || !/^[\x21-\x7e]+$/.test(secret.trim())) {
    throw new CoslateError(
      'unauthorized',
      'The token or admin key is missing, or has spaces or characters outside ASCII.',
    );
  }

  async function attempt<T>(request: Request & { id: string }, body: string, signal?: AbortSignal): Promise<T> {
    const { id, name: path, claim, ifUnchanged: condition } = request;
    const headers = {
      authorization: `Bearer ${secret.trim()}`,
      'content-type': 'application/json',
      'idempotency-key': encodeURIComponent(id),
      ...(claim !== undefined && { 'coslate-claim': `${claim}` }),
      ...(condition && { 'coslate-if-unchanged': conditionHeader(condition) }),
    };
    let response: Response;
    let text: string;
    try {
      response = await fetch(`${base}/v1/${path}`, { method: 'POST', headers, body, signal, redirect: 'manual' });
      text = await response.text();
    } catch (cause) {
      if (signal?.aborted) throw abortError(signal, path);
      const reason = messageOf(cause instanceof Error && cause.cause ? cause.cause : cause);
      throw new CoslateError(
        'unavailable',
        `Cannot reach the server at ${base} (${reason}). Check that it is running.`,
        { cause },
      );
    }
    const type = response.headers.get('content-type') ?? '';
    if (response.ok && type.startsWith('application/json')) return freeze(JSON.parse(text));
    if (type.startsWith('application/problem+json')) {
      const { code, detail, details } = JSON.parse(text);
      throw new CoslateError(code, detail, { details });
    }
    throw new CoslateError(
      response.status >= 500 ? 'unavailable' : 'malformed',
      `${base} answered ${response.status}, and not as a Coslate server does. Check the address.`,
    );
  }

  return async (path, input, options) => {
    const request = requestOf(systemRuntime, path, input, options);
    const body = JSON.stringify(request.input);
    const signal = options?.signal;
    for (let failures = 0; ; failures++) {
      try {
        return await attempt(request, body, signal);
      } catch (error) {
        if (!(error instanceof CoslateError && error.retryable) || failures + 1 === ATTEMPTS) throw error;
      }
      await sleep(systemRuntime, backoffMs(systemRuntime, failures, 100, 1000), signal);
    }
  };
}

export interface HttpMember {
  /** The server's address, such as `http://127.0.0.1:4455`. */
  readonly url: string;
  readonly workspace: string;
  readonly token: string;
}

/** Runs operations as a token's member, with no replica and no connection to keep. */
export function httpCall({ url, workspace, token }: HttpMember): Call {
  const post = poster(url, token);
  checkName(workspace, 'workspace');
  return (operation, input, options) => post(`workspaces/${workspace}/${operation}`, input, options);
}
