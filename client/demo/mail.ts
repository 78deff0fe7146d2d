import type { Message, Section } from '../index.js';
import { type Agent, count, type Turn } from './agent.js';
import { AGENTS, PLANNER, RESEARCHERS, WRITERS } from './roster.js';

/** A writer goes on without an answer after this long, since the researcher may be dead. */
const PATIENCE_MS = 10_000;

/** Tells the writers, once, what a section's research lacks. A model reads it in its context. */
export async function briefWriters({ me }: Agent, section: Section, content: string, turn: Turn): Promise<void> {
  const thread = section.id;
  if (me.inbox.get({ thread, sent: true }).some((message) => message.content === content)) return;
  await me.send({ to: WRITERS, thread, content }, turn);
}

/** Has the section's researcher add to its snippets whatever answers a question. */
export async function askResearcher(agent: Agent, section: Section, question: string, turn: Turn): Promise<void> {
  const { me } = agent;
  const online = RESEARCHERS.filter((name) => me.presence.get().some((member) => member.name === name));
  const to = online.find((name) => section.snippets.some(({ author }) => author === name)) ?? online[0];
  if (to === undefined) return;
  const { id } = await me.send({ to, thread: section.id, content: question }, turn);
  agent.report(section, `asked ${to}: ${question}`);
  const patience = AbortSignal.timeout(PATIENCE_MS);
  await me
    .waitFor(() => me.inbox.get({ replyTo: id }).length > 0, { signal: AbortSignal.any([turn.signal, patience]) })
    .catch((error) => {
      if (!patience.aborted) throw error;
    });
}

/** Answers people's messages and writers' questions until the signal aborts. One is marked only once it is answered. */
export async function answerMail(agent: Agent, turn: Turn): Promise<void> {
  const { me } = agent;
  let unread = me.inbox.get({ unread: true });
  const stop = me.inbox.subscribe((messages) => {
    unread = messages.filter(({ read }) => !read);
  });
  try {
    for (;;) {
      const message = await me.waitFor(() => unread.find((each) => wantsAnswer(agent, each)), turn);
      const isAnswered = me.inbox.get({ replyTo: message.id, from: agent.name, sent: true }).length > 0;
      if (!isAnswered) await me.reply(message, await answer(agent, message, turn), turn);
      // The thread may have been cleared meanwhile.
      me.inbox.markRead(me.inbox.get().filter(({ id }) => id === message.id));
      unread = me.inbox.get({ unread: true });
    }
  } finally {
    stop();
  }
}

function wantsAnswer({ name }: Agent, { from, to }: Message): boolean {
  if (AGENTS.includes(from)) return WRITERS.includes(from) && RESEARCHERS.includes(name);
  return to !== undefined || name === PLANNER;
}

async function answer(agent: Agent, { from, to, thread, content }: Message, turn: Turn): Promise<string> {
  const { article } = agent.me;
  const question = typeof content === 'string' ? content : JSON.stringify(content);
  if (!RESEARCHERS.includes(agent.name)) {
    if (agent.skills.takesWishes && to !== undefined && /[^?？\s]\s*$/.test(question)) {
      const goal = `${from} asks: ${question}`;
      if (!agent.me.goals.get().some(({ text }) => text === goal)) agent.me.goals.add(goal);
      return 'I have added that to my goals for the rest of this article.';
    }
    const complete = article.sections.filter(({ status }) => status === 'complete').length;
    const changed = article.sections.filter(({ approval }) => approval?.changed).length;
    const since = changed > 0 ? `, ${changed} of them changed since approval` : '';
    return (
      `${complete} of ${count(article.sections.length, 'section')} are complete${since}. To change one, comment on it. ` +
      `To ask about the sources, write to ${RESEARCHERS[0]}.`
    );
  }
  const section = WRITERS.includes(from) ? article.sections.find(({ id }) => id === thread) : undefined;
  const found = await agent.skills.lookUp({ question, known: section?.draft.get() ?? '' }, turn);
  if (section && !section.removed) for (const snippet of found) section.addSnippet(snippet);
  agent.report(section, `answered ${from} with ${count(found.length, 'passage')}`);
  if (found.length === 0) return 'The sources have nothing more on that.';
  return found.map(({ source, content: passage }) => `${passage}\n\nSource: ${source}`).join('\n\n');
}
