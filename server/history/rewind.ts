import * as Y from 'yjs';
import { type Anchors, TextAnchors } from '../../shared/annotations/anchors.js';
import { anchorsIn } from '../../shared/annotations/annotated.js';
import { ANNOTATION_KINDS, isAnnotationKind } from '../../shared/annotations/kinds.js';
import { canonicalJson, compareText, type Json, textOf } from '../../shared/base/json.js';
import { sameJson } from '../../shared/base/large-json.js';
import { addressOf, rootName } from '../../shared/base/roots.js';
import { mapping, offThread, type Work } from '../../shared/base/slices.js';
import { alignLong } from '../../shared/merge/align-long.js';
import { patchOf } from '../../shared/merge/patch.js';
import { blame } from '../../shared/state/blame.js';
import { hasContent } from '../../shared/state/content.js';
import { Counter } from '../../shared/state/counter.js';
import { scanningList } from '../../shared/state/elements.js';
import { isMoveRecord } from '../../shared/state/moves.js';
import { writePatch } from '../../shared/state/patches.js';
import { winnersIn, writeRegister } from '../../shared/state/register.js';
import type { Source } from '../../shared/state/source.js';
import { readText } from '../../shared/yjs/characters.js';
import { CHUNK_VALUES } from '../../shared/yjs/chunks.js';
import { Cursor } from '../../shared/yjs/cursor.js';
import { listRoot, textRoot } from '../../shared/yjs/roots.js';
import { liveItems } from '../../shared/yjs/type-content.js';
import type { Context } from '../dispatch/context.js';
import { type AttributedWriter, writeAttributed } from './attributed-writer.js';
import { overwrite } from './overwrite.js';

/** The partition of the annotated texts, as the annotations knew it and as it is now. They hold the same texts. */
type Texts = { readonly from: Source; readonly to: Source };

/** Gives the name that a root takes, or with `key`, the name that this key of a map takes. */
export type Renaming = (root: string, key?: string) => string;

const SAME_NAMES: Renaming = (root, key) => key ?? root;

export interface RewindOptions {
  /** The names under which to write the target's content. Only for a partition that is empty. */
  readonly renaming?: Renaming | undefined;
  /** By default, the texts that the annotations are about are in the same partition. */
  readonly texts?: Texts | undefined;
  /** Whether to take out of the annotations what the texts no longer have. */
  readonly erase?: boolean;
  /** Whose additions make up a counter's difference. */
  readonly counterAuthor: string;
  /** The roots to bring into line, and the keys of those that are maps. By default, all. */
  readonly only?: (root: string, key?: string) => boolean;
}

/** A root that was written, or one key of it. */
export type Change = { readonly root: string; readonly key?: string | undefined };

/**
 * Makes a partition hold what another document does, and gives what changed. It writes only the
 * difference, so cursors, authorship and concurrent edits hold wherever the two agree.
 */
export function* rewind(writer: AttributedWriter, target: Source, options: RewindOptions): Work<Change[]> {
  const { renaming } = options;
  const all = [...new Set([...target.doc.share.keys(), ...writer.source.doc.share.keys()])];
  // Looking at a root makes it, so there may be an empty one under a new name.
  const newNames = new Set(renaming && all.flatMap((root) => (renaming(root) === root ? [] : renaming(root))));
  const roots = all.filter((root) => !newNames.has(root) && (options.only?.(root) ?? true)).sort(compareText);
  // Annotations are anchored in texts, so they go last.
  const isLast = (root: string): boolean => writer.roots.annotationsIn(writer.source.name, root) !== undefined;
  const changed: Change[] = [];
  for (const root of [...roots.filter((root) => !isLast(root)), ...roots.filter(isLast)]) {
    const keys = yield* rewindRoot(writer, target, root, options);
    if (keys === true) changed.push({ root });
    else for (const key of keys || []) changed.push({ root, key });
    yield;
  }
  return changed;
}

/** Rewinds the partition that has the target's name, as one update. */
export const rewindTo = (context: Context, target: Source, options: RewindOptions): Promise<Change[]> =>
  context.run(writeAttributed(context, target.name, (writer) => rewind(writer, target, options)));

type Keys = (string | undefined)[];

/** Gives whether it changed, or which of its keys did. */
function* rewindRoot(
  writer: AttributedWriter,
  target: Source,
  root: string,
  options: RewindOptions,
): Work<boolean | Keys> {
  const { kind, name } = addressOf(root);
  const { texts = { from: target, to: writer.source }, erase, renaming = SAME_NAMES } = options;
  const reanchor = reanchorFor(writer, root, texts, renaming, erase);
  const into = addressOf(renaming(root)).name;
  switch (kind) {
    case 'value':
    case 'map':
      return yield* rewindRegisters(writer, target, root, kind === 'map', reanchor, options);
    case 'counter':
      return rewindCounter(writer, target, name, options.counterAuthor);
    case 'list':
      return yield* rewindList(writer, target, name, into, reanchor);
    case 'text':
      return yield* rewindText(writer, target, name, into);
    case 'doc':
      return yield* overwrite(writer, target, root);
  }
}

/** Asking for a root makes it, and the names of emptied roots are among what a purge erases. */
const anchorsAt = ({ doc }: Source, name: string): Anchors =>
  hasContent(doc, name) || doc.share.has(rootName('text', name)) ? anchorsIn(doc, name) : new TextAnchors(new Y.Text());

/** Turns an item or entry into the one that must be written. */
type Reanchor = (value: Json) => Json;

/** The `Reanchor` for one root. It changes only annotations. */
function reanchorFor(
  writer: AttributedWriter,
  root: string,
  texts: Texts,
  renaming: Renaming,
  erase = false,
): Reanchor {
  const found = writer.roots.annotationsIn(writer.source.name, root);
  if (!found || !isAnnotationKind(found.kind)) return (value) => value;
  const [kind, text] = [ANNOTATION_KINDS[found.kind], found.text];
  const into = addressOf(renaming(rootName('text', text))).name;
  let from: Anchors | undefined;
  let reading: { to: Anchors; transaction: Y.Transaction } | undefined;
  return (value) => {
    from ??= anchorsAt(texts.from, text);
    // Yjs joins items between transactions.
    if (reading?.transaction !== writer.transaction)
      reading = { to: anchorsAt(texts.to, into), transaction: writer.transaction };
    const anchored = kind.reanchor(value, from, reading.to);
    return erase ? kind.redact(anchored, reading.to) : anchored;
  };
}

function* rewindRegisters(
  writer: AttributedWriter,
  target: Source,
  root: string,
  keyed: boolean,
  reanchor: Reanchor,
  { only, renaming = SAME_NAMES }: RewindOptions,
): Work<Keys> {
  const { doc } = writer.source;
  const map = doc.getMap(renaming(root));
  const [have, want] = [yield* winnersIn(map, keyed), yield* winnersIn(target.doc.getMap(root), keyed)];
  const changed: Keys = [];
  function* keys(): Generator<string | undefined> {
    yield* have.keys();
    for (const key of want.keys()) if (!have.has(key)) yield key;
  }
  for (const key of keys()) {
    yield;
    if (only?.(root, key) === false) continue;
    const wanted = want.get(key);
    const value = wanted?.value === undefined ? undefined : reanchor(wanted.value);
    if (yield* sameJson(have.get(key)?.value, value)) continue;
    changed.push(key);
    const { client = 0 } = (wanted ?? have.get(key))?.id ?? {};
    writer.as((wanted ? target : writer.source).authorOf(client));
    // A write that has not seen this one reaches the log after it, and must not be undone by it.
    writeRegister(
      { map, key: key && renaming(root, key) },
      doc.clientID,
      value === undefined ? undefined : textOf(value),
      { yields: true },
    );
  }
  return changed;
}

function rewindCounter(writer: AttributedWriter, target: Source, name: string, author: string): boolean {
  const counter = new Counter(writer.source, name);
  const wanted = new Counter(target, name).get();
  if (wanted === counter.get()) return false;
  writer.as(author);
  counter.moveTo(wanted);
  return true;
}

function* rewindList(
  writer: AttributedWriter,
  target: Source,
  name: string,
  into: string,
  reanchor: Reanchor,
): Work<boolean> {
  const array = listRoot(writer.source.doc, into);
  const have = [...(yield* scanningList(array)).elements];
  const want: { item: Json; author: string }[] = [];
  for (const { value, client } of (yield* scanningList(listRoot(target.doc, name))).elements) {
    want.push({ item: reanchor(value), author: target.authorOf(client) });
    yield;
  }
  const blocks =
    have.length === 0 && want.length > 0
      ? [{ from: 0, to: 0, start: 0, end: want.length }]
      : yield* alignLong(
          yield* mapping(have, ({ value, client }) => canonicalJson([value, writer.source.authorOf(client)])),
          yield* mapping(want, ({ item, author }) => canonicalJson([item, author])),
        );
  const { length } = array;
  const cursor = new Cursor(writer, array);
  let passed = 0;
  for (const { from, to, start, end } of blocks) {
    for (const { offset } of have.slice(from, to)) {
      yield* cursor.keep(offset - passed);
      yield* cursor.remove(1);
      passed = offset + 1;
    }
    if (from === to) {
      const offset = have[from]?.offset ?? length;
      yield* cursor.keep(offset - passed);
      passed = offset;
    }
    let run: string[] = [];
    for (const [nth, { item, author }] of want.slice(start, end).entries()) {
      run.push(JSON.stringify(item));
      if (run.length === CHUNK_VALUES || start + nth + 1 === end || want[start + nth + 1]?.author !== author) {
        writer.as(author);
        cursor.insert(new Y.ContentAny(run));
        run = [];
      }
      yield;
    }
  }
  return blocks.length > 0;
}

function* rewindText(writer: AttributedWriter, target: Source, name: string, into: string): Work<boolean> {
  const text = textRoot(writer.source.doc, into);
  const wanted = textRoot(target.doc, name);
  const isRich = (of: Y.Text): boolean =>
    liveItems(of).some(({ content, parentSub }) => !(content instanceof Y.ContentString || isMoveRecord(parentSub)));
  if (isRich(text) || isRich(wanted))
    return yield* overwrite(writer, target, rootName('text', name), rootName('text', into));

  const [now, then] = [readText(text), readText(wanted)];
  if (now === then) return false;
  const patch =
    now === ''
      ? { edits: [{ index: 0, remove: 0, insert: then }], moves: [] }
      : yield* offThread(now.length + then.length, patchOf, now, then);
  yield* writePatch(writer, into, patch, yield* blame(target, name));
  return true;
}
