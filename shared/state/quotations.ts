import { CoslateError, quote } from '../base/errors.js';
import type { Work } from '../base/slices.js';
import type { RichText } from '../rich/fragments.js';
import { findingWords, type Quoted } from '../rich/quotations.js';

/** A text as it reads now. `rich` is given if that is a fragment's Markdown. */
export type Reading = { readonly text: string; readonly rich?: RichText | undefined };

/** The one place where a quotation stands. In rich text, one that is not in the Markdown once is taken as plain words. */
export function* findingQuote({ text, rich }: Reading, quotation: string, name: string): Work<Quoted> {
  if (!quotation) throw new CoslateError('invalid_input', `The quotation is empty. Quote a passage of ${quote(name)}.`);
  const from = text.indexOf(quotation);
  if (from >= 0 && !text.includes(quotation, from + 1)) return { from, to: from + quotation.length };
  const [words, again] = rich ? yield* findingWords(rich, quotation) : [];
  if (words && !again) return { ...words, plain: true };
  if (from < 0 && !words) {
    throw new CoslateError(
      'no_match',
      `${quote(quotation)} is not in ${quote(name)}; someone may have changed it. Read the text again and quote it exactly.`,
    );
  }
  throw new CoslateError(
    'ambiguous_match',
    `${quote(quotation)} is in ${quote(name)} more than once. Quote more of the words around it.`,
  );
}
