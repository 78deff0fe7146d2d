import { expect, test } from 'vitest';
import { until } from '../../support/stock.js';
import { nodesWith } from './nodes.js';

test('nodes that all prune on a schedule lose no write and report no failure', async () => {
  const { a, b, c } = await nodesWith(['ann'], { keepHistoryMs: 200 });
  const names = Array.from({ length: 10 }, (_, nth) => `quiet${nth}`);
  for (const name of names) await a.admin.createWorkspace(name, { state: { values: { name } } });
  const ann = await b.join('ann');
  const logs = () => [a, b, c].flatMap((node) => node.logs).map((line) => JSON.parse(line));
  const pruned = (name: string, past = 0) =>
    logs().filter((line) => line.workspace === name && line.earliest > past).length;

  let added = 0;
  await until(async () => {
    ann.shared.counter('n').add(1);
    added++;
    await ann.saved();
    // Every node may first prune up to the revision that created the workspace.
    return pruned('job', 1) >= 3 && names.every((name) => pruned(name));
  });
  expect((await c.workspace.read()).counters.n).toBe(added);
  expect((await c.admin.workspace('quiet7').read()).values).toEqual({ name: 'quiet7' });
  await expect(c.workspace.at(1)).rejects.toThrow(/was pruned/);
  expect(logs().filter(({ level }) => level >= 50)).toEqual([]);
});
