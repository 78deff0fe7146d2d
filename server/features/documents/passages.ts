import { addressOf, rootName } from '../../../shared/base/roots.js';
import { type Catalog, catalogOf, readingCatalog } from '../../../shared/features/documents/catalog.js';
import { FACT_MAPS } from '../../../shared/features/documents/layout.js';
import { formatOf } from '../../../shared/merge/format.js';
import { fragmentOf, readingRich } from '../../../shared/state/content.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { type Derived, derived } from '../../../shared/yjs/derived.js';
import { entryItems } from '../../../shared/yjs/types.js';
import { authoredText } from '../../search/passages.js';
import type { PassageSource } from '../../search/sources.js';

const PREFIX = 'document:';
const FACT_ROOTS = FACT_MAPS.map((name) => rootName('map', name));

/** The ids whose text, path or deletion has changed since the indexer last asked. */
class Unindexed implements Derived {
  readonly ids: Set<string>;
  readonly detach: () => void;

  constructor(catalog: Catalog) {
    this.ids = new Set(catalog.ids());
    this.detach = catalog.follow(this.ids);
  }
}

/** Each document is an item, named `document:<id>`. Of a binary file, only the path is searched. */
export const documentPassages: PassageSource = {
  ownShard: 'document',

  *takeTouched(partition) {
    const { ids } = derived(yield* readingCatalog(partition), Unindexed);
    // `read` cannot pause, so a large fragment is printed here.
    for (const id of ids) yield* readingRich(partition.doc, id);
    const items = [...ids].map((id) => PREFIX + id);
    ids.clear();
    return items;
  },

  // A state vector says nothing about deletions, so any document may have changed.
  *itemsSince(doc) {
    for (const [root, type] of doc.share) {
      const { kind, name } = addressOf(root);
      if (kind === 'text' || fragmentOf(doc, root)) yield PREFIX + name;
      if (FACT_ROOTS.includes(root)) for (const slot of entryItems(type).keys()) yield PREFIX + keyInSlot(slot);
    }
  },

  read(context, partition, item) {
    if (!item.startsWith(PREFIX)) return [];
    const [source, id] = [context.source(partition), item.slice(PREFIX.length)];
    const catalog = catalogOf(source);
    const path = catalog.pathOf(id);
    if (path === undefined) return [];
    const content = catalog.facts(id)?.file ? { text: '', author: '' } : authoredText(source, id);
    return [{ kind: 'document', id, path, ...content, tags: [], format: formatOf(path) }];
  },

  itemOf: (_, { kind, id }) => (kind === 'document' ? PREFIX + id : undefined),
};
