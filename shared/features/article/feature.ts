import type { AnnotationKindName } from '../../annotations/annotated.js';
import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import type { OwnedRoot } from '../../protocol/owned-roots.js';
import { ARTICLE_TEXTS } from '../texts/roots.js';
import { contentName, FIELD_MAPS, IMPORTED, TOPIC } from './layout.js';
import { articleOperations } from './operations.js';
import { articlePrompt } from './prompt.js';
import { FAILURES } from './work.js';

const shown = (root: OwnedRoot['root']): OwnedRoot => ({ in: 'shared', root, ownView: true });
const rewound = (root: OwnedRoot['root']): OwnedRoot => ({ in: 'ledger', root, restore: 'withShared' });

const ofDraft = (kind: AnnotationKindName, owned: OwnedRoot): OwnedRoot => ({
  ...owned,
  annotations: { kind, text: (key) => contentName(key, 'draft') },
});

/** Any other name that starts with `article/` is its writer's. */
const ROOTS: readonly OwnedRoot[] = [
  ...ARTICLE_TEXTS,
  ...[rootName('value', TOPIC), rootName('value', IMPORTED)].map(shown),
  ...FIELD_MAPS.map((name) => shown(rootName('map', name))),
  shown(/^map:article\/[^/]+\/snippets$/),
  ofDraft('comments', shown(/^list:article\/([^/]+)\/comments$/)),
  ofDraft('resolved', shown(/^map:article\/([^/]+)\/resolved$/)),
  ofDraft('suggestions', shown(/^map:article\/([^/]+)\/suggestions$/)),
  ofDraft('versions', rewound(/^list:versions\/([^/]+)$/)),
  ofDraft('approvals', rewound(/^list:approvals\/([^/]+)$/)),
  rewound(rootName('map', FAILURES)),
];

export const articleFeature = { operations: articleOperations, roots: ROOTS, prompt: articlePrompt } satisfies Feature;
