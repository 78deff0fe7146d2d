import { createHash } from 'node:crypto';
import { type Clock, START } from './clock.js';

export const GUARANTEES = [
  'stored before seen',
  'no silent loss',
  'no dead copies',
  'convergence',
  'causal order',
  'isolation',
  'once only',
  'true authorship',
] as const;

/** What only runs that write an article check. */
type ArticleRule = 'a change stays in place' | 'an approval covers what was read' | 'anchors hold' | 'erasure';

/** What only runs that work from the board check. */
type TaskRule = 'one holder at a time' | 'only the holder finishes' | 'tasks run in order';

/** Besides the guarantees: all work ends once the faults do, workflows keep their rules, and nothing throws by mistake. */
export type Rule = (typeof GUARANTEES)[number] | ArticleRule | TaskRule | 'progress' | 'workflow' | 'no surprises';

/** What happened in a run, and the first rule that it broke. */
export class Trace {
  readonly lines: string[] = [];
  /** How often each kind of event happened. */
  readonly counts = new Map<string, number>();
  violation: { rule: Rule; detail: string } | undefined;
  readonly #clock: Clock;
  readonly #hash = createHash('sha256');

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  note(event: string, detail = ''): void {
    if (this.violation) return;
    this.counts.set(event, (this.counts.get(event) ?? 0) + 1);
    this.lines.push(`${this.#clock.now - START} ms: ${event} ${detail}`);
  }

  bytes(route: string, bytes: Uint8Array): void {
    this.#hash.update(`${this.#clock.now}${route}`).update(bytes);
  }

  /** It does not throw, since the product would catch that as a failed listener or store. */
  broke(rule: Rule, detail: string): undefined {
    this.violation ??= { rule, detail };
  }

  /** Covers every event, and every byte that was sent or committed, with its time. */
  digest(): string {
    return this.#hash.copy().update(this.lines.join('\n')).digest('hex');
  }
}
