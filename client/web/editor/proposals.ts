import {
  type ChangeSpec,
  type EditorState,
  StateEffect,
  StateField,
  type Text,
  type Transaction,
} from '@codemirror/state';

// While a person suggests, their own proposed words are part of the editor's document, each behind the passage that it
// would replace. So the cursor, the clipboard and input methods treat them as any other words. An `index` counts in the
// shared text, and a `position` in the editor.

/** Words for the passage between two indexes. */
export interface Proposal {
  readonly from: number;
  readonly to: number;
  readonly proposed: string;
  /** Of the suggestion that stores it. */
  readonly id?: string | undefined;
  readonly note?: string | undefined;
}

/** The transaction that has this also puts their words into the document. They are in order, and none overlap. */
export const setProposals = StateEffect.define<readonly Proposal[]>();

export const proposals = StateField.define<readonly Proposal[]>({
  create: () => [],
  update: (old, { effects }) => effects.find((effect) => effect.is(setProposals))?.value ?? old,
});

/** Each with its positions: the struck passage runs from `start` to `middle`, and the new words from there to `end`. */
export function laidOut(list: readonly Proposal[]) {
  let shift = 0;
  return list.map((proposal) => {
    const { from, to, proposed } = proposal;
    const place = { proposal, start: from + shift, middle: to + shift, end: to + shift + proposed.length };
    shift += proposed.length;
    return place;
  });
}

/** The position of an index: with `side` 1 behind any words that are proposed just there, and with -1 before them. */
export const positionOf = (state: EditorState, index: number, side: -1 | 1): number =>
  state
    .field(proposals)
    .reduce((sum, { to, proposed }) => sum + (to < index || (to === index && side > 0) ? proposed.length : 0), index);

export const indexAt = (state: EditorState, position: number): number =>
  laidOut(state.field(proposals)).reduce(
    (index, { middle, end }) => index - Math.max(0, Math.min(position, end) - middle),
    position,
  );

/** The least changes that turn a document with some proposed words into one with others. */
export function changesBetween(before: readonly Proposal[], after: readonly Proposal[]): ChangeSpec[] {
  const [old, fresh] = [wordsByIndex(before), wordsByIndex(after)];
  let shift = 0;
  return [...new Set([...old.keys(), ...fresh.keys()])]
    .sort((a, b) => a - b)
    .map((index) => {
      const [was, is, start] = [old.get(index) ?? '', fresh.get(index) ?? '', index + shift];
      shift += was.length;
      const shortest = Math.min(was.length, is.length);
      let [head, tail] = [0, 0];
      while (head < shortest && was[head] === is[head]) head++;
      while (head + tail < shortest && was.at(-1 - tail) === is.at(-1 - tail)) tail++;
      return { from: start + head, to: start + was.length - tail, insert: is.slice(head, is.length - tail) };
    });
}

function wordsByIndex(list: readonly Proposal[]): Map<number, string> {
  const words = new Map<number, string>();
  for (const { to, proposed } of list) words.set(to, (words.get(to) ?? '') + proposed);
  return words;
}

interface Stretch {
  readonly start: number;
  end: number;
  readonly unmade: Proposal[];
  edited: boolean;
}

/** What a transaction edits, with the proposals that it touches. */
function stretchesOf({ startState, changes }: Transaction): Stretch[] {
  const parts = laidOut(startState.field(proposals)).map(
    ({ start, end, proposal }): Stretch => ({ start, end, unmade: [proposal], edited: false }),
  );
  changes.iterChangedRanges((start, end) => parts.push({ start, end, unmade: [], edited: true }));
  const joined: Stretch[] = [];
  for (const part of parts.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (!last || last.end < part.start) joined.push(part);
    else {
      last.end = Math.max(last.end, part.end);
      last.unmade.push(...part.unmade);
      last.edited ||= part.edited;
    }
  }
  return joined.filter(({ edited }) => edited);
}

/** A part of a document, leaving out some ranges, which are in order. */
function without(doc: Text, ranges: readonly [number, number][], from: number, to: number): string {
  let [words, at] = ['', from];
  for (const [start, end] of ranges.filter(([start, end]) => start < to && end > from)) {
    words += doc.sliceString(at, Math.max(at, start));
    at = Math.min(end, to);
  }
  return words + doc.sliceString(at, to);
}

/** Reads a transaction's new document without what is struck in it. */
function unstruck({ startState, changes, newDoc }: Transaction): (from: number, to: number) => string {
  const places = laidOut(startState.field(proposals));
  const struck: [number, number][] = [];
  changes.iterGaps((old, fresh, length) => {
    for (const { start, middle } of places) {
      const [from, to] = [Math.max(start, old), Math.min(middle, old + length)];
      if (from < to) struck.push([from - old + fresh, to - old + fresh]);
    }
  });
  return (from, to) => without(newDoc, struck, from, to);
}

/** The shared text between two positions. */
function passageIn(state: EditorState, from: number, to: number): string {
  const places = laidOut(state.field(proposals));
  return without(
    state.doc,
    places.map(({ middle, end }) => [middle, end]),
    from,
    to,
  );
}

/** A proposal, and those that it takes the place of. One that is `idle` proposes the very words that are there. */
export interface Revision {
  readonly made: Proposal;
  readonly unmade: readonly Proposal[];
  readonly idle: boolean;
}

/** An edit as proposals, and where its selection is once the editor shows those instead. */
export function asProposals(transaction: Transaction, keepsIdle: boolean) {
  const { startState, changes, newSelection } = transaction;
  const read = unstruck(transaction);
  const stretches = stretchesOf(transaction).map(({ start, end, unmade }) => {
    const [from, to] = [indexAt(startState, start), indexAt(startState, end)];
    const [first, last] = [changes.mapPos(start, -1), changes.mapPos(end, 1)];
    const made = { from, to, proposed: read(first, last), note: unmade.find(({ note }) => note)?.note };
    return { first, last, made, unmade, idle: made.proposed === passageIn(startState, start, end) };
  });
  const backward = transaction.isUserEvent('delete.backward');
  const moved = (position: number): number => {
    let shift = 0;
    for (const { first, last, made, idle } of stretches) {
      if (position < first) break;
      const struck = idle && !keepsIdle ? 0 : made.to - made.from;
      // Backspace steps over what it strikes.
      if (position === first && backward) break;
      if (position <= last) return first + shift + struck + read(first, position).length;
      shift += struck + made.proposed.length - (last - first);
    }
    return position + shift;
  };
  const revisions: readonly Revision[] = stretches;
  return { revisions, anchor: moved(newSelection.main.anchor), head: moved(newSelection.main.head) };
}
