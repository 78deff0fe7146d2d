import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import type { Message, Replica, TakenTask } from '../../index.js';
import { tokensUsed } from '../skills/budget.js';
import { compose, FinalError, type Skills } from '../skills/skills.js';
import { type Source, Sources } from '../sources/sources.js';
import { excerpt } from '../sources/words.js';
import { briefOf } from './assignments.js';
import { inputOf, keepBoard, stepOf } from './board.js';
import { DEFAULT_LENGTH, type Job, plan, SECTION_JOBS } from './jobs.js';
import { AGENTS, PLANNER, RESEARCHERS, TAKERS } from './roster.js';

/** One line of progress. `text` may hold words from the sources, a model or a person. `tokens` is the team's sum. */
export type Progress = { agent: string; section?: string | undefined; text: string; tokens: number };

export type AgentOptions = {
  skills: Skills;
  /** The sources, to store again if a restore takes them out of the workspace. */
  files?: readonly Source[] | undefined;
  /** The agent's replica of the workspace that outlives each article. Without one it learns nothing. */
  memory?: Replica | undefined;
  /** Whether a person must approve the outline before the work on it begins. */
  approveOutline?: boolean | undefined;
  /** The pause after each word of a draft. By default none. */
  paceMs?: number | undefined;
  /** How long the task of an agent that has died waits before another takes it. By default 5 seconds. */
  ttlMs?: number | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
};

const ATTEMPTS = 2;
const lessonSchema = z.object({ quote: z.string(), comment: z.string(), places: z.array(z.string()) });

/** Does the work that goes with a member's name, until the signal aborts. Agents may run in different processes. */
export async function runAgent(me: Replica, options: AgentOptions, signal: AbortSignal): Promise<void> {
  const { name } = me.member;
  const { ttlMs = 5000, approveOutline = false } = options;
  const labels = Object.entries(TAKERS).flatMap(([step, takers]) => (takers.includes(name) ? step : []));
  const sources = new Sources(me);
  // Node warns of a leak when a signal has many listeners, as it has while many searches run at once.
  setMaxListeners(0, signal);
  me.presence.set({ status: 'idle' });
  const worker = me.tasks.work((task, { signal }) => perform(me, { ...options, ttlMs, sources }, task, signal), {
    labels,
    ttlMs,
    signal,
  });
  try {
    await Promise.all([answerMail(me, options, signal), name === PLANNER && keepBoard(me, approveOutline, signal)]);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await worker.stop();
  }
}

async function perform(
  me: Replica,
  options: AgentOptions & { ttlMs: number; sources: Sources },
  task: TakenTask,
  signal: AbortSignal,
): Promise<unknown> {
  const { article } = me;
  const { skills, sources, ttlMs, paceMs = 0, files = [] } = options;
  const id = inputOf(task).section;
  const section = id && article.has(id) ? article.section(id) : undefined;
  const step = section
    ? stepOf(section)
    : article.status === 'initialized' || article.can('write')
      ? 'plan'
      : undefined;
  if (!step || !task.labels.includes(step)) return 'had nothing left to do';

  setMaxListeners(0, signal);
  const brief = briefOf(me);
  const job: Job = {
    ...{ me, task, skills, sources, brief, signal, paceMs, ttlMs },
    topic: article.topic ?? '',
    words: Math.round(brief.length ? brief.length / Math.max(1, article.sections.length) : DEFAULT_LENGTH / 6),
    fence: { claim: task.claim, signal },
    corrections: options.memory?.shared.map('corrections', z.string()),
    lessons: Object.values(options.memory?.shared.map('lessons').toJSON() ?? {}).flatMap(
      (each) => lessonSchema.safeParse(each).data ?? [],
    ),
  };
  const title = section?.title;
  const report = (text: string): void =>
    options.onProgress?.({ agent: me.member.name, section: title, text, tokens: tokensUsed(me) });
  me.presence.set({ status: 'working', task: task.title, error: null });
  try {
    if (section?.failure) await section.retry(job.fence);
    if (sources.paths.length === 0) await sources.store(files);
    const result = await (section && step !== 'plan' ? SECTION_JOBS[step](job, section) : plan(job));
    report(result);
    return result;
  } catch (error) {
    if (signal.aborted) throw error;
    if (section && (section.removed || stepOf(section) !== step))
      return 'stopped, since a person has moved the section on';
    const message = excerpt(error instanceof Error ? error.message : String(error), 900);
    me.presence.set({ error: message });
    await me.usage.record({ errors: 1 });
    if (!(error instanceof FinalError) && task.attempts < ATTEMPTS) {
      report(`will try again. ${message}`);
      throw error;
    }
    await section?.fail(message, job.fence);
    return task.fail(message);
  } finally {
    if (me.status !== 'closed') me.presence.set({ status: 'idle', task: null });
  }
}

/** Answers people's messages. One is marked as read only once it is answered. */
async function answerMail(me: Replica, { skills }: AgentOptions, signal: AbortSignal): Promise<never> {
  const { name } = me.member;
  const isMine = ({ from, to }: Message): boolean => !AGENTS.includes(from) && (to !== undefined || name === PLANNER);
  for (;;) {
    const message = await me.waitFor(() => me.inbox.get({ unread: true }).find(isMine), { signal });
    const isAnswered = me.inbox.get({ replyTo: message.id, from: name, sent: true }).length > 0;
    if (!isAnswered) await me.reply(message, await replyTo(me, skills, message, signal), { signal });
    // The thread may have been cleared meanwhile.
    me.inbox.markRead(me.inbox.get().filter(({ id }) => id === message.id));
  }
}

async function replyTo(
  me: Replica,
  skills: Skills,
  { from, to, content }: Message,
  signal: AbortSignal,
): Promise<string> {
  const text = typeof content === 'string' ? content : JSON.stringify(content);
  if (RESEARCHERS.includes(me.member.name)) {
    return compose(await new Sources(me).lookUp(text, signal)) || 'I found nothing on that in the sources.';
  }
  if (skills.takesWishes && to !== undefined && /[^?？\s]\s*$/.test(text)) {
    const goal = `${from} asks: ${text}`;
    if (!me.goals.get().some((other) => other.text === goal)) me.goals.add(goal);
    return 'I have added that to my goals for the rest of this article.';
  }
  const { sections } = me.article;
  const complete = sections.filter(({ approval }) => approval && !approval.changed).length;
  return `Sections complete: ${complete} of ${sections.length}. To change one, comment on it. To ask about the sources, write to ${RESEARCHERS[0]}.`;
}
