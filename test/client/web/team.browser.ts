import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { ADMIN_KEY, WORKSPACE, type World } from '../../support/world.js';
import { articleWith, button, newPage, seriousFindings, visit } from './pages.js';

const DAY_MS = 24 * 3_600_000;
const confirm = (page: Page, action: string) => button(page.getByRole('dialog'), action).click();

async function asOperator(world: World, options?: Parameters<typeof newPage>[0]) {
  const page = await newPage(options);
  await page.goto(world.url);
  await page.getByLabel('Admin key').fill(ADMIN_KEY);
  await button(page, 'Unlock').click();
  await button(page, WORKSPACE).click();
  return page;
}

test.each(['an owner', 'the operator'])('%s runs members, links and teams', async (who) => {
  const { world, open } = await articleWith('Tides rise.');
  const { members, tokens, teams } = world.workspace;
  await teams.add('night', ['writer']);
  const page = who === 'an owner' ? await open('owner') : await asOperator(world, { colorScheme: 'dark' });
  if (who === 'an owner') await visit(page, 'Team');
  const guest = () => expect.poll(async () => (await members.list()).find(({ name }) => name === 'guest'));
  const daysLeft = () =>
    expect.poll(async () =>
      (await tokens.list('guest')).map((one) => Math.round(((one.expiresAt ?? 0) - Date.now()) / DAY_MS)),
    );

  await page.getByLabel('Name of the new member').fill('guest');
  await page.getByLabel('Kind of member').selectOption('Agent');
  await page.getByLabel('Expiry of the link').selectOption('Expires in 7 days');
  await button(page, 'Invite').click();
  const token = await page.getByRole('textbox', { name: 'Token for guest' }).inputValue();
  const joined = await world.join('guest', { token });
  joined.on('error', () => {});
  await daysLeft().toEqual([7]);

  await button(page, 'Manage guest').click();
  await page.getByTitle('Role of guest').click();
  await button(page, 'Commenter').click();
  await guest().toEqual({ name: 'guest', kind: 'agent', role: 'commenter' });
  await page.getByTitle(/^Expiry of the link/).click();
  await button(page, 'Expires in 30 days').click();
  await daysLeft().toEqual([30]);

  await page.getByLabel('Name of the new team').fill('day');
  await button(page, 'Create team').click();
  await page.getByTitle('Add a member to day').click();
  await button(page, 'guest').click();
  await joined.waitFor(() => joined.partitions.includes('team/day'));
  await button(page, 'Take writer out of night').click();
  await expect.poll(() => teams.list()).toContainEqual({ name: 'night', members: [] });
  expect(await seriousFindings(page)).toEqual([]);
  await button(page, 'More for night').click();
  await button(page, 'Delete team…').click();
  await confirm(page, 'Delete');
  await expect.poll(() => teams.list()).toEqual([{ name: 'day', members: ['guest'] }]);

  await page.getByRole('button', { name: /^Revoke the link/ }).click();
  await confirm(page, 'Revoke');
  await joined.waitFor(() => joined.status === 'closed');
  await page.getByRole('textbox', { name: 'Link for guest' }).waitFor({ state: 'detached' });
  await button(page, 'Remove guest').click();
  await confirm(page, 'Remove');
  await guest().toBeUndefined();
});

test('a member who is no owner looks after its own links, and nothing else', async () => {
  const { open } = await articleWith('Tides rise.');
  const page = await open('human');
  await visit(page, 'Team');

  await page.getByRole('button', { name: /^Manage/ }).click();
  await button(page, 'New link for human').click();

  await expect.poll(() => page.getByRole('button', { name: /^Revoke/ }).count()).toBe(2);
  expect(await page.getByRole('button', { name: /^(Invite|Remove|Create team)/ }).count()).toBe(0);
});

test("the operator reads a member's threads, unanswered calls, notes and messages, and changes nothing", async () => {
  const { world, writer } = await articleWith('Tides rise.');
  const call = { id: 'c1', type: 'function', function: { name: 'look_up', arguments: '{"port":"Brest"}' } } as const;
  writer
    .conversation('charts')
    .append({ role: 'user', content: '<b>How high?</b>' }, { role: 'assistant', tool_calls: [call] });
  for (let index = 0; index < 60; index++) writer.private.remember(`Note ${index}`, { id: `n${100 + index}` });
  writer.goals.add('Chart the bay', { steps: ['Sound it'] });
  writer.observations.add('Fog at dawn');
  await (await world.join('human')).send({ to: 'writer', content: 'Hurry up' });
  const before = await writer.refresh();
  const page = await asOperator(world);
  const dialog = page.getByRole('dialog');

  await button(page, 'Context of writer').click();
  await dialog.getByText('look_up({"port":"Brest"}) in charts').waitFor();
  await dialog.getByLabel('Thread').selectOption('charts');
  await expect.poll(() => dialog.getByRole('textbox').inputValue()).toContain('How high?');
  await button(dialog, 'Conversation').click();
  await dialog.getByText('<b>How high?</b>').waitFor();
  await dialog.getByText('Unanswered').waitFor();
  expect(await seriousFindings(page)).toEqual([]);
  await button(dialog, 'Notes').click();
  await button(dialog, 'Show more').click();
  const shown = { Notes: 'Note 59', Messages: 'Hurry up', Goals: 'Sound it: pending', Observations: 'Fog at dawn' };
  for (const [tab, text] of Object.entries(shown)) {
    await button(dialog, tab).click();
    await dialog.getByText(text).waitFor();
  }

  expect([await writer.refresh(), writer.inbox.get({ unread: true }).length]).toEqual([before, 1]);
});

test('a name with a space is refused in plain words, and long names fit a phone', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const long = 'a-member-with-a-very-long-name'.repeat(4);
  const { token } = await world.workspace.members.add(long, { role: 'owner', kind: 'human' });
  world.tokens[long] = token;
  await world.workspace.teams.add(long, [long]);
  await (await world.join(long)).send({ to: long, content: 'Hello' });
  const viewport = { width: 340, height: 700 };
  const page = await open(long, { viewport });
  const sticksOut = (each: Page) =>
    each.evaluate(() =>
      [...document.querySelectorAll('main *, .bar *, dialog *')]
        .filter((element) => element.getBoundingClientRect().right > innerWidth)
        .map((element) => element.outerHTML.slice(0, 80)),
    );
  const go = async (view: string) => {
    await page.getByRole('button', { name: /^Menu/ }).click();
    await visit(page, view);
  };

  await go('Messages');
  await button(page, 'Send').or(page.getByText('Hello')).waitFor();
  expect(await sticksOut(page)).toEqual([]);
  await go('Team');
  await page.getByLabel('Name of the new member').fill('José Díaz');
  await button(page, 'Invite').click();
  await page.getByRole('alert').getByText('A name cannot have spaces. Try “Jose-Diaz”.').waitFor();
  expect(await page.getByLabel('Name of the new member').inputValue()).toBe('José Díaz');

  const operator = await asOperator(world, { viewport });
  for (const each of [page, operator]) {
    await button(each, `Manage ${long}`).click();
    await button(each, `New link for ${long}`).click();
    await each.getByRole('textbox', { name: `Link for ${long}` }).waitFor();
    expect(await sticksOut(each)).toEqual([]);
  }
});
