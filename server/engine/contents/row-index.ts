import { setIfUndefined } from 'lib0/map';

export interface RowFollower<T> {
  /** Follows one row's change. `undefined` stands for no row. */
  update(key: string, before: T | undefined, after: T | undefined): void;
}

/** A table's rows by label, so that finding one member's rows does not go over everyone's. */
export class RowIndex<T> implements RowFollower<T> {
  readonly #labelsOf: (key: string, row: T) => readonly string[];
  /** Most workspaces have no row for most indexes. */
  #rows: Map<string, Map<string, T>> | undefined;

  constructor(labelsOf: (key: string, row: T) => readonly string[]) {
    this.#labelsOf = labelsOf;
  }

  /** How many labels have rows. */
  get size(): number {
    return this.#rows?.size ?? 0;
  }

  /** By key, in no fixed order. */
  get(label: string): ReadonlyMap<string, T> {
    return this.#rows?.get(label) ?? new Map();
  }

  update(key: string, before: T | undefined, after: T | undefined): void {
    const labels = after === undefined ? [] : this.#labelsOf(key, after);
    for (const label of before === undefined ? [] : this.#labelsOf(key, before)) {
      // A row that keeps its one label, as a loan does at every write, is only replaced.
      if (labels.length === 1 && labels[0] === label) continue;
      const rows = this.#rows?.get(label);
      if (rows?.delete(key) && rows.size === 0) this.#rows?.delete(label);
    }
    if (after === undefined || labels.length === 0) return;
    this.#rows ??= new Map();
    for (const label of labels) setIfUndefined(this.#rows, label, () => new Map()).set(key, after);
  }
}
