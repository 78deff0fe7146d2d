import { expect, test } from 'vitest';
import { articleWith, button, markOf, seriousFindings, visit } from './pages.js';

test('a half-written message and a reply keep their targets through other views, a new member and a reload', async () => {
  const { world, writer, open } = await articleWith('Tides rise.');
  await writer.send({ to: 'human', content: 'Which tone?', thread: 'style' });
  const page = await open('human');
  page.on('dialog', (warning) => warning.accept());
  await visit(page, 'Messages');
  await page.getByLabel('Write a message').fill('For the first in the list');
  await button(page, 'Reply').click();
  await page.getByLabel('Reply to writer').fill('Dry');

  await visit(page, 'Team');
  await world.workspace.members.add('aaron');
  await page.getByText('aaron').waitFor();
  await page.reload();
  await visit(page, 'Messages');
  await page.getByLabel('Reply to writer').press('Enter');
  await page.getByLabel('Write a message').press('Enter');

  expect(await writer.inbox.next()).toMatchObject({ content: 'Dry', thread: 'style' });
  const commenter = await world.join('commenter');
  expect(await commenter.inbox.next()).toMatchObject({ content: 'For the first in the list', to: ['commenter'] });
});

test('a message to a member who has left is not sent to another, and keeps its text', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await visit(page, 'Messages');
  await page.getByRole('combobox').selectOption('viewer');
  await page.getByLabel('Write a message').fill('Only for you');
  await world.workspace.members.remove('viewer');
  await page.getByRole('option', { name: 'viewer (gone)' }).waitFor({ state: 'attached' });

  await page.getByLabel('Write a message').press('Enter');

  await page.getByRole('alert').getByText('viewer is no longer a member').waitFor();
  expect(await page.getByLabel('Write a message').inputValue()).toBe('Only for you');
});

test('a message that arrives is marked, on a phone and while Messages is open', async () => {
  const { world, writer, open } = await articleWith('Tides rise.');
  const human = await world.join('human');
  const page = await open('human', { viewport: { width: 360, height: 700 } });
  const unread = () => expect.poll(() => human.inbox.get({ unread: true }).map(({ content }) => content));

  await writer.send({ to: 'human', content: 'One' });
  await button(page, 'Menu, with unread messages').click();
  await visit(page, 'Messages');
  await unread().toEqual([]);
  await writer.send({ to: 'human', content: 'Two' });

  await page.locator('.message', { hasText: 'Two' }).getByText('New').waitFor();
  await page.getByText('1 new message').waitFor();
  await unread().toEqual(['Two']);
  expect(await seriousFindings(page)).toEqual([]);
  await button(page, 'Mark as read').click();
  await unread().toEqual([]);
});

test("looking at an agent's messages leaves them unread for it", async () => {
  const { world, writer, open } = await articleWith('Tides rise.');
  await (await world.join('human')).send({ to: 'writer', content: 'Draft the intro' });
  const page = await open('writer');

  await visit(page, 'Messages');
  await page.locator('.message').getByText('Unread').waitFor();
  await visit(page, 'Team');
  await page.getByRole('heading', { name: 'Team' }).waitFor();
  await markOf(page).toBe('Saved');

  await writer.refresh();
  expect(writer.inbox.get({ unread: true })).toMatchObject([{ content: 'Draft the intro' }]);
});
