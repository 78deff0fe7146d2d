import * as Y from 'yjs';
import { addressOf } from '../../../shared/base/roots.js';
import { mapping, type Work } from '../../../shared/base/slices.js';
import { formatOf, type TextFormat } from '../../../shared/merge/format.js';
import { link } from '../../../shared/yjs/chains.js';
import { nextClock } from '../../../shared/yjs/structs.js';
import { allItems, type Type } from '../../../shared/yjs/types.js';
import { holdersOf, replaceLines, type StateAt } from './line-placement.js';
import { TextState } from './text-state.js';
import { type ReplayStep, type Stretch, TextTimeline } from './text-timeline.js';
import { isGlued, rejoinLines, respace } from './words.js';

/** How much of a text's past is read, in characters and stretches. A line that needs more stays where its ids put it. */
const MAX_READ = 8_000_000;

const isShownAt = ({ written, lastMove, deleted }: Stretch, time: number): boolean =>
  (lastMove ?? written).time <= time && !(deleted && deleted.time <= time);

/**
 * Keeps the lines of a plain text where they were written. Ids alone do not: among deleted characters, the end of one
 * section and the end of the next can be the same place.
 */
export class LineUndo {
  readonly timeline = new TextTimeline();
  readonly #texts: { type: Type; format: TextFormat; all: Stretch[] }[] = [];

  /** Reads the texts that both the member and others changed. Call it before anything is undone. */
  *read(doc: Y.Doc, pathOf: (name: string) => string): Work {
    this.timeline.close();
    for (const [root, type] of doc.share) {
      const { kind, name } = addressOf(root);
      const items = kind === 'text' ? allItems(type) : [];
      if (!items.every(({ content }) => content instanceof Y.ContentString || content instanceof Y.ContentDeleted))
        continue;
      const all = yield* this.#stretchesOf(items);
      const has = (test: (step: ReplayStep | undefined) => boolean | undefined): boolean =>
        all.some(({ written, lastMove, deleted }) => test(written) || test(lastMove) || test(deleted));
      if (has((step) => step?.undone) && has((step) => step && step.time > 0 && !step.undone))
        this.#texts.push({ type, format: formatOf(pathOf(name)), all });
    }
  }

  /** Call it once the changes are undone. */
  *finish(transaction: Y.Transaction): Work {
    for (const { type, format, all } of this.#texts) {
      const shownAt = (time: number): TextState => new TextState(all.filter((stretch) => isShownAt(stretch, time)));
      const ends = { before: shownAt(0), present: yield* shownAt(Infinity).outlined(format) };
      const states = new Map<number, TextState>();
      let read = 0;
      const stateAt: StateAt = function* (time) {
        if (!states.has(time) && read < MAX_READ) {
          const state = yield* shownAt(time).outlined(format);
          states.set(time, state);
          read += state.text.length + all.length;
        }
        return states.get(time);
      };

      let undone = yield* this.#shown(type);
      const holders = yield* holdersOf(ends.present, undone);
      for (const stretch of holders) for (const item of itemsIn(transaction, stretch)) item.deleted = false;
      if (holders.length > 0) undone = yield* this.#shown(type);
      let target = yield* rejoinLines(ends, undone);
      // Elsewhere, white space is undone exactly, like any other character.
      const isTorn = target !== undone || holders.length > 0 || all.some(({ lastMove }) => lastMove);
      if (isTorn || (yield* isGlued(ends, target))) target = yield* respace(ends, target);
      const placed = yield* replaceLines(ends.present, yield* target.outlined(format), stateAt);
      if (placed !== target) target = yield* respace(ends, placed);
      if (target.text !== undone.text) yield* arrange(transaction, type, target.stretches);
    }
  }

  *#stretchesOf(items: readonly Y.Item[]): Work<Stretch[]> {
    return (yield* mapping(items, (item) => [...this.timeline.stretchesOf(item)])).flat();
  }

  *#shown(type: Type): Work<TextState> {
    return new TextState(yield* this.#stretchesOf(allItems(type).filter(({ deleted }) => !deleted)));
  }
}

/** Splits items so that some hold exactly a stretch. White space that no member wrote gets an item that is in no store. */
function itemsIn(transaction: Y.Transaction, { id, origin, text }: Stretch): Y.Item[] {
  if (!id) {
    const unused = Y.createID(origin.client, nextClock(transaction.doc, origin.client));
    return [new Y.Item(unused, null, null, null, null, null, null, new Y.ContentString(text))];
  }
  const items: Y.Item[] = [];
  const clients = new Map([[id.client, [{ clock: id.clock, len: text.length }]]]);
  Y.iterateDeletedStructs(transaction, { clients }, (item) => item instanceof Y.Item && items.push(item));
  return items;
}

/** Makes a text show these stretches. Deleted characters stay with the words that they touch, since anchors name them. */
function* arrange(transaction: Y.Transaction, type: Type, stretches: readonly Stretch[]): Work {
  const shown = (yield* mapping(stretches, (stretch) => itemsIn(transaction, stretch))).flat();
  const groups = new Map(shown.map((item): [Y.Item, Y.Item[]] => [item, [item]]));
  let loose: Y.Item[] = [];
  let touched: Y.Item[] | undefined;
  yield* mapping(allItems(type), (item) => {
    (touched && !groups.has(item) ? touched : loose).push(item);
    if (!groups.has(item)) {
      if (!item.deleted) touched = undefined;
      item.deleted = true;
      return;
    }
    groups.set(item, loose);
    touched = /\S/.test(item.content instanceof Y.ContentString ? item.content.str.slice(-1) : '') ? loose : undefined;
    loose = [];
  });
  const order = [...[...groups.values()].flat(), ...loose];
  yield* link({ type, key: null }, order);
}
