import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startWorld, WORKSPACE } from '../../support/world.js';
import { articleWith, button, draftOf, newPage, seriousFindings, textOf, typeAt } from './pages.js';

const README = `---
license: MIT
---

See [how to use it](#using-connect), the [guide](docs/guide.md), the [site][home] and [nothing](none.md).

## Intro

المد يرتفع مرتين في اليوم.

${'A wave breaks.\n\n'.repeat(40)}## Using [\`connect\`](https://tides.example/api)

- [x] Done

[home]: https://tides.example/
`;

async function emptyArticle() {
  const world = await startWorld();
  await world.create(['human', 'writer']);
  const writer = await world.join('writer');
  const page = await newPage();
  await page.goto(`${inviteLink(world.url, WORKSPACE, world.tokens.human ?? '')}&view=article`);
  return { writer, page };
}

async function importReadme(page: Page) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Import Markdown…').click()]);
  await chooser.setFiles({ name: 'README.md', mimeType: 'text/markdown', buffer: Buffer.from(README) });
  await draftOf(page).waitFor();
}

test('an imported README reads as on a code host', async () => {
  const { writer, page } = await emptyArticle();
  await writer.shared.documents.create('docs/guide.md', 'A guide.');
  await importReadme(page);
  await button(page, 'Preview').click();
  const link = (name: string) => page.getByRole('main').getByRole('link', { name });

  expect(await link('site').getAttribute('href')).toBe('https://tides.example/');
  await expect.poll(() => link('guide').getAttribute('href')).toContain('path=docs%2Fguide.md');
  expect(await page.locator('pre.matter').innerText()).toBe('license: MIT');
  expect(await page.getByText('المد').evaluate((text) => getComputedStyle(text).direction)).toBe('rtl');
  expect(await seriousFindings(page)).toEqual([]);
  await link('nothing').click();
  await page.getByText('There is no document at “none.md”.').waitFor();
  await link('how to use it').click();
  await expect.poll(async () => (await page.getByText('☑ Done').boundingBox())?.y).toBeLessThan(400);
});

test('a title that is set after an import, and the marks of a renamed heading, are in the download', async () => {
  const { page } = await emptyArticle();
  await importReadme(page);
  await page.getByLabel('Topic').fill('Tides');
  await page.getByLabel('Section title').last().fill('Calling connect');
  await button(page, 'Article actions').click();
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download Markdown').click()]);

  const expected = README.replace('See [', '# Tides\n\nSee [').replace('## Using', '## Calling');
  expect(readFileSync(await download.path(), 'utf8')).toBe(expected);
});

test('an article that is written by hand is complete once all of it is approved', async () => {
  const { page } = await emptyArticle();
  await page.getByLabel('New section').fill('Intro');
  await page.keyboard.type('\nTides rise.');
  for (const step of ['Start research', 'Start drafting', 'Submit for review', 'Approve'])
    await button(page, step).click();
  await page.getByText('Complete · 1 section').waitFor();
});

test('Enter and Ctrl+B write the Markdown that was meant', async () => {
  const { open } = await articleWith('');
  const page = await open('human');
  const cases = {
    '- a\nb\n\n\nc': '- a\n- b\n\nc',
    '1. a\nb': '1. a\n2. b',
    '> a\n\n\nb': '> a\n\nb',
    '```\n- a\nb': '```\n- a\nb',
    'a ^bold^ b': 'a **bold** b',
    'a ^bold ^b': 'a **bold** b',
    'a ^^b': 'a b',
    'a b<<^^': 'a b',
    'a b<<^': 'a **b**',
  };
  const keys: Partial<Record<string, string>> = { '^': 'ControlOrMeta+b', '<': 'Shift+ArrowLeft' };
  for (const [typed, expected] of Object.entries(cases)) {
    await typeAt(page, 'End', '');
    for (const key of ['ControlOrMeta+a', 'Backspace']) await page.keyboard.press(key);
    for (const sign of typed) await (keys[sign] ? page.keyboard.press(keys[sign]) : page.keyboard.type(sign));
    await textOf(page).toBe(expected);
  }
});

test('a link to a passage scrolls to it and highlights it', async () => {
  const { writer, open } = await articleWith('A wave breaks.\n\n'.repeat(80));
  const text = `${'It pulls.\n\n'.repeat(200)}Neap tides are small.`;
  writer.article.add('Moon').draft.append(text);
  await writer.saved();
  const page = await open('human');
  await page.goto(`${page.url()}&section=moon&from=${text.indexOf('Neap')}&to=${text.indexOf(' are')}`);

  expect(await page.locator('.revealed').innerText()).toBe('Neap tides');
  await expect
    .poll(async () => Math.abs(((await page.locator('.revealed').boundingBox())?.y ?? 0) - 430))
    .toBeLessThan(300);
});
