import { termsOf } from '../merge/segments.js';
import { fitText, type Seen, textRoom } from './readings.js';
import type { ToolContext } from './tool.js';

// A version covers the pages before its own. A model that sends back only the page in hand would delete those.

/** Of the phrases that only one page has, how many recur if it was kept, and how many may if it was left out. */
const KEPT_SHARE = 0.5;
const LEFT_OUT_SHARE = 0.1;
/** How much of such a page's length the new text must lack. Otherwise the page was put in other words. */
const MISSING_SHARE = 0.8;

function pagesOf(context: ToolContext, { shown, rest }: Seen): string[] {
  const pages: string[] = [];
  for (let done = 0; done < shown.length; ) {
    const left = shown.length + rest.length - done;
    const ahead = (shown.slice(done, done + context.replyBytes) + rest).slice(0, context.replyBytes);
    const { length } = fitText(ahead, textRoom(context, false), left);
    pages.push(shown.slice(done, done + length));
    done += length || Infinity;
  }
  return pages;
}

/** Every three words in a row. */
function phrasesOf(text: string): Set<string> {
  const terms = termsOf(text);
  return new Set(terms.slice(2).map((term, nth) => `${terms[nth]} ${terms[nth + 1]} ${term}`));
}

/** Whether a new text keeps a page of what was shown, but has nothing in place of a page before it. */
export function leavesOutPages(context: ToolContext, seen: Seen, proposed: string): boolean {
  const pages = pagesOf(context, seen);
  const missing = seen.shown.length - proposed.length;
  const couldLack = (page: string): boolean => missing >= MISSING_SHARE * page.length;
  if (!pages.slice(0, -1).some(couldLack) || proposed.trim() === '') return false;
  if (pages.at(-1)?.trim() === proposed.trim()) return true;

  const [phrases, sent] = [pages.map(phrasesOf), phrasesOf(proposed)];
  const counts = new Map<string, number>();
  for (const page of phrases) for (const phrase of page) counts.set(phrase, (counts.get(phrase) ?? 0) + 1);
  // A page with no phrase of its own gives NaN, and so counts as neither kept nor left out.
  const shares = phrases.map((page) => {
    const own = [...page].filter((phrase) => counts.get(phrase) === 1);
    return own.filter((phrase) => sent.has(phrase)).length / own.length;
  });
  const lastKept = shares.findLastIndex((share) => share >= KEPT_SHARE);
  return pages.some((page, nth) => nth < lastKept && (shares[nth] ?? 1) <= LEFT_OUT_SHARE && couldLack(page));
}
