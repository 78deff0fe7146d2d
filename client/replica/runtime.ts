import { MAX_DELAY_MS, type Runtime } from '../../shared/base/runtime.js';

/** Timers and randomness that Node and browsers both have. */
export const systemRuntime: Runtime = {
  now: Date.now,
  after(delayMs, action) {
    const timer = setTimeout(action, Math.min(delayMs, MAX_DELAY_MS));
    return () => clearTimeout(timer);
  },
  // A browser slows the timers of a hidden tab, so there it is a microtask.
  soon: (action) => void (globalThis.setImmediate ?? queueMicrotask)(action),
  randomBytes: (length) => crypto.getRandomValues(new Uint8Array(length)),
};
