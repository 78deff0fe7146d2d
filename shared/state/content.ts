import * as Y from 'yjs';
import { CoslateError, quote } from '../base/errors.js';
import { compareText, type Json } from '../base/json.js';
import { addressOf, type HandleKind, rootName } from '../base/roots.js';
import { atOnce, type Work } from '../base/slices.js';
import { fragmentsOf, type RichText } from '../rich/fragments.js';
import { DEFAULT_NAMES, nodeSpan } from '../rich/nodes.js';
import { type Run, readRuns } from '../yjs/character-ids.js';
import { readText } from '../yjs/characters.js';
import { holdsAnything, mapRoot, namesOf, textRoot } from '../yjs/roots.js';
import { childOf } from '../yjs/type-content.js';
import { firstItem, type Type } from '../yjs/types.js';
import { candidatesOf } from './register.js';

// A text's content is either a Y.Text, or a rich-text editor's Y.XmlFragment of the same name, which reads as Markdown.

/** The map that has, by a fragment's name, the nodes and marks of its editor. */
export const SCHEMAS = '@rich/schemas';

export const declaredIn = (doc: Y.Doc, key: string): Json | undefined =>
  doc.share.has(rootName('map', SCHEMAS)) ? candidatesOf({ map: mapRoot(doc, SCHEMAS), key })[0]?.value : undefined;

function firstLive(root: Type): Y.Item | null {
  let item = firstItem(root);
  while (item?.deleted) item = item.right;
  return item;
}

/** A Y.XmlText with attributes is a block of Slate or Lexical, whose root is no fragment. */
const isNode = (child: unknown): boolean =>
  child instanceof Y.XmlElement || (child instanceof Y.XmlText && Object.keys(child.getAttributes()).length === 0);

/** The root of a name, if it can be a fragment. */
export function editorRoot(doc: Y.Doc, name: string, isDeclared = false): Type | undefined {
  if (!(isDeclared || doc.share.has(name)) || addressOf(name).kind !== 'doc') return undefined;
  const root = doc.get(name);
  const isFragment = root.constructor === Y.XmlFragment;
  if (!(isFragment || root.constructor === Y.AbstractType)) return undefined;
  const first = firstLive(root);
  // A root that came in an update has no class, so only its content tells.
  const fits = first ? isNode(childOf(first)) : isDeclared || isFragment || firstItem(root) !== null;
  return fits ? root : undefined;
}

/**
 * The fragment that a text's name stands for. A plain text that has been written keeps its name, unless a schema is
 * declared. It keeps an editor's default name only while it has words.
 */
export function fragmentOf(doc: Y.Doc, name: string): Type | undefined {
  const isDeclared = declaredIn(doc, name) !== undefined;
  const root = editorRoot(doc, name, isDeclared);
  const plain = root && !isDeclared && doc.share.get(rootName('text', name));
  return plain && (DEFAULT_NAMES.includes(name) ? firstLive(plain) : firstItem(plain)) ? undefined : root;
}

export function assertPlain(doc: Y.Doc, name: string, action: string): void {
  if (!fragmentOf(doc, name)) return;
  throw new CoslateError(
    'invalid_input',
    `Cannot ${action} ${quote(name)}, which is rich text. Use append, replace or rewrite.`,
  );
}

/** The Markdown of a text that is rich. */
export function* readingRich(doc: Y.Doc, name: string): Work<RichText | undefined> {
  const root = fragmentOf(doc, name);
  return root && (yield* fragmentsOf(doc).read(root));
}

export const richIn = (doc: Y.Doc, name: string): RichText | undefined => atOnce(readingRich(doc, name));

export function* readingContent(doc: Y.Doc, name: string): Work<string> {
  return (yield* readingRich(doc, name))?.text ?? readText(textRoot(doc, name));
}

export const contentOf = (doc: Y.Doc, name: string): string => atOnce(readingContent(doc, name));

/** It reads no content, and makes no root for a plain text. */
export function hasContent(doc: Y.Doc, name: string): boolean {
  const root = fragmentOf(doc, name);
  return root ? firstLive(root) !== null : doc.share.has(rootName('text', name)) && holdsAnything(doc, 'text', name);
}

/** A text in runs that cover all of it, each with its writer's client id. Syntax counts as part of the words after it. */
export function* readingWriters(doc: Y.Doc, name: string): Work<{ text: string; runs: readonly Omit<Run, 'clock'>[] }> {
  const rich = yield* readingRich(doc, name);
  if (!rich) return yield* readRuns(textRoot(doc, name));
  const runs: { from: number; to: number; client: number }[] = [];
  const add = (to: number, client: number): void => {
    const last = runs.at(-1);
    if (last?.client === client) last.to = to;
    else if (to > (last?.to ?? 0)) runs.push({ from: last?.to ?? 0, to, client });
  };
  for (const [nth, { block, from, to }] of rich.blocks.entries()) {
    for (const run of block.runs) add(from + run.to, run.client);
    add(to, block.runs.at(-1)?.client ?? nodeSpan(block.top).client);
    if (nth % 64 === 0) yield;
  }
  return { text: rich.text, runs };
}

/** `namesOf`, with the fragments among the texts. */
export function handleNames(doc: Y.Doc, kind: HandleKind, wanted = (_name: string): boolean => true): string[] {
  const names = namesOf(doc, kind, wanted);
  if (kind !== 'text') return names;
  const rich = [...doc.share.keys()].filter(
    (name) => addressOf(name).kind === 'doc' && fragmentOf(doc, name) && wanted(name),
  );
  return rich.length === 0 ? names : [...new Set([...names, ...rich])].sort(compareText);
}

/** For `Source.watch`: the changes to a fragment, at any depth. */
export const fragmentChanges = (name: string) => (doc: Y.Doc) => ({
  observe: (listener: () => void): void => void fragmentsOf(doc).listeners(name).add(listener),
  unobserve: (listener: () => void): void => void fragmentsOf(doc).listeners(name).delete(listener),
});
