import { expect, test } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startWorld, WORKSPACE } from '../../support/world.js';
import { articleWith, button, draftOf, newPage, textOf } from './pages.js';

test('a new section takes the cursor, and sections are dragged into order', async () => {
  const { writer, open } = await articleWith('Tides rise.');
  writer.article.add('Moon');
  const page = await open('human');
  await page.getByLabel('Add a section').fill('Sun');
  await page.keyboard.press('Enter');
  await draftOf(page, 'Sun').waitFor();
  await page.keyboard.type('It pulls too.');
  await textOf(page, 'Sun').toBe('It pulls too.');

  const row = (title: string) => page.locator('.outline li', { hasText: title });
  const order = () => expect.poll(() => writer.article.sections.map(({ title }) => title).join());
  await row('Sun').dragTo(row('Intro'), { targetPosition: { x: 60, y: 3 } });
  await order().toBe('Sun,Intro,Moon');
  await row('Sun').dragTo(row('Moon'), { targetPosition: { x: 60, y: 25 } });
  await order().toBe('Intro,Moon,Sun');
  await row('Moon').dragTo(row('Moon'), { targetPosition: { x: 20, y: 3 }, steps: 4 });
  expect(await page.getByRole('alert').innerText()).toBe('');
});

test('an import refuses a damaged or binary file, and says that it took Windows-1252', async () => {
  const world = await startWorld();
  await world.create(['human'], { topic: 'Tides' });
  const page = await newPage();
  await page.goto(inviteLink(world.url, WORKSPACE, world.tokens.human ?? ''));
  async function choose(latin1: string) {
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Import Markdown…').click()]);
    await chooser.setFiles({ name: 'a.md', mimeType: 'text/markdown', buffer: Buffer.from(latin1, 'latin1') });
  }

  await choose('## The caf\xc3\xa9 is open \xff');
  await page.getByRole('alert').getByText('Save it as UTF-8').waitFor();
  await choose('\x89PNG\0\0');
  await page.getByRole('alert').getByText('it is a binary file').waitFor();
  await choose('## Intro\rThe caf\xe9 is \x93open\x94.');

  await textOf(page).toBe('The café is “open”.');
  await page.getByRole('alert').getByText('as windows-1252').waitFor();
});
