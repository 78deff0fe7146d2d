import * as Y from 'yjs';
import { insertItem } from '../yjs/insert.js';
import { type Formats, sameFormat } from '../yjs/type-content.js';
import { enclosingItem, type Type } from '../yjs/types.js';
import { childrenOf, isText, type Kind, kindOf, nameOf } from './nodes.js';
import { type Attributes, refusal } from './parse.js';
import type { Unit, Wanted } from './units.js';
import type { Vocabulary } from './vocabulary.js';

/** One small write. Whatever can be refused is refused while the steps are planned, so none of them throws. */
export type Step = (transaction: Y.Transaction) => void;

/** Yjs's declarations do not let its classes stand for `Type`. */
export const asType = (node: Y.XmlElement | Y.XmlText): Type => node as unknown as Type;
const asText = (node: Type): Y.XmlText => node as unknown as Y.XmlText;

export const insertion =
  (parent: Type, left: Type | undefined, node: Type): Step =>
  (transaction) =>
    insertItem(transaction, parent, null, left ? enclosingItem(left) : null, new Y.ContentType(node));

export const removal =
  (node: Type): Step =>
  (transaction) =>
    enclosingItem(node)?.delete(transaction);

export function setAttributes(
  node: Type | Y.XmlElement,
  name: string,
  attributes: Readonly<Record<string, unknown>>,
): void {
  for (const [key, value] of Object.entries(attributes)) {
    if (!(node instanceof Y.XmlElement)) return;
    const stored = key === 'start' && name === 'ordered_list' ? 'order' : key;
    if (value === '' && key === 'language') node.removeAttribute(key);
    // Editors keep numbers and booleans, which Yjs's declaration leaves out.
    else node.setAttribute(stored, value as string);
  }
}

function element(name: string, attributes: Readonly<Record<string, unknown>>): Y.XmlElement {
  const node = new Y.XmlElement(name);
  setAttributes(node, name, attributes);
  return node;
}

export const newNode = (kind: Kind, attributes: Attributes, vocabulary: Vocabulary): Type =>
  asType(element(vocabulary.nameFor(kind), attributes));

function copyOf(node: Type): Y.XmlElement | Y.XmlText {
  if (isText(node)) return asText(node).clone();
  const copy = element(nameOf(node), node instanceof Y.XmlElement ? node.getAttributes() : {});
  copy.insert(0, childrenOf(node).map(copyOf));
  return copy;
}

/** Yjs cannot move a node, so one that the fragment has is copied. */
export const nodeFor = (node: NonNullable<Wanted['node']>, vocabulary: Vocabulary): Type =>
  'kind' in node ? newNode(node.kind, node.attributes, vocabulary) : asType(copyOf(node));

const sameFormats = (a: Formats, b: Formats): boolean =>
  a === b || (a.size === b.size && [...a].every(([key, value]) => sameFormat(value, b.get(key))));

function insertInto(text: Y.XmlText, start: number, wanted: readonly Wanted[]): void {
  let [index, words] = [start, ''];
  for (const [nth, { character, formats }] of wanted.entries()) {
    const next = wanted[nth + 1];
    words += character;
    if (next && sameFormats(formats, next.formats)) continue;
    text.insert(index, words, Object.fromEntries(formats));
    [index, words] = [index + words.length, ''];
  }
}

/** Writes units as new children of a node that holds text. */
export function fill(leaf: Type, after: Type | undefined, wanted: readonly Wanted[], vocabulary: Vocabulary): Step[] {
  const steps: Step[] = [];
  let [left, start] = [after, 0];
  const add = (node: Type): Type => {
    steps.push(insertion(leaf, left, node));
    left = node;
    return node;
  };
  for (let nth = 0; nth <= wanted.length; nth++) {
    const node = wanted[nth]?.node;
    if (!node && nth < wanted.length) continue;
    const words = wanted.slice(start, nth);
    const text = words.length > 0 && asText(add(asType(new Y.XmlText())));
    if (text) steps.push(() => insertInto(text, 0, words));
    if (node && ('kind' in node ? node.kind : kindOf(node)) === 'image' && !vocabulary.hasInlineImages) {
      vocabulary.nameFor('image');
      throw refusal('its images cannot stand inside a line. Give the image a paragraph of its own.');
    }
    if (node) add(nodeFor(node, vocabulary));
    start = nth + 1;
  }
  return steps;
}

/** Deletes neighbouring units, from the last. */
function erase(units: readonly Unit[]): Step[] {
  const steps: Step[] = [];
  let length = 0;
  for (const [nth, { holder, index }] of units.entries()) {
    const count = ++length;
    if (units[nth + 1]?.holder === holder && units[nth + 1]?.index === index + 1) continue;
    steps.push(isText(holder) ? () => asText(holder).delete(index + 1 - count, count) : removal(holder));
    length = 0;
  }
  return steps.reverse();
}

/** Puts new units in the place of those from `from` to `to`. */
function splice(
  leaf: Type,
  all: readonly Unit[],
  from: number,
  to: number,
  fresh: Wanted[],
  vocabulary: Vocabulary,
): Step[] {
  const [removed, left, right] = [all.slice(from, to), all[from - 1], all[to]];
  const [first, second] = removed;
  if (fresh.length === 0) return erase(removed);
  if (fresh.every(({ node }) => !node)) {
    // New words go inside the old ones, so a comment anchored to either end of the old ones covers the new.
    const head = first && second?.holder === first.holder && /[\ud800-\udbff]/.test(first.character) ? 2 : 1;
    const inside = removed.length > 0 && first && isText(first.holder) ? removed[head - 1] : undefined;
    const behind = inside ?? (left && isText(left.holder) ? left : undefined);
    if (behind) {
      const write = (): void => insertInto(asText(behind.holder), behind.index + 1, fresh);
      const shifted = (unit: Unit): Unit =>
        unit.holder === behind.holder && unit.index > behind.index
          ? { ...unit, index: unit.index + fresh.length }
          : unit;
      return [write, ...erase(removed.map(shifted))];
    }
    if (right && isText(right.holder))
      return [() => insertInto(asText(right.holder), right.index, fresh), ...erase(removed)];
  }
  const words =
    left && isText(left.holder)
      ? fresh.splice(
          0,
          Math.max(
            0,
            fresh.findIndex(({ node }) => node),
          ),
        )
      : [];
  const write = (): void => left && insertInto(asText(left.holder), left.index + 1, words);
  return [...erase(removed), write, ...fill(leaf, left?.holder, fresh, vocabulary)];
}

function reformat(kept: readonly Wanted[]): Step[] {
  const steps: Step[] = [];
  let length = 0;
  for (const [nth, { was, formats }] of kept.entries()) {
    const [count, next] = [++length, kept[nth + 1]];
    const goesOn = was && next?.was?.holder === was.holder && next.was.index === was.index + 1;
    if (!was || (goesOn && next.formats === formats && next.was?.formats === was.formats)) continue;
    length = 0;
    const keys = [...was.formats.keys(), ...formats.keys()].filter((key) => was.formats.get(key) !== formats.get(key));
    const changes = Object.fromEntries(keys.map((key) => [key, formats.get(key) ?? null]));
    if (keys.length > 0) steps.push(() => asText(was.holder).format(was.index + 1 - count, count, changes));
  }
  return steps;
}

/** Gives a node that holds text other content. What stays is not written, so it keeps its ids, authors and comments. */
export function retext(leaf: Type, all: readonly Unit[], wanted: readonly Wanted[], vocabulary: Vocabulary): Step[] {
  const places = new Map(all.map((unit, nth) => [unit, nth]));
  const [kept, splices]: [Wanted[], Step[][]] = [[], []];
  let [done, fresh, hasNode]: [number, Wanted[], boolean] = [0, [], false];
  for (const one of wanted) {
    const place = (one.was && places.get(one.was)) ?? -1;
    // A node cannot stand inside a Y.XmlText, so the rest of that text is written again behind it.
    if (place < done || (hasNode && all[done - 1]?.holder === one.was?.holder)) {
      fresh.push(one);
      hasNode ||= one.node !== undefined;
      continue;
    }
    if (place > done || fresh.length > 0) splices.push(splice(leaf, all, done, place, fresh, vocabulary));
    kept.push(one);
    [done, fresh, hasNode] = [place + 1, [], false];
  }
  splices.push(splice(leaf, all, done, all.length, fresh, vocabulary));
  // From the end, so that earlier indexes hold.
  return [...reformat(kept), ...splices.reverse().flat()];
}
