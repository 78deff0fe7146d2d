import type { Hit } from '../../shared/protocol/operations/memory.js';
import { compareText } from '../../shared/state/json.js';
import type { Filter, Scored, SearchIndex } from './search-index.js';

/** BM25's usual settings: how soon a repeated term stops counting, and how much length matters. */
const K1 = 1.2;
const B = 0.75;
/** The usual constant of reciprocal rank fusion. */
const FUSION_K = 60;

export interface Shelf {
  readonly name: string;
  readonly partition: string;
}

export interface Ranked extends Scored, Pick<Hit, 'match' | 'similarity'> {
  readonly shelf: Shelf;
}

/** Among equals the newest comes first. */
const bestFirst = (a: Ranked, b: Ranked): number =>
  b.score - a.score || compareText(a.shelf.partition, b.shelf.partition) || b.id - a.id;

export const best = (ranked: Ranked[], limit: number): Ranked[] => ranked.sort(bestFirst).slice(0, limit);

interface KeywordSearch {
  readonly shelves: readonly Shelf[];
  readonly terms: readonly string[];
  readonly filter: Filter;
  readonly limit: number;
}

/** BM25 over the given shelves as one collection. Nothing on any other shelf can move a score. */
export async function rankByKeyword(
  index: SearchIndex,
  { shelves, terms, filter, limit }: KeywordSearch,
  pause: () => Promise<void>,
): Promise<Ranked[]> {
  const summaries = await Promise.all(shelves.map(({ name }) => index.summary(name)));
  const count = summaries.reduce((sum, summary) => sum + (summary?.passages ?? 0), 0);
  const meanLength = summaries.reduce((sum, summary) => sum + (summary?.terms ?? 0), 0) / count || 1;
  const tallies = shelves
    .filter((_, at) => summaries[at])
    .map((shelf) => ({ shelf, scores: new Map<number, number>() }));

  for (const term of terms) {
    const lists = await Promise.all(tallies.map(({ shelf }) => index.postings(shelf.name, term, filter)));
    const holders = lists.reduce((sum, { passages }) => sum + passages, 0);
    // This form stays above zero for a term in most passages, which is common in a small memory.
    const rarity = Math.log(1 + (Math.max(0, count - holders) + 0.5) / (holders + 0.5));
    for (const [at, { scores }] of tallies.entries()) {
      for (const [id, frequency, length] of lists[at]?.matches ?? []) {
        const weight = (frequency * (K1 + 1)) / (frequency + K1 * (1 - B + (B * length) / meanLength));
        scores.set(id, (scores.get(id) ?? 0) + rarity * weight);
      }
    }
    await pause();
  }

  const leaders = tallies.flatMap(({ shelf, scores }) => {
    const floor = Float64Array.from(scores.values()).sort().at(-limit) ?? 0;
    const ranked: Ranked[] = [];
    for (const [id, score] of scores) if (score >= floor) ranked.push({ shelf, id, score, match: 'keyword' });
    return ranked;
  });
  return best(leaders, limit);
}

/** Reciprocal rank fusion. Equal scores share a rank, so that an arbitrary order among them decides nothing. */
export function fuse(byKeyword: readonly Ranked[], byMeaning: readonly Ranked[], limit: number): Ranked[] {
  const fused = new Map<string, Ranked>();
  for (const list of [byKeyword, byMeaning]) {
    let rank = 0;
    for (const [index, entry] of list.entries()) {
      if (entry.score !== list[rank]?.score) rank = index;
      const key = `${entry.shelf.name} ${entry.id}`;
      const earlier = fused.get(key);
      const score = 1 / (FUSION_K + 1 + rank);
      fused.set(key, earlier ? { ...entry, score: earlier.score + score, match: 'both' } : { ...entry, score });
    }
  }
  return best([...fused.values()], limit);
}
