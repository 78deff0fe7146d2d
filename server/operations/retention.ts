import { CoslateError } from '../../shared/base/errors.js';
import { ADMIN } from '../../shared/base/names.js';
import { pause, randomUint32 } from '../../shared/base/runtime.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import type { Registry } from '../engine/registry.js';
import type { Store } from '../storage/store.js';

const HOUR_MS = 3600 * 1000;
const SHORTEST_REST_MS = 100;
/** Reading this many rows takes a few milliseconds. */
const PAGE_LENGTH = 250;

export function checkRetention(keepMs: number): void {
  if (Number.isSafeInteger(keepMs) && keepMs > 0) return;
  throw new CoslateError('invalid_input', 'keepHistoryMs must be a whole number of milliseconds above 0.');
}

/** Asks the log itself, since another node may have pruned it after it was listed. */
async function hasHistoryBefore(store: Store, name: string, time: number): Promise<boolean> {
  const log = await store.open(name);
  const start = (await log?.start()) ?? 0;
  const [oldest] = (await log?.commits(start, start + 1, [])) ?? [];
  return oldest !== undefined && oldest.time < time;
}

/**
 * Prunes history that is older than `keepMs`, from now on. A round lists the workspaces, and loads only those that have
 * something to lose, one at a time. The function that it gives stops it, and resolves once it has let go of the store.
 */
export function schedulePruning(registry: Registry, dispatcher: Dispatcher, keepMs: number): () => Promise<void> {
  const { store, environment } = registry;
  const { runtime, logger } = environment;
  // A prune stores full states, so history is let grow this much older before the next.
  const graceMs = Math.min(keepMs / 30, 12 * HOUR_MS);
  const restMs = Math.max(SHORTEST_REST_MS, Math.min(graceMs, HOUR_MS));
  let stopped = false;

  async function prune(name: string, time: number): Promise<void> {
    if (!(await hasHistoryBefore(store, name, time - graceMs))) return;
    const request = { name: 'history.prune', input: { before: { time } } };
    const answer = await registry.withWorkspace(name, (workspace) => dispatcher.answer(workspace, ADMIN, request));
    if (answer.error) throw CoslateError.from(answer.error);
    logger.debug({ workspace: name, ...answer.output }, 'pruned old history');
  }

  async function round(): Promise<void> {
    const time = Math.max(0, Math.floor(runtime.now() - keepMs));
    for (let after: string | undefined = ''; after !== undefined && !stopped; await pause(runtime)) {
      const rows = await store.list({ after, limit: PAGE_LENGTH, withOldest: true });
      const due = rows.filter(({ oldest = Infinity }) => oldest < time - graceMs);
      // Nodes that start together each begin at a place of their own, and then find the others' work done.
      const first = due.length > 1 ? randomUint32(runtime) % due.length : 0;
      for (const { name } of [...due.slice(first), ...due.slice(0, first)]) {
        if (stopped) return;
        await prune(name, time).catch(async (err) => {
          // It is no failure if the workspace was deleted meanwhile, or another node got there first.
          if (!stopped && (await hasHistoryBefore(store, name, time - graceMs).catch(() => true)))
            logger.error({ err, workspace: name }, 'could not prune old history');
        });
      }
      after = rows.length < PAGE_LENGTH ? undefined : rows.at(-1)?.name;
    }
  }

  let cancel = (): void => {};
  let running: Promise<void>;
  function run(): void {
    running = round()
      .catch((err) => logger.error({ err }, 'could not look for old history'))
      .then(() => {
        if (!stopped) cancel = runtime.after(restMs, run);
      });
  }
  run();
  return () => {
    stopped = true;
    cancel();
    return running;
  };
}
