import { setIfUndefined } from 'lib0/map';

/** A table's rows by label, so that finding one member's rows does not go over everyone's. */
export class RowIndex<T> {
  readonly #labelsOf: (key: string, row: T) => readonly string[];
  readonly #rows = new Map<string, Map<string, T>>();

  constructor(labelsOf: (key: string, row: T) => readonly string[]) {
    this.#labelsOf = labelsOf;
  }

  /** How many labels have rows. */
  get size(): number {
    return this.#rows.size;
  }

  /** By key, in no fixed order. */
  get(label: string): ReadonlyMap<string, T> {
    return this.#rows.get(label) ?? new Map();
  }

  /** Follows one row's change. `undefined` stands for no row. */
  update(key: string, before: T | undefined, after: T | undefined): void {
    for (const label of before === undefined ? [] : this.#labelsOf(key, before)) {
      const rows = this.#rows.get(label);
      if (rows?.delete(key) && rows.size === 0) this.#rows.delete(label);
    }
    if (after === undefined) return;
    for (const label of this.#labelsOf(key, after)) setIfUndefined(this.#rows, label, () => new Map()).set(key, after);
  }
}
