import * as Y from 'yjs';
import { blame } from '../../shared/history/blame.js';
import { addressOf } from '../../shared/history/roots.js';
import { align } from '../../shared/state/align.js';
import { readText, textRoot } from '../../shared/state/characters.js';
import { Counter } from '../../shared/state/counter.js';
import { diffText } from '../../shared/state/diff.js';
import { canonicalJson, compareText, type Json } from '../../shared/state/json.js';
import { scanList } from '../../shared/state/list.js';
import { type Candidate, candidatesOf, scanRegisters, writeRegister } from '../../shared/state/register.js';
import type { Source } from '../../shared/state/source.js';
import { followDraft } from './comments.js';
import { fingerprint, liveItems, overwrite } from './overwrite.js';
import type { Pen } from './pen.js';

export interface RewindOptions {
  /** Whose additions make up a counter's difference. */
  readonly counterAuthor: string;
  /** The roots to bring into line. By default, all. */
  readonly only?: (root: string) => boolean;
  /** Changes an item of a list on its way in, or leaves it out. */
  readonly adapt?: (list: string, item: Json) => Json | undefined;
}

/**
 * Makes a partition hold what another document does, and gives the roots that changed. It writes only the
 * difference, so cursors, authorship and concurrent edits hold wherever the two agree.
 */
export function rewind(pen: Pen, model: Source, options: RewindOptions): string[] {
  const roots = [...new Set([...model.doc.share.keys(), ...pen.source.doc.share.keys()])]
    .filter((root) => options.only?.(root) ?? true)
    .sort(compareText);
  // Comments are anchored in texts, so lists go last.
  const isList = (root: string): boolean => addressOf(root).kind === 'list';
  return [...roots.filter((root) => !isList(root)), ...roots.filter(isList)].filter((root) => {
    const { kind, name } = addressOf(root);
    if (kind === 'value' || kind === 'map') return rewindRegisters(pen, model, root, kind === 'map');
    if (kind === 'counter') return rewindCounter(pen, model, name, options.counterAuthor);
    if (kind === 'list') return rewindList(pen, model, name, options.adapt);
    return kind === 'text' ? rewindText(pen, model, name) : rewindWhole(pen, model, root);
  });
}

function rewindRegisters(pen: Pen, model: Source, root: string, keyed: boolean): boolean {
  const { doc } = pen.source;
  const map = doc.getMap(root);
  const winnersOf = (of: Y.Map<unknown>): Map<string | undefined, Candidate | undefined> =>
    keyed ? scanRegisters(of, true).winners : new Map([[undefined, candidatesOf({ map: of, key: undefined })[0]]]);
  const [have, want] = [winnersOf(map), winnersOf(model.doc.getMap(root))];
  const differing = [...new Set([...have.keys(), ...want.keys()])].filter(
    (key) => canonicalJson(have.get(key)?.value) !== canonicalJson(want.get(key)?.value),
  );
  for (const key of differing) {
    const wanted = want.get(key);
    const { client = 0 } = (wanted ?? have.get(key))?.id ?? {};
    pen.as((wanted ? model : pen.source).authorOf(client));
    // A write that has not seen this one reaches the log after it, and must not be undone by it.
    writeRegister({ map, key }, doc.clientID, JSON.stringify(wanted?.value), { yields: true });
  }
  return differing.length > 0;
}

function rewindCounter(pen: Pen, model: Source, name: string, author: string): boolean {
  const counter = new Counter(pen.source, name);
  const difference = new Counter(model, name).get() - counter.get();
  if (difference === 0) return false;
  pen.as(author);
  counter.add(difference);
  return true;
}

function rewindList(pen: Pen, model: Source, name: string, adapt: RewindOptions['adapt']): boolean {
  const array = pen.source.doc.getArray(`list:${name}`);
  const have = scanList(array).elements;
  const want = scanList(model.doc.getArray(`list:${name}`)).elements.flatMap(({ value, client }) => {
    const anchored = followDraft(name, value, model.doc, pen.source.doc);
    const item = adapt ? adapt(name, anchored) : anchored;
    return item === undefined ? [] : { item, author: model.authorOf(client) };
  });
  const blocks = align(
    have.map(({ value, client }) => canonicalJson([value, pen.source.authorOf(client)])),
    want.map(({ item, author }) => canonicalJson([item, author])),
  );
  for (const { from, to, start, end } of blocks.toReversed()) {
    const offset = have[from]?.offset ?? array.length;
    for (const element of have.slice(from, to).reverse()) array.delete(element.offset);
    for (const [nth, { item, author }] of want.slice(start, end).entries()) {
      pen.as(author);
      array.insert(offset + nth, [JSON.stringify(item)]);
    }
  }
  return blocks.length > 0;
}

function rewindText(pen: Pen, model: Source, name: string): boolean {
  const text = textRoot(pen.source.doc, name);
  const wanted = textRoot(model.doc, name);
  const isRich = (of: Y.Text): boolean => liveItems(of).some(({ content }) => !(content instanceof Y.ContentString));
  if (isRich(text) || isRich(wanted)) return rewindWhole(pen, model, `text:${name}`);

  const edits = diffText(readText(text), readText(wanted));
  const spans = edits.length > 0 ? blame(model, name) : [];
  let shift = 0;
  let nth = 0;
  // Going from left to right, all before an edit is the model's already, so one index serves both.
  for (const { index, remove, insert } of edits) {
    let at = index + shift;
    const end = at + insert.length;
    text.delete(at, remove);
    for (let span = spans[nth]; span && at < end; span = spans[nth]) {
      const stop = Math.min(span.to, end);
      if (stop > at) {
        pen.as(span.author);
        text.insert(at, span.text.slice(at - span.from, stop - span.from));
        at = stop;
      }
      if (span.to <= at) nth++;
    }
    shift += insert.length - remove;
  }
  return edits.length > 0;
}

/** A root whose layout is not ours is replaced as a whole, if it differs at all. */
function rewindWhole(pen: Pen, model: Source, root: string): boolean {
  const [type, wanted] = [pen.source.doc.get(root), model.doc.get(root)];
  if (fingerprint(type) === fingerprint(wanted)) return false;
  overwrite(pen, type, wanted, model.authorOf);
  return true;
}
