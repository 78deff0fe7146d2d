import { type Admin, connect, type Replica } from '../index.js';
import type { AgentOptions } from './agent.js';
import { MEMORY } from './lessons.js';
import { runAgent } from './roles.js';
import { AGENTS, PLANNER, unanswered, WRITERS } from './roster.js';
import type { Usage } from './skills/index.js';

type TeamOptions = Omit<AgentOptions, 'memory'> & {
  url: string;
  admin: Admin;
  workspace: string;
  signal: AbortSignal;
};

export type Team = {
  /** Resolves once the article is complete and differs from `previous`. Rejects if an agent fails or is stopped. */
  finished(previous?: string): Promise<string>;
  /** What all the agents have spent on this article, in every run. */
  usage(): Usage;
  stop(): Promise<void>;
};

/** Starts every agent on a connection and a new token of its own. Their earlier tokens are revoked. */
export async function startTeam({ url, admin, workspace, ...options }: TeamOptions): Promise<Team> {
  const stopping = new AbortController();
  const signal = AbortSignal.any([options.signal, stopping.signal]);
  const replicas: Replica[] = [];
  const running: Promise<void>[] = [];

  async function join(workspace: string, member: string): Promise<Replica> {
    const { tokens } = admin.workspace(workspace);
    for (const { id } of await tokens.list(member)) await tokens.revoke(id);
    const me = await connect({ url, workspace, token: (await tokens.create(member)).token, timeoutMs: 30_000 });
    me.on('error', (error) => {
      // Words that an agent drafted in a section which a person removed are not missed.
      if (!('deleted' in Object(error.details))) stopping.abort(error);
    });
    replicas.push(me);
    return me;
  }

  async function stop(): Promise<void> {
    stopping.abort();
    await Promise.all(running);
    await Promise.all(replicas.map((me) => me.close()));
  }

  async function start(): Promise<Replica> {
    await admin.createWorkspace(MEMORY, { members: WRITERS, ifMissing: true });
    const planner = await join(workspace, PLANNER);
    for (const section of planner.article.sections) if (section.failure) await section.retry();
    const agents: [me: Replica, memory?: Replica][] = [[planner]];
    for (const name of AGENTS.filter((other) => other !== PLANNER)) {
      agents.push([await join(workspace, name), WRITERS.includes(name) ? await join(MEMORY, name) : undefined]);
    }
    for (const [me, memory] of agents) {
      // A signal each, since Node warns of a leak when one has many listeners.
      const run = runAgent(me, { ...options, memory }, AbortSignal.any([signal]));
      running.push(run.catch((error) => stopping.abort(error)));
    }
    return planner;
  }

  const me = await start().catch(async (error) => {
    await stop();
    throw error;
  });
  const { article } = me;
  me.ledger.subscribe(() => {
    const failure = article.sections.find((section) => section.failure)?.failure;
    if (failure) stopping.abort(new Error(failure.message));
  });
  const isDone = (): boolean =>
    article.status === 'complete' && article.sections.every((section) => unanswered(section).length === 0);

  return {
    stop,
    usage: () => me.usage.get().total,
    async finished(previous) {
      try {
        const changed = (): string | false => article.toMarkdown() !== previous && article.toMarkdown();
        const markdown = await me.waitFor(() => isDone() && changed(), { signal });
        // Those who made the last moves get to report them first.
        for (const replica of replicas) await replica.refresh({ signal });
        return markdown;
      } catch (error) {
        throw signal.aborted ? signal.reason : error;
      }
    },
  };
}
