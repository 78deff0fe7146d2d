import type * as Y from 'yjs';
import { rootName } from '../../base/roots.js';
import { atOnce, type Work } from '../../base/slices.js';
import { hasContent } from '../../state/content.js';
import { type Candidate, candidatesOf } from '../../state/register.js';
import type { Source } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { mapRoot } from '../../yjs/roots.js';
import { OWNED_TEXTS } from '../texts/roots.js';
import * as layout from './layout.js';
import { escapedPath, hasForeignMark, pathProblem } from './path.js';
import { PathTable } from './path-table.js';
import { TouchedIds } from './touched.js';

/** What is known of a document, deleted or not. */
export interface Facts {
  readonly id: string;
  /** The path that it has unless that collides with another, or that it had when it was deleted. */
  readonly path: string;
  /** Whether it stays a document when its text is emptied. */
  readonly lasting: boolean;
  readonly file: layout.StoredFile | undefined;
  /** `client` is the Yjs client id of whoever deleted it. */
  readonly deletion: (layout.Deletion & { readonly client: number }) | undefined;
}

const IDS_PER_STEP = 64;
const MANY_ROOTS = 500;

/** The documents of one Y.Doc, by id and by path. It reads again only the ids that have been written. */
export class Catalog implements Derived {
  readonly doc: Y.Doc;
  readonly paths = new PathTable((id) => this.#tell(id));
  readonly #touched: TouchedIds;
  readonly #facts = new Map<string, Facts>();
  readonly #followers = new Set<Set<string>>();
  #partition = '';
  #hasRead = false;

  constructor(doc: Y.Doc) {
    this.doc = doc;
    this.#touched = new TouchedIds(doc);
  }

  /** It lasts as long as the Y.Doc. */
  detach(): void {}

  /** Catches up with the Y.Doc, which is of this partition. */
  *update(partition: string): Work<this> {
    this.#partition = partition;
    let count = 0;
    for (const id of this.#touched.take()) {
      this.#read(id);
      if (++count % IDS_PER_STEP === 0) yield;
    }
    this.#hasRead = true;
    return this;
  }

  /** Whether it has yet to read many roots, which `update` had better do in slices. */
  get slowToUpdate(): boolean {
    return !this.#hasRead && this.doc.share.size > MANY_ROOTS;
  }

  /** Of a document that exists or is deleted. */
  facts(id: string): Facts | undefined {
    return this.#facts.get(id);
  }

  /** The ids of all documents, the deleted ones too. */
  ids(): Iterable<string> {
    return this.#facts.keys();
  }

  /** The present path of a document, unless it is deleted or the text of that name is no document. */
  pathOf(id: string): string | undefined {
    return this.paths.pathOf(id);
  }

  idAt(path: string): string | undefined {
    return this.paths.idAt(path);
  }

  /** The id that a new document at a path gets. Members who have seen the same renames and deletions agree on it. */
  nextId(path: string, binary = false): string {
    for (let nth = 1; ; nth++) {
      const id = layout.nthId(path, nth, binary);
      if (!this.#facts.has(id) && !this.#isOwned(id)) return id;
    }
  }

  /** Adds to a set each id whose content, path or deletion changes, as `update` finds it. Gives a function that stops that. */
  follow(ids: Set<string>): () => void {
    this.#followers.add(ids);
    return () => this.#followers.delete(ids);
  }

  #tell(id: string): void {
    for (const ids of this.#followers) ids.add(id);
  }

  #isOwned(name: string): boolean {
    return OWNED_TEXTS.find(this.#partition, rootName('text', name)) !== undefined;
  }

  /** Any Yjs client may write the maps, so an entry of the wrong shape counts as none. */
  #read(id: string): void {
    if (this.#isOwned(id)) return;
    const { doc } = this;
    const stored = (name: string): Candidate | undefined => candidatesOf({ map: mapRoot(doc, name), key: id })[0];
    const isValid = (path: unknown): path is string =>
      typeof path === 'string' && !pathProblem(path) && !hasForeignMark(path, id);

    const [given, first, deleted] = [stored(layout.PATHS)?.value, layout.firstPath(id), stored(layout.DELETED)];
    const file = layout.isBinaryId(id) ? layout.fileSchema.safeParse(stored(layout.FILES)?.value).data : undefined;
    const deletion = deleted?.value === undefined ? undefined : layout.deletionSchema.safeParse(deleted.value).data;
    const renamed = isValid(given);
    const lasting =
      file !== undefined || (!layout.isBinaryId(id) && (renamed || stored(layout.CREATED)?.value === true));
    const hasText = hasContent(doc, id);
    if (!lasting && !hasText && !deletion) {
      if (this.#facts.delete(id)) this.#tell(id);
      this.paths.set(id, undefined);
      return;
    }
    const path = renamed ? given : isValid(first) ? first : escapedPath(first, id);
    // A rename was checked by the server, and a new document by its creator. A freely named text was checked by nobody.
    const rank = renamed ? 3 : lasting ? 2 : path === first ? 1 : 0;
    const client = deleted?.id.client ?? 0;
    this.#facts.set(id, { id, path, lasting, file, deletion: deletion && { ...deletion, client } });
    this.paths.set(id, deletion ? undefined : { id, path, rank });
    this.#tell(id);
  }
}

type Partition = Pick<Source, 'name' | 'doc'>;

export const isSlowToCatalog = (doc: Y.Doc): boolean => derived(doc, Catalog).slowToUpdate;

/** `catalogOf` as work, for a first reading that may be large. */
export const readingCatalog = ({ name, doc }: Partition): Work<Catalog> => derived(doc, Catalog).update(name);

/** The documents of a partition as they are now. Ask again after a write. */
export const catalogOf = (source: Partition): Catalog => atOnce(readingCatalog(source));
