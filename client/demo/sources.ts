import type { Replica } from '../index.js';
import { type Chapter, readChapters, sizeOf } from './passages.js';
import { excerpt, keywords, words } from './words.js';

/** A Markdown or plain-text file, decoded. `path` is relative to the folder of sources. */
export type Source = { path: string; text: string };

/** A passage that reads the same outside its file, with the `source` of its chapter. */
export type Quote = { source: string; content: string };

/** A chapter that bears on a query. */
export type Match = Chapter & { score: number };

/** A word of a query, with the chapters that have it. A rare one weighs more. */
type Word = { word: string; chapters: Set<Chapter>; weight: number };

const FOLDER = 'sources/';
const IN_DOCUMENTS = { kinds: ['document'], partitions: ['shared'], limit: 300 } as const;
const MAX_KEYWORDS = 12;
/** A chapter bears on a query if it has this share of its words, rare ones counting most, or is this near in meaning. */
const MIN_SHARE = 0.45;
const MIN_SIMILARITY = 0.45;
const FULL_CHAPTER_WORDS = 80;
const ANSWER_WORDS = 60;
const MIN_TOPIC_WORDS = 30;
const BYTES_PER_CHAPTER = 1000;
const BYTES_PER_SAVE = 1_000_000;

/** The documents under `sources/`, as one member finds and reads them. */
export class Sources {
  readonly #me: Replica;
  readonly #chapters = new Map<string, { text: string; chapters: Chapter[] }>();

  constructor(me: Replica) {
    this.#me = me;
  }

  get paths(): string[] {
    return this.#me.shared.documents.list({ glob: FOLDER }).map(({ path }) => path.slice(FOLDER.length));
  }

  /** Stores the files that are not in the workspace yet. `text` takes even a name that is no valid path. */
  async store(files: readonly Source[]): Promise<void> {
    const deleted = new Set(this.#me.shared.documents.entries({ deleted: true }).map(({ id }) => id));
    let unsaved = 0;
    for (const { path, text } of files) {
      const stored = this.#me.shared.text(FOLDER + path);
      if (stored.get() !== '' || deleted.has(stored.name)) continue;
      stored.append(text);
      unsaved += text.length;
      if (unsaved < BYTES_PER_SAVE) continue;
      await this.#me.saved();
      unsaved = 0;
    }
    await this.#me.saved();
  }

  /** The chapters that bear on a query, best first. */
  async find(query: string, signal?: AbortSignal): Promise<Match[]> {
    const [hits, asked] = await Promise.all([this.#search(query, signal), this.#searchEachWord(query, signal)]);
    const lacking = asked.filter(({ chapters }) => chapters.size === 0).length;
    const isKnown = lacking <= 1 || lacking < asked.length / 2;
    const matches: Match[] = [];
    for (const chapter of new Set(hits.map((hit) => hit.chapter))) {
      const own = hits.filter((hit) => hit.chapter === chapter);
      const isNear = own.some(({ similarity = 0 }) => similarity >= MIN_SIMILARITY);
      const headed = shareOf(asked, ({ word }) =>
        words(chapter.headings.join(' ')).some((other) => isFormOf(word, other)),
      );
      const share = Math.max(
        headed,
        shareOf(asked, ({ chapters }) => chapters.has(chapter)),
        isNear ? MIN_SHARE : 0,
      );
      if (share < MIN_SHARE || !(isKnown || isNear) || chapter.passages.length === 0) continue;
      // A stub makes a poor section, and a word that no heading has may be a passing mention.
      const substance = Math.min(1, sizeOf(chapter) / FULL_CHAPTER_WORDS) ** 0.75;
      matches.push({ ...chapter, score: bestOf(own) * share * substance * (1 + 2 * headed) });
    }
    // A chapter in a file that is about the query beats a stray mention in another.
    return matches
      .map((match) => ({
        ...match,
        score: match.score * Math.sqrt(bestOf(matches.filter(({ path }) => path === match.path))),
      }))
      .sort((a, b) => b.score - a.score || (a.source < b.source ? -1 : 1));
  }

  /** About `size` words of a chapter, in their order. Its first passage and those that match the query are chosen first. */
  async quote(
    { source, path, passages }: Chapter,
    query: string,
    size: number,
    signal?: AbortSignal,
  ): Promise<Quote[]> {
    const hits = await this.#me.search(query, { ...IN_DOCUMENTS, signal });
    const end = this.chapters(path).find(({ line }) => line > (passages.at(-1)?.line ?? 0))?.line ?? Infinity;
    const found = hits.flatMap((hit) => (hit.path === FOLDER + path && hit.line && hit.line < end ? hit.line : []));
    const chosen = new Set<Chapter['passages'][number]>();
    let left = size;
    for (const passage of [
      passages[0],
      ...found.map((at) => passages.findLast(({ line }) => line <= at)),
      ...passages,
    ]) {
      if (!passage || left <= 0 || chosen.has(passage)) continue;
      chosen.add(passage);
      left -= words(passage.markdown).length;
    }
    return passages.filter((passage) => chosen.has(passage)).map(({ markdown }) => ({ source, content: markdown }));
  }

  /** What the best chapter says on a question, if any bears on it. */
  async lookUp(question: string, signal?: AbortSignal): Promise<Quote[]> {
    const [match] = await this.find(question, signal);
    return match ? this.quote(match, question, ANSWER_WORDS, signal) : [];
  }

  /** The chapter that a citation names, if there is one. */
  at(source: string): Chapter | undefined {
    const path = this.paths.find((each) => source === each || source.startsWith(`${each}#`));
    return path === undefined
      ? undefined
      : this.chapters(path).find((each) => each.source === source && each.passages.length > 0);
  }

  chapters(path: string): Chapter[] {
    const text = this.#read(path);
    const known = this.#chapters.get(path);
    const chapters = known?.text === text ? known.chapters : readChapters(path, text);
    this.#chapters.set(path, { text, chapters });
    return chapters;
  }

  /** Like `find`, but rejects with one line if the sources cannot carry an article on the topic. */
  async onTopic(topic: string, signal?: AbortSignal): Promise<Match[]> {
    const matches = await this.find(topic, signal);
    const isWholeFile = ({ source, path }: Match): boolean => source === path;
    if (matches.some(isWholeFile) || sum(matches.map(sizeOf)) >= MIN_TOPIC_WORDS) return matches;
    const titles = titlesOf(this.paths.map((path) => ({ path, text: this.#read(path) })));
    const cause =
      (await this.#search(topic, signal)).length > 0
        ? 'The sources hold too little on'
        : 'Nothing in the sources matches';
    throw new Error(
      `${cause} the topic "${excerpt(topic, 80)}". They cover: ${titles.join('; ')}. Give another --topic or other --sources.`,
    );
  }

  /** The words of a query that no source has. */
  async lacks(query: string, signal?: AbortSignal): Promise<string[]> {
    return (await this.#searchEachWord(query, signal)).flatMap(({ word, chapters }) => (chapters.size > 0 ? [] : word));
  }

  #read(path: string): string {
    return this.#me.shared.document(FOLDER + path).get();
  }

  /** Coslate's search, which is by meaning too if the server has embeddings. Each hit gets its chapter. */
  async #search(query: string, signal?: AbortSignal, mode?: 'keyword') {
    const hits = await this.#me.search(query, { ...IN_DOCUMENTS, mode, signal });
    const paths = new Set(hits.flatMap(({ path }) => (path?.startsWith(FOLDER) ? path : [])));
    const files = new Map([...paths].map((path) => [path, this.chapters(path.slice(FOLDER.length))]));
    return hits.flatMap(({ path = '', line = 1, score, similarity }) => {
      const chapter = files.get(path)?.findLast((each) => each.line <= line);
      return chapter ? { chapter, score, similarity } : [];
    });
  }

  /** Search finds a passage by any one word. Asking for each word alone shows how much of the query a chapter has. */
  #searchEachWord(query: string, signal?: AbortSignal): Promise<Word[]> {
    const size = this.#me.shared.documents.list({ glob: FOLDER }).reduce((sum, { bytes }) => sum + bytes, 0);
    const asked = keywords(query).slice(0, MAX_KEYWORDS);
    return Promise.all(
      (asked.length > 0 ? asked : [query]).map(async (word) => {
        const chapters = new Set((await this.#search(word, signal, 'keyword')).map(({ chapter }) => chapter));
        const rarity = Math.log(2 + size / BYTES_PER_CHAPTER / (1 + chapters.size));
        // The sources may have another word for one that they lack, so it counts for less.
        return { word, chapters, weight: chapters.size > 0 ? rarity : rarity / 2 };
      }),
    );
  }
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);
const isFormOf = (word: string, other: string): boolean =>
  other.startsWith(word.replace(/(?<=...)(.?ing|es|ed|s|e)$/, ''));
const shareOf = (asked: readonly Word[], has: (word: Word) => boolean): number =>
  sum(asked.filter(has).map(({ weight }) => weight)) / sum(asked.map(({ weight }) => weight));

/** The best score, and less of the next two. */
function bestOf(scored: readonly { score: number }[]): number {
  const scores = scored.map(({ score }) => score).sort((a, b) => b - a);
  return sum(scores.slice(0, 3).map((score, i) => score / (i + 1)));
}

/** What the sources cover: the titles of the front page and of the longest files. Throws if they hold no prose. */
export function titlesOf(files: readonly Source[]): [string, ...string[]] {
  const rank = ({ path, text }: Source): number =>
    /^(readme|index)(\.\w+)?$/i.test(path)
      ? Number.MAX_SAFE_INTEGER
      : /change|history|licen[cs]e/i.test(path)
        ? 0
        : text.length;
  const titles = new Set<string>();
  for (const { path, text } of files.toSorted((a, b) => rank(b) - rank(a))) {
    const title = readChapters(path, text).find(({ passages }) => passages.length > 0)?.headings[0];
    if (title && titles.add(excerpt(title, 80)).size === 8) break;
  }
  const [first, ...rest] = titles;
  if (first !== undefined) return [first, ...rest];
  throw new Error('The sources hold no prose to write from. Choose another folder with --sources.');
}
