import { expect, test } from 'vitest';
import { nodesWith } from './nodes.js';

const TAKERS = Array.from({ length: 50 }, (_, index) => `taker${index}`);

async function crowd() {
  const { a, b, c } = await nodesWith(['planner', ...TAKERS]);
  const takers = await Promise.all(TAKERS.map((name, index) => ([a, b, c][index % 3] ?? a).join(name)));
  return { planner: await a.join('planner'), takers };
}

const idsUpTo = (count: number) => Array.from({ length: count }, (_, index) => `t${index}`);

test('50 takers on three nodes never get one task twice', { timeout: 180_000 }, async () => {
  const { planner, takers } = await crowd();
  const ids = idsUpTo(200);
  await planner.tasks.add(ids.map((id) => ({ id, title: id })));
  const taken: [id: string, member: string][] = [];
  await Promise.all(
    takers.map(async ({ tasks, member }) => {
      for (let task = await tasks.take(); task; task = await tasks.take()) {
        taken.push([task.id, member.name]);
        await task.finish(member.name);
      }
    }),
  );
  await planner.refresh();
  expect(taken.map(([id]) => id).sort()).toEqual(ids.toSorted());
  expect(taken.map(([id]) => [id, planner.tasks.get(id)?.result])).toEqual(taken);

  await planner.tasks.add({ id: 'prize', title: 'Only one may have it' });
  const rivals = await Promise.all(takers.map(({ tasks }) => tasks.take()));
  expect(rivals.flatMap((task) => task?.id ?? [])).toEqual(['prize']);
});

test('50 idle workers on three nodes wake for each step of a chain, and one runs it', {
  timeout: 180_000,
}, async () => {
  const { planner, takers } = await crowd();
  const ids = idsUpTo(6);
  const ran: string[] = [];
  const workers = takers.map(({ tasks }) => tasks.work((task) => ran.push(task.id)));
  await planner.tasks.add(ids.map((id, index) => ({ id, title: id, after: ids.slice(0, index) })));
  await planner.waitFor(() => planner.tasks.list({ status: 'done' }).length === ids.length);
  await Promise.all(workers.map((worker) => worker.stop({ drain: true })));
  expect(ran).toEqual(ids);
});
