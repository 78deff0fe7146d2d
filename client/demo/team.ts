import { type Admin, connect, type Replica } from '../index.js';
import type { AgentOptions } from './agent.js';
import { runAgent } from './roles.js';
import { AGENTS } from './roster.js';
import { unanswered } from './threads.js';

export type TeamOptions = AgentOptions & { url: string; admin: Admin; workspace: string; signal: AbortSignal };

export type Team = {
  /** Resolves once the article is complete and differs from `previous`. Rejects if an agent fails or is stopped. */
  finished(previous?: string): Promise<string>;
  stop(): Promise<void>;
};

/** Starts every agent on a connection and a new token of its own. Their earlier tokens are revoked. */
export async function startTeam({ url, admin, workspace, ...options }: TeamOptions): Promise<Team> {
  const { tokens } = admin.workspace(workspace);
  const stopping = new AbortController();
  const signal = AbortSignal.any([options.signal, stopping.signal]);
  const replicas: Replica[] = [];
  const running: Promise<void>[] = [];
  const stop = async (): Promise<void> => {
    stopping.abort();
    await Promise.all(running);
    await Promise.all(replicas.map((me) => me.close()));
  };

  try {
    for (const { id, member } of await tokens.list()) if (AGENTS.includes(member)) await tokens.revoke(id);
    for (const name of AGENTS) {
      replicas.push(await connect({ url, workspace, token: (await tokens.create(name)).token, timeoutMs: 30_000 }));
    }
    for (const section of replicas[0]?.article.sections ?? []) if (section.failure) await section.retry();
    for (const me of replicas) await me.refresh();
  } catch (error) {
    await stop();
    throw error;
  }
  for (const me of replicas) {
    me.on('error', (error) => stopping.abort(error));
    // A signal each, since Node warns of a leak when one has many listeners.
    running.push(runAgent(me, options, AbortSignal.any([signal])).catch((error) => stopping.abort(error)));
  }

  // The roster is not empty.
  const me = replicas[0] as Replica;
  const { article } = me;
  article.subscribe(() => {
    const failure = article.sections.find((section) => section.failure)?.failure;
    if (failure) stopping.abort(new Error(failure.message));
  });
  const isDone = (): boolean =>
    article.status === 'complete' && article.sections.every((section) => unanswered(section).length === 0);
  return {
    stop,
    async finished(previous) {
      try {
        const markdown = await me.waitFor(() => isDone() && article.toMarkdown() !== previous && article.toMarkdown(), {
          signal,
        });
        // Those who made the last moves get to report them first.
        await Promise.all(replicas.map((replica) => replica.refresh({ signal })));
        return markdown;
      } catch (error) {
        throw signal.aborted ? signal.reason : error;
      }
    },
  };
}
