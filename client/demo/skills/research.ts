import type { Corpus, Entry } from './corpus.js';
import { sizeOf } from './passages.js';
import { asSkill, type ResearchTask, type SectionPlan, SkillError, type Skills, type Snippet } from './skills.js';
import { coverage, subjectTerms, terms } from './words.js';

const SECTION_WORDS = 300;
const THIN_SECTION_WORDS = 50;
const MAX_PASSAGES = 6;
const MAX_EXAMPLES = 3;

export const snippetOf = (entry: Entry): Snippet => ({ source: entry.chapter.source, content: entry.passage.markdown });

/** The skills that search the sources. They are the same with a model and without. */
export function retrieval(corpus: Corpus): Pick<Skills, 'research' | 'lookUp'> {
  return { research: asSkill((task) => research(corpus, task)), lookUp: asSkill((task) => lookUp(corpus, task)) };
}

/**
 * Every passage belongs to at most one section, which follows from the outline alone: the first that names its
 * chapter, or else the one that it matches best. So researchers need not talk to each other to avoid overlap.
 */
function research(corpus: Corpus, { topic, outline, title }: ResearchTask): Snippet[] {
  const section = outline.find((candidate) => candidate.title === title);
  if (!section) throw new SkillError(`Cannot research "${title}": it is not in the outline. Add it first.`);
  const places = new Set(corpus.chapters.map((chapter) => chapter.source));
  const searchWords = (plan: SectionPlan): string =>
    [plan.title, ...plan.queries.filter((query) => !places.has(query))].join(' ');
  const matches = new Map(outline.map((plan) => [plan, corpus.scores(searchWords(plan))]));
  const match = (plan: SectionPlan, entry: Entry): number => matches.get(plan)?.get(entry.passage) ?? 0;
  const namedBy = (entry: Entry): SectionPlan | undefined =>
    outline.find((plan) => plan.queries.includes(entry.chapter.source));
  const onTopic = corpus.scores(topic);
  const relevance = (entry: Entry): number => onTopic.get(entry.passage) ?? 0;

  const named = corpus.entries.filter((entry) => namedBy(entry) === section);
  // A chapter's opening says what the rest is about, and its earlier passages define what the later ones use.
  const priority = (entry: Entry): number => {
    const position = entry.chapter.passages.indexOf(entry.passage);
    return position === 0 ? Number.MAX_VALUE : (1 + relevance(entry)) / (3 + position);
  };
  const picked = fill(named.toSorted((a, b) => priority(b) - priority(a)));

  let found: Entry[] = [];
  if (sizeOf(picked.map((entry) => entry.passage)) < THIN_SECTION_WORDS) {
    const subject = new Set(terms(title));
    const fit = (entry: Entry): number => match(section, entry) + relevance(entry) / 2;
    const candidates = corpus.entries
      .filter((entry) => match(section, entry) > 0 && namedBy(entry) === undefined)
      .filter((entry) => outline.reduce((a, b) => (match(b, entry) > match(a, entry) ? b : a)) === section)
      .filter((entry) => picked.length === 0 || supplements(entry, subject))
      .sort((a, b) => fit(b) - fit(a));
    const floor = candidates[0] ? fit(candidates[0]) * 0.6 : 0;
    const close = candidates.filter((entry) => fit(entry) >= floor);
    found = fill(close, picked.length === 0 ? MAX_PASSAGES : 1);
  }
  return [picked, found].flatMap((group) => corpus.entries.filter((entry) => group.includes(entry))).map(snippetOf);
}

/** The passage that best answers a question, if one speaks of most of it and is not in `known` already. */
export function lookUp(corpus: Corpus, { question, known }: { question: string; known: string }): Snippet[] {
  const scores = corpus.scores(question);
  const wanted = subjectTerms(question);
  const present = new Set(terms(known));
  const score = ({ passage }: Entry): number =>
    (scores.get(passage) ?? 0) * (passage.narrative && !passage.leans ? 1 : 0.6);
  return corpus.entries
    .filter(({ passage }) => passage.size > 0 && scores.has(passage))
    .filter(({ counts }) => coverage(wanted, new Set(counts.keys())) >= 0.5)
    .filter(({ passage }) => coverage(new Set(terms(passage.prose)), present) < 0.8)
    .sort((a, b) => score(b) - score(a))
    .slice(0, 1)
    .map(snippetOf);
}

/** True for the opening of another chapter that speaks of the whole subject in its own words. */
function supplements({ chapter, passage }: Entry, subject: ReadonlySet<string>): boolean {
  const isOpening = passage.narrative && chapter.passages[0] === passage && chapter.trail.length <= 2;
  return isOpening && !passage.leans && coverage(subject, new Set(terms(passage.prose))) === 1;
}

/** Takes entries in order while they fit a section. One that leans on the passage before waits for that one. */
function fill(ranked: readonly Entry[], limit = MAX_PASSAGES): Entry[] {
  const picked: Entry[] = [];
  const fits = (entry: Entry): boolean => {
    const passages = picked.map(({ passage }) => passage);
    const before = entry.chapter.passages[entry.chapter.passages.indexOf(entry.passage) - 1];
    if (picked.includes(entry) || (before && entry.passage.leans && !passages.includes(before))) return false;
    const size = sizeOf(passages);
    const examples = [...passages, entry.passage].reduce((sum, passage) => sum + passage.examples, 0);
    if (picked.length > 0 && entry.passage.examples > 0 && examples > MAX_EXAMPLES) return false;
    return size < THIN_SECTION_WORDS || size + entry.passage.size <= SECTION_WORDS;
  };
  for (let next = ranked.find(fits); next && picked.length < limit; next = ranked.find(fits)) picked.push(next);
  return picked;
}
