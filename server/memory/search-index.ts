import type { Hit } from '../../shared/protocol/operations/memory.js';

/**
 * The search index: derived data, which may be lost at any time. It has one shelf for each generation of a partition,
 * and no answer about a shelf depends on another. It neither tokenises nor scores.
 *
 * Every index must give these, and `test/server/memory/index-conformance.ts` checks them:
 * - A method that writes is one transaction. Several nodes may share an index: `update` is a compare-and-set.
 * - A missing shelf reads as an empty one, and only `update` makes one.
 * - An id is never used twice on a shelf, and a later passage has a higher one.
 * - Once `drop` resolves, nothing of those shelves can be read.
 */
export interface SearchIndex {
  /** Shelves are named `<epoch>/<partition's hash>-<generation>`, so a prefix picks a workspace or a partition. */
  shelves(prefix: string): Promise<string[]>;
  drop(shelves: readonly string[]): Promise<void>;
  summary(shelf: string): Promise<Summary | undefined>;
  /** The items that have passages, in pages ordered by a cursor. The last page is empty. */
  items(shelf: string, after: string): Promise<string[]>;
  /** The passages that some items have. */
  held(shelf: string, items: readonly string[]): Promise<HeldPassage[]>;
  /** Changes nothing and gives undefined unless the shelf is still at `seen`, or still missing. */
  update(shelf: string, seen: Stamp | undefined, change: ShelfChange): Promise<Stamp | undefined>;
  postings(shelf: string, term: string, filter: Filter): Promise<Postings>;
  /** Passages that are gone are left out. */
  read(shelf: string, ids: readonly number[]): Promise<Map<number, Passage>>;
  /** How many passages this model has not seen. It may take time in proportion to the shelf. */
  countUnembedded(shelf: string, model: string): Promise<number>;
  /** Some of those passages. Of those that this process added and no model has seen, the newest come first. */
  unembedded(shelf: string, model: string, limit: number): Promise<PassageText[]>;
  /** A passage keeps one vector. No vector means that the model refused it. Passages that are gone are skipped. */
  putVectors(shelf: string, model: string, vectors: readonly PassageVector[]): Promise<void>;
  /** The passages whose vectors from this model have the highest cosine with `vector`, best first. */
  nearest(shelf: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]>;
  close(): Promise<void>;
}

/** What a search finds: a note, a snippet or a draft, or a part of a long one. */
export type Passage = Omit<Hit, 'partition' | 'score' | 'match' | 'similarity'>;

export interface HeldPassage {
  readonly id: number;
  /** What is read and indexed as one: a note, a draft, or a section's research. */
  readonly item: string;
  /** A hash of the passage. A passage never changes: another takes its place. */
  readonly hash: string;
}

export interface NewPassage extends Omit<HeldPassage, 'id'> {
  readonly passage: Passage;
  readonly terms: readonly string[];
}

export interface ShelfChange {
  readonly add: readonly NewPassage[];
  readonly remove: readonly number[];
  /** The writer's own record of how far it has come. */
  readonly mark: string;
}

export interface Stamp {
  /** New whenever the shelf is made, so that a writer notices one that was lost and made again. */
  readonly birth: string;
  readonly updates: number;
}

export interface Summary extends Stamp {
  /** That of the last update. */
  readonly mark: string;
  readonly passages: number;
  /** Of all passages together, with repeats. */
  readonly terms: number;
}

export interface Filter {
  /** A passage must have all of them. */
  readonly tags?: readonly string[] | undefined;
  readonly kinds?: readonly Passage['kind'][] | undefined;
}

export interface Postings {
  /** How many passages hold the term, whatever the filter. */
  readonly passages: number;
  /** Those that pass the filter: how often each holds the term, and how many terms it has. */
  readonly matches: readonly (readonly [id: number, frequency: number, length: number])[];
}

export interface PassageText {
  readonly id: number;
  readonly hash: string;
  readonly text: string;
}

/** The hash guards against a shelf that was lost and made again while the model worked. */
export interface PassageVector extends Omit<PassageText, 'text'> {
  readonly vector: Float32Array | undefined;
}

export interface Scored {
  readonly id: number;
  readonly score: number;
}
