import type { Locator } from 'playwright-core';
import { expect, test } from 'vitest';
import { ADMIN_KEY, WORKSPACE } from '../../support/world.js';
import { articleWith, button, draftOf, newPage } from './pages.js';

const onScreen = (element: Locator) =>
  expect.poll(() =>
    element.evaluate(
      (node) => node.getBoundingClientRect().top >= 0 && node.getBoundingClientRect().bottom <= innerHeight,
    ),
  );
const paragraphs = (count: number) =>
  Array.from({ length: count }, (_, n) => `Wave ${n} breaks on the shore.\n\n`).join('');

test('an answer stays in sight when the agent resolves the thread with it', async () => {
  const { intro, writer, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.getByLabel('Comment on the whole section').fill('How often?');
  await page.keyboard.press('Enter');
  const { id } = await writer.waitFor(() => intro.feedback.unresolved()[0]);

  writer.transact(() => {
    intro.feedback.reply(id, 'Twice a day.');
    intro.feedback.resolve(id);
  });

  await expect.poll(() => page.getByText('Twice a day.').isVisible()).toBe(true);
});

test('the panel starts on a section that is on screen, and a new section stays there while those above grow', async () => {
  const { writer, open } = await articleWith(paragraphs(40));
  const moon = writer.article.add('Moon');
  moon.draft.append(paragraphs(40));
  moon.feedback.add('Far below');
  await writer.saved();
  const page = await open('human');
  await expect.poll(() => page.locator('.panel-head strong').innerText()).toBe('Intro');

  await page.getByLabel('Add a section').fill('Sun');
  await page.keyboard.press('Enter');
  await draftOf(page, 'Sun').waitFor();
  moon.draft.append(paragraphs(30));
  moon.rename('Full moon');
  await page.getByRole('navigation', { name: 'Outline' }).getByText('Full moon').waitFor();

  await onScreen(draftOf(page, 'Sun')).toBe(true);
});

test('a diff folds long unchanged stretches, so a change at the end is in sight', async () => {
  const { intro, open } = await articleWith(paragraphs(40));
  await intro.send('submit');
  intro.draft.append('Gulls cry.');
  const page = await open('human');
  await page.getByRole('button', { name: 'Versions 1' }).click();

  await onScreen(page.locator('ins')).toBe(true);
  await page.getByRole('button', { name: 'unchanged words' }).click();
  expect(await page.locator('.diff').textContent()).toBe(intro.draft.get());
});

test('a new link comes into sight below a long list of members', async () => {
  const { world } = await articleWith('Tides rise.');
  const page = await newPage({ viewport: { width: 375, height: 600 } });
  await page.goto(world.url);
  await page.getByLabel('Admin key').fill(ADMIN_KEY);
  await button(page, 'Unlock').click();
  await button(page, WORKSPACE).click();
  await button(page, 'Manage human').click();
  await button(page, 'New link for human').click();

  await onScreen(page.getByRole('textbox', { name: 'Link for human' })).toBe(true);
});
