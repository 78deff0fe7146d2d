import { ignoring } from '../../../shared/base/errors.js';
import type { Call } from '../../../shared/protocol/operations/table.js';
import { type Admin, type AdminOptions, createAdmin } from '../../admin.js';

export interface ServiceOptions extends AdminOptions {
  /** How long one request may take, with its retries. By default 30 seconds. */
  readonly timeoutMs?: number | undefined;
}

/** Gives `undefined` for a workspace or a session that does not exist. */
export const unlessMissing = ignoring('not_found');

/** The workspaces of apps and users, over HTTP. Each is made by the first write that needs it. */
export class Workspaces {
  readonly #admin: Admin;
  readonly #timeoutMs: number;

  constructor({ url, adminKey, timeoutMs = 30_000 }: ServiceOptions) {
    this.#admin = createAdmin({ url, adminKey });
    this.#timeoutMs = timeoutMs;
  }

  existing(name: string): Call {
    return (operation, input) => this.#admin.workspace(name).call(operation, input, this.#deadline());
  }

  made(name: string): Call {
    const call = this.existing(name);
    return async (operation, input) => {
      const output = await call(operation, input).catch(unlessMissing);
      if (output) return output;
      await this.#admin.createWorkspace(name, { ifMissing: true }, this.#deadline());
      return call(operation, input);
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
