import { Corpus } from './corpus.js';
import { sizeOf } from './passages.js';
import type { Source } from './skills.js';

/** The topic that was asked for, or else the title of the front page or the longest file. Throws unless it is covered. */
export function chooseTopic(sources: readonly Source[], asked?: string): string {
  const corpus = Corpus.of(sources);
  const weights = new Map<string, number>();
  for (const { path, trail, passages } of corpus.chapters) {
    const title = trail[0] ?? '';
    const weight = /^(readme|index)(\.\w+)?$/i.test(path) ? Number.POSITIVE_INFINITY : sizeOf(passages);
    weights.set(title, (weights.get(title) ?? 0) + weight);
  }
  const topic = asked ?? [...weights].sort((a, b) => b[1] - a[1])[0]?.[0] ?? '';
  corpus.assertCovers(topic);
  return topic;
}
