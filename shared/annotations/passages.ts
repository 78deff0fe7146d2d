import { CoslateError } from '../base/errors.js';
import { atOnce } from '../base/slices.js';
import type { Quoted } from '../rich/quotations.js';
import { findingQuote, type Reading } from '../state/quotations.js';
import { cleanText, isHighSurrogate } from '../yjs/characters.js';

/** A passage of the text: a quotation that stands there once, or a range of UTF-16 indexes. */
export type Passage = string | { readonly from: number; readonly to: number };

/** Where a passage is in a text, widened to whole characters. Only a suggestion may be on an empty range. */
export function findPassage(reading: Reading, passage: Passage, label: string, use: 'comment' | 'suggest'): Quoted {
  const { text } = reading;
  if (typeof passage === 'string') return atOnce(findingQuote(reading, cleanText(passage, 'of a quotation'), label));
  const { from, to, plain }: Quoted = { ...passage };
  const shortest = use === 'comment' ? 1 : 0;
  if (!(Number.isInteger(from) && Number.isInteger(to) && from >= 0 && to - from >= shortest && to <= text.length))
    throw new CoslateError(
      'invalid_input',
      `Cannot ${use} on ${from} to ${to}: ${label} runs from 0 to ${text.length}.`,
    );
  const splits = (index: number): boolean => isHighSurrogate(text.charCodeAt(index - 1));
  const start = splits(from) ? from - 1 : from;
  return { from: start, to: from === to ? start : splits(to) ? to + 1 : to, ...(plain && { plain }) };
}
