import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { documentsWith } from './documents.js';
import { button, seriousFindings, visit } from './pages.js';

const entry = (page: Page, name: string) => page.locator('.entry', { has: page.getByText(name, { exact: true }) });

test('a change to a value that is being edited is shown before saving, and the edit is kept', async () => {
  const { writer, open } = await documentsWith({});
  const plan = writer.shared.value('plan');
  plan.set('read');
  const page = await open();
  await visit(page, 'State');
  await button(page, 'Edit plan').click();
  await page.getByLabel('Value of plan').fill('mine');
  plan.set('the agent’s');
  await page.getByText('writer changed this to').getByText('the agent’s').waitFor();
  expect(await button(page, 'Save').isDisabled()).toBe(true);
  expect(await seriousFindings(page)).toEqual([]);

  await visit(page, 'Documents');
  plan.delete();
  await visit(page, 'State');
  await page.getByText('While you were editing, this was').getByText('deleted').waitFor();
  await button(page, 'Save mine over it').click();
  await expect.poll(() => plan.get()).toBe('mine');

  await page.getByLabel('Name of a value').fill('plan');
  await page.getByLabel('Its value').fill('blind');
  await button(page, 'Set value').click();
  await page.getByRole('dialog').getByText('"mine"').waitFor();
  await button(page, 'Replace').click();
  await expect.poll(() => plan.get()).toBe('blind');
});

test('a conflict that a deletion won has a row, and so has a counter that is back at 0', async () => {
  const { world, writer, open } = await documentsWith({});
  const handles = ({ shared }: typeof writer) => [shared.value('tone'), shared.map('scores').entry('ada')];
  for (const handle of handles(writer)) handle.set(1);
  writer.shared.counter('open').add(2);
  writer.shared.counter('open').add(-2);
  await writer.saved();
  const { replica, offline, online } = await world.joinThroughRelay('human');
  await offline();
  for (const handle of handles(replica)) handle.set('lost');
  // The side that has written more often wins.
  for (const handle of handles(writer)) {
    handle.set(2);
    handle.delete();
  }
  await online();
  await Promise.all([replica.saved(), writer.saved()]);
  const page = await open();
  await visit(page, 'State');

  expect(await entry(page, 'open').locator('pre').innerText()).toBe('0');
  await page.getByText('1 key, 1 conflict').click();
  for (const name of ['tone', 'ada']) await button(entry(page, name), 'Use this').click();
  await expect.poll(() => handles(writer).map((handle) => handle.get())).toEqual(['lost', 'lost']);
});

test('a map of 3,000 notes is shown a page at a time, and the filter finds its keys', async () => {
  const { writer, open } = await documentsWith({});
  writer.transact(() => {
    for (let nth = 1000; nth < 4000; nth++) writer.shared.remember(`Fact ${nth}`, { id: `note-${nth}` });
  });
  await writer.saved();
  const page = await open();
  await visit(page, 'State');
  await page.getByText('3,000 keys').click();
  await entry(page, 'note-1000').waitFor();
  expect(await page.locator('.entry').count()).toBe(50);
  await button(page, 'Last').click();
  await entry(page, 'note-3999').waitFor();
  await page.getByLabel('Filter by name').fill('2345');
  await page.getByText('Fact 2345').waitFor();
});
