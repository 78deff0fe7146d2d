import { CoslateError, quote } from '../../base/errors.js';
import { ValueMap } from '../../state/map.js';
import { candidatesOf } from '../../state/register.js';
import type { Source } from '../../state/source.js';
import { Text } from '../../state/text.js';
import { mapRoot } from '../../yjs/roots.js';
import { type Catalog, catalogOf } from './catalog.js';
import * as layout from './layout.js';
import { checkPath } from './path.js';

// Finding a document and creating one. A creation checks everything before it writes.

/** Names a document by its present path or by its id. */
export interface DocumentAddress {
  readonly path?: string | undefined;
  readonly document?: string | undefined;
}

type Content = Pick<Source, 'name' | 'doc'>;

export function departuresFrom({ doc }: Content, path: string): { id: string; revision: number }[] {
  const [stored] = candidatesOf({ map: mapRoot(doc, layout.DEPARTURES), key: path });
  return layout.departuresSchema.safeParse(stored?.value).data ?? [];
}

/** The first document to have left a path after a revision, or without one, the last to have left it. */
export function departedFrom(source: Content, path: string, after?: number): string | undefined {
  const all = departuresFrom(source, path);
  const id = (after === undefined ? all.at(-1) : all.find(({ revision }) => revision > after))?.id;
  return id !== undefined && catalogOf(source).facts(id) ? id : undefined;
}

/** `text` is what the caller tried to write, which it gets back in `details`. */
export function wasDeleted(source: Content & Partial<Source>, id: string, text?: string): CoslateError {
  const { path = id, deletion } = catalogOf(source).facts(id) ?? {};
  const by = deletion && source.authorOf ? ` by ${source.authorOf(deletion.client)}` : '';
  const words = text ? ` Your text is not in any document: ${quote(text)}.` : '';
  return new CoslateError(
    'not_found',
    `The document ${quote(path)} was deleted${by}.${words} Undelete it, or write to a new document.`,
    { details: { document: id, path, ...(text && { text }) } },
  );
}

export function noSuchDocument(source: Content, path: string): CoslateError {
  const id = departedFrom(source, checkPath(path));
  const now = id === undefined ? undefined : catalogOf(source).pathOf(id);
  if (id !== undefined && now === undefined) return wasDeleted(source, id);
  const remedy = now === undefined ? 'List the documents to see their paths' : `It was renamed to ${quote(now)}`;
  return new CoslateError('not_found', `There is no document ${quote(path)} in ${quote(source.name)}. ${remedy}.`, {
    details: id === undefined || now === undefined ? undefined : { document: id, path: now },
  });
}

/** The id of a document that exists or, if it is named by its id, is deleted. */
export function knownId(source: Content, { path, document }: DocumentAddress): string {
  const catalog = catalogOf(source);
  if (path !== undefined && document === undefined) {
    const id = catalog.idAt(path);
    if (id === undefined) throw noSuchDocument(source, path);
    return id;
  }
  if (path !== undefined || document === undefined)
    throw new CoslateError('invalid_input', 'Give either "path", or "document" with the id of a document.');
  if (catalog.facts(document)) return document;
  throw new CoslateError('not_found', `There is no document with the id ${quote(document)} in ${quote(source.name)}.`);
}

/** The id of a document that exists. */
export function existingId(source: Source, address: DocumentAddress): string {
  const id = knownId(source, address);
  if (catalogOf(source).facts(id)?.deletion) throw wasDeleted(source, id);
  return id;
}

/** Gives the id back, unless it is a binary file's. */
export function textId(catalog: Catalog, id: string): string {
  if (!catalog.facts(id)?.file) return id;
  const path = quote(catalog.pathOf(id) ?? id);
  throw new CoslateError('invalid_input', `${path} is a binary file, not a text. Download or upload it instead.`);
}

/**
 * Makes a text stay a document when it is emptied. That raises its rank, so one that has lost its path to a rival is
 * left as it is: an edit must not swap their paths.
 */
export function keepListed(source: Source, id: string): void {
  const catalog = catalogOf(source);
  const facts = catalog.facts(id);
  const hasLost = catalog.pathOf(id) !== facts?.path && catalog.paths.rivalsOf(id).length > 0;
  if (!facts?.lasting && !hasLost) new ValueMap(source, layout.CREATED).set(id, true);
}

/** The id that a new document would get. Throws if the path is not free. */
function freshId(source: Source, path: string, binary = false): string {
  const catalog = catalogOf(source);
  catalog.paths.assertFree(path);
  return catalog.nextId(path, binary);
}

export function createDocument(source: Source, path: string, text: string): string {
  const id = freshId(source, path);
  if (text) new Text(source, id).append(text);
  keepListed(source, id);
  return id;
}

/** The id of the binary document at a path, or of a new one. Throws if the path is a text's or is not free. */
function fileIdFor(source: Source, path: string): string {
  const catalog = catalogOf(source);
  const id = catalog.idAt(path);
  return id !== undefined && catalog.facts(id)?.file ? id : freshId(source, path, true);
}

/** Makes a binary document, or gives one new content. Gives its id. */
export function putFile(source: Source, path: string, file: layout.StoredFile): string {
  const id = fileIdFor(source, path);
  new ValueMap(source, layout.FILES).set(id, file);
  return id;
}
