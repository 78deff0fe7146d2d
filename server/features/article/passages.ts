import type * as Y from 'yjs';
import { SHARED } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import {
  contentName,
  type Layout,
  PREAMBLE,
  REMOVALS,
  sectionAt,
  TITLES_ROOT,
  TOPIC,
} from '../../../shared/features/article/layout.js';
import { readSnippets } from '../../../shared/features/article/research.js';
import type { SearchHit } from '../../../shared/protocol/operations/search.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { entryItems } from '../../../shared/yjs/types.js';
import { authoredText, type Searchable } from '../../search/passages.js';
import type { PassageSource } from '../../search/sources.js';
import { layoutOf } from './sources.js';

/** With the titles, it decides which sections exist. */
const REMOVALS_ROOT = rootName('map', REMOVALS);
const SECTION_ITEM = /^(?:text:article\/([^/]{1,160})\/draft|map:article\/([^/]{1,160})\/snippets|title:(.{1,160}))$/;
const WHOLE_ITEMS = { topic: rootName('value', TOPIC), preamble: rootName('text', PREAMBLE) };

const itemsOfSection = (key: string) => ({
  draft: rootName('text', contentName(key, 'draft')),
  snippet: rootName('map', contentName(key, 'snippets')),
  title: `title:${key}`,
});

const itemsOfTitles = (slots: Iterable<string | null>): string[] =>
  [...slots].flatMap((slot) => (slot === null ? [] : Object.values(itemsOfSection(keyInSlot(slot)))));

const isItem = (root: string): boolean => SECTION_ITEM.test(root) || Object.values(WHOLE_ITEMS).includes(root);

const allItems = (doc: Y.Doc): string[] => [
  ...[...doc.share.keys()].filter(isItem),
  ...itemsOfTitles(doc.share.has(TITLES_ROOT) ? entryItems(doc.get(TITLES_ROOT)).keys() : []),
];

function readSection(layout: Layout, item: string): Searchable[] {
  const [, draftKey, researchKey, titleKey] = SECTION_ITEM.exec(item) ?? [];
  const key = draftKey ?? researchKey ?? titleKey ?? '';
  const { id } = sectionAt(key);
  if (!layout.exists({ id, key })) return [];
  if (draftKey !== undefined) {
    const draft = authoredText(layout.sources.shared, contentName(key, 'draft'));
    return [{ kind: 'draft', id, section: id, ...draft, tags: [], format: 'paragraphs' }];
  }
  if (titleKey !== undefined) {
    const author = layout.shared.map('article/titles').entry(key).author() ?? '';
    return [{ kind: 'title', id, section: id, text: layout.get('titles', key) ?? '', author, tags: [] }];
  }
  return readSnippets(layout, key).map(({ content, ...snippet }) => ({
    kind: 'snippet',
    text: content,
    ...snippet,
    section: id,
    tags: [],
  }));
}

/** The topic, the preamble, and each section's title, draft and research are items. All but titles are named for their roots. */
export const articlePassages: PassageSource = {
  itemsTouched(doc, root, slots) {
    if (root === TITLES_ROOT) return itemsOfTitles(slots);
    return root === REMOVALS_ROOT ? allItems(doc) : isItem(root) ? [root] : [];
  },

  itemsSince: allItems,

  read(context, partition, item) {
    if (partition !== SHARED || !isItem(item)) return [];
    const layout = layoutOf(context);
    if (item === WHOLE_ITEMS.preamble) {
      const preamble = authoredText(layout.sources.shared, PREAMBLE);
      return [{ kind: 'preamble', id: 'preamble', ...preamble, tags: [], format: 'prose' }];
    }
    if (item !== WHOLE_ITEMS.topic) return readSection(layout, item);
    const topic = layout.shared.value(TOPIC);
    const text = topic.get();
    return typeof text === 'string'
      ? [{ kind: 'topic', id: 'topic', text, author: topic.author() ?? '', tags: [] }]
      : [];
  },

  itemOf(context, { kind, section }) {
    const items: Partial<Record<SearchHit['kind'], string>> =
      section === undefined ? WHOLE_ITEMS : itemsOfSection(layoutOf(context).keyOf(section).key);
    return items[kind];
  },
};
