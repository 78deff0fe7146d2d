import type { Source } from '../../state/source.js';
import { catalogOf } from '../documents/catalog.js';
import { checkPath } from '../documents/path.js';
import type { Link } from './records.js';

/** The document need not exist yet, since writing it may be the task. */
export function linkTo(shared: Source, path: string): Link {
  checkPath(path);
  const catalog = catalogOf(shared);
  return { document: catalog.idAt(path) ?? catalog.nextId(path), path };
}

/** Where the document is now, or was last. */
export function pathOfLink(shared: Source, { document, path }: Link): string {
  const catalog = catalogOf(shared);
  return catalog.pathOf(document) ?? catalog.facts(document)?.path ?? path;
}
