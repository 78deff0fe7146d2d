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

const due: (() => void)[] = [];

/**
 * Runs actions after every socket that has data has been read, which is what groups their writes into one commit. They
 * start in one callback, so the ticks of several workspaces reach the store together and can share a flush to disk.
 */
function soon(action: () => void): void {
  if (due.push(action) > 1) return;
  setImmediate(() => {
    // As microtasks, so that one that throws does not take the rest with it.
    for (const next of due.splice(0)) queueMicrotask(next);
  });
}

const RANDOM_POOL_BYTES = 4096;
let randomPool = new Uint8Array();

/** Every commit takes a few, and a call to the system's generator costs the same for a few as for a pool. */
function randomBytes(length: number): Uint8Array {
  if (randomPool.length < length) randomPool = randomFillSync(new Uint8Array(Math.max(length, RANDOM_POOL_BYTES)));
  const bytes = randomPool.slice(0, length);
  randomPool = randomPool.subarray(length);
  return bytes;
}

export const nodeRuntime: Runtime = {
  now: Date.now,
  after(delayMs, action) {
    const timer = setTimeout(action, delayMs);
    return () => clearTimeout(timer);
  },
  soon,
  randomBytes,
};
