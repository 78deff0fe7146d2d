// biome-ignore-all lint/style/noRestrictedImports: the build puts this file in the place of parts of the library
import * as Y from 'yjs';
import { type Anchors, TextAnchors } from '../../../shared/annotations/anchors.js';
import type { Work } from '../../../shared/base/slices.js';
import type { RichText } from '../../../shared/rich/fragments.js';
import type { Block } from '../../../shared/rich/print.js';
import type { Type } from '../../../shared/yjs/types.js';

// Stands in for the library's reading of rich text, which is then loaded only in a workspace that has some. Until it has
// arrived, a fragment reads as empty.

const load = () =>
  Promise.all([import('../../../shared/rich/print.js'), import('../../../shared/annotations/rich-anchors.js')]);

let loaded: Awaited<ReturnType<typeof load>> | undefined;
const unread = new Set<Type>();

/** A transaction that only names the nodes writes nothing, and has them read again. */
async function readAgain(): Promise<void> {
  loaded = await load();
  for (const doc of new Set([...unread].map((node) => node.doc)))
    doc?.transact(({ changed }) => {
      for (const node of unread) if (node.doc === doc) changed.set(node, new Set());
    });
  unread.clear();
}

export function* printBlock(node: Type): Work<Pick<Block, 'text'>> {
  if (loaded) return yield* loaded[0].printBlock(node);
  if (unread.size === 0) void readAgain();
  unread.add(node);
  return { text: '' };
}

/** It is called with `new`, which gives the object that it returns. */
export function RichAnchors(rich: RichText): Anchors {
  return loaded ? new loaded[1].RichAnchors(rich) : new TextAnchors(new Y.Text());
}
