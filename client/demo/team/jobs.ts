import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import {
  type Claim,
  CoslateError,
  diffText,
  type Frozen,
  type Section,
  type TakenTask,
  type Thread,
  type ValueMap,
} from '../../index.js';
import { follow } from '../skills/requests.js';
import { type Draft, type Fault, type Skills, standsOnce, type Work } from '../skills/skills.js';
import { MIN_FIT } from '../sources/sources.js';
import { count, excerpt, words } from '../sources/words.js';
import { FOR_A_PERSON } from './board.js';
import { AGENTS, REVIEWER, type Step, unanswered, WRITERS } from './roster.js';

/** What an agent has while it holds a task. Any job may be cut off anywhere, and run again by another agent. */
export type Job = Work & {
  task: TakenTask;
  skills: Skills;
  /** As the options of an operation, it has that refused once the task is lost. */
  fence: { claim: Claim; signal: AbortSignal };
  /** People's corrections in earlier articles: a paragraph's new text, by a digest of its old. */
  corrections: ValueMap<string> | undefined;
  /** The comments that the writers of release 0.1.0 kept, with the sources of their sections. */
  lessons: readonly (Fault & { places: readonly string[] })[];
  paceMs: number;
  ttlMs: number;
};

const SECTION_WORDS = 200;
const MAX_SECTIONS = 8;
export const DEFAULT_LENGTH = 1200;
/** A model can find fault for ever, so the reviewer sends a section back only so often. */
const MAX_ROUNDS = 3;
/** Such a heading names no subject to look up. */
const PART_OF_ARTICLE = /^(conclusions?|summary|introduction|closing|final thoughts|next steps)$/i;
const NO_SOURCES =
  'The sources have nothing new for this section, so I leave it to you. Write it and submit it, or remove it.';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 16);
const draftOf = ({ title, snippets }: Section, text: string): Draft => ({ title, text, quotes: snippets });

/** Stores what a skill gives, so that no crash makes the team pay for it twice. */
function once<T>({ me, fence, ttlMs }: Job, key: string, think: () => Promise<T>): Promise<Frozen<T>> {
  return me.once(key, think, { ...fence, ttlMs });
}

export async function plan(job: Job): Promise<string> {
  const { me, task, skills, fence, brief } = job;
  const { article } = me;
  if (article.status === 'initialized') await article.send('plan', fence);
  if (task.note && !skills.takesWishes)
    return 'cannot act on your note without a model. Edit the outline, then approve it';
  const most = Math.min(MAX_SECTIONS, Math.ceil((brief.length ?? DEFAULT_LENGTH) / SECTION_WORDS));
  const outline = await once(job, `plan/${task.id}/${task.comments.get().length}`, () =>
    skills.plan(job, most, task.note?.text),
  );
  me.transact(() => {
    // A new outline takes the place of the last, but not of what a person has added or written.
    for (const section of article.sections) if (section.plan.length > 0 && !section.draft.get()) section.remove();
    for (const { title, ...rest } of outline) {
      const isTaken = article.sections.some((section) => section.title === title && section.plan.length > 0);
      article.add(isTaken ? `${title} (${rest.plan[0]})` : title, rest);
    }
  });
  await me.saved(fence);
  const lacking = await job.sources.lacks(job.topic, job.signal);
  const caveat = lacking.length > 0 ? `. The sources never mention: ${lacking.join(', ')}` : '';
  return `planned ${count(outline.length, 'section')}: ${article.sections.map(({ title }) => title).join('; ')}${caveat}`;
}

/** Each job on a section gives a line that says what it did, which is its task's result. */
export const SECTION_JOBS: Record<Exclude<Step, 'plan'>, (job: Job, section: Section) => Promise<string>> = {
  research,
  draft,
  review,
  revise,
};

async function research(job: Job, section: Section): Promise<string> {
  const { me, sources, fence, signal } = job;
  if (section.can('research')) await section.send('research', fence);
  const subject = `${section.title} ${section.description}`;
  const chapters = section.plan.flatMap((source) => sources.at(source) ?? []);
  if (chapters.length === 0 && (section.description || !PART_OF_ARTICLE.test(section.title))) {
    const matches = (await sources.find(subject, signal)).filter(({ fit }) => section.description || fit >= MIN_FIT);
    const others = me.article.sections.filter(({ id }) => id !== section.id);
    const taken = others.flatMap(({ plan, snippets }) => [...plan, ...snippets.map(({ source }) => source)]);
    for (const match of matches.filter(({ source }) => !taken.includes(source))) {
      // The other researcher may want the same chapter at this moment. The section that asks first gets it.
      const owner = await once(job, `chapter/${digest(match.source)}`, async () => section.id);
      if (owner !== section.id && me.article.has(owner)) continue;
      chapters.push(match);
      break;
    }
  }
  const quoted = chapters.map((chapter) =>
    sources.quote(chapter, `${job.topic} ${section.description}`, job.words, signal),
  );
  const quotes = (await Promise.all(quoted)).flat();
  me.transact(() => {
    for (const quote of quotes) section.addSnippet(quote);
  });
  const isEmpty = section.snippets.length === 0;
  if (isEmpty && !section.feedback.get().some(({ comments }) => comments[0]?.text === NO_SOURCES)) {
    await me.call('feedback.add', { section: section.id, text: NO_SOURCES }, fence);
  }
  await section.send('draft', fence);
  return isEmpty
    ? 'found nothing in the sources, and left it to a person'
    : `found ${count(quotes.length, 'passage')} in ${chapters.map(({ source }) => source).join(', ')}`;
}

async function draft(job: Job, section: Section): Promise<string> {
  const { me, task, fence, corrections } = job;
  const written = await once(job, `draft/${task.id}`, () => job.skills.write(job, draftOf(section, '')));
  const correct = (paragraph: string): string => {
    const corrected = corrections?.get(digest(paragraph));
    return corrected === undefined ? paragraph : correct(corrected);
  };
  let text = written;
  for (const { quote, comment, places } of job.lessons) {
    if (!standsOnce(text, quote) || !section.snippets.some(({ source }) => places.includes(source))) continue;
    const from = text.indexOf(quote);
    const revision = await follow(job, draftOf(section, text), comment, { from, to: from + quote.length, text: quote });
    if (!revision.added) text = revision.text;
  }
  text = text.split('\n\n').map(correct).filter(Boolean).join('\n\n');
  // What an interrupted writer left goes, and every character that a person typed stays.
  const erase = (authors: readonly string[]): void => {
    for (const { from, to, author } of section.draft.blame().toReversed())
      if (authors.includes(author)) section.draft.splice(from, to - from);
  };
  erase(WRITERS);
  const typed = section.draft.get();
  const gap = typed.trim() === '' ? '' : '\n\n'.slice(/\n{0,2}$/.exec(typed)?.[0].length);
  try {
    await section.draft.stream(paced(job, gap + text), fence);
    await me.saved(fence);
  } catch (error) {
    // Tokens cannot be fenced, so unsent ones would land in the next writer's draft. Their deletion goes with them.
    if (me.status !== 'closed' && !section.removed) erase([me.member.name]);
    throw error;
  }
  await section.send('submit', fence);
  return `drafted ${count(words(text).length, 'word')}`;
}

async function* paced({ me, paceMs, signal }: Job, text: string): AsyncIterable<string> {
  for (const token of paceMs > 0 ? text.split(/(?<=\s)/) : [text]) {
    await me.waitFor(() => me.status === 'connected', { signal });
    yield token;
    if (paceMs > 0) await setTimeout(paceMs, undefined, { signal });
  }
}

async function review(job: Job, section: Section): Promise<string> {
  const { me, task, fence } = job;
  // With no research, there is nothing to check a person's draft against.
  if (section.snippets.length === 0) return FOR_A_PERSON;
  const text = section.draft.get();
  const moves = section.transitions.slice(section.transitions.findLastIndex(({ event }) => event === 'approve') + 1);
  const isLastRound =
    moves.filter(({ event, author }) => event === 'request_changes' && author === REVIEWER).length >= MAX_ROUNDS;
  const faults = isLastRound
    ? []
    : await once(job, `review/${task.id}/${digest(text)}`, () => job.skills.review(job, draftOf(section, text)));
  for (const { quote, comment } of faults) {
    // A fault is raised once. If the writer declined to mend it, its thread stays open for a person to see.
    const isRaised = section.feedback.unresolved().some((thread) => thread.quote === quote);
    if (!isRaised && standsOnce(section.draft.get(), quote))
      await me.call('feedback.add', { section: section.id, text: comment, quote }, fence);
  }
  const waiting = unanswered(section).length;
  if (waiting > 0) {
    await section.send('request_changes', fence);
    return `asked for changes in ${count(waiting, 'comment')}`;
  }
  if (!section.can('approve')) return FOR_A_PERSON;
  try {
    await section.approve(text, fence);
  } catch (error) {
    if (error instanceof CoslateError && error.code === 'conflict')
      return 'must read it again, since it was edited meanwhile';
    throw error;
  }
  return isLastRound ? `approved it after ${MAX_ROUNDS} rounds, its limit` : 'approved it';
}

async function revise(job: Job, section: Section): Promise<string> {
  const replies: string[] = [];
  for (const { id } of unanswered(section)) replies.push(await answer(job, section, id));
  if (section.approval?.changed) await section.send('reopen', job.fence);
  if (section.status === 'revising') await section.send('submit', job.fence);
  return `answered ${count(replies.length, 'comment')}. ${replies.join(' ')}`.trim();
}

/** Makes the edit that a thread asks for, or suggests it if it would change a person's words, and replies. */
async function answer(job: Job, section: Section, id: string): Promise<string> {
  const { me, fence } = job;
  const find = (): Thread | undefined => section.feedback.unresolved().find((thread) => thread.id === id);
  const comments = find()?.comments ?? [];
  const { author = '', text: comment = '' } = comments.at(-1) ?? {};
  let revision = { base: '', text: '', reply: '' };
  let isTheirs = false;

  const { conflicts } = await section.draft.rewrite(async (base) => {
    const [spans, thread] = [section.draft.blame(), find()];
    const think = async () => {
      if (!thread || (thread.quote && !thread.passage))
        return { base, text: base, reply: 'That passage is no longer in the draft.' };
      const { added = [], ...revised } = await job.skills.revise(job, draftOf(section, base), comment, thread.passage);
      for (const quote of added) section.addSnippet(quote);
      return { base, ...revised };
    };
    const key = `revise/${id}/${comments.length}`;
    revision = await once(job, key, think);
    // A stored revision is of no use once somebody has edited the draft that it was made from.
    if (base !== revision.base && base !== revision.text) revision = await once(job, `${key}/${digest(base)}`, think);
    const theirs = spans.filter((span) => !AGENTS.includes(span.author));
    isTheirs = diffText(base, revision.text).some(({ index, remove }) =>
      theirs.some((span) =>
        remove === 0 ? span.from <= index && index <= span.to : span.from < index + remove && index < span.to,
      ),
    );
    return isTheirs ? base : revision.text;
  }, fence);

  const { base, text } = revision;
  let { reply } = revision;
  if (isTheirs) {
    const note = excerpt(comment, 200);
    const { ids } = await section.draft.suggest((read) => (read === base ? text : read), { ...fence, note });
    if (ids.length === 0) return 'The draft changed meanwhile, so I will look again.';
    reply = "These are a person's words, so I made my change a suggestion.";
  } else if (conflicts.length > 0)
    reply = 'Somebody changed this passage while I revised it, so my change is a suggestion.';
  const isDone = text !== base && !isTheirs && conflicts.length === 0;
  if (isDone && !AGENTS.includes(author)) learn(job, base, text);

  // It is an operation under the claim, since a merging write could arrive after the next writer has replied too.
  const input = { section: section.id, thread: id };
  const resolution = isDone ? [{ operation: 'feedback.resolve', input } as const] : [];
  const steps = [{ operation: 'feedback.reply', input: { ...input, text: reply } } as const, ...resolution];
  if (find()?.comments.length === comments.length) await me.call('workspace.batch', { steps }, fence);
  return reply;
}

/** Keeps a correction of one paragraph, so that nobody has to ask for it again in a later article. */
function learn({ corrections }: Job, before: string, after: string): void {
  const [old, now] = [before.split('\n\n'), after.split('\n\n')];
  const [changed, ...more] = old.filter((paragraph) => !now.includes(paragraph));
  if (changed === undefined || more.length > 0) return;
  const corrected = now.filter((paragraph) => !old.includes(paragraph)).join('\n\n');
  // A correction that is undone must not lead in a circle.
  corrections?.delete(digest(corrected));
  corrections?.set(digest(changed), corrected);
}
