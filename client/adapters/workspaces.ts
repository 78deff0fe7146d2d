import { CoslateError, ignoring } from '../../shared/base/errors.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import { type Admin, createAdmin } from '../admin.js';

export interface ServiceOptions {
  /** The server's address. By default `COSLATE_URL`, or else `http://127.0.0.1:4455`. */
  readonly url?: string | undefined;
  /** The operator's admin key. By default `COSLATE_ADMIN_KEY`. */
  readonly adminKey?: string | undefined;
  /** How long one request may take, with its retries. By default 30 seconds. */
  readonly timeoutMs?: number | undefined;
}

/** Gives `undefined` for a workspace or a session that does not exist. */
export const unlessMissing = ignoring('not_found');

const env = (name: string): string | undefined => globalThis.process?.env[name];

/** The workspaces that a framework's service keeps its data in, over HTTP. Each is made by the first write that needs it. */
export class Workspaces {
  readonly #admin: Admin;
  readonly #timeoutMs: number;

  constructor({ timeoutMs = 30_000, ...server }: ServiceOptions) {
    const { url = env('COSLATE_URL') || 'http://127.0.0.1:4455', adminKey = env('COSLATE_ADMIN_KEY') } = server;
    if (!adminKey)
      throw new CoslateError('unauthorized', 'The admin key is missing. Pass "adminKey", or set COSLATE_ADMIN_KEY.');
    this.#admin = createAdmin({ url, adminKey });
    this.#timeoutMs = timeoutMs;
  }

  existing(name: string): Call {
    return (operation, input, options) =>
      this.#admin.workspace(name).call(operation, input, { ...options, ...this.#deadline() });
  }

  made(name: string): Call {
    const call = this.existing(name);
    return async (operation, input, options) => {
      const output = await call(operation, input, options).catch(unlessMissing);
      if (output) return output;
      await this.#admin.createWorkspace(name, { ifMissing: true }, this.#deadline());
      return call(operation, input, options);
    };
  }

  async startingWith(prefix: string): Promise<string[]> {
    const all = await this.#admin.listWorkspaces({ prefix, ...this.#deadline() });
    return all.map(({ name }) => name).filter((name) => name.startsWith(prefix));
  }

  #deadline(): { signal: AbortSignal } {
    return { signal: AbortSignal.timeout(this.#timeoutMs) };
  }
}
