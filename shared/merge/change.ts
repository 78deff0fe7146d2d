import { indexesIn } from '../base/arrays.js';
import { type Block, isEmpty } from './align.js';

/** What one writer did to some sentences. With no sentence on either side, it changed the white space there. */
export interface Change extends Block {
  /** The changes that hold sentences which left this place, and those sentences in the writer's text. */
  movedTo: Change[];
  arrivals: number[];
  /** Whether it holds sentences that came from elsewhere. */
  receives: boolean;
  /** The changes that make no sense if this one is refused. */
  carries: Change[];
}

export function isRemoval(change: Block): boolean {
  return change.from < change.to && change.start === change.end;
}

/** Whether it changed only the white space between two sentences. */
export const isRespacing = isEmpty;

export function changeOf({ from, to, start, end }: Block): Change {
  return { from, to, start, end, movedTo: [], arrivals: [], receives: false, carries: [] };
}

/** The blocks by each unit that they take from the old text, or by each that they put in the new one. */
export const byOldUnit = <T extends Block>(blocks: readonly T[]): Map<number, T> =>
  new Map(blocks.flatMap((block) => indexesIn(block.from, block.to).map((old) => [old, block])));
export const byNewUnit = <T extends Block>(blocks: readonly T[]): Map<number, T> =>
  new Map(blocks.flatMap((block) => indexesIn(block.start, block.end).map((now) => [now, block])));
