import type { AnnotatedText } from '../../../shared/annotations/annotated.js';
import { LEDGER } from '../../../shared/base/names.js';
import { catalogOf, isSlowToCatalog, readingCatalog } from '../../../shared/features/documents/catalog.js';
import * as changes from '../../../shared/features/documents/changes.js';
import { isDeleted } from '../../../shared/features/documents/deleted.js';
import { annotatedDocument } from '../../../shared/features/documents/layout.js';
import { checkPath } from '../../../shared/features/documents/path.js';
import { formatOf } from '../../../shared/merge/format.js';
import type { Source } from '../../../shared/state/source.js';
import type { Context } from '../../dispatch/context.js';
import type { TextAddress, TextHooks, TextUse } from '../../operations/texts.js';

/** A document's annotations, with the caller's rights in its partition and the server's in the ledger. */
export const annotationsOf = (context: Context, source: Source, id: string): AnnotatedText =>
  annotatedDocument({ source, ledger: () => context.privileged(LEDGER) }, id);

/** Gives a partition back. Its first reading for documents stalls nobody, however many it has. */
export function catalogued(context: Context, source: Source): Source {
  const { name } = source;
  if (isSlowToCatalog(source.doc)) context.buildFirst(name, (doc) => readingCatalog({ name, doc }));
  return source;
}

/** The document that a caller means by a path. A call that rests on an earlier reading means the one that it read. */
function meant(source: Source, path: string, { read, at, base, anchor }: TextAddress): string | undefined {
  const present = catalogOf(source).idAt(checkPath(path));
  const revision = read ?? (typeof at === 'number' ? at : undefined);
  if (revision !== undefined) return changes.departedFrom(source, path, revision) ?? present;
  return present ?? (base || anchor ? changes.departedFrom(source, path) : undefined);
}

function assertNotDeleted(source: Source, id: string, { proposed, replacement, text }: TextAddress): void {
  if (isDeleted(source, id)) throw changes.wasDeleted(source, id, proposed ?? replacement ?? text);
}

/** The id of the text document at an address, which a write creates. */
export function textIdAt(source: Source, address: TextAddress, use: TextUse): string {
  const { path, document } = address;
  const id =
    path !== undefined && document === undefined ? meant(source, path, address) : changes.knownId(source, address);
  const catalog = catalogOf(source);
  if (id === undefined) {
    if (use === 'edit') throw changes.noSuchDocument(source, path ?? '');
    return use === 'read' ? catalog.nextId(path ?? '') : changes.createDocument(source, path ?? '', '');
  }
  changes.textId(catalog, id);
  if (use !== 'read') assertNotDeleted(source, id, address);
  if (use === 'write') changes.keepListed(source, id);
  return id;
}

export const documentTexts: TextHooks = {
  textNameAt(context, address, use) {
    if (address.path === undefined && address.document === undefined) return undefined;
    return textIdAt(catalogued(context, context.source(address.partition)), address, use);
  },

  assertNotDeleted: (context, address, name) => assertNotDeleted(context.source(address.partition), name, address),

  textFormat(context, { partition, path, document }, name) {
    if (path === undefined && document === undefined) return undefined;
    return formatOf(catalogOf(context.source(partition)).pathOf(name) ?? name);
  },

  textFacts(context, { partition, path, document }, name) {
    if (path === undefined && document === undefined) return undefined;
    return catalogOf(context.source(partition)).facts(name) && { document: name };
  },

  annotatedText(context, partition, name) {
    const source = context.source(partition);
    return catalogOf(source).pathOf(name) === undefined ? undefined : annotationsOf(context, source, name);
  },
};
