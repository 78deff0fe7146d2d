import { mapping, type Work } from '../../base/slices.js';
import type { Block } from './block.js';

/** Of a series no longer than this, a prompt tries each entry, and names each that it leaves out. */
const SHORT = 1000;
/** How many entries of a longer one it tries at first. */
const FIRST_WINDOW = 200;

/** Blocks of one kind, of which there may be far more than a prompt can show. Each is made only when it is tried. */
export interface Series extends Pick<Block, 'part' | 'name' | 'rank'> {
  readonly length: number;
  /** The end whose entries are kept first. */
  readonly from: 'start' | 'end';
  block(index: number): Block;
  /** An entry outside a window of this size that must be tried all the same. */
  pinned?(size: number): Block | undefined;
}

/** The fields of a series whose entries are at hand. */
export function over<T>(
  entries: readonly T[],
  block: (entry: T, index: number) => Block,
): Pick<Series, 'length' | 'block'> {
  // A window asks only for indexes below the length.
  return { length: entries.length, block: (index) => block(entries[index] as T, index) };
}

/** The entries of a series that a prompt tries, so that building it costs what it shows. One block stands for the rest. */
export class SeriesWindow {
  readonly #series: Series;
  readonly #id: string;
  #size: number;
  /** The furthest quarter of the window, unless it holds the whole series. */
  #edge: readonly Block[] = [];

  constructor(series: Series, id: string) {
    this.#series = series;
    this.#id = id;
    this.#size = series.length <= SHORT ? series.length : FIRST_WINDOW;
  }

  /** The blocks to try, in the order of the series. */
  *blocks(): Work<Block[]> {
    const { part, name, rank, length, from, block, pinned } = this.#series;
    const size = this.#size;
    const first = from === 'start' ? 0 : length - size;
    const blocks = yield* mapping(Array(size).keys(), (nth) =>
      length <= SHORT ? block(first + nth) : { ...block(first + nth), series: this.#id },
    );
    if (size === length) return blocks;
    this.#edge = from === 'start' ? blocks.slice(-size / 4) : blocks.slice(0, size / 4);
    const extra = pinned?.(size);
    const count = length - size - (extra ? 1 : 0);
    const outside = [...(count > 0 ? [{ part, name, rank, count }] : []), ...(extra ? [extra] : [])];
    return from === 'start' ? [...blocks, ...outside] : [...outside, ...blocks];
  }

  /** Grows if one of its furthest entries was shown, since the next ones may fit too. Gives whether it grew. */
  grow(shown: ReadonlyMap<Block, unknown>): boolean {
    if (!this.#edge.some((block) => shown.has(block))) return false;
    this.#size = Math.min(this.#series.length, 4 * this.#size);
    this.#edge = [];
    return true;
  }
}
