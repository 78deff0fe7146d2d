import { groupBy } from '../../shared/base/arrays.js';
import type { Passage, SearchIndex } from '../storage/search-index.js';

export const TURN = 'turn';

/** How much a turn borrows from each of those around it, by their distance. The turn two back is usually its speaker's own. */
const SHARES = [
  [-2, 0.5],
  [-1, 0.4],
  [1, 0.35],
  [2, 0.4],
] as const;
const REACH = 2;
/** An answer rarely repeats the words of its question, so it borrows this much from it. */
const FROM_QUESTION = 0.8;
/** A term counts where it is strongest. Each neighbour that holds it adds this much of its share. */
const FOR_EACH_MENTION = 0.1;
/** A turn that ends by asking says less than one that tells. */
const FOR_ASKING = 0.8;
/** "Thanks, will do" says little, so a turn's weight grows slowly between these lengths in characters. */
const [SHORT, FULL, GROWTH] = [50, 250, 0.2];

const QUESTION = /[?？؟]/;

/** Scores by the ids of one shard's passages. */
export type Scores = ReadonlyMap<number, number>;

/** The name of a turn's item. Neighbours are found by it, so adding a turn changes no other turn's entry in the index. */
export const turnItem = (thread: string, position: number): string => `${TURN}:${position}:${thread}`;

export function turnAt(item: string): { thread: string; position: number } | undefined {
  const [, position, thread] = /^turn:(\d+):(.*)$/s.exec(item) ?? [];
  return thread === undefined ? undefined : { thread, position: Number(position) };
}

const itemNear = ({ thread = '', position = 0 }: Passage, distance: number): string =>
  turnItem(thread, position + distance);

function itemsNear(passages: Iterable<Passage>, reach: number): Set<string> {
  const items = new Set<string>();
  for (const passage of passages)
    for (let distance = -reach; distance <= reach; distance++)
      if (distance !== 0) items.add(itemNear(passage, distance));
  return items;
}

/** Some turns that a search found, with the turns around them, each of which is scored with the help of its neighbours. */
export class Dialogue {
  /** Those that were found, and the first passage of each turn near one. */
  readonly passages: ReadonlyMap<number, Passage>;
  /** The ids of each turn's passages, in order. */
  readonly #ids: ReadonlyMap<string, readonly number[]>;

  private constructor(passages: ReadonlyMap<number, Passage>, ids: ReadonlyMap<string, readonly number[]>) {
    this.passages = passages;
    this.#ids = ids;
  }

  static async around(index: SearchIndex, shard: string, found: ReadonlyMap<number, Passage>): Promise<Dialogue> {
    const own = new Set([...found.values()].map((passage) => itemNear(passage, 0)));
    const held = await index.held(shard, [...new Set([...own, ...itemsNear(found.values(), 2 * REACH)])]);
    const turns = groupBy(
      held.sort((a, b) => a.id - b.id),
      ({ item }) => item,
    );
    const ids = new Map([...turns].map(([item, passages]) => [item, passages.map(({ id }) => id)]));
    const near = [...itemsNear(found.values(), REACH)].flatMap((item) =>
      own.has(item) ? [] : (ids.get(item)?.[0] ?? []),
    );
    return new Dialogue(new Map([...found, ...(await index.read(shard, near))]), ids);
  }

  /**
   * A turn borrows only a share of what its neighbours have, and little of what it has itself. So its scores stay
   * comparable with those of notes and documents. `weight` is at most 1, and applies to both.
   */
  score(
    id: number,
    passage: Passage,
    byTerm: readonly Scores[],
    closeness: Scores,
  ): { byWords: number; byMeaning: number; weight: number } {
    const neighbours = SHARES.map(([distance, share]) => {
      const ids = this.#ids.get(itemNear(passage, distance)) ?? [];
      const asks = distance === -1 && ids.some((one) => QUESTION.test(this.passages.get(one)?.text ?? ''));
      return { ids, share: asks ? FROM_QUESTION : share };
    });
    const borrowed = (scores: Scores): number[] =>
      neighbours.map(({ ids, share }) => share * ids.reduce((most, one) => Math.max(most, scores.get(one) ?? 0), 0));
    let byWords = 0;
    for (const scores of byTerm) {
      const shares = borrowed(scores);
      byWords += Math.max(scores.get(id) ?? 0, ...shares) + FOR_EACH_MENTION * shares.reduce((a, b) => a + b);
    }
    const { text } = passage;
    const substance = (Math.min(FULL, Math.max(SHORT, text.length)) / FULL) ** GROWTH;
    return {
      byWords,
      byMeaning: Math.max(closeness.get(id) ?? 0, ...borrowed(closeness)),
      weight: substance * (QUESTION.test(text.trimEnd().slice(-1)) ? FOR_ASKING : 1),
    };
  }
}
