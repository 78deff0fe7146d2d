import type { Chapter } from './chapters.js';
import type { Corpus } from './corpus.js';
import { sizeOf } from './passages.js';
import type { SectionPlan } from './skills.js';
import { coverage, excerpt, queryTerms, sentences, subjectTerms, terms, words } from './words.js';

export type Ranked = { chapter: Chapter; score: number };

const MIN_SECTIONS = 4;
const MAX_SECTIONS = 6;
/** Shares of the best chapter's score that another needs: to be in the outline, and to fill up a short one. */
const RELEVANT = 0.35;
const PASSABLE = 0.12;
const SUBSTANTIAL_WORDS = 110;
const OVERVIEW_HEADING = /^(about|overview|introduction|features|quick start|what is .*)$/i;
const VAGUE_HEADING =
  /^(about|api|overview|introduction|usage|examples?|usage examples|notes?|options|details|(more )?configuration|install(ation|ing)?|quick start|getting started|faq|features|limits|methods|summary|caveats)$/i;

/** Chapters that bear on the topic, best first. */
export function rankChapters(corpus: Corpus, topic: string): Ranked[] {
  corpus.assertCovers(topic);
  const scores = corpus.scores(topic);
  const wanted = [...queryTerms(topic)];
  const weight = (found: ReadonlySet<string>): number =>
    wanted.reduce((sum, [term, share]) => sum + (found.has(term) ? share * corpus.rarity(term) : 0), 0);
  const covered = subjectCoverage(corpus, topic);
  const matched = corpus.chapters.map((chapter) => {
    const [best = 0, second = 0, third = 0] = chapter.passages
      .map((passage) => scores.get(passage) ?? 0)
      .sort((a, b) => b - a);
    const inHeadings = new Set(terms(chapter.trail.join(' ')));
    const headed = weight(inHeadings);
    // With no word of the topic in any heading above it, a match is likely a passing mention.
    const match = (best + second / 3 + third / 6 + headed) * (headed > 0 ? 1 : 0.6);
    return { chapter, score: match * substance(chapter) * covered(chapter) };
  });
  // A chapter in a file that is about the topic beats a stray mention in another.
  const files = fileScores(matched);
  const bestFile = Math.max(...files.values());
  return matched
    .map(({ chapter, score }) => ({ chapter, score: score * (0.4 + (files.get(chapter.path) ?? 0) / bestFile) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
}

/** An introduction, then the most relevant chapters that differ from each other, in the order of their files. */
export function planOutline(corpus: Corpus, topic: string): SectionPlan[] {
  const ranked = rankChapters(corpus, topic);
  const intro = introduction(corpus, ranked, topic);
  const chosen = [intro];
  const overview = overviewOf(corpus, intro);
  // One chapter that restates the topic can outscore all others many times over, so the bar is set by the next.
  const best = Math.min(ranked[0]?.score ?? 0, (ranked[1]?.score ?? 0) * 1.25);
  for (const { chapter, score } of ranked) {
    if (chosen.length === MAX_SECTIONS || score < best * (chosen.length < MIN_SECTIONS ? PASSABLE : RELEVANT)) break;
    if (chapter === overview) continue;
    if (!chosen.some((other) => other === chapter || saysTheSame(chapter, other))) chosen.push(chapter);
  }
  const paths = [...new Set(chosen.map((chapter) => chapter.path))];
  const inSourceOrder = corpus.chapters.filter((chapter) => chapter !== intro && chosen.includes(chapter));
  const body = inSourceOrder.sort((a, b) => paths.indexOf(a.path) - paths.indexOf(b.path));
  const taken = new Set<string>();
  return [intro, ...body].map((chapter) => {
    const preferred = titleOf(corpus, chapter, intro);
    const title = taken.has(preferred.toLowerCase()) ? `${preferred} (${chapter.source})` : preferred;
    taken.add(title.toLowerCase());
    const opening = chapter.passages.find((passage) => passage.narrative) ?? chapter.passages[0];
    const places = chapter === intro && overview ? [intro.source, overview.source] : [chapter.source];
    return {
      title,
      description: excerpt(sentences(opening?.prose ?? '')[0] || title, 160),
      queries: [...places, corpus.keywords(chapter.passages, 5).join(' ')].filter(Boolean),
    };
  });
}

/** From 0 to 1. One rare word of the topic, however often it is said, counts for less than all of them together. */
function subjectCoverage(corpus: Corpus, topic: string): (chapter: Chapter) => number {
  const subject = [...subjectTerms(topic)].filter((term) => corpus.rarity(term) > 0);
  const found = new Map<Chapter | string, Set<string>>();
  for (const { chapter, counts } of corpus.entries) {
    for (const term of subject.filter((wanted) => counts.has(wanted))) {
      for (const place of [chapter, chapter.path]) found.set(place, (found.get(place) ?? new Set()).add(term));
    }
  }
  const share = (place: Chapter | string): number => (1 + (found.get(place)?.size ?? 0)) / (1 + subject.length);
  return (chapter) => share(chapter) * share(chapter.path);
}

/** From 0 to 1. A stub or a bare reference table makes a poor section, however well it matches. */
function substance(chapter: Chapter): number {
  const narrative = sizeOf(chapter.passages.filter((passage) => passage.narrative));
  const size = narrative + (sizeOf(chapter.passages) - narrative) / 3;
  const isReference = /\(\)$|^[a-z]+[A-Z.]\S*$/.test(chapter.trail.at(-1) ?? '');
  return Math.min(1, (size + 1) / SUBSTANTIAL_WORDS) ** 0.6 * (isReference ? 0.6 : 1);
}

function fileScores(ranked: readonly Ranked[]): Map<string, number> {
  const files = new Map<string, number>();
  const seen = new Map<string, number>();
  for (const { chapter, score } of ranked.toSorted((a, b) => b.score - a.score)) {
    const rank = (seen.get(chapter.path) ?? 0) + 1;
    seen.set(chapter.path, rank);
    if (rank <= 4) files.set(chapter.path, (files.get(chapter.path) ?? 0) + score / rank);
  }
  return files;
}

/** The opening of the file that is most about the topic. A title that the topic names counts most, and on a front page decides. */
function introduction(corpus: Corpus, ranked: readonly Ranked[], topic: string): Chapter {
  const wanted = new Set(terms(topic));
  const openings = [...fileScores(ranked)].flatMap(([path, score]) => {
    const chapters = corpus.chapters.filter((chapter) => chapter.path === path);
    const chapter = chapters.find(({ passages }) => passages.some((passage) => passage.narrative)) ?? chapters[0];
    if (!chapter) return [];
    const named = coverage(new Set(terms(chapter.trail[0] ?? '')), wanted);
    const isFrontPage = /^(readme|index)\.\w+$/i.test(path);
    if (isFrontPage && named === 1) return [{ chapter, score: Number.POSITIVE_INFINITY }];
    return [{ chapter, score: score * (1 + named) * (isFrontPage ? 1.5 : 1) }];
  });
  return openings.reduce((best, opening) => (opening.score > best.score ? opening : best)).chapter;
}

/** The chapter that fills out an opening too short to introduce anything. */
function overviewOf(corpus: Corpus, intro: Chapter): Chapter | undefined {
  if (sizeOf(intro.passages) >= SUBSTANTIAL_WORDS / 2) return undefined;
  return corpus.chapters.find(
    (chapter) => chapter.path === intro.path && chapter !== intro && OVERVIEW_HEADING.test(chapter.trail.at(-1) ?? ''),
  );
}

function vocabulary({ passages }: Chapter): Set<string> {
  return new Set(passages.flatMap(({ prose }) => terms(prose)));
}

function saysTheSame(chapter: Chapter, other: Chapter): boolean {
  return coverage(vocabulary(chapter), vocabulary(other)) > 0.8;
}

/** A heading that leans on its place in a file is prefixed with the heading or title above it. */
function titleOf(corpus: Corpus, chapter: Chapter, intro: Chapter): string {
  if (chapter.continued) {
    const title = corpus.keywords(chapter.passages, 3).join(', ') || chapter.source;
    return title.charAt(0).toUpperCase() + title.slice(1);
  }
  const [fileTitle = '', ...headings] = chapter.trail;
  const heading = headings.pop();
  if (heading === undefined) return fileTitle;
  if (headings.length === 0 && chapter.path === intro.path) return heading;
  const isShared = corpus.chapters.some((other) => other !== chapter && other.trail.at(-1) === heading);
  const isForeign = chapter.path !== intro.path && words(heading).length <= 2;
  const isNested = headings.length > 0 && words(heading).length === 1;
  if (!isShared && !isForeign && !isNested && !VAGUE_HEADING.test(heading)) return heading;
  const parent = isForeign ? undefined : headings.findLast((above) => !/^(api|usage|examples?)$/i.test(above));
  const owner = parent ?? fileTitle.split(/: | [-–—] /)[0] ?? fileTitle;
  const [ofOwner, own] = [new Set(terms(owner)), new Set(terms(heading))];
  if (coverage(ofOwner, own) === 1 || coverage(own, ofOwner) === 1) return heading;
  return `${owner}${/[?!]$/.test(owner) ? '' : ':'} ${heading}`;
}
