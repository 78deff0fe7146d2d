import { globMatcher } from '../../base/glob.js';
import { type PartitionRef, partitionName } from '../../base/name-rule.js';
import { CALL_OPTIONS, onlyOptions } from '../../base/options.js';
import { atOnce } from '../../base/slices.js';
import type { CallOptions } from '../../protocol/operations/table.js';
import type { FileContent } from '../../protocol/transfer.js';
import { bindStore } from '../../state/external-store.js';
import type { Unsubscribe } from '../../state/source.js';
import { cleanText } from '../../yjs/characters.js';
import { catalogOf } from './catalog.js';
import { knownId } from './changes.js';
import { Document } from './document.js';
import { type GrepOptions, grep } from './grep.js';
import type { GrepMatch } from './grep-operation.js';
import { type DocumentSources, PREFIX } from './layout.js';
import { type DocumentEntry, type DocumentInfo, deletedEntries, entryOf, readingListing } from './listing.js';
import { checkPath } from './path.js';
import {
  allBytes,
  type DownloadOptions,
  downloadFile,
  type UploadedFile,
  type UploadOptions,
  uploadFile,
} from './transfer.js';

const DISCUSSED = new RegExp(`^(?:list:${PREFIX}comments|map:${PREFIX}suggestions)/(.*)$`, 's');

/** What happened to one document. With both entries, it was edited, renamed or both. */
export interface DocumentChange {
  /** The document as the listener last heard of it. One that is new or was brought back has none. */
  readonly before: DocumentEntry | undefined;
  /** The document now. One that is gone has none. */
  readonly after: DocumentEntry | undefined;
}

/**
 * The documents of one partition. Reading is from memory, and works offline.
 * @example
 * for (const { path, bytes } of me.shared.documents.list()) console.log(path, bytes);
 * await me.shared.documents.rename('notes', 'archive/notes');
 */
export class Documents {
  readonly #sources: DocumentSources;

  /** @internal */
  constructor(sources: DocumentSources) {
    this.#sources = sources;
    bindStore(this, 'list');
  }

  /** Every document, in the order of their paths. With a `glob` such as `notes/*.md`, only those that match it. */
  list(options?: { readonly glob?: string | undefined }): readonly DocumentInfo[] {
    const { glob } = onlyOptions('list', options, ['glob']);
    const { rows } = atOnce(readingListing(this.#sources.source));
    const matches = glob === undefined ? undefined : globMatcher(glob);
    return Object.freeze(matches ? rows.filter(({ path }) => matches(path)) : rows.slice());
  }

  /**
   * Finds the lines that hold an exact text, or that match a regular expression, by path and line. It asks the server.
   * @example
   * for (const { path, line, text } of await me.shared.documents.grep('TODO', { glob: 'src/' })) console.log(path, line, text);
   */
  grep(pattern: string, options?: GrepOptions): Promise<readonly GrepMatch[]> {
    const { source } = this.#sources;
    return grep(source.host.call, source.name, pattern, options);
  }

  /** Every document with its id, and a binary file's type and hash. With `deleted`, the deleted ones instead. */
  entries(options?: { readonly deleted?: boolean }): readonly DocumentEntry[] {
    const { deleted } = onlyOptions('entries', options, ['deleted']);
    const { source } = this.#sources;
    return Object.freeze(deleted ? atOnce(deletedEntries(source)) : atOnce(readingListing(source)).entries.slice());
  }

  /** The document at a path, if there is one. */
  entry(path: string): DocumentEntry | undefined {
    const { source } = this.#sources;
    const catalog = catalogOf(source);
    const id = catalog.idAt(path);
    return id === undefined ? undefined : entryOf(source, catalog, id);
  }

  /** The documents that have had comments or suggestions, found without reading the others. Deleted ones are left out. */
  annotated(): readonly Document[] {
    const { source } = this.#sources;
    const catalog = catalogOf(source);
    const ids = new Set([...source.doc.share.keys()].flatMap((root) => DISCUSSED.exec(root)?.[1] ?? []));
    return Object.freeze([...ids].filter((id) => catalog.pathOf(id) !== undefined).map((id) => this.byId(id)));
  }

  /** The handle of the document with an id, wherever it is now and even if it is deleted. Throws `not_found`. */
  byId(id: string): Document {
    const { source } = this.#sources;
    return new Document(this.#sources, catalogOf(source).facts(knownId(source, { document: id }))?.path ?? '', id);
  }

  /** Creates a text document. Unlike a first write to `partition.document(path)`, it rejects with `already_exists`. */
  async create(path: string, text = '', options?: CallOptions): Promise<Document> {
    const input = { ...this.#address(path), text: cleanText(text, path) };
    return new Document(
      this.#sources,
      path,
      (await this.#sources.source.host.call('document.create', input, options)).id,
    );
  }

  /**
   * Stores a binary file at a path, in place of any that is there. Other replicas get its entry and not its bytes. If it
   * rejects, nothing is stored.
   * @example await me.shared.documents.upload('shots/error.png', bytes, { type: 'image/png' });
   */
  async upload(path: string, content: FileContent, options?: UploadOptions): Promise<UploadedFile> {
    return uploadFile(this.#sources.source.host.call, this.#address(path), content, options);
  }

  /** Fetches a binary file from the server, or a text document as UTF-8. */
  async download(path: string, options?: DownloadOptions): Promise<Uint8Array> {
    return allBytes(await this.downloadStream(path, options));
  }

  /**
   * Like `download`, without holding the whole file in memory.
   * @example await writeFile('dump.bin', await me.shared.documents.downloadStream('dump.bin'));
   */
  async downloadStream(path: string, options?: DownloadOptions): Promise<ReadableStream<Uint8Array>> {
    return downloadFile(this.#sources.source.host.call, this.#address(path), options);
  }

  /** Copies a document's content to a path here, from this partition or from one that you may read. */
  async copy(
    path: string,
    to: string,
    options?: Omit<UploadOptions, 'type'> & { readonly from?: PartitionRef },
  ): Promise<void> {
    const { from, replaces, ...terms } = onlyOptions('copy', options, ['from', 'replaces', ...CALL_OPTIONS]);
    const { name, host } = this.#sources.source;
    const original = { partition: partitionName(from ?? name), path: checkPath(path) };
    await host.call('document.copy', { ...this.#address(to), from: original, replaces }, terms);
  }

  /** Gives a document, or a folder with all that is in it, another path. If any new path is taken, nothing moves. */
  async rename(path: string, to: string, options?: CallOptions): Promise<void> {
    await this.#sources.source.host.call('document.rename', { ...this.#address(path), to }, options);
  }

  /** Deletes a document, or with `recursive` a folder. With `discard`, the content is dropped, and only history keeps it. */
  async delete(
    path: string,
    { recursive, discard, ...options }: CallOptions & { readonly recursive?: boolean; readonly discard?: boolean } = {},
  ): Promise<void> {
    await this.#sources.source.host.call('document.delete', { ...this.#address(path), recursive, discard }, options);
  }

  /** Brings back the last document that was deleted at a path. If the path has been taken since, give another as `to`. */
  async undelete(path: string, { to, ...options }: CallOptions & { readonly to?: string } = {}): Promise<void> {
    await this.#sources.source.host.call('document.undelete', { ...this.#address(path), to }, options);
  }

  /**
   * Calls `listener` after documents are created, edited, renamed or deleted, with the list and with what changed. After
   * the replica is reset, every document counts as changed. Gives a function that stops the calls.
   */
  subscribe(listener: (documents: readonly DocumentInfo[], changes: readonly DocumentChange[]) => void): Unsubscribe {
    const { source } = this.#sources;
    const known = new Map(atOnce(readingListing(source)).byId);
    const ids = new Set<string>();
    let catalog = catalogOf(source);
    let unfollow = catalog.follow(ids);
    const unwatch = source.watch(undefined, () => {
      const { byId } = atOnce(readingListing(source));
      if (catalog.doc !== source.doc) {
        unfollow();
        catalog = catalogOf(source);
        unfollow = catalog.follow(ids);
        for (const id of [...known.keys(), ...byId.keys()]) ids.add(id);
      }
      const changes: DocumentChange[] = [];
      for (const id of ids) {
        const [before, after] = [known.get(id), byId.get(id)];
        if (after) known.set(id, after);
        else known.delete(id);
        if (before !== after) changes.push(Object.freeze({ before, after }));
      }
      ids.clear();
      if (changes.length > 0) listener(this.list(), Object.freeze(changes));
    });
    return () => {
      unwatch();
      unfollow();
    };
  }

  #address(path: string): { partition: string; path: string } {
    return { partition: this.#sources.source.name, path: checkPath(path) };
  }
}
