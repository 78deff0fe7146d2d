import { countsOf } from '../base/arrays.js';
import { offThread, type Work } from '../base/slices.js';
import { NO_FORMATS } from '../yjs/type-content.js';
import { enclosingItem, parentOf, type Type } from '../yjs/types.js';
import { childrenOf, isBlank, isText, type Kind, kindOf, nameOf, shownAttributes } from './nodes.js';
import { type Attributes, NODE, type Parsed, parseBlocks, refusal } from './parse.js';
import type { Marked } from './stand-ins.js';
import {
  BETWEEN,
  reformatted,
  textOf,
  type Unit,
  unitsOf,
  type Wanted,
  type Written,
  wantedOf,
  writtenOf,
} from './units.js';
import type { Vocabulary } from './vocabulary.js';
import { fill, insertion, newNode, nodeFor, removal, retext, type Step, setAttributes } from './writing.js';

// Edits that add, remove or change blocks. The Markdown is read as it was and as it is to be, and only what differs
// between those two is written.

/** A node of the fragment that the Markdown shows. */
interface Present {
  readonly node: Type;
  readonly children: readonly Present[];
  readonly units?: readonly Unit[];
}

interface Planned {
  readonly kind: Kind;
  readonly attributes: Attributes;
  readonly children: readonly Planned[];
  readonly written?: readonly Written[];
  wanted?: readonly Wanted[];
}

function* plannedOf(parsed: readonly Parsed[], nodes: Iterator<Type, undefined>): Work<Planned[]> {
  const planned: Planned[] = [];
  for (const { kind, attributes, pieces, children } of parsed) {
    planned.push({
      kind,
      attributes,
      ...(pieces && { written: writtenOf(pieces, nodes) }),
      children: yield* plannedOf(children, nodes),
    });
    yield;
  }
  return planned;
}

const leavesOf = (node: Planned): Planned[] => (node.written ? [node] : node.children.flatMap(leavesOf));
const hasStray = (node: Parsed): boolean => node.stray === true || node.children.some(hasStray);

/** A table's first row is its head in Markdown, whatever its cells are. */
const shapeOf = (kind: Kind | undefined): Kind | undefined => (kind === 'header' ? 'cell' : kind);

/** A node without content that stands between blocks, such as an image. Markdown has it as a paragraph. */
const isFigure = (node: Type): boolean => [undefined, 'image'].includes(kindOf(node)) && childrenOf(node).length === 0;

function tooIntricate(node: Type): Error {
  return refusal(
    `Markdown does not show all of the "${nameOf(node) || 'text'}" node there, so its structure cannot be changed safely. Change words inside one paragraph at a time, or add blocks before or after it.`,
  );
}

/** The text of the nodes that change, unit by unit, with what the Markdown says of each. */
interface Listed {
  readonly units: (Unit | undefined)[];
  readonly before: Written[];
}

/** Pairs a node with what its Markdown reads as, and lists its text. Throws unless the two agree. */
function* presentOf(node: Type, read: Planned | undefined, listed: Listed): Work<Present> {
  yield;
  if (!read || (isFigure(node) ? 'paragraph' : shapeOf(kindOf(node))) !== shapeOf(read.kind)) throw tooIntricate(node);
  if (read.written) {
    const own = isFigure(node)
      ? [{ character: NODE, formats: NO_FORMATS, leaf: node, holder: node, index: 0 }]
      : unitsOf(node);
    const text = read.kind === 'fence' ? textOf(own) : textOf(own).replace(/[\n\r]/g, ' ');
    const shown = textOf(read.written);
    // Markdown drops the white space at a paragraph's ends.
    const start = text.indexOf(shown);
    if (start < 0 || text.trim() !== shown.trim()) throw tooIntricate(node);
    for (const [nth, written] of [...read.written, BETWEEN, BETWEEN].entries()) {
      listed.units.push(written === BETWEEN ? undefined : own[start + nth]);
      listed.before.push(written);
    }
    return { node, children: [], units: own };
  }
  const all = childrenOf(node);
  const isRequired = read.children[0]?.written?.length === 0;
  const shown = all.filter((child, nth) => (nth === 0 && isRequired) || !isBlank(child));
  if (shown.length !== read.children.length) throw tooIntricate(node);
  const children: Present[] = [];
  for (const [nth, child] of shown.entries()) children.push(yield* presentOf(child, read.children[nth], listed));
  return { node, children };
}

class Planner {
  readonly steps: Step[] = [];

  constructor(readonly vocabulary: Vocabulary) {}

  /** Writes a new node with all that is in it. */
  *add(parent: Type, left: Type | undefined, planned: Planned): Work<Type> {
    const { vocabulary } = this;
    const figure = this.#figureOf(planned);
    const node = figure ? nodeFor(figure, vocabulary) : newNode(planned.kind, planned.attributes, vocabulary);
    this.#check(planned);
    this.steps.push(insertion(parent, left, node));
    if (planned.written && !figure) this.#take(fill(node, undefined, this.#contentOf(planned), vocabulary));
    let last: Type | undefined;
    for (const child of planned.children) last = yield* this.add(node, last, child);
    yield;
    return node;
  }

  /** Turns neighbouring nodes into others. One stays if a new one of its kind has its words, or takes its place. */
  *reconcile(parent: Type, start: Type | undefined, present: readonly Present[], planned: readonly Planned[]): Work {
    const places = new Map(present.map(({ node }, nth) => [node, nth]));
    const origins: (number | undefined)[] = [];
    for (const one of planned) origins.push(yield* originOf(one, parent, places));
    const claimed = new Set(origins);
    let [left, next] = [start, 0];
    for (const [nth, one] of planned.entries()) {
      const origin = origins[nth] ?? -1;
      const fits = (place: number): boolean => this.#fits(present[place], one);
      // Words that came from far ahead were moved, and all that is between them stays.
      const skips = origin > next && (origins[nth + 1] ?? Infinity) < origin && (origins[nth + 1] ?? -1) >= next;
      const place = origin >= next && !skips && fits(origin) ? origin : !claimed.has(next) && fits(next) ? next : -1;
      const old = present[place];
      if (!old) {
        left = yield* this.add(parent, left, one);
        continue;
      }
      for (const { node } of present.slice(next, place)) this.steps.push(removal(node));
      yield* this.#change(old, one);
      [left, next] = [old.node, place + 1];
    }
    for (const { node } of present.slice(next)) this.steps.push(removal(node));
  }

  *#change({ node, units, children }: Present, planned: Planned): Work {
    const shown: Readonly<Record<string, unknown>> = shownAttributes(node);
    const changed = Object.entries(planned.attributes).filter(([key, value]) => shown[key] !== value);
    if (changed.length > 0) this.steps.push(() => setAttributes(node, nameOf(node), Object.fromEntries(changed)));
    this.#check(planned);
    if (!units) yield* this.reconcile(node, undefined, children, planned.children);
    else if (!isFigure(node)) {
      const wanted = this.#contentOf(planned);
      const [text, first, last] = [textOf(units), wanted[0]?.was, wanted.at(-1)?.was];
      const edge = (from: number, to?: number): Wanted[] => units.slice(from, to).map((was) => ({ ...was, was }));
      // The white space at its ends, which the Markdown did not show, may be where someone is typing.
      const [from, to] = [text.length - text.trimStart().length, text.trimEnd().length];
      const lead = first && first === units[from] ? edge(0, from) : [];
      const trail = last && last === units[to - 1] ? edge(to) : [];
      this.#take(retext(node, units, [...lead, ...wanted, ...trail], this.vocabulary));
    }
    yield;
  }

  #take(steps: readonly Step[]): void {
    for (const step of steps) this.steps.push(step);
  }

  #check({ kind, children }: Planned): void {
    if (
      kind === 'task' &&
      !this.vocabulary.hasNestedTasks &&
      children.some((child) => child.kind !== 'paragraph' || this.#figureOf(child))
    )
      throw refusal('its tasks are not known to hold anything but paragraphs. Do not nest blocks in a task.');
    if (kind === 'item' && children[0] && this.#figureOf(children[0]))
      throw refusal('a list item must begin with text. Put words before the image.');
  }

  #contentOf({ kind, written = [], wanted }: Planned): readonly Wanted[] {
    let last: { marks: object; formats: Wanted['formats'] } | undefined;
    const content =
      wanted ??
      written.map(({ marks, ...unit }) => {
        if (last?.marks !== marks) last = { marks, formats: reformatted(NO_FORMATS, {}, marks, this.vocabulary) };
        return { ...unit, formats: last.formats };
      });
    if (content.some(({ node }) => node && (kind === 'fence' || (!('kind' in node) && standsAlone(node)))))
      throw refusal('a node cannot go where the edit would put it. Leave it where it is, or remove it.');
    return kind === 'fence' ? content.map((unit) => ({ ...unit, formats: NO_FORMATS })) : content;
  }

  #figureOf({ kind, written }: Planned): Written['node'] {
    const node = kind === 'paragraph' && written?.length === 1 ? written[0]?.node : undefined;
    const isBlock =
      node && ('kind' in node ? node.kind === 'image' && !this.vocabulary.hasInlineImages : standsAlone(node));
    return isBlock ? node : undefined;
  }

  #fits(present: Present | undefined, planned: Planned): boolean {
    if (!present) return false;
    const figure = this.#figureOf(planned);
    return figure ? figure === present.node : shapeOf(kindOf(present.node)) === shapeOf(planned.kind);
  }
}

function parentNode(node: Type): Type | undefined {
  const item = enclosingItem(node);
  return item ? parentOf(item) : undefined;
}

function standsAlone(node: Type): boolean {
  const parent = parentNode(node);
  return !parent || !(['paragraph', 'heading'].includes(kindOf(parent) ?? '') || childrenOf(parent).some(isText));
}

/** The place of the child of `parent` from which a planned node has most of its words. */
function* originOf(planned: Planned, parent: Type, places: ReadonlyMap<Type, number>): Work<number | undefined> {
  const counts = new Map<number, number>();
  for (const { wanted = [] } of leavesOf(planned)) {
    for (const [leaf, count] of countsOf(wanted.flatMap(({ was }) => (was?.character.trim() ? was.leaf : [])))) {
      let node: Type | undefined = leaf;
      while (node && parentNode(node) !== parent) node = parentNode(node);
      const place = node && places.get(node);
      if (place !== undefined) counts.set(place, (counts.get(place) ?? 0) + count);
    }
    yield;
  }
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** Gives each planned node that holds text its units: those that stay, those that move, and new ones. */
function* follow(
  old: readonly Planned[],
  planned: readonly Planned[],
  { units, before }: Listed,
  keepsMarks: boolean,
  vocabulary: Vocabulary,
): Work {
  const leaves = planned.flatMap(leavesOf);
  const after: Written[] = [];
  for (const { written = [] } of leaves) {
    for (const one of written) after.push(one);
    after.push(BETWEEN, BETWEEN);
    yield;
  }
  const wanted = yield* wantedOf({ units, before, after }, vocabulary);
  /** Where the old paragraph with a text begins, unless there are several. */
  const starts = new Map<string, number | undefined>();
  let start = 0;
  for (const { written = [] } of old.flatMap(leavesOf)) {
    const text = textOf(written);
    starts.set(text, starts.has(text) ? undefined : start);
    start += written.length + 2;
    yield;
  }
  start = 0;
  for (const leaf of leaves) {
    const { written = [] } = leaf;
    const moved = starts.get(textOf(written));
    leaf.wanted = wanted.slice(start, start + written.length).map((one, nth) => {
      // A paragraph that only moved has the marks that it had.
      const at = moved === undefined || one.node ? -1 : moved + nth;
      const was = units[at] ?? one.was;
      if (was && keepsMarks) return { ...one, was, formats: was.formats };
      if (!was || was === one.was) return one;
      return {
        ...one,
        was,
        formats: reformatted(was.formats, before[at]?.marks ?? {}, written[nth]?.marks ?? {}, vocabulary),
      };
    });
    start += written.length + 2;
    yield;
  }
}

export interface Restructuring {
  /** The fragment, or a list of which only some items change. */
  readonly parent: Type;
  /** Its children that change, and the one before them. */
  readonly nodes: readonly Type[];
  readonly left: Type | undefined;
  readonly before: Marked;
  readonly after: Marked;
  /** Whether the words that stay keep their marks, whatever the new Markdown says. */
  readonly keepsMarks?: boolean;
  /** Whether the edit begins or ends inside a mark, which a delimiter without a partner would then be left of. */
  readonly insideMark?: boolean;
}

/** It gives nothing if `parent` is a list, and the change is not only to its items. */
export function* restructure(change: Restructuring, vocabulary: Vocabulary): Work<Step[] | undefined> {
  function* read({ markdown, nodes }: Marked): Work<Planned[]> {
    const parsed = yield* offThread(markdown.length, parseBlocks, markdown);
    if (change.insideMark && parsed.some(hasStray)) throw cutsMark();
    return yield* plannedOf(parsed, nodes.values());
  }
  let [old, planned]: [readonly Planned[], readonly Planned[]] = [
    yield* read(change.before),
    yield* read(change.after),
  ];
  const kind = kindOf(change.parent);
  if (kind) {
    const [[was], [list, more]] = [old, planned];
    if (was?.kind !== kind || list?.kind !== kind || more || list.attributes.start !== was.attributes.start)
      return undefined;
    [old, planned] = [was.children, list.children];
  }
  const [listed, present]: [Listed, Present[]] = [{ units: [], before: [] }, []];
  for (const [nth, node] of change.nodes.entries()) present.push(yield* presentOf(node, old[nth], listed));
  if (present.length > 0) yield* follow(old, planned, listed, change.keepsMarks === true, vocabulary);
  const planner = new Planner(vocabulary);
  yield* planner.reconcile(change.parent, change.left, present, planned);
  return planner.steps;
}

/** Plans new top-level blocks after a node, or without one, at the start. */
export function* planBlocks(
  root: Type,
  left: Type | undefined,
  markdown: string,
  vocabulary: Vocabulary,
): Work<Step[]> {
  const [before, after] = [
    { markdown: '', nodes: [] },
    { markdown, nodes: [] },
  ];
  return (yield* restructure({ parent: root, nodes: [], left, before, after }, vocabulary)) ?? [];
}

export const cutsMark = (): Error =>
  refusal(
    'the edit would cut bold text, a link or another mark in two. Quote all of the marked words, with their Markdown.',
  );
