import type { AnnotationKindName } from '../../annotations/annotated.js';
import { type HandleKind, rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import type { OwnedRoot } from '../../protocol/owned-roots.js';
import { SCHEMAS } from '../../state/content.js';
import { fileOperations } from './file-operations.js';
import { grepOperations } from './grep-operation.js';
import { CREATED, DELETED, DEPARTURES, FILES, PATHS, PREFIX } from './layout.js';
import { documentOperations } from './operations.js';
import { documentsPrompt } from './prompt.js';
import { documentSubjects } from './subjects.js';

const annotations = (handle: HandleKind, kind: AnnotationKindName): OwnedRoot => ({
  in: 'any',
  root: new RegExp(`^${rootName(handle, PREFIX)}${kind}/(.*)$`, 's'),
  ownView: true,
  restore: 'withShared',
  annotations: { kind, text: (id) => id },
});

/** The texts are not among them. A text that no feature owns is a document, and stays its writer's. */
const ROOTS: readonly OwnedRoot[] = [
  ...[PATHS, DELETED, FILES].map((name): OwnedRoot => ({ in: 'any', root: rootName('map', name), ownView: true })),
  { in: 'any', root: rootName('map', CREATED), bookkeeping: true },
  { in: 'any', root: rootName('map', DEPARTURES), bookkeeping: true, restore: 'kept' },
  { in: 'any', root: rootName('map', SCHEMAS), bookkeeping: true, restore: 'kept' },
  annotations('list', 'comments'),
  annotations('map', 'resolved'),
  annotations('map', 'suggestions'),
  annotations('list', 'versions'),
  annotations('list', 'approvals'),
];

export const documentsFeature = {
  operations: { ...documentOperations, ...grepOperations, ...fileOperations },
  prompt: documentsPrompt,
  roots: ROOTS,
  subjects: documentSubjects,
} satisfies Feature;
