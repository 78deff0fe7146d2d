import * as Y from 'yjs';
import { NOTES, readNote } from '../../shared/context/notes.js';
import { SHARED } from '../../shared/protocol/names.js';
import { isHighSurrogate, textRoot, visibleText } from '../../shared/state/characters.js';
import type { Source } from '../../shared/state/source.js';
import { type ArticleSources, contentName, Layout, TITLES_ROOT } from '../../shared/workflow/article/layout.js';
import { readSnippets } from '../../shared/workflow/article/research.js';
import type { Passage } from './search-index.js';

/** About what a small embedding model reads at once. */
const PASSAGE_LENGTH = 1000;
const NOTES_ROOT = `map:${NOTES}`;
const OUTLINE_ROOTS = [TITLES_ROOT, 'map:article/removals'];
/** A section's item is named for its root, and a note's is `note:<id>`. */
const SECTION_ROOT = /^(?:text:article\/([^/]{1,160})\/draft|map:article\/([^/]{1,160})\/snippets)$/;
const NOTE = 'note:';

const noteItem = (slot: string): string => NOTE + slot.slice(slot.indexOf(':') + 1);
const sectionItems = (doc: Y.Doc): string[] => [...doc.share.keys()].filter((root) => SECTION_ROOT.test(root));

export const hasNotes = (doc: Y.Doc): boolean => (doc.share.get(NOTES_ROOT)?._map.size ?? 0) > 0;

/** The items of one document that the index may not have as they are now. */
export class ChangedItems {
  readonly items = new Set<string>();
  readonly #doc: Y.Doc;
  readonly #roots = new WeakMap<object, string>();

  constructor(doc: Y.Doc) {
    this.#doc = doc;
    doc.on('afterTransaction', ({ changed }) => {
      for (const [type, slots] of changed) {
        if (type._item) continue;
        const root = this.#roots.get(type) ?? Y.findRootTypeKey(type);
        this.#roots.set(type, root);
        if (root === NOTES_ROOT) this.#add([...slots].flatMap((slot) => (slot === null ? [] : noteItem(slot))));
        else if (OUTLINE_ROOTS.includes(root)) this.#add(sectionItems(doc));
        else if (SECTION_ROOT.test(root)) this.items.add(root);
      }
    });
  }

  /** Adds every item that may have changed since the document had a state vector. */
  addSince(clocks: ReadonlyMap<number, number>): void {
    this.#add(sectionItems(this.#doc));
    for (const [slot, { deleted, lastId }] of this.#doc.share.get(NOTES_ROOT)?._map ?? []) {
      // A state vector says nothing about deletions.
      if (deleted || lastId.clock >= (clocks.get(lastId.client) ?? 0)) this.items.add(noteItem(slot));
    }
  }

  #add(items: readonly string[]): void {
    for (const item of items) this.items.add(item);
  }
}

/** A text with what is known about it, before it is cut into passages. */
export interface Whole extends Passage {
  /** For a text with several authors: where each one's run ends. */
  readonly runs?: readonly { readonly end: number; readonly author: string }[];
}

/** What an item holds now. Call it in the loop. */
export function readItem(source: Source, article: () => ArticleSources, item: string): Whole[] {
  if (item.startsWith(NOTE)) {
    const note = readNote(source, item.slice(NOTE.length));
    return note ? [{ kind: 'note', ...note }] : [];
  }
  const [, draftKey, researchKey] = SECTION_ROOT.exec(item) ?? [];
  const key = draftKey ?? researchKey;
  if (key === undefined || source.name !== SHARED) return [];
  const layout = new Layout(article());
  const [section = ''] = key.split('~');
  if (!layout.exists({ id: section, key })) return [];
  if (draftKey === undefined) {
    return readSnippets(layout, key).map(({ content, ...snippet }) => ({
      kind: 'snippet',
      text: content,
      ...snippet,
      section,
      tags: [],
    }));
  }
  let text = '';
  const runs: { end: number; author: string }[] = [];
  for (let part = textRoot(source.doc, contentName(key, 'draft'))._start; part; part = part.right) {
    if (part.deleted) continue;
    text += visibleText(part);
    runs.push({ end: text.length, author: source.authorOf(part.id.client) });
  }
  return [{ kind: 'draft', id: section, section, text, author: '', tags: [], runs }];
}

/** Where to end a passage that starts at `start`: after a paragraph, a sentence or a word, if one ends in reach. */
function cutAfter(text: string, start: number, end: number): number {
  if (end - start <= PASSAGE_LENGTH) return end;
  const window = text.slice(start, start + PASSAGE_LENGTH);
  for (const boundary of [/^.*\n\s*\n/s, /^.*(?:[.!?]\s|[。！？\n])/s, /^.*\s/s]) {
    const length = boundary.exec(window)?.[0].length ?? 0;
    if (length > PASSAGE_LENGTH / 4) return start + length;
  }
  return start + PASSAGE_LENGTH - (isHighSurrogate(window.charCodeAt(PASSAGE_LENGTH - 1)) ? 1 : 0);
}

/** A draft is cut at every paragraph, so that an edit leaves its other passages, and their vectors, as they are. */
export function* passagesOf({ runs, ...whole }: Whole): Generator<Passage> {
  const { text } = whole;
  const breaks = runs ? [...text.matchAll(/\n{2,}/g)].map(({ index }) => index) : [];
  let start = 0;
  let run = 0;
  for (const paragraphEnd of [...breaks, text.length]) {
    while (start < paragraphEnd) {
      const end = cutAfter(text, start, paragraphEnd);
      const shares = new Map<string, number>();
      for (let from = start, next = runs?.[run]; next && from < end; next = runs?.[run]) {
        const to = Math.min(next.end, end);
        shares.set(next.author, (shares.get(next.author) ?? 0) + to - from);
        from = to;
        if (next.end <= end) run++;
      }
      const author = [...shares].sort((a, b) => b[1] - a[1])[0]?.[0] ?? whole.author;
      const part = text.slice(start, end).trim();
      if (part)
        yield end - start === text.length ? { ...whole, author } : { ...whole, author, text: part, excerpt: true };
      start = end;
    }
  }
}
