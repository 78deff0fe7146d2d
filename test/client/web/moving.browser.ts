import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { articleWith, button, draftOf, markOf, textOf, typeAt } from './pages.js';

const paragraphs = (count: number) => 'A wave breaks on the shore.\n\n'.repeat(count);
const titlesOf = (page: Page) =>
  expect.poll(() => page.locator('main section').evaluateAll((all) => all.map((one) => one.ariaLabel).join()));
/** How far down the screen a line is, once the page has been painted. */
const heightOf = (page: Page, words: string) =>
  page.locator('.cm-line', { hasText: words }).evaluate(async (line) => {
    for (const _ of 'ab') await new Promise(requestAnimationFrame);
    return line.getBoundingClientRect().top;
  });

async function addSection(page: Page, title: string, typed: string) {
  await page.getByLabel('Add a section').fill(title);
  await page.keyboard.type(`\n${typed}`);
}

test('the cursor and the editor stay while a teammate moves the section', async () => {
  const { intro, writer, open } = await articleWith('Tides rise. ');
  for (const title of ['Moon', 'Sun']) writer.article.add(title, { before: 'intro' });
  await writer.saved();
  const page = await open('human');
  await typeAt(page, 'End', 'Boats');
  const editor = await draftOf(page).elementHandle();

  intro.move({ before: 'moon' });
  await titlesOf(page).toBe('Intro,Moon,Sun');
  await page.keyboard.type(' wait');
  intro.move({ after: 'moon' });
  await titlesOf(page).toBe('Moon,Intro,Sun');
  await page.keyboard.type(' there.');

  await expect.poll(() => intro.draft.get()).toBe('Tides rise. Boats wait there.');
  expect(await editor?.evaluate((element) => element === document.activeElement)).toBe(true);
});

test('the line being written stays put while an agent writes above it, in another section or the same', async () => {
  const { intro, writer, open } = await articleWith('Tides rise.\n\nMine');
  const above = writer.article.add('Moon', { before: 'intro' });
  await writer.saved();
  const page = await open('human');
  await typeAt(page, 'End', ' alone');
  const before = await heightOf(page, 'Mine');

  for (const text of [above.draft, intro.draft]) {
    for (let nth = 0; nth < 10; nth++) {
      text.splice(0, 0, paragraphs(3));
      await writer.saved();
    }
    intro.draft.append('!');
    await page.locator('.cm-line', { hasText: intro.draft.get().split('\n').at(-1) ?? '' }).waitFor();
    expect(Math.abs((await heightOf(page, 'Mine')) - before)).toBeLessThan(4);
  }
});

test.each(['online', 'offline'])('words typed %s in a section that is removed are offered back, once', async (how) => {
  const { world, intro, writer, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  await markOf(page).toBe('Saved');
  if (how === 'offline') relay.cut();
  await typeAt(page, 'End', ' Boats wait.');
  if (how === 'online') await writer.waitFor(() => intro.draft.get().endsWith('wait.'));
  intro.remove();
  await writer.saved();
  relay.mend();

  expect(await page.getByLabel('Unsaved text').inputValue()).toBe('Tides rise. Boats wait.');
  await page.keyboard.type(' more \n');
  await markOf(page).toBe('Saved');
  await button(page, 'Bring it back').click();
  await textOf(page).toContain('Boats wait.');
  expect(await page.getByRole('dialog').count()).toBe(0);
});

test('words suggested offline are offered back if the section was removed, also once the cursor has left', async () => {
  const { world, intro, writer, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  await button(page, 'Suggest changes').click();
  await markOf(page).toBe('Saved');
  relay.cut();
  await typeAt(page, 'End', ' Boats wait.');
  await page.getByLabel('Add a section').focus();
  intro.remove();
  await writer.saved();
  relay.mend();
  expect(await page.getByLabel('Unsaved text').inputValue()).toContain(' Boats wait.');
});

test('a half-written comment on a section that is removed is offered back', async () => {
  const { intro, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.getByLabel('Comment on the whole section').fill('How often');
  intro.remove();
  expect(await page.getByLabel('Unsaved text').inputValue()).toBe('How often');
});

test('a title that was added before makes a new section, and all that is typed at once reaches its draft', async () => {
  const { writer, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.getByLabel('Section title').fill('Opening');
  await page.keyboard.press('Enter');
  // A busy machine paints late, so nothing may wait for a frame.
  await page.evaluate('window.requestAnimationFrame = (paint) => setTimeout(paint, 300)');

  await addSection(page, 'Intro', 'First words.');
  await addSection(page, 'Intro', 'Second words.');

  await expect
    .poll(() => writer.article.sections.map(({ title, draft }) => `${title}: ${draft.get()}`))
    .toEqual(['Opening: Tides rise.', 'Intro: First words.', 'Intro: Second words.']);
  expect(await page.getByLabel('Add a section').inputValue()).toBe('');
});

test('a section that is added before the editor has loaded gets every key', async () => {
  const { writer, linkOf, open } = await articleWith('Tides rise.');
  const page = await open('human', { serviceWorkers: 'block' });
  await page.goto(`${linkOf('human').replace(/&view=\w+/, '')}&view=team`);
  await page.reload();
  await page.getByRole('heading', { name: 'Team', exact: true }).waitFor();
  let resolve = (): void => {};
  const typed = new Promise<void>((done) => (resolve = done));
  await page.route('**/*.js', (route) => typed.then(() => route.continue()));

  await addSection(page, 'Moon', 'It pulls.\nHard');
  resolve();
  await draftOf(page, 'Moon').waitFor();
  await page.keyboard.type('ly.');

  await expect.poll(() => writer.article.sections[1]?.draft.get()).toBe('It pulls.\nHardly.');
});

test('an address that names no member keeps its page, and every key, when a section is added', async () => {
  const { writer, linkOf, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.goto(linkOf('human').replace(/&token=.*/, '&view=team'));
  await page.getByRole('heading', { name: 'Team', exact: true }).waitFor();
  const field = await page.getByLabel('Add a section').elementHandle();

  await addSection(page, 'Moon', 'It pulls.');

  await expect.poll(() => writer.article.sections[1]?.draft.get()).toBe('It pulls.');
  expect(await field?.evaluate((element) => element.isConnected)).toBe(true);
});
