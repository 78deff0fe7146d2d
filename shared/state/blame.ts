import { setIfUndefined } from 'lib0/map';
import { mapping, type Work } from '../base/slices.js';
import type { Span } from '../protocol/operations/history.js';
import { readingWriters } from './content.js';
import type { Source } from './source.js';

/** A text's spans by author. Each character carries its writer's client id, so this needs no log. */
export function* blame(source: Source, name: string): Work<readonly Span[]> {
  const spans: { from: number; to: number; text: string; author: string }[] = [];
  const authors = new Map<number, string>();
  const { text: all, runs } = yield* readingWriters(source.doc, name);
  for (const { from, to, client } of runs) {
    const author = setIfUndefined(authors, client, () => source.authorOf(client));
    const last = spans.at(-1);
    if (last?.author === author) last.to = to;
    else spans.push({ from, to, text: '', author });
    yield;
  }
  const filled = yield* mapping(spans, (span) => Object.freeze({ ...span, text: all.slice(span.from, span.to) }));
  return Object.freeze(filled);
}
