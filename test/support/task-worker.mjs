// A worker in a process of its own. Each run gives a result that no other gives, with those that it built on.
// A run goes on only once the parent has sent its name back, so the parent knows of every run and can kill it half-way.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'coslate';

const [url, workspace, token] = process.argv.slice(2);
process.on('disconnect', () => process.exit());
const waiting = new Map();
process.on('message', (run) => waiting.get(run)());
const me = await connect({ url, workspace, token, timeoutMs: 120_000 });
me.tasks.work(
  async (task, { results }) => {
    const run = randomUUID();
    await new Promise((resolve) => {
      waiting.set(run, resolve);
      process.send({ id: task.id, run });
    });
    await sleep(task.input.ms);
    return { run, builtOn: Object.fromEntries(Object.entries(results).map(([id, result]) => [id, result.run])) };
  },
  { concurrency: 4, ttlMs: 2000 },
);
