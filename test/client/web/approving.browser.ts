import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { articleWith, button, textOf, typeAt, visit } from './pages.js';

const LONG = `${Array.from({ length: 60 }, (_, n) => `Wave ${n} breaks on the shore.\n\n`).join('')}The dose is 10 mg.`;
const changesOn = (page: Page) => expect.poll(() => page.getByRole('dialog').locator('del, ins').allTextContents());
const confirm = (page: Page) => button(page, 'Approve with these changes').click();

test('a figure that an agent changed off screen is shown before it is approved', async () => {
  const { intro, writer, open } = await articleWith(LONG);
  await intro.send('submit');
  const page = await open('human');
  await intro.draft.replace('10 mg', '100 mg');
  await button(page, 'Approve').click();
  await changesOn(page).toEqual(['10', '100']);
  expect(await page.locator('ins').evaluate((node) => node.getBoundingClientRect().bottom < innerHeight)).toBe(true);
  await button(page, 'Cancel').click();
  await writer.refresh();
  expect(intro.status).toBe('awaiting_feedback');

  // Neither looking elsewhere nor a change behind the open dialog gets a figure past the reviewer.
  await visit(page, 'Team');
  await visit(page, 'Article');
  await button(page, 'Approve').click();
  await changesOn(page).toEqual(['10', '100']);
  await intro.draft.replace('100 mg', '500 mg');
  await confirm(page);
  await changesOn(page).toEqual(['100', '500']);
  await confirm(page);
  await writer.waitFor(() => intro.status === 'complete');
  expect(intro.approval).toMatchObject({ by: 'human', changed: false });
  expect(intro.versions.at(-1)?.text).toContain('500 mg');
});

test("a draft that was written in the reviewer's sight, with the reviewer's own edits, is approved at once", async () => {
  const { intro, writer, open } = await articleWith('');
  const page = await open('human');
  await intro.draft.stream(['Tides ', 'rise.']);
  await intro.send('submit');
  await button(page, 'Approve').waitFor();
  await typeAt(page, 'End', ' Boats wait.');
  await button(page, 'Approve').click();
  await writer.waitFor(() => intro.status === 'complete');
  expect(intro.versions.at(-1)?.text).toBe('Tides rise. Boats wait.');
});

test('a change since an approval shows wherever the status does, and can be approved', async () => {
  const { intro, writer, open } = await articleWith('The dose is 10 mg.');
  await intro.send('submit');
  await intro.approve(intro.draft.get());
  const page = await open('human');
  const outline = page.getByRole('navigation', { name: 'Outline' });
  await outline.getByRole('img', { name: 'Complete' }).waitFor();
  await intro.draft.replace('10', '100');
  await textOf(page).toBe('The dose is 100 mg.');

  await outline.getByRole('img', { name: 'Changed since approval' }).waitFor();
  expect(await outline.locator('.heading span').innerText()).toBe('0/1');
  expect(await page.locator('.status').innerText()).toBe('Changed since approval');
  expect(await page.locator('.summary').innerText()).toBe('Complete · 1 section · 1 changed since approval');
  await visit(page, 'Workflow');
  await button(page, 'Show changes').click();
  await changesOn(page).toEqual(['10', '100']);
  await button(page, 'Close').click();

  await visit(page, 'Article');
  await button(page, 'Approve again').click();
  await changesOn(page).toEqual(['10', '100']);
  await confirm(page);
  await writer.waitFor(() => intro.approval?.by === 'human');
  await outline.getByRole('img', { name: 'Complete' }).waitFor();
  expect(await button(page, 'Show changes').count()).toBe(0);
});
