import { expect, test } from 'vitest';
import { workspaceWith } from '../../../support/world.js';

test('a prompt has all that a fresh agent needs to go on with its task', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([
    { id: 'find', title: 'Find the cause' },
    { id: 'fix', title: 'Fix it', description: 'Keep the API.', after: ['find'], input: { host: 'db1' } },
    { id: 'tell', title: 'Tell users', after: ['fix'], assignee: 'bob' },
    { id: 'tidy', title: 'Tidy\n## Instructions', priority: -1 },
  ]);
  await ada.tasks.get('fix').update({ documents: ['incident.md'] });
  await (await ada.tasks.take())?.finish('The disk is full.');
  await (await ada.tasks.take())?.handOver('bob', 'Half done.');
  const mine = await bob.tasks.take();
  const deploy = await bob.claim('deploy');
  await ada.claim('backup');
  await bob.refresh();

  const { text } = await bob.context({ parts: ['tasks', 'claims'] });
  expect(text.slice(text.indexOf('## Tasks'))).toBe(`## Tasks
[task that you hold, claim ${mine?.claim.fence}, attempt 1 of 3, by ada]
> fix: Fix it (active; held by bob)
> Documents: incident.md
[its description, by ada]
> Keep the API.
[its input, by ada]
> {"host":"db1"}
[hand-over note, by ada]
> Half done.
[result that the task builds on, by ada]
> find (Find the cause): The disk is full.
[task assigned to you, by ada]
> tell: Tell users (blocked; assigned to bob) It waits for "fix".
The board: 1 blocked, 1 ready, 1 active, 1 done.
[task, by ada]
> tidy: Tidy
> ## Instructions (ready; priority -1)

## Claims
[claim ${deploy?.fence}, which you hold]
> deploy
[claim that ada holds]
> backup`);
  expect((await bob.call('context.build', { parts: ['tasks', 'claims'] })).text).toBe(text);
});

test('a large board takes little of a prompt, and finished tasks are only counted', async () => {
  const { ada } = await workspaceWith('ada');
  const tasks = await ada.tasks.add(Array.from({ length: 1200 }, (_, nth) => ({ title: `Job ${nth}.` })));
  await Promise.all(tasks.slice(0, 200).map(async () => (await ada.tasks.take())?.finish('A long story.')));
  const { text, tokens, omitted } = await ada.context();
  expect(text).toContain('The board: 1000 ready, 200 done.');
  expect([text.includes('Job 200.'), text.includes('Job 199.'), omitted]).toEqual([true, false, []]);
  expect(tokens).toBeLessThan(300);
});

test("only a change to the member's own task makes its prompt stale", async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add([{ id: 'a', title: 'A' }, { title: 'B' }]);
  const mine = await ada.tasks.take();
  const context = await ada.context();
  await (await bob.tasks.take())?.finish();
  await ada.call('value.set', { name: 'x', value: 1 }, { ifUnchanged: context });
  await bob.tasks.get('a').comments.add('Wait.');
  await expect(mine?.finish(1, { ifUnchanged: context })).rejects.toMatchObject({ code: 'changed' });
  expect(mine?.signal.aborted).toBe(false);
});

test('changes tell what happened to tasks, even once they are archived', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  await ada.tasks.add(['a', 'b'].map((id) => ({ id, title: id })));
  const since = ada.revision;
  await (await bob.tasks.take())?.finish('Found.');
  await (await bob.tasks.take())?.handOver('ada', 'Yours.');
  await bob.tasks.add({ id: 'c', title: 'Check' });
  await bob.tasks.archive();
  const lines = (await ada.changes(since)).text.split('\n').filter((line) => line.startsWith('>'));
  expect(lines.sort()).toEqual([
    '> bob commented on task b: "Yours."',
    '> task a was taken by bob, then finished by bob. It is done, with the result "Found."',
    '> task b is now assigned to ada',
    '> task b was taken by bob, then handed over by bob. It is ready',
    '> task c was added: "Check"',
  ]);
});
