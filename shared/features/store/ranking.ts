import { INPUT_LIMITS } from '../../base/limits.js';
import { mapping, sorting, type Work } from '../../base/slices.js';
import { noteOf, type StoredItem, tagOf } from './items.js';

/** How many results a query asks `recall` for at first. */
const FIRST_DEPTH = 100;

type RankedItem = StoredItem & { readonly score: number | undefined };

/** Orders items by a query. `recall` knows nothing of filters, so it is asked for more until it has found enough. */
export class Ranking {
  /** What to ask `recall` for next, until no more is needed. */
  wanted: { readonly tags: string[]; readonly limit: number } | undefined;
  readonly #count: number;
  readonly #items: readonly StoredItem[];
  #scores: (number | undefined)[] = [];

  /** Only the first `count` places matter. */
  constructor(items: readonly StoredItem[], prefix: readonly string[], count: number) {
    this.#items = items;
    this.#count = Math.min(count, items.length);
    this.wanted = this.#count > 0 ? { tags: [tagOf(prefix)], limit: FIRST_DEPTH } : undefined;
  }

  /** Takes the answer to `wanted`. */
  *take(hits: readonly { readonly id: string; readonly score: number }[]): Work {
    const { tags = [], limit = 0 } = this.wanted ?? {};
    // A long value has several passages, and its best one counts.
    const scores = new Map(hits.toReversed().map(({ id, score }) => [id, score]));
    this.#scores = yield* mapping(this.#items, ({ namespace, key }) => scores.get(noteOf(namespace, key)));
    const enough = this.#scores.filter((score) => score !== undefined).length >= this.#count;
    const isLast = enough || hits.length < limit || limit === INPUT_LIMITS.recallResults;
    this.wanted = isLast ? undefined : { tags, limit: Math.min(10 * limit, INPUT_LIMITS.recallResults) };
  }

  /** The best first, and then those without a score in their own order. */
  *ranked(): Work<RankedItem[]> {
    const scored = yield* mapping(this.#items.entries(), ([at, item]) => ({ ...item, score: this.#scores[at] }));
    return yield* sorting(scored, (a, b) => (b.score ?? 0) - (a.score ?? 0));
  }
}
