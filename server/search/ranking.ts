import { compareText } from '../../shared/base/json.js';
import { pause, type Runtime } from '../../shared/base/runtime.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import type { Filter, Passage, Scored, SearchIndex } from '../storage/search-index.js';
import { Dialogue, type Scores, TURN } from './dialogue.js';

/** BM25's usual settings: how soon a repeated term stops counting, and how much length matters. */
const K1 = 1.2;
const B = 0.75;
/** At least this many of the best by words, and of the best by meaning, are scored together. */
export const DEPTH = 50;
/** The share of a hybrid score that comes from meaning. */
const MEANING = 0.35;
/** The best match by words gets the full score for words only if it holds this share of the query. */
const GOOD_MATCH = 0.5;

export interface Shard {
  readonly name: string;
  readonly partition: string;
  /** The one kind that it holds, if it is a source's own. */
  readonly kind?: SearchHit['kind'] | undefined;
}

interface Found extends Scored {
  readonly shard: Shard;
}

export interface Ranked extends Found, Pick<SearchHit, 'match' | 'similarity'> {
  readonly passage: Passage;
}

/** Among equals the newest comes first. */
export const bestFirst = (a: Found & Partial<Ranked>, b: Found & Partial<Ranked>): number =>
  b.score - a.score ||
  (b.similarity ?? 0) - (a.similarity ?? 0) ||
  compareText(a.shard.partition, b.shard.partition) ||
  compareText(a.shard.name, b.shard.name) ||
  b.id - a.id;

export interface Sought {
  readonly shards: readonly Shard[];
  readonly terms: readonly string[];
  readonly filter: Filter;
}

interface ByWords {
  /** `byTerm` is kept only for turns, which borrow terms from their neighbours. */
  readonly tallies: ReadonlyMap<Shard, { readonly totals: Scores; readonly byTerm: readonly Scores[] }>;
  /** What a passage of ordinary length would score if it held each term once. */
  readonly possible: number;
}

/** BM25 over the given shards as one collection. Nothing in any other shard can move a score. */
export async function scoreWords(index: SearchIndex, sought: Sought, runtime: Runtime): Promise<ByWords> {
  const { shards, terms, filter } = sought;
  const summaries = await Promise.all(shards.map(({ name }) => index.summary(name)));
  const count = summaries.reduce((sum, summary) => sum + (summary?.passages ?? 0), 0);
  const meanLength = summaries.reduce((sum, summary) => sum + (summary?.terms ?? 0), 0) / count || 1;
  const tallies = shards
    .filter((_, at) => summaries[at])
    .map((shard) => ({ shard, totals: new Map<number, number>(), byTerm: [] as Scores[] }));
  let possible = 0;

  for (const term of terms) {
    const lists = await Promise.all(tallies.map(({ shard }) => index.postings(shard.name, term, filter)));
    const holders = lists.reduce((sum, { passages }) => sum + passages, 0);
    // This form stays above zero for a term in most passages, which is common in a small memory.
    const rarity = Math.log(1 + (Math.max(0, count - holders) + 0.5) / (holders + 0.5));
    possible += rarity;
    for (const [at, { shard, totals, byTerm }] of tallies.entries()) {
      const scores = shard.kind === TURN ? new Map<number, number>() : undefined;
      for (const [id, frequency, length] of lists[at]?.matches ?? []) {
        const score = (rarity * frequency * (K1 + 1)) / (frequency + K1 * (1 - B + (B * length) / meanLength));
        totals.set(id, (totals.get(id) ?? 0) + score);
        scores?.set(id, score);
      }
      if (scores) byTerm.push(scores);
    }
    await pause(runtime);
  }
  return { tallies: new Map(tallies.map((tally) => [tally.shard, tally])), possible };
}

function leadersIn({ tallies }: ByWords, depth: number): Found[] {
  const leaders: Found[] = [];
  for (const [shard, { totals }] of tallies) {
    const floor = Float64Array.from(totals.values()).sort().at(-depth) ?? 0;
    for (const [id, score] of totals) if (score >= floor) leaders.push({ shard, id, score });
  }
  return leaders.sort(bestFirst).slice(0, depth);
}

/** The query's vector, and the model that made it. */
export interface Meaning {
  readonly model: string;
  readonly vector: Float32Array;
}

async function nearestTo(index: SearchIndex, { shards, filter }: Sought, to: Meaning, depth: number): Promise<Found[]> {
  const nearest: Found[] = [];
  for (const shard of shards)
    for (const { id, score } of await index.nearest(shard.name, to.model, to.vector, filter, depth))
      if (score > 0) nearest.push({ shard, id, score });
  return nearest.sort(bestFirst).slice(0, depth);
}

/**
 * Scores the best `depth` passages by words and by meaning, and the turns around them. With `meaning`, both scores are
 * scaled to between 0 and 1 and added. Fusing ranks instead would count a poor second as much as a close one.
 */
export async function rank(
  index: SearchIndex,
  sought: Sought,
  words: ByWords,
  meaning: Meaning | undefined,
  depth: number,
): Promise<{ ranked: Ranked[]; hasMore: boolean }> {
  const leaders = leadersIn(words, depth);
  const nearest = meaning ? await nearestTo(index, sought, meaning, depth) : [];
  // Models differ in the cosines that they give to unrelated texts, so the last of the nearest sets the zero.
  const [top, floor] = [nearest[0]?.score ?? 1, nearest[DEPTH - 1]?.score ?? 0];
  const scaled = (cosine: number): number =>
    cosine >= top ? 1 : cosine <= floor ? 0 : (cosine - floor) / (top - floor);

  const scoreShard = async (shard: Shard) => {
    const near = nearest.filter((found) => found.shard === shard);
    const ids = new Set([...leaders.filter((found) => found.shard === shard), ...near].map(({ id }) => id));
    if (ids.size === 0) return [];
    const cosines = new Map(near.map(({ id, score }) => [id, score]));
    const closeness = new Map(near.map(({ id, score }) => [id, scaled(score)]));
    const { totals, byTerm = [] } = words.tallies.get(shard) ?? {};
    const passages = await index.read(shard.name, [...ids]);
    const dialogue = shard.kind === TURN ? await Dialogue.around(index, shard.name, passages) : undefined;
    return [...(dialogue?.passages ?? passages)].map(([id, passage]) => ({
      ...{ shard, id, passage, similarity: cosines.get(id) },
      ...(dialogue?.score(id, passage, byTerm, closeness) ?? {
        byWords: totals?.get(id) ?? 0,
        byMeaning: closeness.get(id) ?? 0,
        weight: 1,
      }),
    }));
  };
  const scored = (await Promise.all(sought.shards.map(scoreShard))).flat();

  const full = scored.reduce((most, { byWords }) => Math.max(most, byWords), GOOD_MATCH * words.possible) || 1;
  const ranked = scored.flatMap(({ byWords, byMeaning, weight, similarity, ...found }): Ranked[] => {
    const isNear = similarity !== undefined || byMeaning > 0;
    if (!isNear && byWords === 0) return [];
    const score = weight * (meaning ? ((1 - MEANING) * byWords) / full + MEANING * byMeaning : byWords);
    const match = !isNear ? 'keyword' : byWords > 0 ? 'both' : 'meaning';
    return [{ ...found, score, match, ...(similarity !== undefined && { similarity }) }];
  });
  return { ranked: ranked.sort(bestFirst), hasMore: Math.max(leaders.length, nearest.length) === depth };
}
