import type { Work } from '../../../shared/base/slices.js';
import { TOP } from '../../../shared/merge/outline.js';
import { hasLetters, TextState } from './text-state.js';
import type { Stretch } from './text-timeline.js';
import { spaceBeside } from './words.js';

/** Gives the text as it was just after an update, with its lines, unless too many have been asked for. */
export type StateAt = (time: number) => Work<TextState | undefined>;

/** How far back a line's last neighbour that still stands is looked for. */
const LOOK_BACK = 64;

/** The undone headings, list items and the like that hold a line which another member has put there since. */
export function* holdersOf(present: TextState, target: TextState): Work<Stretch[]> {
  const held = new Set<number>();
  const { lines } = present;
  for (const [nth, { parent }] of lines.entries()) {
    yield;
    const key = parent === TOP ? undefined : present.keysOf(nth).find(hasLetters);
    if (!key || target.lineOf(key) === undefined) continue;
    const isPlacedSince = ({ written, lastMove }: Stretch): boolean => {
      if (key.written.time > written.time) return true;
      // A line that was only carried along with its holder was not put there.
      for (let move = key.lastMove; move && move.time > written.time; move = move.earlier)
        if (!move.undone && move.time !== lastMove?.time) return true;
      return false;
    };
    for (let outer = parent, line = lines[outer]; line; outer = line.parent, line = lines[outer]) {
      const [mark] = present.within({ from: line.from, to: line.from + 1 });
      if (!mark?.written.undone || target.indexOf(mark) !== undefined || !isPlacedSince(mark)) continue;
      held.add(outer);
      // The row of dashes is what makes a table.
      if (line.kind === 'table') held.add(outer + 1);
    }
  }
  return [...held].flatMap((nth) => (lines[nth] ? present.within(lines[nth]) : []));
}

/** The state in which a line got its place: when it was written, or last put under another line by a move that stands. */
function* placing(key: Stretch, stateAt: StateAt): Work<{ time: number; state: TextState | undefined }> {
  for (let move = key.lastMove; move; move = move.earlier) {
    if (move.undone) continue;
    const [old, state] = [yield* stateAt(move.time - 1), yield* stateAt(move.time)];
    const parentIn = (one: TextState): number => one.lines[one.lineOf(key) ?? -1]?.parent ?? TOP;
    if (!old || !state || old.lineIn(state, parentIn(old)) !== parentIn(state)) return { time: move.time, state };
  }
  return { time: key.written.time, state: yield* stateAt(key.written.time) };
}

/** Puts each line that another member placed, or that comes back, under the line that it was written under. */
export function* replaceLines(present: TextState, target: TextState, stateAt: StateAt): Work<TextState> {
  const { lines } = target;
  const parents = lines.map(({ parent }) => parent);
  const children = new Map<number, number[]>();
  for (const [nth, parent] of parents.entries()) if (!children.get(parent)?.push(nth)) children.set(parent, [nth]);
  const paragraphs = lines.map(({ paragraph }) => paragraph);

  /** A line's place in a state, as lines of the target. It is `joined` if no blank line parts it from the one before. */
  const placeIn = (state: TextState, key: Stretch) => {
    const nth = state.lineOf(key) ?? -1;
    const line = state.lines[nth];
    const parent = line && state.lineIn(target, line.parent);
    if (!line || parent === undefined) return undefined;
    for (let earlier = nth - 1; earlier > Math.max(line.parent, nth - LOOK_BACK); earlier--) {
      const other = state.lines[earlier];
      const after = other?.parent === line.parent ? state.lineIn(target, earlier) : undefined;
      if (after !== undefined && parents[after] === parent)
        return { parent, after, joined: other?.paragraph === line.paragraph && line.kind !== 'heading' };
    }
    return { parent, after: undefined, joined: false };
  };
  const isAt = (nth: number, place: ReturnType<typeof placeIn>): boolean =>
    !!place && place.parent === parents[nth] && (!place.joined || paragraphs[place.after ?? nth] === paragraphs[nth]);

  let changed = false;
  for (const [nth, line] of lines.entries()) {
    yield;
    const [key] = target.keysOf(nth);
    if (!key) continue;
    const stands = present.lineOf(key) !== undefined;
    if (stands && key.written.time === 0 && !key.lastMove) continue;
    const isAsNow = isAt(nth, placeIn(present, key));
    if (isAsNow && !key.lastMove) continue;
    const { time, state } = yield* placing(key, stateAt);
    const place = state && !(stands && time === 0) ? placeIn(state, key) : undefined;
    if (!place || isAt(nth, place)) continue;
    // Another member may have put a heading above it since.
    const holder = target.keysOf(line.parent)[0]?.written;
    if (holder && !holder.undone && holder.time > time && (isAsNow || !stands)) continue;
    let outer = place.parent;
    while (outer !== TOP && outer !== nth) outer = parents[outer] ?? TOP;
    if (outer === nth || place.after === nth) continue;

    const [from, to] = [children.get(line.parent) ?? [], children.get(place.parent) ?? []];
    from.splice(from.indexOf(nth), 1);
    let index = place.after === undefined ? 0 : to.indexOf(place.after) + 1;
    // A heading would take in the plain lines after it.
    while (line.kind === 'heading' && index < to.length && lines[to[index] ?? 0]?.kind !== 'heading') index++;
    children.set(place.parent, to.toSpliced(index, 0, nth));
    parents[nth] = place.parent;
    paragraphs[nth] = (place.joined ? paragraphs[place.after ?? nth] : undefined) ?? lines.length + nth;
    changed = true;
  }
  if (!changed) return target;

  const parts: Stretch[][] = [];
  const waiting = children.get(TOP)?.toReversed() ?? [];
  for (let nth = waiting.pop(); nth !== undefined; nth = waiting.pop()) {
    const stretches = target.within({ from: lines[nth - 1]?.to ?? 0, to: lines[nth]?.to ?? 0 });
    parts.push(nth === 0 && parts.length > 0 ? spaceBeside(stretches[0], '\n') : [], stretches);
    for (const child of children.get(nth)?.toReversed() ?? []) waiting.push(child);
    yield;
  }
  return new TextState([...parts.flat(), ...target.within({ from: lines.at(-1)?.to ?? 0, to: target.text.length })]);
}
