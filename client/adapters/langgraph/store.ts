import {
  BaseStore,
  type Item,
  type ListNamespacesOperation,
  type Operation,
  type OperationResults,
  type PutOperation,
  type SearchItem,
  type SearchOperation,
  validateNamespace,
} from '@langchain/langgraph-checkpoint';
import { z } from 'zod';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import { fingerprint } from '../../../shared/base/ids.js';
import { assertJson, compareText, isObject, type Json } from '../../../shared/base/json.js';
import { INPUT_LIMITS } from '../../../shared/base/limits.js';
import { checkKey, mayEdit, privatePartition } from '../../../shared/base/names.js';
import { assertSpelling } from '../../../shared/base/options.js';
import type { Partition } from '../../../shared/features/partition.js';
import type { ValueMap } from '../../../shared/state/map.js';
import { namesOf } from '../../../shared/yjs/roots.js';
import { MAX_DEPTH } from '../../replica/request.js';
import type { Replica } from '../../replica.js';
import { namespaceFits, passes, textsUnder } from './queries.js';

export interface StoreOptions {
  /** Where the items live, and so who may read them. By default `shared`. */
  readonly partition?: Partition | string | undefined;
  /** The paths that a query searches, such as `text` or `tags[*]`. By default the whole value; with false, nothing. */
  readonly index?: false | readonly string[] | undefined;
  /** How long a batch waits for the server. By default 30 seconds. */
  readonly timeoutMs?: number | undefined;
}

/** A namespace's values are a plain map, so that people and other agents can read and write them. */
const VALUES = 'store/';
const FACTS = 'store-facts/';
const NAMESPACES = 'store-namespaces';
const SEQUENCE = 'store-sequence';
/** How many results a query asks `recall` for at first. */
const FIRST_DEPTH = 100;

const factsSchema = z.object({
  order: z.number(),
  createdAt: z.number(),
  updatedAt: z.number(),
  index: z.union([z.literal(false), z.array(z.string())]).optional(),
  /** A fingerprint of the text that its note holds. */
  indexed: z.string().optional(),
});
type Facts = z.infer<typeof factsSchema>;

/** An item that was written straight into the map comes after the others. */
const NO_FACTS: Facts = { order: Number.MAX_SAFE_INTEGER, createdAt: 0, updatedAt: 0 };

/** LangGraph allows no colon in a label. */
const pathOf = (namespace: readonly string[]): string => namespace.join(':');
const noteOf = (namespace: readonly string[], key: string): string =>
  `store/${fingerprint(JSON.stringify([namespace, key]), 32)}`;
/** Tags are searched as words, so a namespace's tag is one that no query holds. */
const tagOf = (prefix: readonly string[]): string => `ns${fingerprint(pathOf(prefix), 20)}`;

/**
 * LangGraph's long-term memory, in a partition of a replica.
 * @example
 * const graph = builder.compile({ store: new CoslateStore(me) });
 */
export class CoslateStore extends BaseStore {
  readonly #replica: Replica;
  readonly #partition: Partition;
  readonly #index: false | readonly string[];
  readonly #timeoutMs: number;

  constructor(replica: Replica, options: StoreOptions = {}) {
    super();
    assertSpelling('CoslateStore', options, ['partition', 'index']);
    const { partition = replica.shared, index = ['$'], timeoutMs = 30_000 } = options;
    this.#replica = replica;
    this.#partition = typeof partition === 'string' ? replica.partition(partition) : partition;
    this.#index = index;
    this.#timeoutMs = timeoutMs;
  }

  /** Reads see all that was saved before the call, and none of its own writes. Those are one commit, on disk at the end. */
  async batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    const puts = new Map<string, PutOperation>();
    for (const operation of operations) {
      const namespace = 'namespace' in operation ? operation.namespace : undefined;
      if (namespace) validateNamespace(namespace, { allowReservedRoot: true });
      if ('value' in operation) puts.set(noteOf(operation.namespace, operation.key), copyOf(operation));
    }
    const signal = AbortSignal.timeout(this.#timeoutMs);
    await this.#replica.refresh({ signal });
    const results = await Promise.all(operations.map((operation) => this.#read(operation, signal)));
    if (puts.size > 0) {
      // A transaction has no rollback, so whatever a write would refuse must be found before the first.
      // So they are first made on a scratch partition, where they go nowhere and are no smaller.
      const scratch = this.#replica.scratch();
      scratch.counter(SEQUENCE).add(this.#partition.counter(SEQUENCE).get());
      new CoslateStore(this.#replica, { partition: scratch, index: this.#index }).#write(puts.values());
      this.#write(puts.values());
      await this.#replica.saved({ signal });
    }
    // Each result is of the kind that its operation asks for.
    return results as OperationResults<Op>;
  }

  /** LangGraph serialises its configuration for traces, and a replica holds a token. */
  toJSON(): string {
    return '[CoslateStore]';
  }

  #write(puts: Iterable<PutOperation>): void {
    this.#replica.transact(() => {
      for (const put of puts) this.#put(put);
    });
  }

  #read(operation: Operation, signal: AbortSignal): unknown {
    if ('value' in operation) return null;
    if ('key' in operation) return this.#item(operation.namespace, operation.key) ?? null;
    return 'namespacePrefix' in operation ? this.#search(operation, signal) : this.#list(operation);
  }

  #values(namespace: readonly string[]): ValueMap {
    return this.#partition.map(VALUES + pathOf(namespace));
  }

  #facts(namespace: readonly string[], key: string): Facts {
    return factsSchema.safeParse(this.#partition.map(FACTS + pathOf(namespace)).get(key)).data ?? NO_FACTS;
  }

  /** Skips what is not an object, which anyone who writes the map could have put there. */
  #item(namespace: readonly string[], key: string): Item | undefined {
    const value = this.#values(namespace).get(key);
    if (!isObject(value)) return undefined;
    const { createdAt, updatedAt } = this.#facts(namespace, key);
    return { value, key, namespace: [...namespace], createdAt: new Date(createdAt), updatedAt: new Date(updatedAt) };
  }

  /** In the order of first use. One that was emptied stays, as in LangGraph's own store. */
  #namespaces(): string[][] {
    const known = this.#partition.map(NAMESPACES);
    const filled = namesOf(this.#partition.doc, 'map')
      .flatMap((name) => (name.startsWith(VALUES) ? name.slice(VALUES.length) : []))
      .filter((path) => !known.has(path) && this.#values([path]).keys().length > 0);
    const orders = Object.entries(known.toJSON()).sort(([, a], [, b]) => Number(a) - Number(b));
    return [...orders.map(([path]) => path), ...filled].map((path) => path.split(':'));
  }

  #list({ matchConditions = [], maxDepth, offset = 0, limit }: ListNamespacesOperation): string[][] {
    const paths = this.#namespaces()
      .filter((namespace) => matchConditions.every((condition) => namespaceFits(namespace, condition)))
      .map((namespace) => pathOf(namespace.slice(0, maxDepth)));
    return [...new Set(paths)]
      .sort((a, b) => a.localeCompare(b))
      .slice(offset, offset + (limit ?? paths.length))
      .map((path) => path.split(':'));
  }

  async #search(search: SearchOperation, signal: AbortSignal): Promise<SearchItem[]> {
    const { namespacePrefix: prefix, filter = {}, offset = 0, limit = 10, query } = search;
    validateNamespace(prefix, { allowEmpty: true, allowReservedRoot: true });
    const namespaces = this.#namespaces().filter((namespace) => prefix.every((label, at) => namespace[at] === label));
    const items = namespaces
      .flatMap((namespace) =>
        this.#values(namespace)
          .keys()
          .map((key) => ({ key, order: this.#facts(namespace, key).order }))
          .sort((a, b) => a.order - b.order || compareText(a.key, b.key))
          .flatMap(({ key }) => this.#item(namespace, key) ?? []),
      )
      .filter(({ value }) => Object.entries(filter).every(([field, test]) => passes(value[field], test)));
    if (query) this.#updateNotes(namespaces, items);
    const scores =
      query && items.length > 0 ? await this.#scores(query, prefix, items, offset + limit, signal) : undefined;
    return items
      .map((item) => ({ ...item, score: scores?.get(noteOf(item.namespace, item.key)) }))
      .sort((a, b) => (b.score ?? 0) - (a.score ?? 0))
      .slice(offset, offset + limit);
  }

  /** A value that was edited or deleted straight in its map has a note that is out of date. */
  #updateNotes(namespaces: string[][], items: Item[]): void {
    const { member } = this.#replica;
    if (!mayEdit(member) && this.#partition.name !== privatePartition(member.name)) return;
    this.#replica.transact(() => {
      for (const item of items) this.#updateNote(item);
      for (const namespace of namespaces) {
        for (const key of this.#partition.map(FACTS + pathOf(namespace)).keys())
          if (!this.#values(namespace).has(key)) this.#forget(namespace, key);
      }
    });
  }

  /** A value that has outgrown its note is left without one, rather than fail every query. */
  #updateNote({ namespace, key, value }: Item): void {
    const facts = this.#facts(namespace, key);
    try {
      this.#describe(namespace, key, value, facts, false);
    } catch (error) {
      if (!(error instanceof CoslateError && error.code === 'too_large')) throw error;
      this.#describe(namespace, key, {}, facts, false);
    }
  }

  /** `recall` knows nothing of the filter, so it is asked for more until `wanted` of the items are among its results. */
  async #scores(
    query: string,
    prefix: string[],
    items: Item[],
    wanted: number,
    signal: AbortSignal,
  ): Promise<Map<string, number>> {
    const notes = items.map(({ namespace, key }) => noteOf(namespace, key));
    const tags = [tagOf(prefix.slice(0, INPUT_LIMITS.tags - 1))];
    const partitions = [this.#partition.name];
    for (let limit = FIRST_DEPTH; ; limit = Math.min(10 * limit, INPUT_LIMITS.recallResults)) {
      const hits = await this.#replica.recall(query.toWellFormed(), { partitions, tags, limit, signal });
      // A long value has several passages, and its best one counts.
      const scores = new Map(hits.toReversed().map(({ id, score }) => [id, score]));
      const enough = notes.filter((id) => scores.has(id)).length >= Math.min(wanted, notes.length);
      if (enough || hits.length < limit || limit === INPUT_LIMITS.recallResults) return scores;
    }
  }

  #forget(namespace: readonly string[], key: string): void {
    this.#partition.map(FACTS + pathOf(namespace)).delete(key);
    this.#partition.forget(noteOf(namespace, key));
  }

  #put({ namespace, key, value, index }: PutOperation): void {
    const known = this.#partition.map(NAMESPACES);
    if (!known.has(pathOf(namespace))) known.set(pathOf(namespace), this.#next());
    const values = this.#values(namespace);
    if (value === null) {
      values.delete(key);
      this.#forget(namespace, key);
      return;
    }
    const now = Date.now();
    const earlier = this.#facts(namespace, key);
    const birth = values.has(key) && earlier.createdAt > 0 ? earlier : { order: this.#next(), createdAt: now };
    values.set(key, value);
    this.#describe(namespace, key, value, { ...earlier, ...birth, updatedAt: now, index: index ?? undefined }, true);
  }

  /** Keeps an item's searchable text as a note, so that `recall` finds it too. */
  #describe(namespace: string[], key: string, value: Json, facts: Facts, changed: boolean): void {
    const paths = (facts.index ?? this.#index) || [];
    const text = paths.flatMap((path) => textsUnder(value, path)).join('\n');
    const indexed = text.trim() === '' ? undefined : fingerprint(text, 16);
    if (indexed !== facts.indexed) {
      const id = noteOf(namespace, key);
      const depths = Array.from({ length: Math.min(namespace.length + 1, INPUT_LIMITS.tags) }, (_, depth) => depth);
      const tags = depths.map((depth) => tagOf(namespace.slice(0, depth)));
      if (indexed) this.#partition.remember(text, { id, tags, source: `${VALUES}${pathOf(namespace)}/${key}` });
      else this.#partition.forget(id);
    } else if (!changed) return;
    this.#partition.map(FACTS + pathOf(namespace)).set(key, { ...facts, indexed });
  }

  #next(): number {
    const sequence = this.#partition.counter(SEQUENCE);
    sequence.add(1);
    return sequence.get();
  }
}

/** The caller may change its value while the batch waits for the server. */
function copyOf(put: PutOperation): PutOperation {
  checkKey(FACTS + pathOf(put.namespace), 'namespace');
  checkKey(put.key, 'key');
  if (put.value === null) return put;
  if (!isObject(put.value)) {
    throw new CoslateError('invalid_input', `The value for ${quote(put.key)} must be an object, or null to delete it.`);
  }
  assertJson(put.value, put.key, MAX_DEPTH);
  return { ...put, value: JSON.parse(JSON.stringify(put.value)) };
}
