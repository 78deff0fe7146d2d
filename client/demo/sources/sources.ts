import { setTimeout } from 'node:timers/promises';
import type { Replica } from '../../index.js';
import { type Chapter, readChapters, sizeOf } from './passages.js';
import { type Hit, type Match, rank, sum, type Word } from './ranking.js';
import { excerpt, keywords, words } from './words.js';

/** A Markdown or plain-text file, decoded. `path` is relative to the folder of sources. */
export type Source = { path: string; text: string };

/** A passage that reads the same outside its file, with the `source` of its chapter. */
export type Quote = { source: string; content: string };

const FOLDER = 'sources/';
const IN_DOCUMENTS = { kinds: ['document'], partitions: ['shared'], limit: 300 } as const;
const MAX_KEYWORDS = 12;
const MIN_STEM_LENGTH = 4;
/** An article or an answer needs a chapter that fits so well. For an article, a file's opening will do too. */
export const MIN_FIT = 0.5;
/** The team waits for the embedding model as long as it makes some progress within this time. */
const STALLED_MS = 60_000;
const POLL_MS = 10_000;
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
    const asked = await this.#searchEachWord(query, signal);
    const inflected = asked.flatMap(({ forms }) => forms.slice(1));
    return rank(await this.#search([query, ...inflected].join(' '), signal), asked);
  }

  /** About `size` words of a chapter, in their order. Its first passage and those that match the query are chosen first. */
  async quote({ source, passages }: Chapter, query: string, size: number, signal?: AbortSignal): Promise<Quote[]> {
    const hits = await this.#search(query, signal);
    const found = hits.flatMap(({ chapter, line }) => (chapter.source === source ? line : []));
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

  /** The start of the chapter whose headings name a question, or else the passage that matches it best. */
  async lookUp(question: string, signal?: AbortSignal, minFit = 0): Promise<Quote[]> {
    const match = (await this.find(question, signal)).find(({ fit }) => fit >= minFit);
    if (!match) return [];
    const passages = match.passages.filter(({ line }) => line <= match.at).slice(-1);
    return this.quote(
      match.fit === 1 || passages.length === 0 ? match : { ...match, passages },
      question,
      ANSWER_WORDS,
      signal,
    );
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
  async onTopic(topic: string, signal?: AbortSignal, onWait?: (warning: string) => void): Promise<Match[]> {
    await this.#embedded(topic, signal, onWait);
    const isOpening = ({ source, path }: Match): boolean => source === path;
    const matches = (await this.find(topic, signal)).filter((match) => match.fit >= 0.8 * MIN_FIT || isOpening(match));
    const fitting = matches.filter(({ fit }) => fit >= MIN_FIT);
    if (matches.some(isOpening) || sum(fitting.map(sizeOf)) >= MIN_TOPIC_WORDS) return matches;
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
    const asked = await this.#searchEachWord(query, signal);
    return asked.flatMap(({ forms, chapters }) => (chapters.size > 0 ? [] : forms.slice(0, 1)));
  }

  /** A server with embeddings warns until it can search all the sources by meaning, which may take minutes. */
  async #embedded(topic: string, signal?: AbortSignal, onWait?: (warning: string) => void): Promise<void> {
    for (let [last, since, delay] = ['', 0, 100]; ; delay = Math.min(2 * delay, POLL_MS)) {
      const { warning } = await this.#me.search(topic, { ...IN_DOCUMENTS, limit: 1, signal });
      if (!warning) return;
      if (warning !== last) {
        [last, since] = [warning, Date.now()];
        onWait?.(warning);
      }
      if (Date.now() - since > STALLED_MS) throw new Error(`${warning} Try again, or run without --embeddings.`);
      await setTimeout(delay, undefined, { signal });
    }
  }

  #read(path: string): string {
    return this.#me.shared.document(FOLDER + path).get();
  }

  /** Coslate's search, which is by meaning too if the server has embeddings. Each hit gets its chapter. */
  async #search(query: string, signal?: AbortSignal, mode?: 'keyword'): Promise<Hit[]> {
    const hits = await this.#me.search(query, { ...IN_DOCUMENTS, mode, signal });
    const paths = new Set(hits.flatMap(({ path }) => (path?.startsWith(FOLDER) ? path : [])));
    const files = new Map([...paths].map((path) => [path, this.chapters(path.slice(FOLDER.length))]));
    return hits.flatMap(({ path = '', line: first = 1, ...hit }) => {
      // A hit may begin with the headings of several chapters, so its last line says whose text it is.
      const line = first + hit.text.trimEnd().split('\n').length - 1;
      const chapter = files.get(path)?.findLast((each) => each.line <= line);
      return chapter ? { ...hit, line, chapter } : [];
    });
  }

  /** Search finds a passage by any one word. Asking for each word alone shows how much of the query a chapter has. */
  #searchEachWord(query: string, signal?: AbortSignal): Promise<Word[]> {
    const size = this.#me.shared.documents.list({ glob: FOLDER }).reduce((sum, { bytes }) => sum + bytes, 0);
    const sample = this.paths.slice(0, 20).flatMap((path) => words(this.#read(path).slice(0, 2000)));
    const isEnglish = sample.filter((word) => word === 'the').length > sample.length / 100;
    const asked = keywords(query).slice(0, MAX_KEYWORDS);
    return Promise.all(
      (asked.length > 0 ? asked : [query]).map(async (word) => {
        const forms = isEnglish && /^\w+$/.test(word) ? [word] : await this.#formsOf(word, signal);
        const hits = await this.#search(forms.join(' '), signal, 'keyword');
        const chapters = new Set(hits.map(({ chapter }) => chapter));
        const rarity = Math.log(2 + size / BYTES_PER_CHAPTER / (1 + chapters.size));
        // The sources may have another word for one that they lack, so it counts for less.
        return { forms, chapters, weight: chapters.size > 0 ? rarity : rarity / 2 };
      }),
    );
  }

  /** Search stems only English. In another language, a word's forms are the sources' words that begin as it does. */
  async #formsOf(word: string, signal?: AbortSignal): Promise<string[]> {
    const stem =
      /^[\p{L}\p{M}]{5,64}$/u.test(word) && [...word].slice(0, Math.max(MIN_STEM_LENGTH, word.length * 0.7)).join('');
    if (!stem) return [word];
    const lines = await this.#me.shared.documents.grep(stem, { glob: FOLDER, ignoreCase: true, limit: 300, signal });
    const found = lines.flatMap(({ text }) => words(text));
    return [...new Set([word, ...found.filter((each) => each.startsWith(stem) && each.length <= word.length + 3)])];
  }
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
