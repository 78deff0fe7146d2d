import * as Y from 'yjs';
import type { Forward, MoveRecord } from '../../../shared/state/moves.js';
import type { Ranges } from '../../../shared/yjs/chains.js';
import { type CharacterId, partsWithin, type Range, without } from '../../../shared/yjs/character-ids.js';
import { itemEndingAt, structAt } from '../../../shared/yjs/structs.js';
import { connect } from '../../../shared/yjs/types.js';

/** Ranges of clocks by client, ascending. */
type Clocks = Map<number, Range[]>;

/** One write that moved text. */
interface Move {
  readonly undone: boolean;
  /** Each passage's unchanged characters. Changed words are undone or kept like any other edit. */
  readonly passages: readonly (readonly Forward[])[];
  readonly before: ReadonlyMap<number, number>;
  readonly written: Ranges;
  readonly deleted: Ranges;
}

/** Neighbouring items, and the character that they must be put beside. */
interface Step {
  readonly items: Y.Item[];
  readonly side: 'before' | 'after';
  readonly beside: CharacterId;
}

function clocksOf(ids: Iterable<CharacterId & { length: number }>): Clocks {
  const clocks: Clocks = new Map();
  for (const { client, clock, length } of ids) {
    const range = { from: clock, to: clock + length };
    if (!clocks.get(client)?.push(range)) clocks.set(client, [range]);
  }
  for (const ranges of clocks.values()) ranges.sort((a, b) => a.from - b.from);
  return clocks;
}

const idsIn = ({ clients }: Ranges) =>
  [...clients].flatMap(([client, ranges]) => ranges.map(({ clock, len }) => ({ client, clock, length: len })));
const charactersOf = (moves: readonly Move[], side: 'from' | 'first'): Clocks =>
  clocksOf(moves.flatMap(({ passages }) => passages.flat()).map(({ [side]: id, length }) => ({ ...id, length })));
const subtract = (all: Clocks, some: Clocks): Clocks =>
  new Map([...all].map(([client, ranges]) => [client, without(ranges, some.get(client) ?? [])]));
const has = (clocks: Clocks, { id: { client, clock } }: Y.Item): boolean =>
  !partsWithin(clocks.get(client) ?? [], { from: clock, to: clock + 1 }).next().done;
const textOf = ({ content }: Y.Item): string => (content instanceof Y.ContentString ? content.str : '');

function rangesOf(...all: Clocks[]): Ranges {
  const ranges = Y.createDeleteSet();
  for (const [client, parts] of all.flatMap((clocks) => [...clocks])) {
    const more = parts.map(({ from, to }) => ({ clock: from, len: to - from }));
    ranges.clients.set(client, (ranges.clients.get(client) ?? []).concat(more));
  }
  return ranges;
}

/**
 * Makes an undo treat a moved character and its copy as one. A member's words then go even if another has moved them,
 * and come back where their passage is now. A move that is undone takes along what others have done in the passage.
 */
export class MoveUndo {
  readonly #moves: Move[] = [];

  note({ beforeState, deleteSet }: Y.Transaction, written: Ranges, { passages }: MoveRecord, undone: boolean): void {
    const unchanged = passages.map((forwards) => forwards.filter(({ last }) => !last));
    this.#moves.push({ undone, passages: unchanged, before: beforeState, written, deleted: deleteSet });
  }

  /** Of what the undone updates added and deleted, what must go and what must come back. */
  correct(added: Ranges, deleted: Ranges): { added: Ranges; deleted: Ranges } {
    if (this.#moves.length === 0) return { added, deleted };
    const undone = this.#moves.filter((move) => move.undone);
    const own = subtract(clocksOf(idsIn(added)), charactersOf(undone, 'first'));
    // Each client's copies were written in the order of their clocks, so these ascend too.
    const copies: Clocks = new Map();
    for (const { from, length, first } of this.#moves.flatMap(({ passages }) => passages.flat())) {
      const range = { from: from.clock, to: from.clock + length };
      const shift = first.clock - from.clock;
      const parts = [own, copies]
        .flatMap((clocks) => Array.from(partsWithin(clocks.get(from.client) ?? [], range), ([part]) => part))
        .sort((a, b) => a.from - b.from);
      const ranges = copies.get(first.client) ?? [];
      for (const part of parts) ranges.push({ from: part.from + shift, to: part.to + shift });
      copies.set(first.client, ranges);
    }
    const returning = subtract(clocksOf(idsIn(deleted)), charactersOf(undone, 'from'));
    return { added: rangesOf(own, copies), deleted: rangesOf(returning) };
  }

  /** Joins each passage's old and new characters at the place that stands. `returned` is what the undo brought back. */
  join(transaction: Y.Transaction, returned: Ranges): void {
    if (this.#moves.length === 0) return;
    const back = clocksOf(idsIn(returned));
    for (const move of this.#moves) {
      // This splits items, so that each is wholly in these ranges or wholly outside.
      const moving = charactersOf([move], move.undone ? 'first' : 'from');
      for (const ranges of [move.written, move.deleted, rangesOf(moving)])
        Y.iterateDeletedStructs(transaction, ranges, () => {});
      const byMover = clocksOf(idsIn(move.undone ? move.written : move.deleted));
      const isOlder = ({ id }: Y.Item): boolean => id.clock < (move.before.get(id.client) ?? 0);
      const goesAlong = (item: Y.Item, inside: boolean): boolean =>
        !has(moving, item) &&
        (inside || !has(byMover, item)) &&
        (move.undone ? !isOlder(item) : isOlder(item) && (item.deleted || has(back, item)));
      for (const passage of move.passages) {
        const steps = stepsOf(transaction, passage, move.undone, goesAlong);
        const shown = steps.flatMap(({ items }) => items).filter(({ deleted }) => !deleted);
        if (!move.undone && shown.length === 0) continue;
        for (const step of steps) relink(transaction, step);
        // The mover gave the passage the line breaks that it needs at its new place.
        for (const item of move.undone ? [] : [steps.at(0)?.items, steps.at(-1)?.items].flatMap((items) => items ?? []))
          if (/^\s*\n\s*$/.test(textOf(item)) && (item === shown.at(0) || item === shown.at(-1))) item.deleted = true;
      }
    }
  }
}

/** Pairs each item at the place that is given up, and the neighbours that go along, with its character at the other. */
function stepsOf(
  transaction: Y.Transaction,
  passage: readonly Forward[],
  undone: boolean,
  goesAlong: (item: Y.Item, inside: boolean) => boolean,
): Step[] {
  const taken = new Set<Y.Item>();
  const neighbours = (start: Y.Item, way: 'left' | 'right', inside: boolean): Y.Item[] => {
    const items: Y.Item[] = [];
    // What was written beyond a passage's outer line break is no part of it.
    if (!inside && textOf(start).at(way === 'left' ? 0 : -1) === '\n') return items;
    for (let item = start[way]; item && !taken.has(item) && goesAlong(item, inside); item = item[way]) {
      items.push(item);
      taken.add(item);
    }
    return items;
  };
  const steps: Step[] = [];
  for (const [nth, { from, length, first }] of passage.entries()) {
    const [moving, fixed] = undone ? [first, from] : [from, first];
    const at = (offset: number): CharacterId => ({ client: fixed.client, clock: fixed.clock + offset });
    for (let done = 0; done < length; ) {
      const item = structAt(transaction.doc, Y.createID(moving.client, moving.clock + done));
      if (!(item instanceof Y.Item)) return [];
      steps.push({ items: neighbours(item, 'left', steps.length > 0).reverse(), side: 'before', beside: at(done) });
      done += item.length;
      const inside = done < length || nth + 1 < passage.length;
      steps.push({ items: [item, ...neighbours(item, 'right', inside)], side: 'after', beside: at(done - 1) });
    }
  }
  return steps;
}

function relink(transaction: Y.Transaction, { items, side, beside }: Step): void {
  const [first, last] = [items.at(0), items.at(-1)];
  const parent = first?.parent;
  if (!first || !last || !(parent instanceof Y.AbstractType)) return;
  const id = Y.createID(beside.client, beside.clock);
  const target = side === 'after' ? itemEndingAt(transaction, id) : Y.getItemCleanStart(transaction, id);
  connect(parent, first.left, last.right);
  const [left, right] = side === 'after' ? [target, target.right] : [target.left, target];
  connect(parent, left, first);
  connect(parent, last, right);
}
