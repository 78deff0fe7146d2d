import type { Replica } from '../index.js';
import { Agent, type AgentOptions, type Job } from './agent.js';
import { plan } from './planner.js';
import { research } from './researcher.js';
import { forward, review } from './reviewer.js';
import { PLANNER, RESEARCHERS, REVIEWER, WRITERS } from './roster.js';
import { write } from './writer.js';

/** A skill has retried what is worth retrying at once, so a job gets one more attempt before it is given up. */
const ATTEMPTS = 2;

function jobsOf(name: string): Job[] {
  if (RESEARCHERS.includes(name)) return [research];
  if (WRITERS.includes(name)) return [write];
  return name === REVIEWER ? [review, forward] : [];
}

/**
 * Does the work that goes with a member's name, until the signal aborts. Agents may run in different processes, and
 * be killed and started again at any moment. A section's failure is recorded on it; any other rejects.
 */
export async function runAgent(me: Replica, options: AgentOptions, signal: AbortSignal): Promise<void> {
  const agent = new Agent(me, options);
  const workers = jobsOf(agent.name).map((job) =>
    me.work(job.states, (section, { signal, claim }) => job.run(agent, section, { signal, claim }), {
      when: (section) => job.when?.(agent, section) ?? true,
      attempts: ATTEMPTS,
      ttlMs: agent.ttlMs,
      signal,
    }),
  );
  try {
    if (agent.name === PLANNER) await plan(agent, { signal });
    await Promise.all(workers.map(({ done }) => done));
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
