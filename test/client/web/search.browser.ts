import { expect, test } from 'vitest';
import { articleWith, newPage, seriousFindings, visit } from './pages.js';

const FILLER = 'The sea is wide, and boats wait in the harbour for a long while. '.repeat(12).trim();
const around = (passage: string) =>
  [...Array.from({ length: 12 }, (_, nth) => `${nth} ${FILLER}`), '# Last', passage].join('\n\n');

test('each kind of search result leads to its highlighted passage, and going back keeps the query', async () => {
  const { writer, intro, world, linkOf } = await articleWith(around('A walrus sleeps.'));
  const plan = writer.shared.document('notes/plan.md');
  plan.append(around('A narwhal dives.'));
  writer.article.preamble.append('A puffin lands.');
  writer.article.add('Otters');
  intro.addSnippet({ source: 'A book', content: 'A heron waits.' });
  for (let nth = 0; nth < 120; nth++) writer.shared.remember(`Note ${nth}`, { id: `note-${nth}` });
  writer.shared.remember('An urchin hides.', { id: 'z' });
  await writer.tasks.add({ title: 'Count shells', description: 'Only the limpets.' });
  await writer.saved();
  const human = await world.join('human');
  const chat = [...Array(60).fill('Hello'), 'An oyster shuts.', 'Goodbye'];
  human.conversation().append(...chat.map((content) => ({ role: 'user' as const, content })));
  await human.saved();
  const page = await newPage();
  await page.goto(linkOf('human'));
  await visit(page, 'Search');

  for (const word of ['narwhal', 'walrus', 'puffin', 'Otters', 'Tides', 'heron', 'urchin', 'oyster']) {
    await page.getByRole('searchbox').fill(word);
    const hit = page.locator('.hit', { has: page.locator('mark', { hasText: word }) });
    await hit.waitFor();
    if (word === 'narwhal') {
      expect(await seriousFindings(page)).toEqual([]);
      // The passage moves, and its document too, between the search and the click.
      plan.splice(0, 0, `${FILLER}\n\n`);
      await plan.rename('launch.md');
      writer.presence.set({ task: 'Moved it' });
      await page.getByTitle('writer: Moved it').waitFor();
    }
    await hit.click();
    const passage = page.locator('.revealed', { hasText: word }).or(page.locator(`.revealed[aria-label="${word}"]`));
    const isOnScreen = (element: Element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight && bottom > top;
    };
    await expect.poll(() => passage.evaluate(isOnScreen), { message: word }).toBe(true);
    await page.goBack();
    await hit.waitFor();
    expect(await page.getByRole('searchbox').inputValue()).toBe(word);
  }

  await page.getByRole('searchbox').fill('limpet');
  await page.getByRole('link', { name: 'Count shells' }).click();
  await expect
    .poll(() => page.evaluate(() => [...(CSS.highlights.get('found') ?? [])].map(String)))
    .toEqual(['limpets']);
});
