import type { Replica } from '../index.js';
import { Agent, type AgentOptions, type Job } from './agent.js';
import { plan } from './planner.js';
import { research } from './researcher.js';
import { review } from './reviewer.js';
import { PLANNER, RESEARCHERS, REVIEWER, WRITERS } from './roster.js';
import { write } from './writer.js';

/** Does the work that goes with a member's name, until the signal aborts or a step fails. */
export async function runAgent(me: Replica, options: AgentOptions, signal: AbortSignal): Promise<void> {
  const agent = new Agent(me, options);
  try {
    if (agent.name === PLANNER) await plan(agent, { signal });
    if (RESEARCHERS.includes(agent.name)) await work(agent, research, RESEARCHERS, signal);
    if (WRITERS.includes(agent.name)) await work(agent, write, WRITERS, signal);
    if (agent.name === REVIEWER) await work(agent, review, [REVIEWER], signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Peers take the sections in turn. */
async function work(agent: Agent, job: Job, peers: string[], signal: AbortSignal): Promise<void> {
  const { me } = agent;
  const next = () =>
    me.article.sections.find(
      (section, i) =>
        peers[i % peers.length] === agent.name &&
        job.states.includes(section.status) &&
        (job.when?.(agent, section) ?? true),
    );
  while (!signal.aborted) await job.run(agent, await me.waitFor(next, { signal }), { signal });
}
