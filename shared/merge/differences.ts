import { countsOf } from '../base/arrays.js';
import { alignAt, type Block } from './align.js';
import { hasWords } from './segments.js';
import { keysOf, type Passage } from './versions.js';

const itemsOf = ({ version, start, end }: Passage): string[] => version.outline.items.slice(start, end);

/**
 * The blocks in which two passages differ. A line that stands several times is told from its equals by the nearest lines
 * around it that stand once in each, so that parts which changed places are not taken for edited ones.
 */
export function differingBlocks(base: Passage, side: Passage): Block[] {
  const [was, is] = [countsOf(itemsOf(base)), countsOf(itemsOf(side))];
  const landmarks = new Map(
    [...was].filter(([item, count]) => count === 1 && is.get(item) === 1).map(([item], nth) => [item, nth]),
  );
  const labelled = (passage: Passage): string[] => {
    const [keys, items] = [keysOf(passage), itemsOf(passage)];
    if (was.size === base.end - base.start) return keys;
    for (const order of [[...items.keys()], [...items.keys()].reverse()]) {
      let landmark: number | undefined;
      for (const nth of order) {
        const item = items[nth] ?? '';
        landmark = landmarks.get(item) ?? landmark;
        if ((was.get(item) ?? 0) > 1 && hasWords(item)) keys[nth] = `${landmark}/${keys[nth]}`;
      }
    }
    return keys;
  };
  return alignAt(base.start, labelled(base), side.start, labelled(side));
}
