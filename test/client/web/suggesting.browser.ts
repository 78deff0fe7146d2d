import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import type { Section } from '../../../client/index.js';
import { startRelay } from '../../support/relay.js';
import { articleWith, button, draftOf, markOf, seriousFindings, textOf, typeAt } from './pages.js';

const changesOf = ({ suggestions }: Section) =>
  expect.poll(() =>
    suggestions
      .get()
      .toSorted((a, b) => a.index - b.index)
      .map(({ author, passage, proposed }) => `${author}: ${passage?.text ?? ''}>${proposed}`),
  );
const shown = (page: Page, tag: 'del' | 'ins') => expect.poll(() => draftOf(page).locator(tag).allTextContents());

async function press(page: Page, key: string, times = 1) {
  for (let nth = 0; nth < times; nth++) await page.keyboard.press(key);
}

test('suggestions stand in the text with author and note, and are decided singly or together', async () => {
  const { intro, open } = await articleWith('Ship on Friday. Test the ferry first. Then we rest. Gulls cry.');
  const changed = (read: string) => read.replace('Friday', 'Monday').replace('ferry', 'tug').replace('rest', 'sail');
  await intro.suggest((read) => changed(read).replace('cry', 'call'), { note: '<b>Safer</b>' });
  const page = await open('human');
  await shown(page, 'del').toEqual(['Friday', 'ferry', 'rest', 'cry']);
  await shown(page, 'ins').toEqual(['Monday', 'tug', 'sail', 'call']);
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.evaluate(`document.documentElement.dataset.theme = '${colorScheme}'`);
    await page.evaluate('Promise.allSettled(document.getAnimations().map(({ finished }) => finished))');
    expect(await seriousFindings(page)).toEqual([]);
  }

  await draftOf(page).getByText('tug').click();
  const chosen = page.locator('.card.chosen');
  expect(await chosen.innerText()).toMatch(/writer.*<b>Safer<\/b>.*ferry/s);
  await button(chosen, 'Dismiss').click();
  await button(page, 'Accept').first().click();
  await shown(page, 'ins').toEqual(['sail', 'call']);
  intro.suggestions.add('Gulls cry', 'Terns dive');
  await shown(page, 'ins').toContain('Terns dive');
  await button(page, 'Accept all').click();

  await page.getByText('Left 2 suggestions').waitFor();
  await button(page, 'Dismiss all').click();
  await button(page.getByRole('dialog'), 'Dismiss').click();
  await textOf(page).toBe('Ship on Monday. Test the ferry first. Then we sail. Gulls cry.');
});

test('a suggestion has its author and note beside it, with no hover and no panel', async () => {
  const { intro, open } = await articleWith('Ship on Friday by ferry.\nWe rest. Gulls cry.');
  const changed = (read: string) => read.replace('Friday', 'Monday').replace('ferry', 'tug').replace('rest', 'sail');
  await intro.suggest(changed, { note: '<b>Safer</b>' });
  intro.suggestions.add(' Gulls cry.', '', { note: 'x'.repeat(200) });
  const page = await open('viewer', { viewport: { width: 360, height: 700 } });
  // Firefox leaves `attr()` in a computed style, where Chromium fills it in.
  const drawn = (tags: Element[]) =>
    tags.map((tag) =>
      ['::before', '::after']
        .map((part) => getComputedStyle(tag, part).content)
        .map((content) => content.replace(/attr\((.+?)\)/, (_, name) => `"${tag.getAttribute(name)}"`))
        .map((content) => content.replace('" " "', '" '))
        .join(),
    );
  await expect
    .poll(() => draftOf(page).locator('small').evaluateAll(drawn))
    .toEqual(['"writer"," <b>Safer</b>"', '"writer",none', `"writer"," ${'x'.repeat(80)}…"`]);
  const widths = (main: HTMLElement) => ({ shown: main.offsetWidth, hidden: main.scrollWidth - main.clientWidth });
  expect(await page.getByRole('main').evaluate(widths)).toEqual({ shown: 360, hidden: 0 });
  await draftOf(page).locator('small').last().click();
  await page.locator('.card.chosen').getByText('x'.repeat(200)).waitFor();
});

test('while suggesting, typing, deleting and pasting change nothing, and can be corrected and undone', async () => {
  const { intro, open } = await articleWith('Ship on Friday. Boats wait.');
  const page = await open('human');
  await typeAt(page, 'End', '');
  await button(page, 'Suggest changes').click();
  await press(page, 'Backspace', 5);
  await page.keyboard.type('sial!');
  await press(page, 'ArrowLeft', 2);
  await press(page, 'Backspace', 2);
  await page.keyboard.type('ai');
  await changesOf(intro).toEqual(['human: wait.>sail!']);

  await press(page, 'ControlOrMeta+Home');
  await press(page, 'Shift+ArrowRight', 4);
  await press(page, 'ControlOrMeta+c');
  await press(page, 'ArrowRight', 2);
  await press(page, 'Delete', 2);
  await press(page, 'ControlOrMeta+v');
  intro.draft.splice(0, 0, 'Now. ');
  await textOf(page).toContain('Now. ');
  await page.keyboard.type('s\nby ');
  await changesOf(intro).toEqual(['human: on >Ships\nby ', 'human: wait.>sail!']);
  expect(intro.draft.get()).toBe('Now. Ship on Friday. Boats wait.');

  await press(page, 'ControlOrMeta+z', 30);
  await changesOf(intro).toEqual([]);
  await textOf(page).toBe(intro.draft.get());
  await press(page, 'ControlOrMeta+Shift+Z', 30);
  await changesOf(intro).toEqual(['human: on >Ships\nby ', 'human: wait.>sail!']);
  await page.reload();
  await button(page, 'Suggesting').click();
  await button(page, 'Accept all').click();
  await expect.poll(() => intro.draft.get()).toBe('Now. Ship Ships\nby Friday. Boats sail!');
});

test.each([
  ['an insertion', 0, 'Tides rise high'],
  ['a replacement', 5, 'Tides high'],
])('typing goes on behind %s that is accepted meanwhile', async (_what, struck, accepted) => {
  const { intro, open } = await articleWith('Tides rise');
  const page = await open('commenter');
  await typeAt(page, 'End', '');
  await press(page, 'Backspace', struck);
  await page.keyboard.type(' high');
  await changesOf(intro).toEqual([expect.stringMatching(/> high$/)]);
  await intro.suggestions.accept(intro.suggestions.get().map(({ id }) => id));
  await shown(page, 'ins').toEqual([]);

  await page.keyboard.type(' today');
  await changesOf(intro).toEqual(['commenter: > today']);
  await textOf(page).toBe(`${accepted} today`);
});

test('a commenter always suggests, also offline and through a reload, and comments on a selection', async () => {
  const { world, intro, writer, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('commenter', { url: relay.url });
  await typeAt(page, 'End', ' Boats');
  await changesOf(intro).toEqual(['commenter: > Boats']);
  expect(await button(page, 'Accept').count()).toBe(0);
  await markOf(page).toBe('Saved');

  relay.cut();
  await page.keyboard.type(' wait.');
  intro.suggestions.dismiss(intro.suggestions.get().map(({ id }) => id));
  await writer.saved();
  await markOf(page).toContain('kept on this device');
  await page.goto('about:blank');
  relay.mend();
  await page.goBack();
  await changesOf(intro).toEqual(['commenter: > Boats wait.']);
  await shown(page, 'ins').toEqual([' Boats wait.']);

  await typeAt(page, 'Home', '');
  await press(page, 'Shift+ArrowRight', 5);
  await button(page, 'Comment').click();
  await page.keyboard.type('Which?\n');
  await button(page, 'Withdraw').click();
  await changesOf(intro).toEqual([]);
  expect(intro.feedback.get()).toMatchObject([{ quote: 'Tides', comments: [{ author: 'commenter', text: 'Which?' }] }]);
  expect(intro.draft.get()).toBe('Tides rise.');
});

test('undo after accepting a suggestion for typed-over words leaves one wording', async () => {
  const { intro, writer, open } = await articleWith('Boats use lights');
  const page = await open('human');
  await typeAt(page, 'Home', 'Big ');
  await writer.waitFor(() => intro.draft.get().startsWith('Big '));
  await page.keyboard.press('ControlOrMeta+z');
  await writer.waitFor(() => intro.draft.get() === 'Boats use lights');
  await intro.draft.rewrite(async () => {
    await press(page, 'ControlOrMeta+End');
    await press(page, 'Shift+ArrowLeft', 6);
    await page.keyboard.type('lamps');
    await writer.waitFor(() => intro.draft.get() === 'Boats use lamps');
    return 'Boats use radar';
  });
  await button(page, 'Accept').click();
  await textOf(page).toBe('Boats use radar');

  await typeAt(page, 'Home', 'All ');
  await press(page, 'ControlOrMeta+z', 6);
  await textOf(page).toBe('Boats use radar');
});

test('a resolved thread can be deleted', async () => {
  const { intro, open } = await articleWith('Tides rise.');
  intro.feedback.resolve(intro.feedback.add('How often?'));
  const page = await open('human');
  await page.getByText('1 resolved').click();
  await button(page, 'Delete').click();
  await button(page.getByRole('dialog'), 'Delete').click();
  await expect.poll(() => intro.feedback.get()).toEqual([]);
});

test('a comment shows its first quotation once its passage is corrected', async () => {
  const { intro, open } = await articleWith('Tides rise once a day.');
  intro.feedback.add('Wrong.', 'rise once a day');
  await intro.draft.replace('once', 'twice');
  const page = await open('human');
  await expect.poll(() => page.locator('.thread').innerText()).toMatch(/rise once a day\s+Now reads rise twice a day/);
});

test('a half-written comment keeps its passage through another selection, another section and a reload', async () => {
  const { intro, writer, open } = await articleWith('Tides rise. Boats wait.');
  writer.article.add('Moon').draft.append('It pulls.');
  const page = await open('human');
  page.on('dialog', (dialog) => dialog.accept());
  const composer = (quote: string) => page.locator('.card', { hasText: quote }).getByLabel('Comment on this passage');
  await typeAt(page, 'Home', '');
  await press(page, 'ControlOrMeta+Alt+m');
  await composer('Tides').fill('Which tides?');
  await typeAt(page, 'End', '');
  await press(page, 'Shift+ArrowLeft', 5);
  await press(page, 'ControlOrMeta+Alt+m');
  expect(await composer('wait.').inputValue()).toBe('');
  await draftOf(page, 'Moon').focus();
  await expect.poll(() => page.getByLabel('Comment on this passage').count()).toBe(0);
  intro.draft.splice(0, 0, 'Look. ');
  await page.reload();

  await draftOf(page).focus();
  await composer('Tides').press('Enter');
  await expect
    .poll(() => intro.feedback.get())
    .toMatchObject([{ passage: { text: 'Tides' }, comments: [{ text: 'Which tides?' }] }]);
});
