import type * as Y from 'yjs';
import { firstWhere, indexesIn } from '../../../shared/base/arrays.js';
import { privatePartition } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import { CONVERSATION_PREFIX } from '../../../shared/features/own-context/conversation.js';
import { spokenIn } from '../../../shared/features/own-context/spoken.js';
import { type Element, scanList, scanningList } from '../../../shared/state/elements.js';
import { type Derived, derived } from '../../../shared/yjs/derived.js';
import { listRoot, namesOf } from '../../../shared/yjs/roots.js';
import { firstItem } from '../../../shared/yjs/types.js';
import { TURN, turnAt, turnItem } from '../../search/dialogue.js';
import type { PassageSource } from '../../search/sources.js';

const threadsIn = (doc: Y.Doc): string[] =>
  namesOf(doc, 'list', (name) => name.startsWith(CONVERSATION_PREFIX)).map((name) =>
    name.slice(CONVERSATION_PREFIX.length),
  );

const listOf = (doc: Y.Doc, thread: string): Y.Array<unknown> | undefined =>
  doc.share.has(rootName('list', CONVERSATION_PREFIX + thread))
    ? listRoot(doc, CONVERSATION_PREFIX + thread)
    : undefined;

/** What each thread held when the indexer last asked. Before its first question, it goes by `itemsSince`. */
class LastSeen implements Derived {
  threads: Map<string, readonly Element[]> | undefined;

  // It compares elements, so it follows nothing and has nothing to undo.
  detach(): void {}
  rolledBack(): void {}
}

/** The places at which two readings of a list differ. */
function placesChanged(before: readonly Element[], now: readonly Element[]): number[] {
  const places: number[] = [];
  for (let at = 0; before !== now && at < Math.max(before.length, now.length); at++) {
    const [was, is] = [before[at], now[at]];
    if (was === is || (was?.stored === is?.stored && was?.offset === is?.offset)) continue;
    for (const element of [was, is]) if (element) places.push(element.offset);
  }
  return places;
}

/** Each message of a conversation is an item, named for its thread and its place there. */
export const turnPassages: PassageSource = {
  ownShard: TURN,
  isIn: (partition) => partition.startsWith(privatePartition('')),

  *takeTouched({ doc }) {
    const seen = derived(doc, LastSeen);
    const threads = new Map<string, readonly Element[]>();
    const items: string[] = [];
    for (const thread of threadsIn(doc)) {
      const { elements } = yield* scanningList(listRoot(doc, CONVERSATION_PREFIX + thread));
      threads.set(thread, elements);
      const before = seen.threads ? (seen.threads.get(thread) ?? []) : elements;
      for (const place of placesChanged(before, elements)) items.push(turnItem(thread, place));
      yield;
    }
    seen.threads = threads;
    return items;
  },

  // Places are as they were up to the first message that is new or deleted. A state vector says nothing about deletions.
  *itemsSince(doc, clocks) {
    for (const thread of threadsIn(doc)) {
      const list = listRoot(doc, CONVERSATION_PREFIX + thread);
      let unchanged = 0;
      for (let item = firstItem(list); item && !item.deleted; item = item.right) {
        const known = Math.max(0, Math.min(item.length, (clocks.get(item.id.client) ?? 0) - item.id.clock));
        unchanged += known;
        if (known < item.length) break;
      }
      for (const place of indexesIn(unchanged, list.length)) yield turnItem(thread, place);
    }
  },

  lacks(doc, item) {
    const turn = turnAt(item);
    return !turn || turn.position >= (listOf(doc, turn.thread)?.length ?? 0);
  },

  read(context, partition, item) {
    const turn = turnAt(item);
    const source = context.source(partition);
    const list = turn && listOf(source.doc, turn.thread);
    if (!turn || !list) return [];
    const { elements } = scanList(list, 'borrow');
    const element = elements[firstWhere(elements, ({ offset }) => offset >= turn.position)];
    const spoken = element?.offset === turn.position ? spokenIn(element.value) : undefined;
    if (!element || !spoken) return [];
    const author = source.authorOf(element.client);
    return [{ kind: TURN, id: `${turn.thread}#${turn.position}`, ...turn, ...spoken, author, tags: [] }];
  },

  itemOf: (_, { kind, thread = '', position = 0 }) => (kind === TURN ? turnItem(thread, position) : undefined),

  ifRepeated: ({ kind }) => (kind === TURN ? 'drop' : undefined),
};
