import type * as Y from 'yjs';
import { addressOf, rootName } from '../../shared/base/roots.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import { fragmentOf, readingContent } from '../../shared/state/content.js';
import { keyInSlot } from '../../shared/state/register.js';
import { Excerpt } from '../../shared/yjs/excerpt.js';
import type { Moment } from '../../shared/yjs/moment.js';
import { ownItems } from '../../shared/yjs/slots.js';
import { entryItems, type Type } from '../../shared/yjs/types.js';
import { ChangeReader, type RootFilter } from './change-reader.js';
import type { Past } from './past.js';

// A recent revision is read from the present document and its journal. An older one is replayed from the log.

/** A text as it was at a point. */
export async function textAt(past: Past, partition: string, name: string, point: Point): Promise<string> {
  const at = await past.resolve(point);
  const moment = past.recentState(partition, at.revision);
  const recent = moment && !fragmentOf(moment.doc, name) ? moment.text(rootName('text', name)) : undefined;
  return recent ?? past.run(readingContent((await past.load(await past.contents(at), partition)).doc, name));
}

/** The live items that decide, together with some slots of a root, what its handle reads. */
function rivals(root: Type, name: string, slots: Iterable<string | null>): Y.Item[] {
  switch (addressOf(name).kind) {
    case 'counter':
      return [...entryItems(root).values()].filter(({ deleted }) => !deleted);
    case 'value':
      return ownItems(root, '');
    case 'map':
      return [...new Set([...slots].map((slot) => keyInSlot(slot ?? '')))].flatMap((key) => ownItems(root, `:${key}`));
    case 'list':
    case 'text':
    case 'doc':
      return [];
  }
}

/** The part of a partition that the changes since a recent moment touch. See `Excerpt.of`. */
export const excerptOf = (moment: Moment, indexed: boolean): Excerpt | undefined => Excerpt.of(moment, indexed, rivals);

/**
 * A reader for all of a partition's updates after a revision. Unless `indexed`, the indexes of the edits to one text
 * or list may all be too low by the same amount. Unless `worded`, it says of a fragment only that it has changed.
 */
export async function changeReaderAfter(
  past: Past,
  partition: string,
  revision: number,
  filter: RootFilter,
  indexed: boolean,
  worded = true,
): Promise<ChangeReader['read']> {
  const moment = past.recentState(partition, revision);
  const part = moment && excerptOf(moment, indexed);
  // An excerpt has too little of a fragment to print it.
  const isRich = (root: string): boolean => !!moment && filter(root) && !!fragmentOf(moment.doc, root);
  const excerpt = worded && part && [...part.doc.share.keys()].some(isRich) ? undefined : part;
  const doc = excerpt?.doc ?? (await past.docAt(partition, revision));
  const reader = new ChangeReader(partition, doc, filter, worded && !excerpt);
  return (update) => reader.read(excerpt?.fit(update) ?? update);
}
