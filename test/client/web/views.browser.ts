import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ADMIN_KEY, startWorld } from '../../support/world.js';
import { articleWith, button, draftOf, newPage, seriousFindings, textOf, visit } from './pages.js';

test('the first page loads at most 300 kB of gzipped script', async () => {
  const { linkOf } = await articleWith('Tides rise.');
  const page = await newPage({ serviceWorkers: 'block' });
  const scripts: Promise<Buffer>[] = [];
  page.on('response', (response) => response.url().endsWith('.js') && scripts.push(response.body()));
  // An invitation names no view, so it reaches the article through Home.
  await page.goto(linkOf('human').replace('&view=article', ''));
  await draftOf(page).waitFor();

  const bytes = (await Promise.all(scripts)).reduce((sum, script) => sum + gzipSync(script).length, 0);
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThanOrEqual(300_000);
});

test.each(['light', 'dark'] as const)(
  'every view shows its content, with no serious axe finding, in %s',
  async (colorScheme) => {
    const { intro, writer, open } = await articleWith('Tides **rise** by `x`.');
    intro.feedback.add('How often?', 'Tides');
    writer.presence.set({ status: 'working', task: 'Reading charts', error: 'Rate limited' });
    await writer.usage.record({ inputTokens: 120 });
    await writer.send({ to: 'owner', content: 'Ready for you' });
    await writer.machine('order', { initial: 'idle', transitions: [{ event: 'start', from: 'idle', to: 'open' }] });
    await intro.send('submit');
    const page = await open('owner', { colorScheme });
    const shown = {
      Article: 'How often?',
      Team: 'Rate limited',
      Messages: 'Ready for you',
      Activity: 'submitted',
      History: 'Tides rise by x.',
      Workflow: 'Start',
      State: 'article/topic',
      Search: 'Documents, the article',
    };
    for (const [view, text] of Object.entries(shown)) {
      await visit(page, view);
      await page.getByText(text).filter({ visible: true }).first().waitFor();
      expect(await seriousFindings(page), view).toEqual([]);
    }
    await page.getByRole('searchbox').fill('rise');
    await page.locator('.hit mark').waitFor();

    await page.setViewportSize({ width: 360, height: 700 });
    await page.getByRole('main').getByRole('link', { name: 'Intro' }).click();
    await draftOf(page).waitFor();
    expect(await seriousFindings(page)).toEqual([]);
    expect(await page.evaluate(() => document.querySelector('.page')?.scrollWidth)).toBeLessThanOrEqual(360);
  },
);

test('an owner makes a checkpoint, reverts an agent and restores', async () => {
  const { intro, writer, world, open } = await articleWith('Tides rise.');
  const page = await open('owner');
  await visit(page, 'History');
  await page.getByLabel('Checkpoint name').fill('clean');
  await button(page, 'Checkpoint').click();
  await button(page, 'clean').waitFor();
  intro.draft.append(' Spam.');
  await writer.saved();
  const human = await world.join('human');
  human.article.section('intro').draft.append(' Good.');
  await human.saved();

  await button(page, 'clean').click();
  await button(page, 'Revert one member…').click();
  await button(page, 'writer').click();
  await button(page.getByRole('dialog'), 'Revert').click();
  await page.locator('.past').getByText('Tides rise. Good.').waitFor();
  await button(page, 'clean').click();
  await button(page, 'Restore').click();
  await button(page.getByRole('dialog'), 'Restore').click();

  await visit(page, 'Article');
  await textOf(page).toBe('Tides rise.');
});

test('a person settles a conflict in the inspector, and messages an agent', async () => {
  const { world, writer, open } = await articleWith('Tides rise.');
  const { replica, offline, online } = await world.joinThroughRelay('human2');
  await offline();
  replica.shared.value('tone').set('dry');
  writer.shared.value('tone').set('warm');
  await online();
  const [lost] = await writer.waitFor(
    () => writer.shared.value('tone').conflicts().length > 0 && writer.shared.value('tone').conflicts(),
  );
  const page = await open('human');

  await visit(page, 'State');
  await button(page, 'Use this').click();
  await writer.waitFor(() => writer.shared.value('tone').get() === lost?.value);
  await button(page, 'Edit tone').click();
  await page.getByLabel('Value of tone').fill('{"id": 1234567890123456789}');
  await button(page, 'Save').click();
  await page.getByText('Send it as text').waitFor();
  await page.getByLabel('Value of tone').fill('{"warmth": 3}');
  await button(page, 'Save').click();
  await visit(page, 'Messages');
  await page.getByRole('combobox').selectOption('writer');
  await page.getByLabel('Write a message').fill('Mind the tone');
  await page.keyboard.press('Enter');

  expect(await writer.inbox.next()).toMatchObject({ from: 'human', content: 'Mind the tone' });
  expect(writer.shared.value('tone').get()).toEqual({ warmth: 3 });
});

test('the admin creates a workspace, invites a person who imports a file, and reads a context', async () => {
  const world = await startWorld();
  const page = await newPage();
  await page.goto(world.url);
  await page.getByLabel('Admin key').fill(ADMIN_KEY);
  await button(page, 'Unlock').click();
  await page.getByLabel('Name of the new workspace').fill('tides');
  await button(page, 'Create').click();
  await page.getByLabel('Name of the new member').fill('human');
  await button(page, 'Invite').click();

  const guest = await newPage();
  await guest.goto(await page.getByRole('textbox', { name: 'Link for human' }).inputValue());
  await guest.getByRole('link', { name: 'Start an article' }).click();
  const [chooser] = await Promise.all([guest.waitForEvent('filechooser'), button(guest, 'Import Markdown…').click()]);
  await chooser.setFiles({
    name: 'a.md',
    mimeType: 'text/markdown',
    buffer: Buffer.from('\uFEFF# Tides\r\n## Intro\r\nCafé.', 'utf16le'),
  });
  await textOf(guest).toBe('Café.');

  expect(await seriousFindings(page)).toEqual([]);
  await button(page, 'Context of human').click();
  expect(await page.getByRole('dialog').getByRole('textbox').inputValue()).toContain('Intro');
});

test('the admin pages through many workspaces, finds one, and sees a new one wherever it sorts', async () => {
  const world = await startWorld();
  for (let index = 10; index < 62; index++) await world.admin.createWorkspace(`job-${index}`);
  const page = await newPage();
  await page.goto(world.url);
  await page.getByLabel('Admin key').fill(ADMIN_KEY);
  await button(page, 'Unlock').click();
  const shown = () => expect.poll(() => page.locator('.rows button[aria-expanded]').allTextContents());

  await shown().toHaveLength(50);
  expect(await seriousFindings(page)).toEqual([]);
  await button(page, 'Next').click();
  await shown().toEqual(['job-60', 'job-61']);
  await button(page, 'Previous').click();
  await shown().toContain('job-10');
  await page.getByRole('searchbox').fill('JOB-6');
  await shown().toEqual(['job-60', 'job-61']);

  await page.getByLabel('Name of the new workspace').fill('zebra');
  await button(page, 'Create').click();
  await shown().toEqual(['zebra']);
});
