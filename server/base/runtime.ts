import { randomFillSync } from 'node:crypto';
import type { Logger } from 'pino';
import type { Limits } from '../../shared/base/limits.js';
import type { Runtime } from '../../shared/base/runtime.js';
import type { OwnedRoots } from '../../shared/protocol/owned-roots.js';
import type { Metrics } from './metrics.js';
import type { Rates } from './rates.js';
import { offloadToThreads } from './threads.js';

/** What every part of the server is given. */
export interface Environment {
  readonly runtime: Runtime;
  readonly limits: Limits;
  /** The roots that the server's features own. */
  readonly roots: OwnedRoots;
  /** Never log tokens or what a partition holds. */
  readonly logger: Logger;
  readonly metrics?: Metrics | undefined;
  /** Without it, no member is limited in its rate. */
  readonly rates?: Rates | undefined;
  /** The name of the service whose JWTs stand for members, if there is one. */
  readonly issuer?: string | undefined;
}

const due: (() => void)[] = [];
const RESOLVED = Promise.resolve();

/**
 * Runs actions after every socket that has data has been read, which is what groups their writes into one commit. They
 * start in one callback, so the ticks of several workspaces reach the store together and can share a flush to disk.
 */
function soon(action: () => void): void {
  if (due.push(action) > 1) return;
  setImmediate(() => {
    // As microtasks, so that one that throws does not take the rest with it. `queueMicrotask` costs several times more.
    for (const next of due.splice(0)) void RESOLVED.then(next);
  });
}

const RANDOM_POOL_BYTES = 4096;
let randomPool = new Uint8Array();
let randomAt = 0;

/** Every commit takes a few, and a call to the system's generator costs the same for a few as for a pool. */
function randomBytes(length: number): Uint8Array {
  if (randomAt + length > randomPool.length) {
    randomPool = randomFillSync(new Uint8Array(Math.max(length, RANDOM_POOL_BYTES)));
    randomAt = 0;
  }
  randomAt += length;
  return randomPool.slice(randomAt - length, randomAt);
}

/** The servers of one process share it, and so its threads. */
export const nodeRuntime: Runtime = {
  now: Date.now,
  after(delayMs, action) {
    const timer = setTimeout(action, delayMs);
    return () => clearTimeout(timer);
  },
  soon,
  randomBytes,
  offload: offloadToThreads(),
};
