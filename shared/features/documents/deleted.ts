import { quote } from '../../base/errors.js';
import { rootName } from '../../base/roots.js';
import { candidatesOf } from '../../state/register.js';
import type { DeletedText, Source } from '../../state/source.js';
import { mapRoot } from '../../yjs/roots.js';
import { catalogOf } from './catalog.js';
import { DELETED } from './layout.js';

/** It is asked for every write to a text, so it reads the catalog only if that text has been deleted. */
export const isDeleted = (source: Source, name: string): boolean =>
  source.doc.share.has(rootName('map', DELETED)) &&
  candidatesOf({ map: mapRoot(source.doc, DELETED), key: name })[0]?.value !== undefined &&
  catalogOf(source).facts(name)?.deletion !== undefined;

/** Says so if a text is that of a document that was deleted. */
export function deletedDocument(source: Source, name: string): DeletedText | undefined {
  const { path = name, deletion } = (isDeleted(source, name) ? catalogOf(source).facts(name) : undefined) ?? {};
  if (!deletion) return undefined;
  const what = `The document ${quote(path)} was deleted by ${source.authorOf(deletion.client)}`;
  return { what, remedy: 'Undelete it to get those words back, or write them elsewhere.', emptied: false };
}
