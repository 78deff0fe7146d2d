import { CoslateError } from './errors.js';

/** The clock and randomness, passed in so that a simulation can supply its own. */
export interface Runtime {
  /** Milliseconds since 1970. */
  now(): number;
  /** Runs `action` after a delay, and returns a function that cancels it. */
  after(delayMs: number, action: () => void): () => void;
  /** Runs `action` once the work at hand is done. What arrives until then shares one frame or one commit. */
  soon(action: () => void): void;
  randomBytes(length: number): Uint8Array;
  /** @internal Calls a pure function on another thread. Without this, all is done on the caller's. */
  offload?<A extends unknown[], R>(job: (...input: A) => R | Promise<R>, input: A): Promise<R>;
}

/** Timers overflow above this and fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

export function randomId(runtime: Runtime, bytes = 12): string {
  let id = '';
  for (const byte of runtime.randomBytes(bytes)) id += HEX[byte];
  return id;
}

export function randomUint32(runtime: Runtime): number {
  return runtime.randomBytes(4).reduce((sum, byte) => sum * 256 + byte, 0);
}

/** A delay that doubles with each attempt, with jitter so that those who failed together do not retry together. */
export function backoffMs(runtime: Runtime, attempt: number, firstMs: number, maxMs: number): number {
  const ceiling = Math.min(maxMs, firstMs * 2 ** attempt);
  return (ceiling / 2) * (1 + randomUint32(runtime) / 2 ** 32);
}

export function abortError(signal: AbortSignal, what: string): CoslateError {
  const timedOut = signal.reason instanceof Error && signal.reason.name === 'TimeoutError';
  const message = `Stopped waiting for ${what}: the signal ${timedOut ? 'timed out' : 'was aborted'}.`;
  return new CoslateError('aborted', message, { cause: signal.reason });
}

/**
 * A promise that a signal can reject. `start` returns its clean-up, which runs however the promise settles,
 * so it must not settle the promise before it returns.
 */
export function abortable<T>(
  signal: AbortSignal | undefined,
  what: string,
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => () => void,
): Promise<T> {
  if (signal?.aborted) return Promise.reject(abortError(signal, what));
  return new Promise((resolve, reject) => {
    const settling =
      <A>(settle: (outcome: A) => void) =>
      (outcome: A): void => {
        signal?.removeEventListener('abort', onAbort);
        cleanUp();
        settle(outcome);
      };
    const onAbort = (): void => signal && settling(reject)(abortError(signal, what));
    const cleanUp = start(settling(resolve), settling(reject));
    signal?.addEventListener('abort', onAbort);
  });
}

/** Settles as `promise` does, unless the signal aborts first. The work behind the promise goes on. */
export const unlessAborted = <T>(signal: AbortSignal | undefined, what: string, promise: Promise<T>): Promise<T> =>
  abortable(signal, what, (resolve, reject) => {
    promise.then(resolve, reject);
    return () => {};
  });

export function sleep(runtime: Runtime, delayMs: number, signal?: AbortSignal): Promise<void> {
  return abortable<void>(signal, 'another attempt', (resolve) => runtime.after(delayMs, resolve));
}

/** Lets other work run. */
export const pause = (runtime: Runtime): Promise<void> => new Promise((resolve) => runtime.soon(resolve));
