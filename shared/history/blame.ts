import type { Span } from '../protocol/operations/history.js';
import { textRoot, visibleText } from '../state/characters.js';
import { freeze } from '../state/json.js';
import type { Source } from '../state/source.js';

/** A text's spans by author. Each character carries its writer's client id, so this needs no log. */
export function blame(source: Source, name: string): readonly Span[] {
  const spans: { from: number; to: number; text: string; author: string }[] = [];
  for (let item = textRoot(source.doc, name)._start; item; item = item.right) {
    const text = visibleText(item);
    if (!text) continue;
    const author = source.authorOf(item.id.client);
    const last = spans.at(-1);
    const from = last?.to ?? 0;
    if (last?.author === author) Object.assign(last, { to: from + text.length, text: last.text + text });
    else spans.push({ from, to: from + text.length, text, author });
  }
  return freeze(spans);
}
