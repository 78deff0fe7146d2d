import type { Replica, Thread } from '../../index.js';
import type { Quote, Sources } from '../sources/sources.js';

/** Whom the article is for, about how many words it has, and how it sounds. */
export type Brief = { audience?: string | undefined; length?: number | undefined; tone?: string | undefined };

/** What every skill is given. `words` is the length of one section. */
export type Work = { me: Replica; sources: Sources; topic: string; brief: Brief; words: number; signal: AbortSignal };

/** `plan` names the chapters to read, each as it is cited. */
export type SectionPlan = { title: string; description: string; plan: string[] };
export type Draft = { title: string; text: string; quotes: readonly Quote[] };
export type Fault = { quote: string; comment: string };

/** A place in a draft, with its words. */
export type Passage = NonNullable<Thread['passage']>;

/** `text` is the whole draft afterwards, and `added` the passages that it newly rests on. */
export type Revision = { text: string; reply: string; added?: Quote[] };

/** What the agents think, by rules or with a model. Results are JSON, so they can be stored as steps done once. */
export interface Skills {
  /** How the work is done, for a progress line. */
  readonly label: string;
  /** Whether wishes in plain words have any effect. */
  readonly takesWishes: boolean;
  /** `note` is what a person wants changed in the last outline. */
  plan(work: Work, sections: number, note?: string): Promise<SectionPlan[]>;
  write(work: Work, section: Omit<Draft, 'text'>): Promise<string>;
  /** Each fault's `quote` stands once in the draft. */
  review(work: Work, draft: Draft): Promise<Fault[]>;
  /** Acts on a comment on a passage, or on the whole draft. If it cannot, `text` is unchanged and `reply` says why. */
  revise(work: Work, draft: Draft, comment: string, passage?: Passage): Promise<Revision>;
}

export type ModelOptions = {
  model: string;
  /** The part before `/chat/completions`, such as `http://127.0.0.1:11434/v1`. */
  baseUrl: string;
  apiKey?: string | undefined;
  /** How many tokens the team may spend on one article, in all its runs. */
  budget?: number | undefined;
  /** How long the endpoint may stay silent. */
  timeoutMs?: number | undefined;
};

/** A failure that trying again at once would not mend. */
export class FinalError extends Error {}

const CITATION = /\*Source: `(.+)`\*/g;

export const citation = (source: string): string => `*Source: \`${source}\`*`;
export const citedIn = (text: string): string[] => [...text.matchAll(CITATION)].map(([, source = '']) => source);
export const withoutCitations = (text: string): string => text.replace(CITATION, '').trim();
export const standsOnce = (text: string, quote: string): boolean => quote !== '' && text.split(quote).length === 2;

/** The passages whole, with a citation after each run that comes from one place. */
export function compose(quotes: readonly Quote[]): string {
  return quotes
    .flatMap(({ source, content }, i) => (quotes[i + 1]?.source === source ? content : [content, citation(source)]))
    .join('\n\n');
}

/** The paragraphs that a passage touches. */
export function paragraphOf(text: string, { from, to }: Passage): Passage {
  const before = text.lastIndexOf('\n\n', from);
  const after = text.indexOf('\n\n', to - 1);
  const [start, end] = [before < 0 ? 0 : before + 2, after < 0 ? text.length : after];
  return { from: Math.min(start, from), to: end, text: text.slice(Math.min(start, from), end) };
}

/** Replaces a passage. A removal takes its white space with it, and any citation that is left with nothing to cite. */
export function splice(text: string, { from, to }: Pick<Passage, 'from' | 'to'>, replacement: string): string {
  const [before, after] = [text.slice(0, from), text.slice(to)];
  if (replacement !== '') return before + replacement + after;
  const gaps = [/\s*$/.exec(before)?.[0] ?? '', /^\s*/.exec(after)?.[0] ?? ''];
  const gap = /^[.,;:!?]/.test(after)
    ? ''
    : gaps.reduce((a, b) => (b.split('\n').length > a.split('\n').length || !a ? b : a));
  const joined = `${before.trimEnd()}${gap}${after.trimStart()}`.trim();
  return joined.replace(/(?<=^|`\*\n\n)\*Source: `.+`\*(\n\n|$)/g, '').trim();
}
