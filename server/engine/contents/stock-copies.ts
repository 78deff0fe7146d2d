import type { Directory, Table } from './directory.js';

/**
 * Which partitions a stock client may have a copy of. Such a client keeps its copy while it is away, and a compaction
 * would void it. Recording a copy can wait for the next commit of any node, so that reading needs no write.
 */
export class StockCopies {
  readonly #directory: Directory;
  /** By partition: the generation in which a stock client has synced it, if one has since its last compaction. */
  readonly #table: Table<number>;
  readonly #unstored = new Set<string>();

  constructor(directory: Directory) {
    this.#directory = directory;
    this.#table = directory.table('stockCopies');
  }

  has(partition: string): boolean {
    const generation = this.#directory.partitions.get(partition)?.generation;
    return this.#unstored.has(partition) || this.#table.get(partition) === generation;
  }

  /** A stock client is syncing a partition. Call it in the loop, with the write lock or without. */
  add(partition: string): void {
    if (!this.has(partition)) this.#unstored.add(partition);
  }

  /** Whether `record` has anything to do. */
  get unstored(): boolean {
    return this.#unstored.size > 0;
  }

  /** Puts what has been added into the open commit. */
  record(): void {
    for (const name of this.#unstored) {
      const partition = this.#directory.partitions.get(name);
      if (partition) this.#table.set(name, partition.generation);
    }
    this.#unstored.clear();
  }

  /** The open commit compacts a partition, so the copies of it are void. */
  delete(partition: string): void {
    this.#unstored.delete(partition);
    if (this.#table.get(partition) !== undefined) this.#table.delete(partition);
  }
}
