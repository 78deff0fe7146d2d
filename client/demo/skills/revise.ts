import type { Corpus } from './corpus.js';
import {
  CITATION_NEEDED,
  citation,
  NOTHING_FOUND,
  type Part,
  type Piece,
  parseDraft,
  renderDraft,
  textOf,
  wordCount,
} from './draft.js';
import { lookUp, snippetOf } from './research.js';
import { introduces, occursOnce, supporting, VERDICTS, wordLimit } from './review.js';
import type { Fault, Reply, ReviseTask, Revision } from './skills.js';
import { terms } from './words.js';

/** A person's comment changes text only when it opens with a request, so "don't remove this" removes nothing. */
const REQUESTS = {
  replace: /^(?:please )?(?:(?:replace|change)(?: this| it)? (?:with|to)|should (?:be|say|read)):? ["“](.+)["”]\.?$/is,
  remove: /^(please )?(remove|delete|drop|cut)( (this|it|that)( \w+)?)?(, please)?([.!,:;]|$)/i,
  shorten: /^(please |this is )?(shorten|trim|condense|too (long|wordy)|make (this|it) shorter)\b/i,
  cite: /^(please )?(cite|add a (citation|source)|citation needed|(which |what )?source\?)/i,
  expand:
    /^(?:(?:can|could|would) you )?(?:please )?(?:add|explain|expand(?: on)?|mention|(?:say )?more (?:about|on)|what about)\b(.*)/is,
};
const HOW_TO_ASK = 'Ask me to remove, shorten or cite it, to replace it with "your words", or to explain a subject.';

const CANNOT_ACT = `I follow rules and cannot act on this comment. ${HOW_TO_ASK}`;

/** What a comment wants to know more of, if it is such a request or a question. */
export function subjectAskedAbout({ quote, comment }: Fault): string | undefined {
  if (REQUESTS.cite.test(comment)) return undefined;
  const asked = REQUESTS.expand.exec(comment.trim())?.[1] ?? (/[?？]\s*$/.test(comment) ? comment : undefined);
  const subject = asked?.replace(/\b(please|details?|something|anything|means?|bit|little|tell)\b/gi, '');
  return subject === undefined || terms(subject).length > 0 ? subject : quote;
}

const done = (text: string): Reply => ({ text, addressed: true });
const declined = (text: string): Reply => ({ text, addressed: false });

/** Changes only what a thread points at, and says so when it cannot do what a thread asks. */
export function revise(corpus: Corpus, task: ReviseTask): Revision {
  const editor = new Editor(corpus, task);
  const replies = task.threads.map((thread) => editor.answer(thread));
  if (!replies.some((reply) => reply.addressed)) return { text: task.draft, replies };
  return { text: renderDraft(editor.parts), replies };
}

/** Pieces keep their offsets in the original draft, so one thread's edit never moves another thread's quote. */
class Editor {
  readonly parts: Part[];
  readonly #corpus: Corpus;
  readonly #task: ReviseTask;

  constructor(corpus: Corpus, task: ReviseTask) {
    this.parts = parseDraft(task.draft);
    this.#corpus = corpus;
    this.#task = task;
  }

  answer(thread: Fault): Reply {
    const { draft } = this.#task;
    const quote = thread.quote.trim();
    const comment = thread.comment.trim();
    const isRemoval = comment.startsWith(VERDICTS.repeated) || comment.startsWith(VERDICTS.dangling);
    if (quote === '') return this.#answerOnWhole(comment);
    if (!draft.includes(quote)) return declined('That passage is no longer in the draft.');
    if (!occursOnce(draft, quote)) return declined('Those words occur more than once. Quote a longer passage.');
    const start = draft.indexOf(quote);
    const end = start + quote.length;
    const part = this.parts.find((candidate) => candidate.start < end && end <= candidate.end);
    if (!part) return declined(`I cannot tell which passage this is about. ${HOW_TO_ASK}`);

    if (comment.startsWith(VERDICTS.astray)) return this.#remove((piece) => part.pieces.includes(piece));
    if (isRemoval) return this.#remove((piece) => piece.start < end && end <= piece.end);
    if (REQUESTS.shorten.test(comment)) return this.#shorten(part, comment.startsWith(VERDICTS.long));
    if (comment.startsWith(VERDICTS.uncited) || REQUESTS.cite.test(comment)) return this.#cite(part);
    if (REQUESTS.remove.test(comment)) return this.#replace(start, end, '');
    const replacement = REQUESTS.replace.exec(comment)?.[1];
    if (replacement !== undefined) return this.#replace(start, end, replacement);
    const subject = subjectAskedAbout(thread);
    return subject === undefined ? declined(CANNOT_ACT) : this.#expand(part, subject);
  }

  #answerOnWhole(comment: string): Reply {
    const longest = this.parts.filter(({ kind }) => kind !== 'code').sort((a, b) => wordCount(b) - wordCount(a))[0];
    if (longest && REQUESTS.shorten.test(comment)) return this.#shorten(longest, false);
    const subject = subjectAskedAbout({ quote: this.#task.title, comment });
    if (subject !== undefined) return this.#expand(this.parts.at(-1), subject);
    return declined(`I follow rules and cannot act on this comment. Select a passage to comment on. ${HOW_TO_ASK}`);
  }

  #remove(isTarget: (piece: Piece) => boolean): Reply {
    for (const part of this.parts) part.pieces = part.pieces.filter((piece) => !isTarget(piece));
    return done('Removed it.');
  }

  #replace(start: number, end: number, replacement: string): Reply {
    const { draft } = this.#task;
    const touched = this.parts.flatMap((part) => part.pieces).filter((piece) => piece.start < end && start < piece.end);
    if (touched.length === 0 || touched.some((piece) => piece.text !== draft.slice(piece.start, piece.end))) {
      return declined('Another comment changed this passage first. Comment again if it still needs work.');
    }
    touched.forEach((piece, i) => {
      piece.text = draft.slice(piece.start, start) + (i === 0 ? replacement : '') + draft.slice(end, piece.end);
    });
    this.#remove((piece) => touched.includes(piece) && /^\s*([-*+]|\d+\.)?\s*$/.test(piece.text));
    return done(replacement === '' ? 'Removed it.' : 'Replaced it with your wording.');
  }

  /** Prose and numbered steps lose their end, since they build on what came before. Lists lose what is off topic. */
  #shorten(part: Part, toLimit: boolean): Reply {
    const before = wordCount(part);
    const limit = toLimit ? wordLimit(part) : Math.min(wordLimit(part), before * 0.6);
    const wanted = [...new Set(terms(`${this.#task.topic} ${this.#task.title}`))];
    const relevance = (piece: Piece): number => {
      const own = new Set(terms(piece.text));
      return wanted.reduce((sum, term) => sum + (own.has(term) ? this.#corpus.rarity(term) : 0), 0);
    };
    const keepsLast = introduces(part, this.parts[this.parts.indexOf(part) + 1]);
    const expendable = part.pieces.slice(1, keepsLast && part.pieces.length > 2 ? -1 : undefined).reverse();
    if (part.kind !== 'paragraph' && !/^\s*\d/.test(textOf(part)))
      expendable.sort((a, b) => relevance(a) - relevance(b));
    for (const piece of expendable) if (wordCount(part) > limit) this.#remove((other) => other === piece);
    if (wordCount(part) < before) return done(`Cut it from ${before} to ${wordCount(part)} words.`);
    return toLimit ? done('It is within the limit now.') : declined('I can only cut whole sentences, and this is one.');
  }

  #cite(part: Part): Reply {
    const last = part.pieces.at(-1);
    if (!last) return done('That passage was removed.');
    const source = supporting(textOf(part), [...this.#task.snippets, ...this.#corpus.entries.map(snippetOf)])[0]
      ?.source;
    if (source === undefined) {
      last.text = `${last.text.trimEnd()} ${CITATION_NEEDED}`;
      return done('No source says this, so I kept it and marked it as needing a citation.');
    }
    this.#insert(this.#endOfPassage(part), citation(source));
    return done(`Cited ${source}.`);
  }

  #expand(part: Part | undefined, subject: string): Reply {
    const [best] = lookUp(this.#corpus, { question: subject, known: renderDraft(this.parts) });
    if (!best) return declined('The sources have nothing more on that.');
    const from = part ? this.parts.indexOf(part) : 0;
    const cited = this.parts.findIndex((other, i) => i >= from && other.kind === 'citation');
    const addition = `${best.content}\n\n${citation(best.source)}`;
    this.#insert(cited < 0 ? this.parts.length : cited + 1, addition);
    this.#remove((piece) => piece.text.trim() === NOTHING_FOUND);
    return done(`Added a passage from ${best.source}.`);
  }

  /** A citation must not come between a lead-in and what it introduces. */
  #endOfPassage(part: Part): number {
    const index = this.parts.indexOf(part);
    return index + (introduces(part, this.parts[index + 1]) ? 2 : 1);
  }

  /** New parts lie outside the original draft, so no quote finds them. */
  #insert(index: number, markdown: string): void {
    const outside = { start: -1, end: -1 };
    const added = parseDraft(markdown).map((part) => ({
      ...part,
      ...outside,
      pieces: part.pieces.map((piece) => ({ ...piece, ...outside })),
    }));
    this.parts.splice(index, 0, ...added);
  }
}
