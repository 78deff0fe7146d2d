import type { Section } from '../index.js';
import { type Agent, count, type Job, stepKey, type Turn, taskOf } from './agent.js';
import { askResearcher } from './mail.js';
import { unanswered, WRITERS } from './roster.js';
import type { CallOptions, Fault, Reply } from './skills/index.js';
import { VERDICTS } from './skills/review.js';
import { subjectAskedAbout } from './skills/revise.js';
import { words } from './skills/words.js';

/** `seen` is how many comments the thread had when it was answered. */
type Answer = Reply & Fault & { thread: string; seen: number };
type Revised = { base: string; text: string; answers: Answer[] };

const OVERTAKEN: Reply = {
  text: 'Somebody changed this passage while I was revising it, so I left their version.',
  addressed: false,
};

export const write: Job = {
  states: ['drafting', 'revising'],
  activity: 'Writing',

  async run(agent, section, turn) {
    const done = section.status === 'drafting' ? await draft(agent, section, turn) : await revise(agent, section, turn);
    agent.me.inbox.markRead(agent.me.inbox.get({ thread: section.id }));
    await section.send('submit', turn);
    agent.report(section, done);
  },
};

async function draft(agent: Agent, section: Section, turn: Turn): Promise<string> {
  let streamed: string | undefined;
  const stored = await agent.step(stepKey('draft', section), section, turn, async (options) => {
    streamed = await stream(agent, section, options);
    return { writer: agent.name, text: streamed };
  });
  // A result that was stored late may belong to a draft that another writer has begun to replace.
  const isIntact = section.draft.blame().some(({ author }) => author === stored.writer);
  if (streamed === undefined && !isIntact) {
    makeRoom(section);
    await agent.me.call('text.append', { section: section.id, text: stored.text }, turn);
  }
  return `drafted ${count(words(streamed ?? stored.text).length, 'word')}`;
}

async function stream(agent: Agent, section: Section, options: CallOptions & Turn): Promise<string> {
  const { me } = agent;
  const lessons = await agent.lessons?.recall(section, options);
  if (lessons?.length) agent.report(section, `recalled ${count(lessons.length, 'comment')} from earlier articles`);
  makeRoom(section);
  try {
    const tokens = agent.paced(agent.skills.draft({ ...taskOf(agent, section), lessons }, options), options);
    const text = await section.draft.stream(tokens, options);
    await me.saved(options);
    return text;
  } catch (error) {
    // Tokens cannot be fenced, so unsent ones would land in the next writer's draft. Their deletion goes with them.
    if (me.status !== 'closed' && !section.removed) erase(me.article.section(section.id), [agent.name]);
    throw error;
  }
}

function makeRoom(section: Section): void {
  erase(section, WRITERS);
  const typed = section.draft.get();
  if (typed.trim() !== '' && !typed.endsWith('\n\n')) section.draft.append(typed.endsWith('\n') ? '\n' : '\n\n');
}

/** Removes what interrupted streams left in a first draft, and keeps every character that a person typed. */
function erase({ draft }: Section, writers: readonly string[]): void {
  for (const { from, to, author } of draft.blame().toReversed()) {
    if (writers.includes(author)) draft.splice(from, to - from);
  }
}

async function revise(agent: Agent, section: Section, turn: Turn): Promise<string> {
  await agent.pauseBetweenSteps(turn);
  let answers: readonly Answer[] = [];
  const { conflicts } = await section.draft.rewrite(async (read) => {
    const think = (options: CallOptions & Turn): Promise<Revised> => propose(agent, section, read, options);
    let revised = await agent.step(stepKey('revise', section), section, turn, think);
    // A stored revision is of no use once somebody has edited the draft that it was made from.
    if (read !== revised.base && read !== revised.text) {
      revised = await agent.step(stepKey('revise', section, read), section, turn, think);
    }
    answers = revised.answers;
    return revised.text;
  }, turn);

  await agent.lessons?.learn(section, answers.filter(isLesson), turn);
  let addressed = 0;
  for (const answer of answers) {
    const isLost = conflicts.some(({ base }) => base.includes(answer.quote) || answer.quote.includes(base.trim()));
    const reply = answer.addressed && isLost ? OVERTAKEN : answer;
    if (reply.addressed) addressed++;
    // A thread that has grown holds this reply already, or a new comment for the next round.
    const thread = section.feedback.get().find(({ id }) => id === answer.thread);
    if (thread?.comments.length === answer.seen) await post(agent, section, thread.id, reply, turn);
  }
  return `answered ${count(answers.length, 'comment')}, and made ${count(addressed, 'change')}`;
}

/** It is an operation under the claim, since a merging write could arrive after the next writer has replied too. */
async function post({ me }: Agent, section: Section, thread: string, reply: Reply, turn: Turn): Promise<void> {
  const input = { section: section.id, thread };
  const resolution = reply.addressed ? [{ operation: 'feedback.resolve', input } as const] : [];
  const steps = [{ operation: 'feedback.reply', input: { ...input, text: reply.text } } as const, ...resolution];
  await me.call('workspace.batch', { steps }, turn);
}

/** What is repeated or off topic depends on this article, so it teaches nothing for the next. */
function isLesson({ addressed, quote, comment }: Answer): boolean {
  return addressed && quote !== '' && !comment.startsWith(VERDICTS.repeated) && !comment.startsWith(VERDICTS.astray);
}

async function propose(agent: Agent, section: Section, base: string, options: CallOptions & Turn): Promise<Revised> {
  const threads = unanswered(section).map(({ id, passage, quote, comments }) => ({
    thread: id,
    quote: passage?.text ?? quote ?? '',
    comment: comments.at(-1)?.text ?? '',
    seen: comments.length,
  }));
  if (threads.length === 0) return { base, text: base, answers: [] };
  for (const { quote, comment } of threads) {
    const question = subjectAskedAbout({ quote: quote || section.title, comment });
    if (question !== undefined) await askResearcher(agent, section, question.trim(), options);
  }
  const { text, replies } = await agent.skills.revise({ ...taskOf(agent, section), draft: base, threads }, options);
  const answers = threads.flatMap((thread, i) => (replies[i] ? { ...thread, ...replies[i] } : []));
  return { base, text, answers };
}
