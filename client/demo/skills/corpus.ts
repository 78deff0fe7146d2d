import { type Chapter, readChapters, splitUntitled } from './chapters.js';
import { type Passage, sizeOf } from './passages.js';
import { SkillError, type Source } from './skills.js';
import { contentWords, excerpt, queryTerms, stem, terms } from './words.js';

export type Entry = { chapter: Chapter; passage: Passage; counts: ReadonlyMap<string, number>; length: number };

const ENOUGH_CHAPTERS = 4;
const LONG_TEXT_WORDS = 1000;
const SATURATION = 1.2;
const LENGTH_NORMALISATION = 0.5;

const parsed = new WeakMap<readonly Source[], Corpus>();

/** The passages of all sources, ranked by BM25. A passage also counts the words of the headings above it. */
export class Corpus {
  readonly chapters: readonly Chapter[];
  readonly entries: readonly Entry[];
  readonly #frequency: ReadonlyMap<string, number>;
  readonly #averageLength: number;

  /** Parses a list of sources once, however many skills use it. Their order makes no difference. */
  static of(sources: readonly Source[]): Corpus {
    const corpus = parsed.get(sources) ?? new Corpus(sources);
    parsed.set(sources, corpus);
    return corpus;
  }

  private constructor(sources: readonly Source[]) {
    const files = sources.toSorted((a, b) => (a.path < b.path ? -1 : 1)).map(readChapters);
    // Titles made from keywords are poor, so a text is cut up only when it is long or there is little else.
    const isScarce = files.flat().length < ENOUGH_CHAPTERS;
    this.chapters = files.flatMap((chapters) =>
      chapters.length === 1
        ? chapters.flatMap((only) => (isScarce || sizeOf(only.passages) > LONG_TEXT_WORDS ? splitUntitled(only) : only))
        : chapters,
    );
    this.entries = this.chapters.flatMap((chapter) => {
      const headings = terms([chapter.path.replace(/\.\w+$/, ''), ...chapter.trail, chapter.trail.at(-1)].join(' '));
      return chapter.passages.map((passage) => {
        const all = [...headings, ...terms(passage.prose)];
        return { chapter, passage, counts: tally(all), length: all.length };
      });
    });
    this.#frequency = tally(this.entries.flatMap(({ counts }) => [...counts.keys()]));
    this.#averageLength = this.entries.reduce((sum, entry) => sum + entry.length, 0) / this.entries.length;
  }

  rarity(term: string): number {
    const frequency = this.#frequency.get(term) ?? 0;
    return frequency === 0 ? 0 : Math.log(1 + (this.entries.length - frequency + 0.5) / (frequency + 0.5));
  }

  /** The score of every passage that shares a term with the query. */
  scores(query: string): Map<Passage, number> {
    const wanted = queryTerms(query);
    const scores = new Map<Passage, number>();
    for (const { passage, counts, length } of this.entries) {
      const damping = SATURATION * (1 - LENGTH_NORMALISATION + (LENGTH_NORMALISATION * length) / this.#averageLength);
      let score = 0;
      for (const [term, weight] of wanted) {
        const count = counts.get(term) ?? 0;
        score += (weight * this.rarity(term) * count * (SATURATION + 1)) / (count + damping);
      }
      if (score > 0) scores.set(passage, score);
    }
    return scores;
  }

  /** The words, as written, that best set some passages apart from the rest. */
  keywords(passages: readonly Passage[], limit: number): string[] {
    const all = passages.flatMap((passage) => contentWords(passage.prose)).filter((word) => !/^\w{1,3}$/.test(word));
    const spelling = new Map(all.toReversed().map((word) => [stem(word), word]));
    return [...tally(all.map(stem))]
      .map(([term, count]) => ({ term, weight: (count - 0.9) * this.rarity(term) }))
      .sort((a, b) => b.weight - a.weight)
      .slice(0, limit)
      .map(({ term }) => spelling.get(term) ?? term);
  }

  /** Throws unless some passage matches the topic. */
  assertCovers(topic: string): void {
    if (this.entries.length === 0) {
      throw new SkillError('The sources hold no prose to write from. Choose a folder with Markdown or text files.');
    }
    if (this.scores(topic).size > 0) return;
    const passages = this.entries.map((entry) => entry.passage);
    const suggestions = this.keywords(passages, 8);
    throw new SkillError(
      `Nothing in the sources matches the topic "${excerpt(topic, 80)}". ` +
        `Try words that they use, such as: ${suggestions.join(', ')}.`,
    );
  }
}

function tally(items: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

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
