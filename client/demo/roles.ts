import type { Replica } from '../index.js';
import { Agent, type AgentOptions, type Job } from './agent.js';
import { answerMail } from './mail.js';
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
  me.presence.set({ status: 'idle' });
  const workers = jobsOf(agent.name).map((job) =>
    me.work(
      job.states,
      (section, { signal, claim }) =>
        agent.during(`${job.activity} "${section.title}"`, () => job.run(agent, section, { signal, claim })),
      {
        when: (section) => job.when?.(agent, section) ?? true,
        onError: (error, section) => job.states.includes(section.status) && agent.noteError(error),
        attempts: ATTEMPTS,
        ttlMs: agent.ttlMs,
        signal,
      },
    ),
  );
  try {
    if (agent.name === PLANNER) await agent.during('Planning', () => plan(agent, { signal }));
    await answerMail(agent, { signal });
  } catch (error) {
    if (signal.aborted) return;
    if (me.status !== 'closed') agent.noteError(error);
    throw error;
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
  }
}
