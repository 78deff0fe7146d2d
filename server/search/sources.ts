import * as Y from 'yjs';
import type { Work } from '../../shared/base/slices.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import type { Source } from '../../shared/state/source.js';
import { enclosingItem } from '../../shared/yjs/types.js';
import type { Context } from '../dispatch/context.js';
import type { Passage } from '../storage/search-index.js';
import type { Searchable } from './passages.js';

export interface SearchHooks {
  readonly passages?: PassageSource;
}

/**
 * What a feature gives search to index. Its content is divided into items, each of which is read again whole when it
 * changes. An item's name is stored in the index, and no two sources may use the same one.
 */
export interface PassageSource {
  /**
   * The kind of all its texts, if they get an index shard of their own. A search for other kinds then neither waits for
   * them nor has its scores moved by them.
   */
  readonly ownShard?: SearchHit['kind'];
  /** Whether a partition may hold its content. By default any but the ledger. With this, it needs a shard of its own. */
  isIn?(partition: string): boolean;
  /** The items that a change to a root may have touched. `keys` are those that changed, if the root is a map. */
  itemsTouched?(doc: Y.Doc, root: string, keys: ReadonlySet<string | null>): readonly string[];
  /** In place of that, for a source that follows changes itself: those touched since the last call. It runs in the loop. */
  takeTouched?(partition: Pick<Source, 'name' | 'doc'>): Work<readonly string[]>;
  /** Every item that may have changed or gone since the document had a state vector. */
  itemsSince(doc: Y.Doc, clocks: ReadonlyMap<number, number>): Iterable<string>;
  /** For a source whose items can go without a trace that `itemsSince` sees: whether an item of its shard has gone. */
  lacks?(doc: Y.Doc, item: string): boolean;
  /** What an item holds now: nothing if it is gone, or is another source's. It runs in the loop, with all rights. */
  read(context: Context, partition: string, item: string): Searchable[];
  /** The item that a result came from, if it is this source's. It is read again to say where the passage is now. */
  itemOf(context: Context, hit: SearchHit): string | undefined;
  /** What becomes of a passage of this source that repeats a better result. By default it is moved down. */
  ifRepeated?(passage: Passage): 'drop' | 'keep' | undefined;
  /** Whether a partition is likely to be searched. Others are not indexed until their first search. */
  expectsSearch?(doc: Y.Doc): boolean;
}

/** The items of one document that the index may not have as they are now. */
export function followItems(doc: Y.Doc, sources: readonly PassageSource[]): Set<string> {
  const items = new Set<string>();
  const roots = new WeakMap<object, string>();
  doc.on('afterTransaction', ({ changed }) => {
    for (const [type, keys] of changed) {
      if (enclosingItem(type)) continue;
      const root = roots.get(type) ?? Y.findRootTypeKey(type);
      roots.set(type, root);
      for (const source of sources) for (const item of source.itemsTouched?.(doc, root, keys) ?? []) items.add(item);
    }
  });
  return items;
}
