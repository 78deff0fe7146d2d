// Every text is a document unless a feature owns it, and a replica must know which before it loads the list of features.
// So a feature declares its texts here, and takes them into its `roots`.
import { rootName } from '../../base/roots.js';
import { type OwnedRoot, OwnedRoots } from '../../protocol/owned-roots.js';

export const PREAMBLE = 'article/preamble';

export const ARTICLE_TEXTS: readonly OwnedRoot[] = [
  { in: 'shared', root: rootName('text', PREAMBLE), ownView: true },
  { in: 'shared', root: /^text:article\/[^/]+\/draft$/, ownView: true },
];

export const OWNED_TEXTS = new OwnedRoots([{ roots: ARTICLE_TEXTS }]);
