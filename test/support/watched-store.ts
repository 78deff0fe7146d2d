import { onTestFinished } from 'vitest';
import type { Batch, Log, Store } from '../../server/storage/store.js';

type Step = 'open' | 'stream' | 'storedAnswer' | 'append';

/** A real store that a test can watch, stall and fail. Pass `wrapStore` to `startWorld`. */
export function watchedStore() {
  const hooks: Partial<Record<Step, () => unknown>> = {};
  const batches: Batch[] = [];
  const opened: string[] = [];
  const deleted: string[] = [];

  const overriding = <T extends object>(target: T, overrides: Partial<T>): T =>
    new Proxy(target, {
      get(_, key) {
        const found = Reflect.get(overrides, key) ?? Reflect.get(target, key);
        return typeof found === 'function' ? found.bind(target) : found;
      },
    });

  const wrapLog = (log: Log) =>
    overriding(log, {
      async stream(stream, revision) {
        await hooks.stream?.();
        return log.stream(stream, revision);
      },
      async storedAnswer(caller, id) {
        await hooks.storedAnswer?.();
        return log.storedAnswer(caller, id);
      },
      async append(batch) {
        await hooks.append?.();
        await log.append(batch);
        batches.push(batch);
      },
    });

  return {
    /** What was stored, and which workspaces were opened and deleted, in order. */
    batches,
    opened,
    deleted,
    wrapStore: (store: Store) =>
      overriding(store, {
        async open(name) {
          opened.push(name);
          await hooks.open?.();
          const log = await store.open(name);
          return log && wrapLog(log);
        },
        async delete(name, storedAnswer) {
          const epoch = await store.delete(name, storedAnswer);
          deleted.push(name);
          return epoch;
        },
      }),

    /** Fails a step until the function that it gives is called. */
    fail(step: Step, error: Error) {
      hooks[step] = () => Promise.reject(error);
      return () => void delete hooks[step];
    },

    /** Stalls the next call of a step until it is released, or failed. A release that comes before the call counts. */
    stall(step: Step) {
      let release: (error?: Error) => void = () => {};
      const released = new Promise<Error | undefined>((resolve) => {
        release = resolve;
      });
      const reached = new Promise<void>((arrive) => {
        hooks[step] = async () => {
          delete hooks[step];
          arrive();
          const error = await released;
          if (error) throw error;
        };
      });
      onTestFinished(() => {
        delete hooks[step];
        release();
      });
      return { reached, release };
    },
  };
}
