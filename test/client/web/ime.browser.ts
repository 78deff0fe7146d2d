import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { articleWith, button, draftOf, textOf, typeAt } from './pages.js';

test.each(['editing', 'suggesting'])(
  'Japanese is composed while %s, beside a streaming agent and through a move of the section',
  async (mode) => {
    const { intro, writer, open } = await articleWith('潮は古い。');
    writer.article.add('Moon');
    const page = await open('human');
    const input = await page.context().newCDPSession(page);
    const tokens = new PassThrough({ objectMode: true });
    const streamed = intro.draft.stream(tokens);
    let count = 0;
    async function compose(steps: readonly string[], result: string) {
      for (const text of steps) {
        await input.send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length });
        tokens.write(` w${++count}`);
        if (count === 2) intro.move({ after: 'moon' });
        await textOf(page).toContain(` w${count}`);
      }
      await input.send('Input.insertText', { text: result });
    }
    if (mode === 'suggesting') await button(page, 'Suggest changes').click();
    await typeAt(page, 'Home', '');
    for (const key of ['ArrowRight', 'ArrowRight', 'Shift+ArrowRight', 'Shift+ArrowRight'])
      await page.keyboard.press(key);

    await compose(['ｍ', 'み', 'みち', 'みちて', '満ちて'], '満ちて');
    await compose(['ひ', 'ひく', '引く'], '引く');
    tokens.end();
    const tail = await streamed;

    if (mode === 'suggesting') {
      await expect.poll(() => intro.suggestions.get()).toMatchObject([{ current: '古い', proposed: '満ちて引く' }]);
      expect(await draftOf(page).locator('ins').allTextContents()).toEqual(['満ちて引く']);
      expect(intro.draft.get()).toBe(`潮は古い。${tail}`);
      await button(page, 'Accept').click();
    }
    await expect.poll(() => intro.draft.get()).toBe(`潮は満ちて引く。${tail}`);
    await textOf(page).toBe(intro.draft.get());
  },
);
