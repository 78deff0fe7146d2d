import { expect, test } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { button, markOf } from './pages.js';
import { emptyWorkspace, expectAccessible, region } from './workspaces.js';

async function take(member: Replica, id: string) {
  const taken = await member.tasks.take({ id });
  if (!taken) throw new Error(`${id} is held.`);
  return taken;
}

test('the board shows tasks by status, and a person retries, assigns, comments, cancels and adds', async () => {
  const { writer, open } = await emptyWorkspace();
  const [logs] = await writer.tasks.add([
    { id: 'logs', title: 'Read the <b>logs</b>', labels: ['db'] },
    { id: 'charts', title: 'Read the charts', priority: 2 },
    { id: 'report', title: 'Write the report', after: ['logs'] },
  ]);
  await (await take(writer, 'logs')).fail('The disk is gone.');
  await take(writer, 'charts');
  const page = await open('human', '&view=board');

  await region(page, 'Active').getByRole('link', { name: 'Read the charts Held by writer' }).waitFor();
  await region(page, 'Blocked').getByText('Waits for Read the <b>logs</b> (failed)').waitFor();
  await expectAccessible(page);
  await region(page, 'Failed').getByText('The disk is gone.').click();
  await button(page, 'Retry').click();
  await page.getByLabel('Assignee').selectOption('writer');
  await page.getByLabel('Comment on this task').fill('Try the backup.');
  await page.keyboard.press('Enter');
  await page.getByRole('listitem').getByText('Try the backup.').waitFor();
  await writer.refresh();
  expect(logs?.toJSON()).toMatchObject({ status: 'ready', assignee: 'writer', commentCount: 1 });
  await expectAccessible(page);
  await button(page, 'Cancel task').click();
  await button(page, 'Yes, cancel it').click();
  await writer.waitFor(() => logs?.status === 'cancelled');

  await page.getByRole('link', { name: '← Board' }).click();
  await button(page, 'New task').click();
  await page.getByLabel('Title').fill(' ');
  await button(page, 'Add task').click();
  await expect.poll(() => page.getByRole('alert').innerText()).toBe('Title is not valid: give some text.');
  await page.getByLabel('Title').fill('Tell the team');
  await page.getByLabel('Reviewed by').selectOption('human');
  await page.getByLabel('After these tasks').fill('chart');
  await button(page, 'Add task').click();
  await page.getByRole('alert').getByText('"charts"').waitFor();
  await expectAccessible(page);
  await page.getByLabel('After these tasks').fill('read the charts');
  await button(page, 'Add task').dblclick();
  await region(page, 'Blocked').getByText('Tell the team').waitFor();
  await writer.refresh();
  expect(writer.tasks.list({ text: 'Tell' }).map((task) => task.toJSON())).toMatchObject([
    { after: ['charts'], review: 'human', createdBy: 'human' },
  ]);
});

test('a review marks only what the worker changed, and approves only the result that it showed', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const other = await world.join('human2');
  const plan = await writer.shared.documents.create('plan.md', 'Sail at dawn. Bring rope. Tell nobody.');
  const task = await writer.tasks.add({
    id: 'plan',
    title: 'Mend it',
    review: 'human',
    documents: ['plan.md', 'new.md'],
  });
  const taken = await take(writer, 'plan');
  await plan.replace('dawn', 'noon');
  await other.refresh();
  await other.shared.document('plan.md').replace('rope', 'bread and water');
  await plan.replace('nobody', 'everyone');
  await plan.rename('launch.md');
  writer.shared.document('new.md').append('Fresh');
  await taken.finish('The first result');
  const page = await open('human', '&view=board&task=plan');

  const changes = region(page, 'Changes to launch.md');
  await changes.getByText('Edits that human2 made').waitFor();
  expect((await changes.locator('del').allTextContents()).join()).toMatch(/^dawn\.?,nobody\.?$/);
  expect((await changes.locator('ins').allTextContents()).join()).toMatch(/^noon\.?,everyone\.?$/);
  expect(await changes.innerText()).toContain('Bring bread and water.');
  expect(await region(page, 'Changes to new.md').locator('ins').innerText()).toBe('Fresh');
  await expectAccessible(page);

  await other.tasks.get('plan').requestChanges('Again.');
  await (await take(writer, 'plan')).finish(`The second result ${'is long. '.repeat(2000)}`);
  await button(page, 'Show the new result').waitFor();
  expect(await region(page, 'Result').innerText()).toContain('The first result');
  expect(await button(page, 'Approve').count()).toBe(0);
  await button(page, 'Show the new result').click();
  await page.getByText('The second result').waitFor();
  await button(page, 'Request changes').click();
  await page.getByLabel('What must change').fill('Shorter.');
  await button(page, 'Send back').click();
  await writer.waitFor(() => task.note?.text === 'Shorter.');

  await (await take(writer, 'plan')).finish({ short: true });
  plan.append(' Later.');
  await button(page, 'Show the new result').click();
  await changes.getByText('has changed since the result').waitFor();
  await button(page, 'Approve').click();
  await writer.waitFor(() => task.status === 'done');
  expect(task.moves.at(-1)).toMatchObject({ event: 'approve', by: 'human' });
});

test('a board of 10,000 tasks draws a page of them, follows changes and finds any', async () => {
  const { writer, open } = await emptyWorkspace();
  for (let from = 0; from < 10_000; from += 1000)
    await writer.tasks.add(
      Array.from({ length: 1000 }, (_, nth) => ({ id: `t${from + nth}`, title: `Job ${from + nth}` })),
    );
  const page = await open('viewer', '&view=board');

  await region(page, 'Ready').getByText('10,000').waitFor();
  expect(await page.locator('.task-card').count()).toBe(25);
  expect(await button(page, 'New task').count()).toBe(0);
  await take(writer, 't7000');
  await region(page, 'Active').getByText('Job 7000').waitFor();
  await page.getByLabel('Find a task').fill('job 9999');
  await expect.poll(() => page.locator('.task-card').allInnerTexts()).toEqual(['Job 9999']);
});

test('Done has the newest first, and a member’s tasks include those that it did', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const other = await world.join('human2');
  await writer.tasks.add(['a', 'b', 'c'].map((id) => ({ id, title: id })));
  for (const id of ['b', 'a']) await (await take(writer, id)).finish();
  const page = await open('human', '&view=board');
  const done = () => expect.poll(() => region(page, 'Done').locator('strong').allInnerTexts());

  await done().toEqual(['a', 'b']);
  await (await take(other, 'c')).finish();
  await done().toEqual(['c', 'a', 'b']);
  await page.getByLabel('Whose tasks').selectOption('writer');
  await done().toEqual(['a', 'b']);
});

test('reverting from a line about a task takes that move back', async () => {
  const { writer, open } = await emptyWorkspace();
  const task = await writer.tasks.add({ title: 'Check it' });
  await task.cancel();
  const page = await open('owner', '&view=activity');

  await button(page.getByRole('listitem').filter({ hasText: 'cancelled the task' }), 'Revert…').click();
  expect(await page.getByLabel('Take tasks back too').isChecked()).toBe(true);
  await button(page.getByRole('dialog'), 'Revert').click();
  await writer.waitFor(() => task.status === 'ready');
});

test('a person finishes their task, finds it in the archive, and keeps a comment that cannot be sent', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const task = await writer.tasks.add({ id: 'sign', title: 'Sign it', assignee: 'human' });
  const page = await open('human', '&view=board&task=sign');
  await page.getByLabel('Your result').fill('Signed.');
  await button(page, 'Finish').click();
  await writer.waitFor(() => task.result === 'Signed.');

  await writer.tasks.archive();
  await page.getByRole('link', { name: '← Board' }).click();
  await button(page, 'Archive').click();
  await region(page, 'Archived').getByText('Sign it').click();
  await region(page, 'Result').getByText('Signed.').waitFor();

  await world.stop();
  await markOf(page).toContain('Offline');
  await page.getByLabel('Comment on this task').fill('One more thing');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('You are offline').waitFor();
  expect(await page.getByLabel('Comment on this task').inputValue()).toBe('One more thing');
});
