import { randomFillSync } from 'node:crypto';
import type { Logger } from 'pino';
import type { Limits } from '../shared/protocol/limits.js';
import type { Runtime } from '../shared/protocol/runtime.js';
import type { Metrics } from './metrics.js';

/** What every part of the server is given. */
export interface Environment {
  readonly runtime: Runtime;
  readonly limits: Limits;
  /** Never log tokens or what a partition holds. */
  readonly logger: Logger;
  readonly metrics?: Metrics | undefined;
}

export const nodeRuntime: Runtime = {
  now: Date.now,
  after(delayMs, action) {
    const timer = setTimeout(action, delayMs);
    return () => clearTimeout(timer);
  },
  // This runs after every socket that has data has been read, which is what groups their writes into one commit.
  soon: (action) => void setImmediate(action),
  randomBytes: (length) => randomFillSync(new Uint8Array(length)),
};
