import type { TakenTask, Task } from '../../client/features/tasks/task.js';
import type { Replica } from '../../client/replica.js';
import { mayEdit } from '../../shared/base/names.js';
import type { TaskStatus } from '../../shared/features/tasks/lifecycle.js';
import type { NewTask } from '../../shared/features/tasks/operations.js';
import type { Agent } from './agent.js';
import { view } from './model.js';
import type { Scenario } from './simulate.js';
import { type Outcome, TaskChecks } from './task-checks.js';
import { NAMES, type World } from './world.js';

const TTL_MS = 400;

/** A member may have become a viewer by the time that a task is assigned to it. */
function unlessViewer(error: unknown): void {
  if (!String(error).includes('is a viewer, and cannot take a task')) throw error;
}

/** The members plan, take, finish, review and archive tasks, by hand and with workers. */
export function taskScenario(world: World): Scenario {
  const { random, trace } = world;
  const checks = new TaskChecks(world);
  world.observer = checks;
  world.limits = { partitionBytes: 200_000, frameBytes: 200_000 };
  let made = 0;

  const plan = (count: number): NewTask[] =>
    Array.from({ length: count }, () => ({
      title: 'A task',
      after: made > 0 && random.chance(0.5) ? [`t${random.below(made)}`] : [],
      id: `t${made++}`,
      priority: random.below(3),
      ...(random.chance(0.5) && { maxAttempts: 1 + random.below(2) }),
      ...(random.chance(0.15) && { assignee: random.pick(NAMES) }),
      ...(random.chance(0.25) && { review: 'peer' }),
    }));

  /** A long one is stored outside the ledger. */
  const outcome = (fence: number): Outcome => ({ fence, ...(random.chance(0.1) && { padding: 'x'.repeat(17_000) }) });

  async function finish(task: TakenTask): Promise<void> {
    await task.finish(outcome(task.claim.fence));
    checks.finished(task.id, task.claim.fence);
  }

  const ENDINGS: ((task: TakenTask) => Promise<void>)[] = [
    finish,
    finish,
    (task) => task.fail('No.', { retry: random.chance(0.5) }),
    (task) => task.release(),
    (task) => task.handOver(random.pick(NAMES), 'Yours.').catch(unlessViewer),
  ];

  /** It runs until the board has nothing for it, so a worker that sleeps through a task never ends. */
  async function work(agent: Agent, me: Replica): Promise<void> {
    const worker = me.tasks.work(
      async (task) => {
        checks.taken(task);
        trace.note('handled', task.id);
        await agent.process.sleep(random.delay(30));
        if (random.chance(0.2)) throw new Error('The model is down.');
        return random.chance(0.2) ? finish(task) : outcome(task.claim.fence);
      },
      { concurrency: 1 + random.below(3), backoffMs: 20, ttlMs: TTL_MS * 5 },
    );
    const isMine = ({ assignee = agent.name }: Task) => assignee === agent.name;
    try {
      await agent.process.sleep(random.below(300));
      await me.waitFor(() => !mayEdit(me.member) || !me.tasks.list({ status: 'ready' }).some(isMine));
    } finally {
      await worker.stop({ drain: random.chance(0.7) });
    }
  }

  const onAny =
    (status: TaskStatus[], act: (task: Task) => unknown): Scenario['deeds'][string] =>
    (_agent, me) => {
      const tasks = me.tasks.list({ status });
      return tasks.length > 0 && act(random.pick(tasks));
    };

  return {
    // One task starts in review, which few runs would reach by chance.
    setUp: [
      ['task.add', { tasks: [...plan(6), { id: 'first', title: 'A task', review: 'peer' }] }],
      ['task.take', { id: 'first' }],
      ['task.finish', { id: 'first' }],
    ],
    deeds: {
      'add tasks': (_agent, me) => me.tasks.add(plan(1 + random.below(3))).catch(unlessViewer),
      'run a worker': work,
      async 'take a task'(agent, me) {
        const task = await me.tasks.take({ ttlMs: TTL_MS * 5, waitMs: random.pick([0, 200]) });
        if (!task) return;
        checks.taken(task);
        await agent.process.sleep(random.delay(40));
        await random
          .pick(ENDINGS)(task)
          .finally(() => task.claim.release());
      },
      // Nothing renews the claim, and the same member may hold the task again by the time that it finishes.
      async 'stall on a task'(agent, me) {
        const { task, fence } = await me.call('task.take', { ttlMs: TTL_MS });
        if (!task || fence === null) return;
        await agent.process.sleep(random.below(TTL_MS * 2));
        await me.call('task.take', { id: task.id, ttlMs: TTL_MS });
        await me.call('task.finish', { id: task.id, fence, result: outcome(fence) });
        checks.finished(task.id, fence);
      },
      review: onAny(['review'], (task) => (random.chance(0.7) ? task.approve() : task.requestChanges('Again.'))),
      cancel: onAny(['ready', 'active'], (task) => random.chance(0.5) && task.cancel()),
      retry: onAny(['failed', 'cancelled'], (task) => task.retry()),
      archive: (_agent, me) => me.tasks.archive(),
      restore: (_agent, me) => random.chance(0.3) && me.restore(me.revision - random.below(2)),
    },

    /** A replica's index gives what the log does. */
    check(me) {
      const doc = world.model.docs.get('ledger');
      if (!doc) return;
      const specs = view('ledger', doc).map<{ after?: string[] }>('tasks');
      const stage = (id: string) =>
        view('ledger', doc).map<{ stage: string }>('taskProgress').get(id)?.stage ?? 'ready';
      const waits = (id: string) => specs.get(id)?.after?.some((earlier) => stage(earlier) !== 'done');
      const logged = specs.keys().map((id) => `${id} ${stage(id) === 'ready' && waits(id) ? 'blocked' : stage(id)}`);
      const shown = me.tasks.list().map(({ id, status }) => `${id} ${status}`);
      if (`${shown.sort()}` !== `${logged.sort()}`)
        trace.broke('convergence', `${me.member.name} shows the tasks ${shown}, not ${logged}.`);
    },
  };
}
