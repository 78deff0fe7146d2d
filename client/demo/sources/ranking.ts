import { type Chapter, sizeOf } from './passages.js';
import { keywords, words } from './words.js';

/** A result of Coslate's search, with the chapter that it is in. */
export type Hit = { chapter: Chapter; line: number; text: string; score: number; similarity?: number | undefined };

/** A word of a query, with its forms in the sources and the chapters that have one. A rare word weighs more. */
export type Word = { forms: string[]; chapters: Set<Chapter>; weight: number };

/** A chapter that bears on a query. */
export type Match = Chapter & {
  score: number;
  /** From 0 to 1. A chapter whose text has all the query's words gets a half, and 1 if its headings have them too. */
  fit: number;
  /** Whether the title of its file says little else than the query. */
  isTitled: boolean;
  /** The line of its best hit. */
  at: number;
};

/** A chapter bears on a query if it has this share of its words, rare ones counting most, or is near in meaning. */
const MIN_SHARE = 0.45;
/**
 * With MiniLM, a topic that the sources lack reaches a similarity of about 0.43, and one in other words than theirs
 * 0.45 or more. A topic in their field is that near to much of them, so only the nearest passages count. Scraps such
 * as "This will output:" are near to anything.
 */
const NEAR = { atLeast: 0.45, belowBest: 0.05, characters: 60, fit: 0.55 };
const FULL_CHAPTER_WORDS = 80;

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

/** Search ranks passages. This ranks the chapters that they are in, best first, and drops passing mentions. */
export function rank(hits: readonly Hit[], asked: readonly Word[]): Match[] {
  const shareOf = (has: (word: Word) => boolean): number =>
    sum(asked.filter(has).map(({ weight }) => weight)) / sum(asked.map(({ weight }) => weight));
  const lacking = asked.filter(({ chapters }) => chapters.size === 0).length;
  const isKnown = lacking <= 1 || lacking < asked.length / 2;
  const telling = hits.filter(({ text }) => text.length >= NEAR.characters);
  const bar = Math.max(NEAR.atLeast, ...telling.map(({ similarity = 0 }) => similarity - NEAR.belowBest));
  const near = new Set(telling.flatMap(({ chapter, similarity = 0 }) => (similarity >= bar ? chapter : [])));

  const matches = [...new Set(hits.map(({ chapter }) => chapter))].flatMap((chapter): Match | [] => {
    const [title = ''] = chapter.headings;
    const headings = chapter.headings.join(' ');
    const named = shareOf((word) => isIn(headings, word));
    const held = isKnown ? shareOf((word) => isIn(headings, word) || word.chapters.has(chapter)) : 0;
    const share = Math.max(held, near.has(chapter) ? MIN_SHARE : 0);
    if (share < MIN_SHARE || chapter.passages.length === 0) return [];
    const titled = shareOf((word) => isIn(title, word));
    const own = hits.filter((hit) => hit.chapter === chapter);
    // A stub makes a poor section.
    const substance = Math.min(1, sizeOf(chapter) / FULL_CHAPTER_WORDS) ** 0.75;
    return {
      ...chapter,
      score: bestOf(own) * share * substance * (1 + 2 * named + 3 * titled),
      fit: Math.max((named + held) / 2, near.has(chapter) ? NEAR.fit : 0),
      isTitled: titled >= 0.7 && keywords(title).length <= 2 * asked.filter((word) => isIn(title, word)).length,
      at: own[0]?.line ?? 0,
    };
  });
  // A chapter in a file that is about the query beats a stray mention in another.
  const fileScore = (file: string): number => bestOf(matches.filter(({ path }) => path === file));
  return matches
    .map((match) => ({ ...match, score: match.score * Math.sqrt(fileScore(match.path)) }))
    .sort((a, b) => b.score - a.score || (a.source < b.source ? -1 : 1));
}

function isIn(heading: string, { forms }: Word): boolean {
  const stems = forms.map((form) => form.replace(/(?<=...)(.?ing|es|ed|s|e)$/, ''));
  return words(heading).some((word) => stems.some((stem) => word.startsWith(stem)));
}

/** The best score, and less of the next two. */
function bestOf(scored: readonly { score: number }[]): number {
  const scores = scored.map(({ score }) => score).sort((a, b) => b - a);
  return sum(scores.slice(0, 3).map((score, i) => score / (i + 1)));
}
