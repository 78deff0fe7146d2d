import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { newNoteSchema, noteIdSchema, tagsSchema } from '../protocol/operations/memory.js';
import { fingerprint } from '../state/ids.js';
import { compareText, freeze } from '../state/json.js';
import { ValueMap } from '../state/map.js';
import { argument } from '../state/schema.js';
import type { Source } from '../state/source.js';

/** The map that holds a partition's notes, by id. */
export const NOTES = 'memory/notes';

export interface Note {
  readonly id: string;
  readonly text: string;
  readonly tags: readonly string[];
  readonly source?: string | undefined;
  /** By the clock of the member who wrote it. */
  readonly time: number;
  readonly author: string;
}

export interface NoteOptions {
  readonly tags?: readonly string[] | undefined;
  /** Where it came from, such as an address or a conversation. */
  readonly source?: string | undefined;
  /** Replaces the note with this id. By default the id comes from the text and source, so a repeat is one note. */
  readonly id?: string | undefined;
}

/** An id, a note, a result of `recall`, or all the notes that have all of some tags. */
export type NoteSelector = string | { readonly id: string } | { readonly tags: readonly string[] };

const storedSchema = z.object({
  text: z.string(),
  tags: tagsSchema,
  source: z.string().optional(),
  time: z.number(),
});

/** Any Yjs client may write the map, so what does not have a note's shape is skipped. */
export function readNote(source: Source, id: string): Note | undefined {
  if (!noteIdSchema.safeParse(id).success) return undefined;
  const entry = new ValueMap(source, NOTES).entry(id);
  const value = entry.get();
  const stored = value === undefined ? undefined : storedSchema.safeParse(value).data;
  return stored && freeze({ id, ...stored, author: entry.author() ?? '' });
}

/** Oldest first. */
export function readNotes(source: Source): readonly Note[] {
  const notes = new ValueMap(source, NOTES).keys().flatMap((id) => readNote(source, id) ?? []);
  return Object.freeze(notes.sort((a, b) => a.time - b.time || compareText(a.id, b.id)));
}

export function remember(source: Source, text: string, options: NoteOptions = {}): string {
  const note = argument(newNoteSchema, { ...options, text }, 'remember', 'note');
  const id = note.id ?? fingerprint(JSON.stringify([text, note.source]), 20);
  const earlier = note.id === undefined ? readNote(source, id) : undefined;
  const tags = [...new Set([...(earlier?.tags ?? []), ...(note.tags ?? [])])];
  const time = source.host.runtime.now();
  new ValueMap(source, NOTES, storedSchema).set(id, { text, tags, source: note.source, time });
  return id;
}

/** Gives how many notes it removed. */
export function forget(source: Source, which: NoteSelector): number {
  const doomed = select(source, which);
  const map = new ValueMap(source, NOTES);
  source.host.transact(() => {
    for (const { id } of doomed) map.delete(id);
  });
  return doomed.length;
}

const selectorSchema = z.union([
  noteIdSchema.transform((id) => ({ id })),
  z.object({ id: noteIdSchema, partition: z.string().optional() }),
  z.strictObject({ tags: tagsSchema.refine((tags) => tags.length > 0) }),
]);

function select(source: Source, which: NoteSelector): readonly Note[] {
  const selector = selectorSchema.safeParse(which).data;
  if (!selector) {
    throw new CoslateError('invalid_input', "Cannot forget: give a note's id, or { tags } with at least one tag.");
  }
  if ('tags' in selector)
    return readNotes(source).filter(({ tags }) => selector.tags.every((tag) => tags.includes(tag)));
  // The same text has the same id everywhere, so a result from elsewhere would remove the wrong note, or none.
  if ('partition' in selector && selector.partition !== undefined && selector.partition !== source.name) {
    throw new CoslateError(
      'invalid_input',
      `Cannot forget it in ${quote(source.name)}: the note is in ${quote(selector.partition)}. Call forget on that partition.`,
    );
  }
  const note = readNote(source, selector.id);
  return note ? [note] : [];
}
