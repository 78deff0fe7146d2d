import { canonicalJson } from '../../shared/base/json.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import { sha256 } from '../base/tokens.js';

/**
 * The search index: derived data, which may be lost at any time. Each shard holds a part of one generation of a partition,
 * and no answer about a shard depends on another. It neither tokenises nor scores.
 *
 * Every index must give these, and `test/server/search/index-conformance.ts` checks them:
 * - A method that writes is one transaction. Several nodes may share an index: `update` is a compare-and-set.
 * - A missing shard reads as an empty one, and only `update` makes one.
 * - An id is never used twice in a shard, and a later passage has a higher one.
 * - Once `drop` resolves, nothing of those shards can be read.
 */
export interface SearchIndex {
  /** Shards are named `<epoch>/<partition's hash>-<generation>[-<kind>]`, so a prefix picks a workspace or a partition. */
  shards(prefix: string): Promise<string[]>;
  drop(shards: readonly string[]): Promise<void>;
  summary(shard: string): Promise<Summary | undefined>;
  /** The items that have passages, in pages ordered by a cursor. The last page is empty. */
  items(shard: string, after: string): Promise<string[]>;
  /** The passages that some items have. */
  held(shard: string, items: readonly string[]): Promise<HeldPassage[]>;
  /** Changes nothing and gives undefined unless the shard is still at `seen`, or still missing. */
  update(shard: string, seen: Stamp | undefined, change: ShardChange): Promise<Stamp | undefined>;
  postings(shard: string, term: string, filter: Filter): Promise<Postings>;
  /** Passages that are gone are left out. */
  read(shard: string, ids: readonly number[]): Promise<Map<number, Passage>>;
  /** How many passages this model has not seen. It may take time in proportion to the shard. */
  countUnembedded(shard: string, model: string): Promise<number>;
  /** Some of those passages. Of those that this process added and no model has seen, the newest come first. */
  unembedded(shard: string, model: string, limit: number): Promise<PassageText[]>;
  /** A passage keeps one vector. No vector means that the model refused it. Passages that are gone are skipped. */
  putVectors(shard: string, model: string, vectors: readonly PassageVector[]): Promise<void>;
  /** The passages whose vectors from this model have the highest cosine with `vector`, best first. */
  nearest(shard: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]>;
  close(): Promise<void>;
}

/** What a search finds: a short text, or a part of a long one. Its place is not kept, since any edit may shift it. */
export type Passage = Omit<
  SearchHit,
  'partition' | 'score' | 'match' | 'similarity' | 'start' | 'end' | 'line' | 'heading'
>;

export interface HeldPassage {
  readonly id: number;
  /** What is read and indexed as one: a note, a document, a draft, or a section's research. */
  readonly item: string;
  /** A hash of the passage. A passage never changes: another takes its place. */
  readonly hash: string;
}

export interface NewPassage extends Omit<HeldPassage, 'id'> {
  readonly passage: Passage;
  readonly terms: readonly string[];
}

export interface ShardChange {
  readonly add: readonly NewPassage[];
  readonly remove: readonly number[];
  /** The writer's own record of how far it has come. */
  readonly mark: string;
}

export interface Stamp {
  /** New whenever the shard is made, so that a writer notices one that was lost and made again. */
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
  /** A passage must have each of these keys, with an equal value. */
  readonly metadata?: Passage['metadata'];
  readonly kinds?: readonly Passage['kind'][] | undefined;
  /** Leaves out the passages of other threads. Those of no thread stay. */
  readonly thread?: string | undefined;
  /** Lets in the passages that are superseded. */
  readonly superseded?: boolean | undefined;
  /** Leaves out the passages that have expired by this time. */
  readonly now?: number | undefined;
}

/** Tags and metadata as one list. A passage matches those of a filter if it has all of the filter's labels. */
export const labelsOf = ({ tags = [], metadata = {} }: Pick<Filter, 'tags' | 'metadata'>): string[] => [
  ...tags,
  ...Object.entries(metadata).map((entry) => `=${sha256(canonicalJson(entry)).slice(0, 24)}`),
];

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

/** The hash guards against a shard that was lost and made again while the model worked. */
export interface PassageVector extends Omit<PassageText, 'text'> {
  readonly vector: Float32Array | undefined;
}

export interface Scored {
  readonly id: number;
  readonly score: number;
}
