import { CITATION_NEEDED, NOTHING_FOUND, type Part, type Piece, parseDraft, textOf, wordCount } from './draft.js';
import { LEAD_IN } from './passages.js';
import type { Fault, ReviewTask, Snippet } from './skills.js';
import { coverage, queryTerms, terms } from './words.js';

/** Each comment starts with one of these, which is how a rule-based writer knows what to do. */
export const VERDICTS = {
  repeated: 'Repeated:',
  dangling: 'Dangling:',
  long: 'Too long:',
  uncited: 'Uncited:',
  astray: 'Off topic:',
};

const MAX_PARAGRAPH_WORDS = 110;
const MAX_LIST_WORDS = 320;
const MIN_REPEATED_TERMS = 5;
const MIN_CLAIM_WORDS = 8;
const AMPLE_SECTION_WORDS = 120;
const POINTS_AWAY =
  /\b(next|previous|following) (section|chapter)\b|^(for [^.]*,? )?see\b|\bsee the \S+ (section|documentation)\b/i;
const POINTS_AHEAD = /\b(see|described|shown|listed|defined|explained)\b[^.]{0,30}\bbelow\b|^here(['’]s| is) an? /i;

/** The words that a part may have. Only prose with several pieces can be cut, so nothing else has a limit. */
export function wordLimit(part: Part): number {
  if (part.pieces.length < 2) return Number.POSITIVE_INFINITY;
  return part.kind === 'paragraph' ? MAX_PARAGRAPH_WORDS : MAX_LIST_WORDS;
}

export function introduces(part: Part, next: Part | undefined): boolean {
  if (part.kind !== 'paragraph' || !LEAD_IN.test(textOf(part)) || !next) return false;
  return next.kind === 'paragraph' ? /^\p{Ll}+ /u.test(textOf(next)) : !['citation', 'heading'].includes(next.kind);
}

/** Every fault is one that `revise` mends by removing text or adding a citation, so the two converge. */
export function review(task: ReviewTask): Fault[] {
  const { draft, snippets, others } = task;
  const parts = parseDraft(draft);
  const astray = task.isFirst ? strayEnding(parts, task) : undefined;
  const said = others
    .filter((other) => other.earlier)
    .flatMap((other) =>
      parseDraft(other.draft)
        .filter(isProse)
        .flatMap((part) => part.pieces)
        .map((piece) => ({ terms: new Set(terms(piece.text)), where: `the section "${other.title}"` })),
    );
  const faults: Fault[] = [];
  // A passage that recurs whole cannot be quoted until its copy has been dealt with, in an earlier round.
  const fault = (pieces: readonly Piece[], comment: string): void => {
    for (const piece of pieces) {
      const quote = uniqueQuote(draft, piece);
      if (quote === undefined) continue;
      faults.push({ quote, comment });
      return;
    }
  };
  // The last piece is never asked to go, since an empty section cannot be approved.
  let spare = parts.filter((part) => part.kind !== 'citation').flatMap((part) => part.pieces).length - 1;

  parts.forEach((part, i) => {
    if (!isProse(part) || textOf(part) === NOTHING_FOUND) return;
    if (part === astray) {
      const whole = { text: textOf(part), start: part.start, end: part.end };
      fault([whole], `${VERDICTS.astray} nothing ties this last paragraph to the topic or the heading.`);
      return;
    }
    const leadIn = LEAD_IN.test(textOf(part)) && part.kind === 'paragraph' ? part.pieces.at(-1) : undefined;
    for (const piece of part.pieces) {
      if (piece === leadIn && introduces(part, parts[i + 1])) continue;
      const own = new Set(terms(piece.text));
      const earlier = own.size >= MIN_REPEATED_TERMS && said.find((other) => isRepeat(own, other.terms));
      said.push({ terms: own, where: 'this section' });
      const dangles = piece === leadIn || (part.kind === 'paragraph' && pointsNowhere(piece.text, parts[i + 1]));
      if ((!earlier && !dangles) || spare-- <= 0) continue;
      if (earlier) fault([piece], `${VERDICTS.repeated} ${earlier.where} already says this.`);
      else fault([piece], `${VERDICTS.dangling} this points to something that is not in the article.`);
    }
    if (wordCount(part) > wordLimit(part)) {
      fault(part.pieces, `${VERDICTS.long} this passage has ${wordCount(part)} words; keep to ${wordLimit(part)}.`);
    }
    if (!isCited(part, parts.slice(i + 1), snippets)) {
      fault(part.pieces, `${VERDICTS.uncited} say which source this passage comes from.`);
    }
  });
  return faults;
}

/** Nothing builds on a last paragraph, so one that came from research and strays can go if enough is left. */
function strayEnding(parts: readonly Part[], { topic, title, snippets }: ReviewTask): Part | undefined {
  const last = parts.findLast(({ kind }) => kind !== 'citation');
  if (last?.kind !== 'paragraph' || !snippets.some(({ content }) => content === textOf(last))) return undefined;
  const rest = parts.filter((part) => part !== last && isProse(part)).reduce((sum, part) => sum + wordCount(part), 0);
  const wanted = queryTerms(`${topic} ${title}`);
  return rest >= AMPLE_SECTION_WORDS && !terms(textOf(last)).some((term) => wanted.has(term)) ? last : undefined;
}

function isProse(part: Part): boolean {
  return part.kind === 'paragraph' || part.kind === 'list' || part.kind === 'table' || part.kind === 'quote';
}

/** A pointer is sound when it carries a link, or when an example or list follows for it to mean. */
function pointsNowhere(sentence: string, next: Part | undefined): boolean {
  if (sentence.includes('](')) return false;
  const claim = sentence.replace(/\([^()]*\)/g, '');
  return POINTS_AWAY.test(claim) || (POINTS_AHEAD.test(claim) && !['code', 'list', 'table'].includes(next?.kind ?? ''));
}

function isRepeat(own: ReadonlySet<string>, other: ReadonlySet<string>): boolean {
  return coverage(own, other) >= 0.9 && coverage(other, own) >= 0.6;
}

/** The next citation covers a part only if that source really says it. */
function isCited(part: Part, following: readonly Part[], snippets: readonly Snippet[]): boolean {
  const text = textOf(part);
  if (wordCount(part) < MIN_CLAIM_WORDS || text.includes(CITATION_NEEDED)) return true;
  if (snippets.some(({ source }) => text.includes(`\`${source}\``))) return true;
  const next = following.find((other) => other.kind === 'citation');
  if (!next) return false;
  const cited = snippets.filter(({ source }) => textOf(next).includes(`\`${source}\``));
  // A source that a revision brought in is not among the snippets, so its citation is taken on trust.
  return next === following[0] || cited.length === 0 || supporting(text, cited).length > 0;
}

/** The snippets that hold nearly all the words of a text. */
export function supporting(text: string, snippets: readonly Snippet[]): Snippet[] {
  const wanted = new Set(terms(text));
  return snippets.filter(({ content }) => coverage(wanted, new Set(terms(content))) >= 0.8);
}

/** The piece, with as much of the text before it as makes it occur once. It always ends where the piece ends. */
function uniqueQuote(draft: string, piece: Piece): string | undefined {
  const end = piece.start + piece.text.trimEnd().length;
  for (let start = piece.start; start >= 0; start--) {
    const quote = draft.slice(start, end);
    if (quote.isWellFormed() && !/^\s/.test(quote) && occursOnce(draft, quote)) return quote;
  }
  return undefined;
}

export function occursOnce(text: string, quote: string): boolean {
  return quote !== '' && text.includes(quote) && text.indexOf(quote) === text.lastIndexOf(quote);
}
