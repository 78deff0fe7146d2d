import { expect, test } from 'vitest';
import { mcpAs } from '../../support/mcp.js';
import { toolsOf } from '../../support/tools.js';
import { startWorld } from '../../support/world.js';

async function withBoard(tasks: readonly object[], replyBytes?: number) {
  const world = await startWorld();
  await world.create(['ada', 'ben']);
  const [ada, ben] = [toolsOf(world, 'ada', replyBytes), toolsOf(world, 'ben', replyBytes)];
  if (tasks.length > 0) expect((await ada.use('plan_tasks', { tasks })).error).toBeUndefined();
  const statusOf = async (id: string) => (await world.workspace.call('task.get', { id })).task.status;
  return { world, ada: ada.use, ben: ben.use, readAll: ada.readAll, statusOf };
}

const titled = (...ids: string[]) => ids.map((id) => ({ id, title: `Do ${id}` }));

test('over MCP alone, two agents plan, share and hand over six tasks in at most 25 calls, and a fresh one resumes', async () => {
  const world = await startWorld();
  await world.create(['ada', 'ben']);
  let calls = 0;
  const agent = async (name: string) => {
    const { use } = await mcpAs(world, name);
    return (tool: string, input: Record<string, unknown> = {}) => {
      calls++;
      return use(tool, input);
    };
  };
  const [ada, ben] = [await agent('ada'), await agent('ben')];
  const path = 'incident.md';

  await ada('get_context');
  const plan = [
    { id: 'logs', title: 'Read the logs' },
    { id: 'metrics', title: 'Check the metrics' },
    { id: 'cause', title: 'Find the cause', after: ['logs', 'metrics'] },
    { id: 'notify', title: 'Tell the customers', after: ['logs'] },
    { id: 'fix', title: 'Fix it', description: 'With a test.', after: ['cause'], documents: [path] },
    { id: 'report', title: 'Write the report', after: ['fix', 'notify'] },
  ];
  await ada('rewrite', { path, text: '# Incident\n\nCause: unknown.\n' });
  await ada('plan_tasks', { tasks: JSON.stringify(plan) });
  expect((await ben('get_context')).context).toContain('Check the metrics');
  const taken = await Promise.all(
    [ada, ben].map(async (one) => ({ one, ...(await one('task', { action: 'take' })).task })),
  );
  expect(taken.map(({ id }) => id).sort()).toEqual(['logs', 'metrics']);
  for (const { one, id } of taken) {
    await one('append', { path, text: `\nDone: ${id}.\n` });
    await one('task', { action: 'finish', id, text: `Errors in the ${id}` });
  }
  const cause = await ada('task', { action: 'take' });
  expect(cause.results).toEqual({ logs: 'Errors in the logs', metrics: 'Errors in the metrics' });
  const notify = await ben('task', { action: 'take' });
  await ben('task', { action: 'finish', id: notify.task.id, text: 'Told.' });
  await ada('edit', { path, quote: 'unknown', replacement: 'a full disk' });
  const { next } = await ada('task', { action: 'finish', id: 'cause', text: 'The disk is full', takeNext: true });
  await ada('task', { action: 'hand_over', id: next.task.id, to: 'ben', text: 'You have the keys to the server.' });
  await ben('task', { action: 'take' });

  const fresh = await agent('ben');
  const { context, version } = await fresh('get_context');
  for (const known of [
    'Fix it',
    'With a test.',
    'You have the keys',
    'The disk is full',
    'Cause: a full disk.',
    'report',
  ])
    expect(context).toContain(known);
  const text = `# Incident\n\nCause: a full disk, now emptied.\n${taken.map(({ id }) => `\nDone: ${id}.\n`).join('')}`;
  await fresh('rewrite', { path, version, text });
  await fresh('task', { action: 'finish', id: 'fix', text: 'Emptied', takeNext: true });
  await fresh('task', { action: 'finish', id: 'report', text: 'Written' });

  expect(calls).toBeLessThanOrEqual(25);
  expect((await world.workspace.call('task.list', {})).counts).toMatchObject({ done: 6 });
  expect((await world.workspace.call('text.get', { path })).text).toBe(text);
});

test('a plan is taken as models write it, whole or not at all', async () => {
  const { ada, readAll } = await withBoard([]);
  const tasks = [
    { id: 1, title: 'One', assignee: '', review: null },
    { id: 2, title: 'Two', after: 1 },
  ];
  expect((await ada('plan_tasks', { tasks })).tasks).toEqual([
    { id: '1', status: 'ready' },
    { id: '2', status: 'blocked' },
  ]);
  expect((await ada('plan_tasks', { tasks: ['Three', { id: '1', title: 'Again' }] })).note).toMatch(/existed.*: 1\./);

  for (const [bad, message] of [
    [
      [
        { id: 'a', title: 'A', after: ['b'] },
        { id: 'b', title: 'B', after: ['a'] },
      ],
      /circle/i,
    ],
    [[...titled('a'), { title: 'B', after: ['nowhere'] }], /nowhere/],
    [[{ title: 'A', assignee: 'nobody' }], /nobody/],
    [[{ title: 'A', dependsOn: ['1'] }], /dependsOn/],
    ['[{title:', /not JSON/],
    [[], /empty/],
    [undefined, /give "tasks"/],
  ] as const)
    expect((await ada('plan_tasks', { tasks: bad })).error).toMatchObject({
      message: expect.stringMatching(message),
      recovery: expect.stringMatching(/^Nothing changed/),
    });
  expect((await readAll({ kind: 'tasks' })).items.map(({ title }) => title)).toEqual(['One', 'Two', 'Three']);
});

test('a task that is blocked, held or finished cannot be taken, and the reply says why', async () => {
  const { ada, ben } = await withBoard([...titled('a'), { id: 'b', title: 'B', after: ['a'] }]);
  const { claim } = await ada('task', { action: 'take' });

  expect((await ben('task', { action: 'take', id: 'a' })).error.message).toMatch(/ada/);
  expect((await ben('task', { action: 'take', id: 'b' })).error.message).toMatch(/blocked/);
  expect(await ben('task', { action: 'take' })).toMatchObject({ board: { active: 1, blocked: 1 } });
  expect(await ada('task', { action: 'take', id: 'a' })).toMatchObject({ claim, minutes: 30, task: { title: 'Do a' } });
  expect(await ada('task', { action: 'finish', id: 'a', json: '{"n":1}' })).toMatchObject({
    status: 'done',
    ready: ['b'],
  });
  expect((await ben('task', { action: 'take', id: 'a' })).error.message).toMatch(/done/);
  expect((await ben('task', { action: 'take' })).results).toEqual({ a: { n: 1 } });
});

test('late work is refused with or without the claim number, and a restart loses no hold', async () => {
  const { world, ada, ben, statusOf } = await withBoard(titled('a'));
  const { claim } = await ada('task', { action: 'take', minutes: 0.01 });
  expect((await ben('task', { action: 'take', waitSeconds: 50 })).task.id).toBe('a');

  for (const late of [
    { action: 'finish' },
    { action: 'fail' },
    { action: 'hand_over', to: 'ben' },
    { action: 'finish', claim },
  ])
    expect((await ada('task', { id: 'a', text: 'Late', ...late })).error).toMatchObject({
      code: 'claim_lost',
      recovery: expect.stringContaining('not yours'),
    });
  expect((await ada('append', { path: 'a.md', text: 'Late.', claim })).error.code).toBe('claim_lost');
  expect((await ben('task', { action: 'finish', id: 'a', claim })).error.code).toBe('claim_lost');

  await world.restart();
  await toolsOf(world, 'ben').use('task', { action: 'finish', id: 'a', text: 'Mine' });
  expect(await statusOf('a')).toBe('done');
});

test('a reviewer sends a task back with the text, and approves only the result that it read', async () => {
  const { ada, ben } = await withBoard([{ id: 'a', title: 'A', review: 'peer' }]);
  await ada('task', { action: 'take' });
  expect(await ada('task', { action: 'finish', id: 'a', text: 'First' })).toMatchObject({ status: 'review' });
  expect((await ada('task', { action: 'approve', id: 'a' })).error.code).toBe('forbidden');
  const [{ result, finishedAt }] = (await ben('read', { kind: 'task', name: 'a' })).items;
  expect(result).toBe('First');
  await ben('task', { action: 'request_changes', id: 'a', text: 'Add a test.' });

  expect((await ada('task', { action: 'take' })).task.note).toBe('ben: Add a test.');
  await ada('task', { action: 'finish', id: 'a', text: 'Second' });
  expect((await ben('task', { action: 'approve', id: 'a', finishedAt })).error).toBeDefined();
  expect(await ben('task', { action: 'approve', id: 'a' })).toMatchObject({ status: 'done' });
});

test('a task is failed, retried, released, updated, commented on, cancelled and archived', async () => {
  const { ada, ben } = await withBoard([...titled('a'), { id: 'b', title: 'B', after: ['a'] }]);
  const statusAfter = async (input: object) => (await ada('task', { id: 'a', ...input })).status;
  await ada('task', { action: 'take' });
  expect(await statusAfter({ action: 'fail', text: 'No access' })).toBe('failed');
  expect((await ben('read', { kind: 'tasks', status: 'blocked' })).items).toMatchObject([
    { id: 'b', reason: expect.stringContaining('failed') },
  ]);
  expect(await statusAfter({ action: 'retry' })).toBe('ready');
  await statusAfter({ action: 'update', json: '{"labels":["ops"]}' });
  await statusAfter({ action: 'comment', text: 'Ask for the key.' });
  expect((await ada('task', { action: 'take', labels: ['dev'] })).task).toBeUndefined();
  expect((await ada('task', { action: 'take', labels: ['ops'] })).comments).toEqual(['ada: Ask for the key.']);
  expect(await statusAfter({ action: 'release' })).toBe('ready');
  for (const id of ['a', 'b']) expect(await statusAfter({ action: 'cancel', id })).toBe('cancelled');
  expect(await ada('task', { action: 'archive' })).toMatchObject({ archived: 2 });
});

test('a model that waits for changes hears of a new task', async () => {
  const { ada, ben } = await withBoard([]);
  const waiting = ben('changes', { since: (await ben('get_context', {})).revision, waitSeconds: 50 });
  await ada('plan_tasks', { tasks: titled('survey') });
  expect((await waiting).changes).toContain('survey');
});

test('a large board and a large result are read whole, in replies that fit', async () => {
  const ids = Array.from({ length: 300 }, (_, n) => `t${n}`);
  const { ada, readAll } = await withBoard(titled(...ids), 4000);
  const text = 'tide '.repeat(5000);
  await ada('task', { action: 'take' });
  await ada('task', { action: 'finish', id: 't0', text });

  expect((await readAll({ kind: 'tasks' })).items.map(({ id }) => id)).toEqual(ids);
  expect((await readAll({ kind: 'task', name: 't0' })).items).toMatchObject([{ result: text }]);
});
