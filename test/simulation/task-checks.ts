import { isDeepStrictEqual } from 'node:util';
import type { TakenTask } from '../../client/features/tasks/task.js';
import type { Commit } from '../../server/storage/store.js';
import type { Progress, Spec } from '../../shared/features/tasks/records.js';
import { view } from './model.js';
import type { Observer, World } from './world.js';

/** A result names the claim under which it was made. */
export type Outcome = { readonly fence: number; readonly padding?: string };

/** Follows the board through the log, without the product's index of it, and holds each commit to the board's rules. */
export class TaskChecks implements Observer {
  readonly #world: World;
  /** By id. An archived task keeps its last entry. */
  readonly #known = new Map<string, Progress>();
  /** By fencing number: the claims under which the tasks before it were finished, when it was granted. */
  readonly #builtOn = new Map<number, Record<string, number | undefined>>();
  /** By the revision that stored a result: the claim that held its task until then. */
  readonly #finishedUnder = new Map<number | undefined, number | undefined>();

  constructor(world: World) {
    this.#world = world;
  }

  wiretap() {
    return () => {};
  }

  stored({ operation, entries }: Commit): void {
    const doc = this.#world.model.docs.get('ledger');
    if (!doc || !entries.some(({ stream }) => stream === 'ledger')) return;
    const ledger = view('ledger', doc);
    const specs = ledger.map<Spec>('tasks');
    const all = ledger.map<Progress>('taskProgress');
    for (const id of specs.keys()) {
      const [spec, was] = [specs.get(id), this.#known.get(id)];
      const now = all.get(id) ?? { stage: 'ready', attempts: 0, moves: [] };
      this.#known.set(id, now);
      if (spec && was && operation !== 'history.restore' && !isDeepStrictEqual(was, now))
        this.#moved(id, spec, was, now);
    }
  }

  /** A taker was given the results that were stored when it took the task. */
  taken({ id, claim, results }: TakenTask): void {
    // Every result in a run is an `Outcome`.
    const given = Object.entries(results as Record<string, Outcome>).map(([earlier, { fence }]) => [earlier, fence]);
    const stored = this.#builtOn.get(claim.fence);
    if (!isDeepStrictEqual(Object.fromEntries(given), stored))
      this.#world.trace.broke('tasks run in order', `${id} was given ${given}, not ${JSON.stringify(stored)}.`);
    if (given.length > 0) this.#world.trace.note('built on a result', id);
  }

  /** A finish that was acknowledged is stored, under its own claim. */
  finished(id: string, fence: number): void {
    if (![...this.#finishedUnder.values()].includes(fence))
      this.#world.trace.broke('only the holder finishes', `A finish of ${id} under the lost claim ${fence} was taken.`);
  }

  #moved(id: string, spec: Spec, was: Progress, now: Progress): void {
    const { trace } = this.#world;
    const broke = (rule: Parameters<typeof trace.broke>[0], what: string) =>
      trace.broke(rule, `${id} ${what}: ${JSON.stringify({ was, now })}`);
    trace.note(`task ${now.moves.at(-1)?.event} to ${now.stage}`, id);
    if (was.stage === 'done' && (now.stage !== 'done' || !isDeepStrictEqual(was.result, now.result)))
      broke('only the holder finishes', 'changed after it was done');
    if (now.attempts > (spec.maxAttempts ?? 3)) broke('workflow', 'was tried too often');
    if (now.finishedAt !== was.finishedAt) {
      this.#finishedUnder.set(now.finishedAt, was.holder?.fence);
      const inline = now.result && 'value' in now.result ? (now.result.value as Outcome) : undefined;
      if (!was.holder || (inline && inline.fence !== was.holder.fence))
        broke('only the holder finishes', 'has the result of another than its holder');
      if (now.stage !== (spec.review ? 'review' : 'done')) broke('workflow', 'passed over its review');
    }
    if (was.stage === 'review' && now.stage === 'done' && now.moves.at(-1)?.by === was.worker)
      broke('workflow', 'was approved by its own worker');
    if (!now.holder || now.holder.fence === was.holder?.fence) return;
    if (was.stage !== 'ready') broke('one holder at a time', `was taken while it was ${was.stage}`);
    if ((spec.assignee ?? now.holder.member) !== now.holder.member) broke('workflow', 'was taken from its assignee');
    const before = (spec.after ?? []).map((earlier) => [earlier, this.#known.get(earlier)] as const);
    if (before.some(([, progress]) => progress?.stage !== 'done')) broke('tasks run in order', 'was taken too early');
    const fences = before.map(([earlier, progress]) => [earlier, this.#finishedUnder.get(progress?.finishedAt)]);
    this.#builtOn.set(now.holder.fence, Object.fromEntries(fences));
  }
}
