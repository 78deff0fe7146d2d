import { z } from 'zod';
import { CoslateError } from '../../base/errors.js';
import { fingerprint } from '../../base/ids.js';
import { compareText, fieldOf, isObject, type Json } from '../../base/json.js';
import { INPUT_LIMITS } from '../../base/limits.js';
import { type Member, mayEdit, privatePartition } from '../../base/names.js';
import { mapping, sorting, type Work } from '../../base/slices.js';
import type { Handles } from '../../state/handles.js';
import type { ValueMap } from '../../state/map.js';
import { namesOf } from '../../yjs/roots.js';
import type { NoteOptions } from '../notes/notes.js';
import { type MatchCondition, namespaceFits, passes, passesInPart, textsUnder } from './queries.js';

/** What the store needs of a partition. */
type Partition = Handles & { remember(text: string, options: NoteOptions): string; forget(id: string): number };
type Namespace = readonly string[];
/** The paths of a value that a query searches, or false for none. */
export type Index = false | readonly string[];

export interface StoredItem {
  readonly namespace: Namespace;
  readonly key: string;
  readonly value: Readonly<Record<string, Json>>;
  readonly createdAt: number;
  readonly updatedAt: number;
}

interface Put {
  readonly namespace: Namespace;
  readonly key: string;
  /** Null deletes the item. */
  readonly value: Json;
  readonly index?: Index | undefined;
}

interface Selection {
  readonly prefix: Namespace;
  readonly filter?: Readonly<Record<string, unknown>> | undefined;
  readonly partial?: boolean | undefined;
}

/** A namespace's values are a plain map, so that people and other agents can read and write them. */
const VALUES = 'store/';
const FACTS = 'store-facts/';
const NAMESPACES = 'store-namespaces';
const SEQUENCE = 'store-sequence';

const factsSchema = z.object({
  order: z.number(),
  createdAt: z.number(),
  updatedAt: z.number(),
  index: z.union([z.literal(false), z.array(z.string()).readonly()]).optional(),
  /** A fingerprint of the text that its note holds. */
  indexed: z.string().optional(),
});
type Facts = z.infer<typeof factsSchema>;

/** An item that was written straight into the map comes after the others. */
const NO_FACTS: Facts = { order: Number.MAX_SAFE_INTEGER, createdAt: 0, updatedAt: 0 };

/** LangGraph allows no dot in a label, and a colon only in Python. */
const COLON = '.3A';
const pathOf = (namespace: Namespace): string => namespace.map((label) => label.replaceAll(':', COLON)).join(':');
const namespaceAt = (path: string): string[] => path.split(':').map((label) => label.replaceAll(COLON, ':'));

export const noteOf = (namespace: Namespace, key: string): string =>
  `store/${fingerprint(JSON.stringify([namespace, key]), 32)}`;
/** Tags are searched as words, so a namespace's tag is one that no query holds. */
export const tagOf = (prefix: Namespace): string =>
  `ns${fingerprint(pathOf(prefix.slice(0, INPUT_LIMITS.tags - 1)), 20)}`;

/** The items of a LangGraph store in one partition, on a replica or on the server. */
export class StoreItems {
  readonly #partition: Partition;
  readonly #index: Index;

  /** `index` is for the items that were put without one of their own. */
  constructor(partition: Partition, index: Index = ['$']) {
    this.#partition = partition;
    this.#index = index;
  }

  mayBeWrittenBy(member: Pick<Member, 'name' | 'role'>): boolean {
    return mayEdit(member) || this.#partition.name === privatePartition(member.name);
  }

  /** Skips what is not an object, which anyone who writes the map could have put there. */
  get(namespace: Namespace, key: string): StoredItem | undefined {
    const value = this.#values(namespace).get(key);
    if (!isObject(value)) return undefined;
    const { createdAt, updatedAt } = this.#facts(namespace, key);
    return { value, key, namespace, createdAt, updatedAt };
  }

  put({ namespace, key, value, index }: Put, now: number): void {
    const known = this.#partition.map(NAMESPACES);
    if (!known.has(pathOf(namespace))) known.set(pathOf(namespace), this.#next());
    const values = this.#values(namespace);
    if (value === null) {
      values.delete(key);
      this.#forget(namespace, key);
      return;
    }
    const earlier = this.#facts(namespace, key);
    const birth = values.has(key) && earlier.createdAt > 0 ? earlier : { order: this.#next(), createdAt: now };
    values.set(key, value);
    const facts = { ...earlier, ...birth, updatedAt: now, index: index ?? undefined };
    this.#describe(namespace, key, facts, this.#textOf(value, facts));
  }

  /** Makes an empty store number its items as another would. */
  countFrom(other: StoreItems): void {
    this.#partition.counter(SEQUENCE).add(other.#partition.counter(SEQUENCE).get());
  }

  /** Those that fit every condition, cut to `depth`. One that was emptied stays, as in LangGraph's own store. */
  *namespaces(conditions: readonly MatchCondition[], depth?: number): Work<string[][]> {
    const paths = new Set<string>();
    for (const namespace of yield* this.#under([])) {
      if (conditions.every((condition) => namespaceFits(namespace, condition)))
        paths.add(pathOf(namespace.slice(0, depth)));
      yield;
    }
    return yield* mapping(paths, namespaceAt);
  }

  /** The first `count` items under a prefix that pass a filter, in the order in which they were first put. */
  *matching({ prefix, filter = {}, partial }: Selection, count: number): Work<StoredItem[]> {
    const [tests, passing] = [Object.entries(filter), partial ? passesInPart : passes];
    const found: StoredItem[] = [];
    for (const namespace of yield* this.#under(prefix)) {
      const keys = yield* mapping(this.#values(namespace).keys(), (key) => ({ key, ...this.#facts(namespace, key) }));
      for (const { key } of yield* sorting(keys, (a, b) => a.order - b.order || compareText(a.key, b.key))) {
        const item = this.get(namespace, key);
        const fits = item && tests.every(([field, test]) => passing(fieldOf(item.value, field), test));
        if (fits && found.push(item) >= count) return found;
        yield;
      }
    }
    return found;
  }

  /** The items whose notes are out of date, since they were edited or deleted straight in their maps. */
  *outdated(prefix: Namespace): Work<{ namespace: Namespace; key: string }[]> {
    const found = [];
    for (const namespace of yield* this.#under(prefix)) {
      for (const key of new Set([...this.#values(namespace).keys(), ...this.#factsOf(namespace).keys()])) {
        const [value, facts] = [this.#values(namespace).get(key), this.#facts(namespace, key)];
        if (value === undefined || printOf(this.#textOf(value, facts)) !== facts.indexed)
          found.push({ namespace, key });
        yield;
      }
    }
    return found;
  }

  /** Brings those notes up to date. A value that has outgrown its note is left without one, rather than fail every query. */
  *reindex(prefix: Namespace): Work {
    for (const { namespace, key } of yield* this.outdated(prefix)) {
      const [value, facts] = [this.#values(namespace).get(key), this.#facts(namespace, key)];
      yield;
      if (value === undefined) {
        this.#forget(namespace, key);
        continue;
      }
      const text = this.#textOf(value, facts);
      try {
        this.#describe(namespace, key, facts, text);
      } catch (error) {
        if (!(error instanceof CoslateError && error.code === 'too_large')) throw error;
        this.#partition.forget(noteOf(namespace, key));
        this.#factsOf(namespace).set(key, { ...facts, indexed: printOf(text) });
      }
    }
  }

  #values(namespace: Namespace): ValueMap {
    return this.#partition.map(VALUES + pathOf(namespace));
  }

  #factsOf(namespace: Namespace): ValueMap {
    return this.#partition.map(FACTS + pathOf(namespace));
  }

  #facts(namespace: Namespace, key: string): Facts {
    return factsSchema.safeParse(this.#factsOf(namespace).get(key)).data ?? NO_FACTS;
  }

  /** The namespaces that begin with a prefix, in the order of their first use. */
  *#under(prefix: Namespace): Work<string[][]> {
    const known = this.#partition.map(NAMESPACES);
    const start = prefix.length > 0 ? `${pathOf(prefix)}:` : '';
    const isUnder = (path: string): boolean => `${path}:`.startsWith(start);
    const orders = yield* mapping(known.keys().filter(isUnder), (path) => ({ path, order: Number(known.get(path)) }));
    const paths = (yield* sorting(orders, (a, b) => a.order - b.order)).map(({ path }) => path);
    for (const name of namesOf(this.#partition.doc, 'map')) {
      const path = name.slice(VALUES.length);
      const isStray = name.startsWith(VALUES) && isUnder(path) && !known.has(path);
      if (isStray && this.#partition.map(name).keys().length > 0) paths.push(path);
      yield;
    }
    return yield* mapping(paths, namespaceAt);
  }

  #forget(namespace: Namespace, key: string): void {
    this.#factsOf(namespace).delete(key);
    this.#partition.forget(noteOf(namespace, key));
  }

  #textOf(value: unknown, facts: Facts): string {
    const paths = (isObject(value) && (facts.index ?? this.#index)) || [];
    return paths.flatMap((path) => textsUnder(value, path)).join('\n');
  }

  /** Keeps an item's searchable text as a note, so that `recall` finds it too. */
  #describe(namespace: Namespace, key: string, facts: Facts, text: string): void {
    const indexed = printOf(text);
    if (indexed !== facts.indexed) {
      const id = noteOf(namespace, key);
      const depths = Array.from({ length: Math.min(namespace.length + 1, INPUT_LIMITS.tags) }, (_, depth) => depth);
      const tags = depths.map((depth) => tagOf(namespace.slice(0, depth)));
      if (indexed) this.#partition.remember(text, { id, tags, source: `${VALUES}${pathOf(namespace)}/${key}` });
      else this.#partition.forget(id);
    }
    this.#factsOf(namespace).set(key, { ...facts, indexed });
  }

  #next(): number {
    const sequence = this.#partition.counter(SEQUENCE);
    sequence.add(1);
    return sequence.get();
  }
}

const printOf = (text: string): string | undefined => (text.trim() === '' ? undefined : fingerprint(text, 16));
