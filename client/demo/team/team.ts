import type { Admin, Replica } from '../../index.js';
import { type AgentOptions, runAgent } from './agent.js';
import { join } from './assignments.js';
import { nextMove } from './board.js';
import { AGENTS, TAKERS, unanswered, WRITERS } from './roster.js';

/** What the writers have learnt outlives each article, so it is a workspace of its own. */
const MEMORY = 'demo-memory';
const labels = Object.keys(TAKERS);

type TeamOptions = Omit<AgentOptions, 'memory'> & {
  url: string;
  admin: Admin;
  workspace: string;
  signal: AbortSignal;
  /** Hears why the work cannot go on without a person. If it throws, the team stops, and `finished` rejects. */
  onStuck(reason: string): void;
};

export type Team = {
  /** Resolves once the article is complete and differs from `previous`. Rejects if the team is stopped. */
  finished(previous?: string): Promise<string>;
  /** What all the agents have spent on this article, in every run. */
  usage(): { inputTokens: number; outputTokens: number };
  stop(): Promise<void>;
};

/** Starts every agent on a connection of its own. What failed in an earlier run is tried again. */
export async function startTeam({ url, admin, workspace, onStuck, ...options }: TeamOptions): Promise<Team> {
  const stopping = new AbortController();
  const signal = AbortSignal.any([options.signal, stopping.signal]);
  const replicas: Replica[] = [];
  const running: Promise<void>[] = [];

  async function connectAs(member: string, name: string): Promise<Replica> {
    const replica = await join(url, admin, name, member);
    // Words that an agent drafted in a section which a person removed are not missed.
    replica.on('error', (error) => 'deleted' in Object(error.details) || stopping.abort(error));
    replicas.push(replica);
    return replica;
  }

  async function stop(): Promise<void> {
    stopping.abort();
    await Promise.all(running);
    await Promise.all(replicas.map((replica) => replica.close()));
  }

  async function start(name: string): Promise<Replica> {
    const replica = await connectAs(name, workspace);
    const memory = WRITERS.includes(name) ? await connectAs(name, MEMORY) : undefined;
    running.push(runAgent(replica, { ...options, memory }, signal).catch((error) => stopping.abort(error)));
    return replica;
  }

  let me: Replica;
  try {
    await admin.createWorkspace(MEMORY, { members: WRITERS, ifMissing: true });
    const { call } = admin.workspace(workspace);
    for (const { id } of (await call('task.list', { status: 'failed', labels })).tasks)
      await call('task.retry', { id });
    const [planner = '', ...others] = AGENTS;
    me = await start(planner);
    for (const name of others) await start(name);
  } catch (error) {
    await stop();
    throw error;
  }

  const { article, tasks } = me;
  const isIdle = (): boolean =>
    tasks.list({ labels, status: ['ready', 'active', 'review'] }).length === 0 && !nextMove(me, false);
  const isDone = (): boolean =>
    article.status === 'complete' && article.sections.every((each) => unanswered(each).length === 0) && isIdle();

  function obstacle(): string | undefined {
    const failed = tasks.list({ labels, status: 'failed' }).find(({ moves }) => moves.at(-1)?.event === 'fail');
    if (failed) return failed.reason;
    if (article.status === 'complete' || !isIdle()) return undefined;
    const waiting = article.sections.filter(({ status }) => status !== 'complete').map(({ title }) => `"${title}"`);
    return `The team has done what it can. A person must finish ${waiting.join(', ') || 'the outline'}.`;
  }

  async function watch(): Promise<never> {
    for (let told: string | undefined; ; ) {
      await me.waitFor(() => obstacle() !== told, { signal });
      told = obstacle();
      if (told) onStuck(told);
    }
  }
  running.push(watch().catch((error) => stopping.abort(error)));

  return {
    stop,
    usage: () => me.usage.get().total,
    async finished(previous) {
      try {
        return await me.waitFor(() => isDone() && article.toMarkdown() !== previous && article.toMarkdown(), {
          signal,
        });
      } catch (error) {
        throw signal.aborted ? signal.reason : error;
      }
    },
  };
}
