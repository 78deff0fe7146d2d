import type { Subjects } from '../../protocol/owned-roots.js';
import { catalogOf, readingCatalog } from './catalog.js';
import { departedFrom, knownId } from './changes.js';
import { DEPARTURES, FACT_MAPS, firstPath, PREFIX } from './ids.js';

const ANNOTATED = new RegExp(
  `^(?:list:${PREFIX}(?:comments|versions|approvals)|map:${PREFIX}(?:resolved|suggestions))/(.*)$`,
  's',
);

/** The id of the document whose annotations a root holds. */
const annotatedId = (root: string): string | undefined => ANNOTATED.exec(root)?.[1];

/** The id of the document that a root, or a key of it, belongs to. A text is one unless a feature owns it. */
export function idOfPart(root: string, key: string | undefined): string | undefined {
  if (root.startsWith('text:')) return root.slice('text:'.length);
  return FACT_MAPS.some((name) => root === `map:${name}`) ? key : annotatedId(root);
}

export const documentSubjects: Subjects = {
  concerns: (root) => root.startsWith('text:') || root.startsWith(PREFIX, root.indexOf(':') + 1),

  idOf(source, address) {
    const { path, document } = address;
    if (path === undefined && document !== undefined) return document;
    const gone = path !== undefined && document === undefined && catalogOf(source).idAt(path) === undefined;
    return (gone ? departedFrom(source, path) : undefined) ?? knownId(source, address);
  },

  *in(source) {
    const catalog = yield* readingCatalog(source);
    return (root, key) => {
      if (root === `map:${DEPARTURES}`) return { path: key ?? '' };
      const document = idOfPart(root, key);
      if (document === undefined) return undefined;
      return { document, path: catalog.pathOf(document) ?? catalog.facts(document)?.path ?? firstPath(document) };
    };
  },
};
