import { firstWhere } from '../../base/arrays.js';
import type { Spec } from './records.js';

export type Rank = Pick<Spec, 'priority' | 'revision' | 'place'>;

/** A higher priority goes first, then the older task. No two tasks have the same rank. */
export const byRank = (a: Rank, b: Rank): number =>
  (b.priority ?? 0) - (a.priority ?? 0) || a.revision - b.revision || a.place - b.place;

const LONGEST_RUN = 128;

/** Tasks by rank. They are kept in short runs, so that adding or removing one never shifts all the others. */
export class Ranked<T extends { readonly spec: Rank }> implements Iterable<T> {
  size = 0;
  /** None is empty. */
  readonly #runs: T[][] = [];

  get first(): T | undefined {
    return this.#runs[0]?.[0];
  }

  /** The first few. */
  head(most: number): T[] {
    const rows: T[] = [];
    for (const row of this) if (rows.length >= most || rows.push(row) >= most) break;
    return rows;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.after();
  }

  /** All, or those behind a rank. It must not change meanwhile. */
  *after(rank?: Rank): Generator<T, undefined> {
    for (let at = rank ? this.#runOf(rank) : 0; at < this.#runs.length; at++)
      for (const row of this.#runs[at] ?? []) if (!rank || byRank(row.spec, rank) > 0) yield row;
  }

  add(row: T): void {
    this.size++;
    const at = this.#runOf(row.spec);
    const run = this.#runs[at];
    if (!run) return void this.#runs.push([row]);
    const place = firstWhere(run, ({ spec }) => byRank(spec, row.spec) > 0);
    run.splice(place, 0, row);
    if (run.length > LONGEST_RUN) this.#runs.splice(at + 1, 0, run.splice(LONGEST_RUN / 2));
  }

  /** The row must be here, with the rank that it was added with. */
  delete(row: T): void {
    this.size--;
    const at = this.#runOf(row.spec);
    const run = this.#runs[at] ?? [];
    run.splice(run.indexOf(row), 1);
    if (run.length === 0) this.#runs.splice(at, 1);
  }

  /** The last run that does not begin behind a rank, or else the first. */
  #runOf(rank: Rank): number {
    return Math.max(firstWhere(this.#runs, ([first]) => first !== undefined && byRank(first.spec, rank) > 0) - 1, 0);
  }
}

/** The rows of some lists as one, each once, and only those behind a rank if that is given. */
export function* merged<T extends { readonly spec: Rank }>(lists: readonly Ranked<T>[], after?: Rank): Generator<T> {
  const cursors = lists.map((list) => list.after(after)).map((rows) => ({ rows, row: rows.next().value }));
  for (;;) {
    let best: T | undefined;
    for (const { row } of cursors) if (row && (!best || byRank(row.spec, best.spec) < 0)) best = row;
    if (!best) return;
    for (const cursor of cursors) if (cursor.row === best) cursor.row = cursor.rows.next().value;
    yield best;
  }
}
