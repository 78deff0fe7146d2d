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
import { CoslateError, quote } from '../../../shared/base/errors.js';
import { assertJson, isObject } from '../../../shared/base/json.js';
import { checkKey } from '../../../shared/base/names.js';
import { assertSpelling } from '../../../shared/base/options.js';
import { atOnce } from '../../../shared/base/slices.js';
import type { Partition } from '../../../shared/features/partition.js';
import { type Index, type StoredItem, StoreItems } from '../../../shared/features/store/items.js';
import { Ranking } from '../../../shared/features/store/ranking.js';
import { MAX_DEPTH } from '../../replica/request.js';
import type { Replica } from '../../replica.js';

export interface StoreOptions {
  /** Where the items live, and so who may read them. By default `shared`. */
  readonly partition?: Partition | string | undefined;
  /** The paths that a query searches, such as `text` or `tags[*]`. By default the whole value; with false, nothing. */
  readonly index?: false | readonly string[] | undefined;
  /** How long a batch waits for the server. By default 30 seconds. */
  readonly timeoutMs?: number | undefined;
}

const withDates = <T extends StoredItem>(item: T): Omit<T, keyof Item> & Item => ({
  ...item,
  namespace: [...item.namespace],
  createdAt: new Date(item.createdAt),
  updatedAt: new Date(item.updatedAt),
});

/**
 * LangGraph's long-term memory, in a partition of a replica.
 * @example
 * const graph = builder.compile({ store: new CoslateStore(me) });
 */
export class CoslateStore extends BaseStore {
  readonly #replica: Replica;
  readonly #partition: Partition;
  readonly #index: Index | undefined;
  readonly #items: StoreItems;
  readonly #timeoutMs: number;

  constructor(replica: Replica, options: StoreOptions = {}) {
    super();
    assertSpelling('CoslateStore', options, ['partition', 'index']);
    const { partition = replica.shared, index, timeoutMs = 30_000 } = options;
    this.#replica = replica;
    this.#partition = typeof partition === 'string' ? replica.partition(partition) : partition;
    this.#index = index;
    this.#items = new StoreItems(this.#partition, index);
    this.#timeoutMs = timeoutMs;
  }

  /** Reads see all that was saved before the call, and none of its own writes. Those are one commit, on disk at the end. */
  async batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    const puts = new Map<string, PutOperation>();
    for (const operation of operations) {
      const namespace = 'namespace' in operation ? operation.namespace : undefined;
      if (namespace) validateNamespace(namespace, { allowReservedRoot: true });
      if ('value' in operation) puts.set(JSON.stringify([namespace, operation.key]), copyOf(operation));
    }
    const signal = AbortSignal.timeout(this.#timeoutMs);
    await this.#replica.refresh({ signal });
    const results = await Promise.all(operations.map((operation) => this.#read(operation, signal)));
    if (puts.size > 0) {
      // A transaction has no rollback, so whatever a write would refuse must be found before the first.
      // So they are first made on a scratch partition, where they go nowhere and are no smaller.
      const scratch = new StoreItems(this.#replica.scratch(), this.#index);
      scratch.countFrom(this.#items);
      this.#write(scratch, puts.values());
      this.#write(this.#items, puts.values());
      await this.#replica.saved({ signal });
    }
    // Each result is of the kind that its operation asks for.
    return results as OperationResults<Op>;
  }

  /** LangGraph serialises its configuration for traces, and a replica holds a token. */
  toJSON(): string {
    return '[CoslateStore]';
  }

  #write(items: StoreItems, puts: Iterable<PutOperation>): void {
    this.#replica.transact(() => {
      for (const put of puts) items.put(put, Date.now());
    });
  }

  #read(operation: Operation, signal: AbortSignal): unknown {
    if ('value' in operation) return null;
    if (!('key' in operation))
      return 'namespacePrefix' in operation ? this.#search(operation, signal) : this.#list(operation);
    const item = this.#items.get(operation.namespace, operation.key);
    return item ? withDates(item) : null;
  }

  #list({ matchConditions = [], maxDepth, offset = 0, limit = Infinity }: ListNamespacesOperation): string[][] {
    return atOnce(this.#items.namespaces(matchConditions, maxDepth))
      .sort((a, b) => a.join(':').localeCompare(b.join(':')))
      .slice(offset, offset + limit);
  }

  async #search(search: SearchOperation, signal: AbortSignal): Promise<SearchItem[]> {
    const { namespacePrefix: prefix, filter, offset = 0, limit = 10, query } = search;
    validateNamespace(prefix, { allowEmpty: true, allowReservedRoot: true });
    const found = atOnce(this.#items.matching({ prefix, filter }, query ? Infinity : offset + limit));
    const ranking = new Ranking(found, prefix, offset + limit);
    if (query) {
      if (this.#items.mayBeWrittenBy(this.#replica.member))
        this.#replica.transact(() => atOnce(this.#items.reindex(prefix)));
      const partitions = [this.#partition.name];
      while (ranking.wanted)
        atOnce(
          ranking.take(await this.#replica.recall(query.toWellFormed(), { ...ranking.wanted, partitions, signal })),
        );
    }
    return atOnce(ranking.ranked())
      .slice(offset, offset + limit)
      .map(withDates);
  }
}

/** The caller may change its value while the batch waits for the server. */
function copyOf(put: PutOperation): PutOperation {
  checkKey(put.key, 'key');
  if (put.value === null) return put;
  if (!isObject(put.value)) {
    throw new CoslateError('invalid_input', `The value for ${quote(put.key)} must be an object, or null to delete it.`);
  }
  assertJson(put.value, put.key, MAX_DEPTH);
  return { ...put, value: JSON.parse(JSON.stringify(put.value)) };
}
