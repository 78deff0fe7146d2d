import { z } from 'zod';
import { isoTime, timeOf } from '../../base/dates.js';
import { CoslateError, quote } from '../../base/errors.js';
import { fingerprint } from '../../base/ids.js';
import { compareText, type Frozen, freeze, type Json } from '../../base/json.js';
import { argument } from '../../base/schema.js';
import { atOnce, sorting, type Work } from '../../base/slices.js';
import { listUpTo, type ObjectOf, textUpTo } from '../../protocol/operation.js';
import { labelSchema, metadataSchema, tagsSchema } from '../../protocol/operations/search.js';
import { type Entry, readingEntries } from '../../state/entries.js';
import { ValueMap } from '../../state/map.js';
import type { Source } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { mapRoot } from '../../yjs/roots.js';

/** The map that holds a partition's notes, by id. */
export const NOTES = 'memory/notes';

/**
 * The map also has a key like this for each superseded note. The note itself is left alone, so it keeps its author.
 * The value has no note's shape, so releases that know nothing of it skip it.
 */
const SUPERSEDED = '~superseded/';

/** The ids of the notes that a key of the map may be about. */
export const notesAt = (key: string): string[] =>
  key.startsWith(SUPERSEDED) ? [key, key.slice(SUPERSEDED.length)] : [key];

export const noteFields = {
  /** Unique in its partition. Pass it to `forget`, or to `remember` to replace the note. */
  id: z.string(),
  /** What was remembered. */
  text: z.string(),
  /** Labels by which `recall` and `forget` can choose notes. */
  tags: z.array(z.string()).readonly(),
  /** Where its writer said that it came from. */
  source: z.string().optional(),
  /** When it was written, in milliseconds since 1970 by its writer's clock. */
  time: z.number(),
  /** The member who last wrote it. */
  author: z.string(),
  /** Facts about it, by which `recall` can filter. */
  metadata: metadataSchema.optional(),
  /** From this time on, in milliseconds since 1970, it is neither listed nor recalled. */
  expiresAt: z.number().optional(),
  /** The id of the note that has taken its place. It is then recalled only on request. */
  supersededBy: z.string().optional(),
};

/** Something that a member keeps for later recall. */
export interface Note extends ObjectOf<typeof noteFields> {}

export interface NoteOptions {
  /** Labels by which `recall` and `forget` can choose notes. They are searched like the text. */
  readonly tags?: readonly string[] | undefined;
  /** Where it came from, such as an address or a conversation. */
  readonly source?: string | undefined;
  /** Replaces the note with this id. By default the id comes from the text and source, so a repeat is one note. */
  readonly id?: string | undefined;
  /** Facts by which `recall` can filter, such as `{ user: 'ann' }`. They are not searched as words. */
  readonly metadata?: Readonly<Record<string, Frozen<Json>>> | undefined;
  /** When it stops being listed and recalled: a `Date`, or milliseconds since 1970. It must be in the future. */
  readonly expiresAt?: number | { getTime(): number } | undefined;
  /** The id of a note in the same partition that this one corrects, or several. They are then recalled only on request. */
  readonly supersedes?: string | readonly string[] | undefined;
}

/** An id, a note, a result of `recall`, all the notes that have all of some tags, or all that have expired. */
export type NoteSelector =
  string | { readonly id: string } | { readonly tags: readonly string[] } | { readonly expired: true };

export const noteIdSchema = labelSchema('noteIdLength');

/** The last time that a `Date` can hold. */
const LAST_TIME = 8.64e15;

export const newNoteSchema = z.strictObject({
  text: z.string().regex(/\S/, 'a note needs some text'),
  tags: tagsSchema.optional(),
  source: textUpTo('sourceLength').optional(),
  id: noteIdSchema.optional(),
  metadata: metadataSchema.optional(),
  expiresAt: z.number().max(LAST_TIME).optional().describe('In milliseconds since 1970. It must be in the future.'),
  supersedes: z
    .union([noteIdSchema, listUpTo(noteIdSchema, 'pageLength')], "give a note's id, or a list of ids")
    .optional()
    .describe('The ids of notes in the same partition that this one corrects.'),
});

const storedSchema = z.object({
  text: z.string(),
  tags: tagsSchema,
  source: z.string().optional(),
  time: z.number(),
  metadata: metadataSchema.optional(),
  expiresAt: z.number().optional(),
});

/** It holds for the note that was written at `time`, so a note that is remembered again is current again. */
const supersessionSchema = z.object({ by: z.string(), time: z.number() });

export const hasExpired = ({ expiresAt = Infinity }: Note, source: Source): boolean =>
  expiresAt <= source.host.runtime.now();

/** Any Yjs client may write the map, so what does not have a note's shape is skipped. */
export function readNote(source: Source, id: string): Note | undefined {
  if (!noteIdSchema.safeParse(id).success) return undefined;
  const map = new ValueMap(source, NOTES);
  const entry = map.entry(id);
  const value = entry.get();
  const stored = value === undefined ? undefined : storedSchema.safeParse(value).data;
  if (!stored) return undefined;
  const record = map.get(SUPERSEDED + id);
  const supersession = record === undefined ? undefined : supersessionSchema.safeParse(record).data;
  const superseded = supersession?.time === stored.time && { supersededBy: supersession.by };
  return freeze({ id, ...stored, author: entry.author() ?? '', ...superseded });
}

/** The last reading of a partition's notes, so that only those which have changed are checked again. */
class NoteCache implements Derived {
  #entries: readonly Entry[] = [];
  #notes: readonly Note[] = Object.freeze([]);
  readonly #byEntry = new WeakMap<Entry, Note | undefined>();

  /** It compares entries, and so follows nothing. */
  detach(): void {}

  *of(source: Source, entries: readonly Entry[]): Work<readonly Note[]> {
    if (entries === this.#entries) return this.#notes;
    const notes: Note[] = [];
    const superseded = new Set(
      entries.filter(({ key }) => key.startsWith(SUPERSEDED)).flatMap(({ key }) => notesAt(key)),
    );
    for (const entry of entries) {
      // Whether a note is superseded can change while its entry stays.
      if (!this.#byEntry.has(entry) || superseded.has(entry.key) || this.#byEntry.get(entry)?.supersededBy) {
        this.#byEntry.set(entry, readNote(source, entry.key));
        yield;
      }
      const note = this.#byEntry.get(entry);
      if (note) notes.push(note);
    }
    this.#notes = Object.freeze(yield* sorting(notes, (a, b) => a.time - b.time || compareText(a.id, b.id)));
    this.#entries = entries;
    return this.#notes;
  }
}

/** Oldest first, with those that have expired. */
function* storedNotes(source: Source): Work<readonly Note[]> {
  const root = mapRoot(source.doc, NOTES);
  return yield* derived(root, NoteCache).of(source, yield* readingEntries(root));
}

/** Oldest first. */
export function* readNotes(source: Source): Work<readonly Note[]> {
  const notes = yield* storedNotes(source);
  const isLive = (note: Note): boolean => note.expiresAt === undefined || !hasExpired(note, source);
  return notes.every(isLive) ? notes : Object.freeze(notes.filter(isLive));
}

/** The id of a note that was given none. */
export const defaultNoteId = (text: string, source: string | undefined): string =>
  fingerprint(JSON.stringify([text, source]), 20);

function noteToSupersede(source: Source, id: string, by: string): Note {
  if (id === by) {
    throw new CoslateError(
      'invalid_input',
      `Cannot remember: the note ${quote(id)} would supersede itself. Give it another text or id, or leave out "supersedes".`,
    );
  }
  const note = readNote(source, id);
  if (note) return note;
  throw new CoslateError(
    'not_found',
    `Cannot remember: there is no note ${quote(id)} in ${quote(source.name)} to supersede. Give the id of a note in that partition.`,
  );
}

export function remember(source: Source, text: string, options: NoteOptions = {}): string {
  const given = { ...options, text, expiresAt: timeOf(options?.expiresAt) };
  const note = argument(newNoteSchema, given, 'remember', 'note');
  const { expiresAt, supersedes = [] } = note;
  const now = source.host.runtime.now();
  if (expiresAt !== undefined && expiresAt <= now) {
    throw new CoslateError(
      'invalid_input',
      `Cannot remember: expiresAt is in the past. Give a time after ${isoTime(now)}; as a number, it counts milliseconds since 1970.`,
    );
  }
  const id = note.id ?? defaultNoteId(text, note.source);
  const outdated = [supersedes].flat().map((old) => noteToSupersede(source, old, id));
  const earlier = readNote(source, id);
  const repeated = note.id === undefined && earlier && !hasExpired(earlier, source) ? earlier : undefined;
  const tags = [...new Set([...(repeated?.tags ?? []), ...(note.tags ?? [])])];
  const metadata = (repeated?.metadata ?? note.metadata) && { ...repeated?.metadata, ...note.metadata };
  const map = new ValueMap(source, NOTES);
  source.host.transact(() => {
    new ValueMap(source, NOTES, storedSchema).set(id, {
      text,
      tags,
      source: note.source,
      time: now,
      metadata,
      expiresAt,
    });
    if (map.has(SUPERSEDED + id)) map.delete(SUPERSEDED + id);
    for (const old of outdated) map.set(SUPERSEDED + old.id, { by: id, time: old.time });
  });
  return id;
}

/** Gives how many notes it removed. */
export function forget(source: Source, which: NoteSelector): number {
  const chosen = atOnce(selectNotes(source, which));
  const map = new ValueMap(source, NOTES);
  source.host.transact(() => {
    for (const { id } of chosen) for (const key of [id, SUPERSEDED + id]) if (map.has(key)) map.delete(key);
  });
  return chosen.length;
}

const selectorSchema = z.union([
  noteIdSchema.transform((id) => ({ id })),
  z.object({ id: noteIdSchema, partition: z.string().optional() }),
  z.strictObject({ tags: tagsSchema.refine((tags) => tags.length > 0) }),
  z.strictObject({ expired: z.literal(true) }),
]);

export function* selectNotes(source: Source, which: NoteSelector): Work<readonly Note[]> {
  const selector = selectorSchema.safeParse(which).data;
  if (!selector) {
    throw new CoslateError(
      'invalid_input',
      "Cannot forget: give a note's id, { tags } with at least one tag, or { expired: true }.",
    );
  }
  if ('expired' in selector) return (yield* storedNotes(source)).filter((note) => hasExpired(note, source));
  if ('tags' in selector)
    return (yield* storedNotes(source)).filter(({ tags }) => selector.tags.every((tag) => tags.includes(tag)));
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
