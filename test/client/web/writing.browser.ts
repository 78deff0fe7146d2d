import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { articleWith, button, draftOf, markOf, textOf, typeAt } from './pages.js';

test('two people and a streaming agent write one draft, and see each other’s cursors', async () => {
  const { intro, open } = await articleWith('Tides rise.');
  const [ana, ben] = [await open('human'), await open('human2')];
  expect(ana.url()).not.toContain('token');
  const tokens = new PassThrough({ objectMode: true });
  const streamed = intro.draft.stream(tokens);

  tokens.write(' Boats');
  await textOf(ana).toBe('Tides rise. Boats');
  await textOf(ben).toBe('Tides rise. Boats');
  await Promise.all([typeAt(ana, 'Home', 'High '), typeAt(ben, 'End', ' Gulls cry.')]);
  await ana.locator('.caret[data-name=writer]').waitFor({ state: 'attached' });
  await ana.locator('.caret[data-name=human2]').waitFor({ state: 'attached' });
  tokens.end(' wait.');
  await streamed;

  const all = 'High Tides rise. Boats wait. Gulls cry.';
  for (const page of [ana, ben]) await textOf(page).toBe(all);
  await expect.poll(() => intro.draft.get()).toBe(all);
  await markOf(ana).toBe('Saved');
  await button(ana, 'Colour by author').click();
  await expect
    .poll(async () => (await ana.locator('.cm-line [title=writer]').allTextContents()).join(''))
    .toBe('Tides rise. Boats wait.');
});

test('undo takes back only one’s own edits', async () => {
  const { intro, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await draftOf(page).focus();
  await page.keyboard.insertText('Mine. ');
  intro.draft.append(' Theirs.');
  await textOf(page).toBe('Mine. Tides rise. Theirs.');

  for (let times = 0; times < 3; times++) await page.keyboard.press('ControlOrMeta+z');
  await expect.poll(() => intro.draft.get()).toBe('Tides rise. Theirs.');
  await page.keyboard.press('ControlOrMeta+Shift+Z');
  await textOf(page).toBe('Mine. Tides rise. Theirs.');
});

test('comment, revise, compare and approve', async () => {
  const { intro, writer, open } = await articleWith('Tides rise. Boats wait.');
  const page = await open('human');
  expect(await button(page, 'Approve').count()).toBe(0);
  await intro.send('submit');
  await draftOf(page).focus();
  for (const _ of 'Tides rise') await page.keyboard.press('Shift+ArrowRight');
  await button(page, 'Comment').click();
  intro.draft.splice(0, 0, 'Look. ');
  await page.getByLabel('Comment on this passage').fill('How often?');
  await page.keyboard.press('Enter');
  await button(page, 'Request changes').click();

  await writer.waitFor(() => intro.status === 'revising');
  const [thread] = intro.feedback.unresolved();
  expect(thread).toMatchObject({ quote: 'Tides rise', comments: [{ author: 'human', text: 'How often?' }] });
  await intro.draft.replace('Tides rise', 'Tides twice rise');
  intro.feedback.reply(thread?.id ?? '', 'Twice a day.');
  await intro.send('submit');
  await page.getByText('Twice a day.').waitFor();
  await expect.poll(() => page.locator('.commented').innerText()).toBe('Tides twice rise');
  await button(page, 'Resolve').click();
  await page.getByRole('button', { name: 'Versions 2' }).click();
  await expect.poll(async () => (await page.locator('ins').allTextContents()).join()).toMatch(/Look.*twice/);
  await button(page, 'Approve').click();

  await writer.waitFor(() => writer.article.status === 'complete');
  expect(intro.feedback.unresolved()).toEqual([]);
});

test('a rewrite that clashes with typing becomes a suggestion to accept', async () => {
  const { intro, writer, open } = await articleWith('Boats wait.');
  const page = await open('human');
  await intro.draft.rewrite(async () => {
    await typeAt(page, 'Home', 'Small ');
    await writer.waitFor(() => intro.draft.get() === 'Small Boats wait.');
    return 'Ships leave.';
  });

  await button(page, 'Accept').click();

  await textOf(page).toBe('Ships leave.');
  await page.getByText('No open comments').waitFor();
});

test('sections are added, renamed and moved by keyboard, and the article downloads', async () => {
  const { open } = await articleWith('Tides rise.\n');
  const page = await open('human');
  const outline = page.getByRole('navigation', { name: 'Outline' });
  await page.getByLabel('Add a section').fill('Moon');
  await page.keyboard.press('Enter');
  await draftOf(page, 'Moon').pressSequentially('It pulls.');
  await outline.getByRole('button', { name: 'Moon' }).press('Alt+ArrowUp');
  await outline.getByRole('button', { name: 'Moon' }).press('F2');
  await page.locator('#section-moon textarea:focus').fill('The Moon');
  await page.keyboard.press('Enter');

  await button(page, 'Article actions').press('Enter');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Download Markdown').press('Enter'),
  ]);

  expect(readFileSync(await download.path(), 'utf8')).toMatch(
    /^# Tides\n\n## The Moon\n\nIt pulls\.\n\n## Intro\n\nTides rise\./,
  );
});

test('a long article has editors only near the viewport', async () => {
  const { writer, open } = await articleWith('Tides rise.');
  for (let number = 1; number <= 60; number++) writer.article.add(`Part ${number}`).draft.append('Words. '.repeat(80));
  await writer.saved();
  const page = await open('human');
  await page.getByRole('navigation', { name: 'Outline' }).getByRole('button', { name: 'Part 60' }).click();

  await draftOf(page, 'Part 60').waitFor();
  expect(await page.locator('.cm-editor').count()).toBeLessThan(12);
});
