import { align, eachKept } from '../../shared/merge/align.js';
import { hasWords, termsOf } from '../../shared/merge/segments.js';
import { type Step, textAfter, type Versions } from './versions.js';

/** For this long after others' text reached a file, a save without it may well come from an earlier reading. */
export const FRESH_MS = 10 * 60_000;
/** A save that may be cut short must rest this long, since its writer may only have paused. */
export const CUT_SHORT_MS = 1500;
/** Two writers may type the same few characters by chance, but not this many. */
const PROOF = { least: 16, most: 80 };
/** A fresh sentence and a save's must share this much, in order, for one to be a rewording of the other. */
const REWORDING = { words: 4, letters: 20, share: 2 / 3 };
/** Bounds the pairs of sentences that are compared word by word. */
const MAX_PAIRS = 200_000;

export interface Base {
  /** The version to merge the save from. */
  readonly text: string;
  /** False if the save may also have started from the latest version, and then undoes others' changes on purpose. */
  readonly sure: boolean;
}

/** What is known of a save beside its text. Times are in milliseconds since 1970. */
export interface Circumstances {
  readonly savedAt: number;
  /** When some program last read the file before that. It need not have been the writer. */
  readonly readAt?: number;
  /** The members' names. Lines that differ in a name are two members' entries. */
  readonly names?: readonly string[];
}

/** How often each sentence occurs. A line of code is a sentence, and so is a blank line. */
type Counts = Map<string, number>;

function count(counts: Counts, lines: readonly string[], by: number): Counts {
  for (const line of lines) {
    for (const sentence of line.split(/(?<=\p{L}[.!?]) (?=\S)|(?<=[。！？])/u)) {
      const total = (counts.get(sentence) ?? 0) + by;
      if (total === 0) counts.delete(sentence);
      else counts.set(sentence, total);
    }
  }
  return counts;
}

function changesOf({ edits }: Step, counts: Counts = new Map()): Counts {
  for (const [, removed, added] of edits) count(count(counts, removed, -1), added, 1);
  return counts;
}

const weightOf = (sentences: readonly string[]): number =>
  sentences.reduce((sum, sentence) => sum + (hasWords(sentence) ? sentence.trim().length : 0), 0);

/** Writers often add the same heading or label, each with text of their own under it. */
const isLabel = (sentence: string): boolean => /^\s*#{1,6} |:\s*$/.test(sentence);

function isSubsequence(part: readonly string[], whole: readonly string[]): boolean {
  let at = 0;
  for (const term of whole) if (term === part[at]) at++;
  return at >= part.length;
}

function resembles(a: readonly string[], b: readonly string[]): boolean {
  const terms = new Set(b);
  return a.filter((term) => terms.has(term)).length * 2 >= Math.max(a.length, 1);
}

/** The words that two sentences have in the same order. */
function sharedBy(a: readonly string[], b: readonly string[]): string[] {
  const shared: string[] = [];
  eachKept(align(a, b), a.length, (at) => void shared.push(a[at] ?? ''));
  return shared;
}

function isNear(a: readonly string[], b: readonly string[]): boolean {
  const shared = resembles(a, b) ? sharedBy(a, b) : [];
  return (
    shared.length >= Math.max(REWORDING.words, a.length * REWORDING.share) &&
    shared.join('').length >= REWORDING.letters
  );
}

/** A sentence without what formatters change. */
const unformatted = (sentence: string): string => sentence.replace(/^\s*[-*+] |[\s"'`;,*_()]/g, '');

/** A save, compared with the versions of its file from the oldest on. */
class Search {
  readonly #save: Counts;
  /** The save's sentences that no version has, and their words. */
  readonly #newWeight: number;
  readonly #newTerms: readonly string[][];
  readonly #newUnformatted: ReadonlySet<string>;
  readonly #newRun: string;
  /** The save's other sentences. */
  readonly #old: readonly string[];
  /** The likeliest base so far, and what the steps since have changed. */
  readonly #base: Counts;
  #changes: Counts = new Map();
  /** The sentences that others added or removed in those steps. */
  #foreign = new Set<string>();
  #pairs = 0;

  constructor({ first, steps }: Versions, save: string) {
    this.#save = count(new Map(), save.split('\n'), 1);
    this.#base = count(new Map(), first.split('\n'), 1);
    const known = new Map(this.#base);
    for (const { edits } of steps) for (const [, , added] of edits) count(known, added, 1);
    const novel = [...this.#save.keys()].filter((sentence) => !known.has(sentence) && hasWords(sentence));
    this.#newWeight = weightOf(novel);
    this.#newTerms = novel.map(termsOf);
    this.#newUnformatted = new Set(novel.map(unformatted));
    this.#newRun = ` ${this.#newTerms.flat().join(' ')} `;
    this.#old = [...this.#save.keys()].filter((sentence) => known.has(sentence));
  }

  /** Whether the save follows a change since the base: it has what was added, or lacks what was removed. */
  #follows(sentence: string): boolean {
    const own = (this.#save.get(sentence) ?? 0) - (this.#base.get(sentence) ?? 0);
    const change = this.#changes.get(sentence) ?? 0;
    return change > 0 ? own >= change : change === 0 || own <= change;
  }

  /** Whether the save has an added sentence in an edited form: formatted, or with all the words that it brought. */
  #buildsOn(sentence: string, replaced: readonly string[]): boolean {
    if (this.#newUnformatted.has(unformatted(sentence))) return true;
    const terms = termsOf(sentence);
    this.#pairs += this.#newTerms.length + replaced.length;
    if (this.#pairs > MAX_PAIRS) return false;
    const earlier = new Set(replaced.map(termsOf).find((old) => resembles(terms, old)));
    const brought = terms.filter((term) => !earlier.has(term));
    if (brought.length < (earlier.size > 0 ? 1 : 3)) return false;
    const isRewrapped = terms.length >= REWORDING.words && this.#newRun.includes(` ${terms.join(' ')} `);
    return isRewrapped || this.#newTerms.some((own) => isSubsequence(brought, own) && resembles(terms, own));
  }

  /**
   * Takes the next step. Gives whether the version after it is the better base, or undefined if no sentence tells.
   * It is better if the save undoes nothing that others did, or has text that it can only have got from this step.
   */
  take(step: Step): boolean | undefined {
    const changes = [...changesOf(step)];
    changesOf(step, this.#changes);
    if (!step.saved) for (const [sentence] of changes) this.#foreign.add(sentence);
    const added = changes.flatMap(([sentence, by]) => (by > 0 && this.#changes.has(sentence) ? [sentence] : []));
    const replaced = changes.flatMap(([sentence]) =>
      this.#base.has(sentence) && !this.#save.has(sentence) ? [sentence] : [],
    );
    const held = added.filter((sentence) => this.#follows(sentence));
    // An edited form is too weak a sign to justify any other removal.
    const edited = new Set(added.filter((sentence) => !this.#follows(sentence) && this.#buildsOn(sentence, replaced)));
    let undoes = false;
    for (const sentence of this.#foreign) {
      undoes = hasWords(sentence) && !edited.has(sentence) && !this.#follows(sentence);
      if (undoes) break;
    }
    if (!undoes) return step.saved || changes.some(([sentence]) => hasWords(sentence)) ? true : undefined;

    const proof = weightOf(held.filter((sentence) => !this.#base.has(sentence) && !isLabel(sentence)));
    const needed = Math.min(this.#newWeight, Math.max((weightOf(added) * 2) / 3, PROOF.least), PROOF.most);
    return proof > 0 && proof >= needed;
  }

  /** Makes the version that was reached the base. */
  advance(): void {
    for (const [sentence, by] of this.#changes) {
      const total = (this.#base.get(sentence) ?? 0) + by;
      if (total === 0) this.#base.delete(sentence);
      else this.#base.set(sentence, total);
    }
    this.#changes = new Map();
    this.#foreign = new Set();
  }

  /** Others' sentences since the base that the save does not follow. */
  #undone(): string[] {
    return [...this.#foreign].filter((sentence) => hasWords(sentence) && !this.#follows(sentence));
  }

  /**
   * Pairs each of these sentences with a new one of the save's that is `like` it. Gives undefined if one has none, or
   * if the save keeps a line that is like it too: then they are entries of one pattern, as in a log.
   */
  #rewordings(sentences: readonly string[], like: typeof isNear): [theirs: string[], own: string[]][] | undefined {
    if (sentences.length * this.#save.size > MAX_PAIRS) return undefined;
    const [free, old] = [new Set(this.#newTerms), this.#old.map(termsOf)];
    const pairs: [string[], string[]][] = [];
    for (const theirs of sentences.map(termsOf)) {
      const own = [...free].find((terms) => like(theirs, terms));
      if (!own) return undefined;
      const { length } = sharedBy(theirs, own);
      const isEntry = (terms: string[]): boolean =>
        resembles(own, terms) && (sharedBy(terms, own).length >= length || isNear(theirs, terms));
      if (old.some(isEntry)) return undefined;
      free.delete(own);
      pairs.push([theirs, own]);
    }
    return pairs;
  }

  /** Whether the save brings nothing, or nothing but rewordings of all the others' text that it drops. */
  get onlyRewords(): boolean {
    if (this.#newTerms.length === 0) return true;
    return this.#rewordings(this.#undone(), (a, b) => resembles(b, a))?.length === this.#newTerms.length;
  }

  /** Whether the save has a close rewording of all the others' text that it drops, which it cannot have got elsewhere. */
  plainlyRewords(names: readonly string[]): boolean {
    const undone = this.#undone();
    if (undone.length === 0 || undone.some((sentence) => this.#save.has(sentence))) return false;
    const nameTerms = new Set(names.flatMap(termsOf));
    const replaced = [...this.#base.keys()].filter((sentence) => !this.#save.has(sentence)).map(termsOf);
    if (undone.length * replaced.length > MAX_PAIRS) return false;
    const isPlain = ([theirs, own]: [string[], string[]]): boolean => {
      const { length } = sharedBy(theirs, own);
      return (
        !theirs.some((term) => nameTerms.has(term) && !own.includes(term)) &&
        !replaced.some((terms) => resembles(own, terms) && sharedBy(terms, own).length >= length)
      );
    };
    return this.#rewordings(undone, isNear)?.every(isPlain) ?? false;
  }
}

const distance = (a: string, b: string): number =>
  align(a.split('\n'), b.split('\n')).reduce((sum, { from, to, start, end }) => sum + to - from + end - start, 0);

/**
 * Finds the version that a save started from. Nearness alone would mislead: a save that lacks a line which others just
 * added is as near to the version without it. So the base is the oldest version that fits, and moves on only where the
 * save proves that its writer saw more.
 */
export function baseOf(versions: Versions, save: string, { savedAt, readAt = 0, names = [] }: Circumstances): Base {
  const { steps } = versions;
  const search = new Search(versions, save);
  let best = 0;
  let comparisons = 0;
  for (const [at, step] of steps.entries()) {
    // A step that only moves lines or changes signs is judged by their order, which costs more.
    const isNearer = (): boolean =>
      ++comparisons > 20 || distance(textAfter(versions, at + 1), save) <= distance(textAfter(versions, best), save);
    if (search.take(step) ?? isNearer()) {
      search.advance();
      best = at + 1;
    }
  }
  const isFresh = steps.slice(best).some((step) => !step.saved && step.time > savedAt - FRESH_MS);
  // Two writers may word their lines alike by chance, so a rewording counts only if the latest version was read at all.
  const wasRead = readAt > (steps.at(-1)?.time ?? 0);
  const sure = best === steps.length || (!isFresh && search.onlyRewords) || (wasRead && search.plainlyRewords(names));
  return { text: textAfter(versions, sure ? steps.length : best), sure };
}

/** Whether a save lacks the end of its base, as a file does while it is being written. */
export function isCutShort(base: string, save: string): boolean {
  const [whole, part] = [base.trimEnd(), save.trimEnd()];
  if (whole.startsWith(part)) return whole !== part;
  // A closing brace may be any of many.
  const [old = [], now = []] = [whole, part].map((text) => text.split('\n').filter((line) => hasWords(line)));
  const last = align(old, now).at(-1);
  if (last?.to !== old.length) return false;
  const removed = old.slice(last.from);
  return removed.length > last.end - last.start || removed.some((line) => line.startsWith(now.at(-1) ?? ''));
}
