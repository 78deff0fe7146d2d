import { firstWhere } from '../../base/arrays.js';
import { compareText } from '../../base/json.js';
import { mapping, sorting, type Work } from '../../base/slices.js';
import { contentOf, readingRich } from '../../state/content.js';
import type { Source } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { type Catalog, readingCatalog } from './catalog.js';

/** A row of `documents.list()`. */
export interface DocumentInfo {
  /** Where it is now, such as `notes/plan.md`. */
  readonly path: string;
  /** The size of its content. A text counts as UTF-8. */
  readonly bytes: number;
  /** Whether it is a file to download rather than a text. */
  readonly binary: boolean;
}

/** A document with all that a listing knows of it. */
export interface DocumentEntry extends DocumentInfo {
  /** It stays the same through renames. For a text it is the name under which `partition.text` gives it. */
  readonly id: string;
  /** A binary file's media type, such as `image/png`. */
  readonly type?: string | undefined;
  /** The SHA-256 of a binary file's content. */
  readonly hash?: string | undefined;
  /** Who deleted it and when, if it is deleted. The time is in milliseconds since 1970 by the server's clock. */
  readonly deleted?: { readonly by: string; readonly time: number } | undefined;
}

const utf8 = new TextEncoder();

function entryAt(catalog: Catalog, id: string, path: string): DocumentEntry {
  const file = catalog.facts(id)?.file;
  if (file) return { id, path, bytes: file.bytes, binary: true, type: file.type, hash: file.hash };
  return { id, path, bytes: utf8.encode(contentOf(catalog.doc, id)).length, binary: false };
}

/** Of a document that exists or is deleted. */
export function entryOf(source: Source, catalog: Catalog, id: string): DocumentEntry | undefined {
  const facts = catalog.facts(id);
  if (!facts) return undefined;
  const { deletion } = facts;
  const entry = entryAt(catalog, id, catalog.pathOf(id) ?? facts.path);
  return Object.freeze(
    deletion
      ? { ...entry, deleted: Object.freeze({ by: source.authorOf(deletion.client), time: deletion.time }) }
      : entry,
  );
}

/** The deleted documents by path, and those of one path in the order of their deletion. */
export function* deletedEntries(source: Source): Work<DocumentEntry[]> {
  const catalog = yield* readingCatalog(source);
  const revisionOf = (id: string): number | undefined => catalog.facts(id)?.deletion?.revision;
  const ids = [...catalog.ids()].filter((id) => revisionOf(id) !== undefined);
  const entries = (yield* mapping(ids, (id) => entryOf(source, catalog, id))).filter((entry) => entry !== undefined);
  return yield* sorting(entries, (a, b) => byPath(a, b) || (revisionOf(a.id) ?? 0) - (revisionOf(b.id) ?? 0));
}

const byPath = (a: DocumentInfo, b: DocumentInfo): number => compareText(a.path, b.path);
const infoOf = ({ path, bytes, binary }: DocumentEntry): DocumentInfo => Object.freeze({ path, bytes, binary });

/** For more changed documents than this, sorting is quicker than placing each one. */
const MOST_SPLICES = 64;

/** The documents that exist, in the order of their paths. Only those that have changed are measured again. */
export class Listing implements Derived {
  readonly detach: () => void;
  readonly byId = new Map<string, DocumentEntry>();
  /** These two are changed in place, so whoever keeps one must copy it. */
  entries: DocumentEntry[] = [];
  rows: DocumentInfo[] = [];
  readonly #catalog: Catalog;
  readonly #stale: Set<string>;
  #sorted = false;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
    this.#stale = new Set(catalog.ids());
    this.detach = catalog.follow(this.#stale);
  }

  *update(): Work<this> {
    if (this.#stale.size > MOST_SPLICES) this.#sorted = false;
    for (const id of this.#stale) {
      yield* readingRich(this.#catalog.doc, id);
      this.#stale.delete(id);
      const [old, path] = [this.byId.get(id), this.#catalog.pathOf(id)];
      const entry = path === undefined ? undefined : Object.freeze(entryAt(this.#catalog, id, path));
      if (entry) this.byId.set(id, entry);
      else this.byId.delete(id);
      if (this.#sorted) this.#replace(old, entry);
      yield;
    }
    if (!this.#sorted) {
      const entries = yield* sorting([...this.byId.values()], byPath);
      this.rows = yield* mapping(entries, infoOf);
      this.entries = entries;
      this.#sorted = true;
    }
    return this;
  }

  #replace(old: DocumentEntry | undefined, entry: DocumentEntry | undefined): void {
    const { entries, rows } = this;
    const placeOf = ({ path }: DocumentEntry): number => firstWhere(entries, (other) => other.path >= path);
    // Two documents that swap their paths have the same one for a moment.
    const index = old ? entries.indexOf(old, placeOf(old)) : -1;
    if (entry && old?.path === entry.path) {
      [entries[index], rows[index]] = [entry, infoOf(entry)];
      return;
    }
    if (old) for (const sorted of [entries, rows]) sorted.splice(index, 1);
    if (!entry) return;
    rows.splice(placeOf(entry), 0, infoOf(entry));
    entries.splice(placeOf(entry), 0, entry);
  }
}

export function* readingListing(source: Pick<Source, 'name' | 'doc'>): Work<Listing> {
  return yield* derived(yield* readingCatalog(source), Listing).update();
}
