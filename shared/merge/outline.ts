import { firstWhere } from '../base/arrays.js';
import { Segments } from './segments.js';

/** `table` is a table's first row, `code` a fenced block or front matter, and `blank` an empty line of code. */
export type Kind = 'heading' | 'item' | 'table' | 'row' | 'code' | 'text' | 'blank';

/** The parent of what nothing encloses. */
export const TOP = -1;

/** Deeper nesting counts as this deep, which keeps the work on any text linear. */
export const MAX_DEPTH = 32;

/**
 * A text cut into the units that a merge decides on: headings, sentences, rows and fenced blocks, or lines of code.
 * Each unit has a parent, which is the heading, list item or less indented line that encloses it.
 */
export class Outline extends Segments {
  readonly kinds: Kind[] = [];
  readonly parents: number[] = [];
  /** What names a unit: for a heading its words without the marks, else its text. */
  readonly titles: string[] = [];
  /** Of the headings. */
  readonly levels = new Map<number, number>();
  readonly #children = new Map<number, number[]>();

  /** Gives the new unit's index. */
  addUnit(start: number, end: number, kind: Kind, parent: number, title?: string): number {
    const index = this.items.length;
    this.add(start, end);
    this.kinds.push(kind);
    this.parents.push(parent);
    this.titles.push(title ?? this.items[index] ?? '');
    if (!this.#children.get(parent)?.push(index)) this.#children.set(parent, [index]);
    return index;
  }

  parentOf(index: number): number {
    return this.parents[index] ?? TOP;
  }

  childrenOf(index: number): readonly number[] {
    return this.#children.get(index) ?? [];
  }

  depthOf(index: number): number {
    return index === TOP ? 0 : 1 + this.depthOf(this.parentOf(index));
  }

  /** The index after a unit and all that it encloses. */
  endOf(index: number): number {
    const last = this.childrenOf(index).at(-1);
    return last === undefined ? index + 1 : this.endOf(last);
  }

  /** The unit in which a position of the text lies, or the last one before it. */
  unitAt(offset: number): number {
    return Math.max(0, firstWhere(this.starts, (start) => start > offset) - 1);
  }
}

/** The width of the white space that a line begins with. */
export function indentOf(line: string): number {
  let width = 0;
  for (const character of line) {
    if (character !== ' ' && character !== '\t') break;
    width += character === ' ' ? 1 : 4 - (width % 4);
  }
  return width;
}
