import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { WORKSPACE } from '../../support/world.js';
import { articleWith, button, draftOf, markOf, newPage, storedKeys, textOf, typeAt, visit } from './pages.js';

test('offline edits survive a reload with the server down, in two tabs, and merge once', async () => {
  const { world, intro, writer, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await world.stop();
  await markOf(page).toBe('Offline');
  await typeAt(page, 'End', ' Offline.');
  await markOf(page).toContain('kept on this device');

  await page.reload();
  await textOf(page).toBe('Tides rise. Offline.');
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await typeAt(tab, 'End', ' Tab.');
  await typeAt(page, 'Home', 'Again. ');
  intro.draft.splice(6, 0, 'still ');
  await world.restart();

  const all = 'Again. Tides still rise. Offline. Tab.';
  for (const each of [page, tab]) await textOf(each).toBe(all);
  await page.keyboard.type('On. ');
  await writer.waitFor(() => intro.draft.get() === all.replace('Tides', 'On. Tides'));
  await markOf(page).toBe('Saved');
  expect(intro.draft.blame().at(-1)).toMatchObject({ text: ' Offline. Tab.', author: 'human' });
  await expect.poll(() => storedKeys(page)).toEqual(['v1/state']);
});

test('the mark says saved only after the server has', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  relay.deafen();
  await typeAt(page, 'End', '!');
  await markOf(page).toBe('Saving…');
  relay.cut();
  await markOf(page).toContain('Offline');
  relay.mend();
  await markOf(page).toBe('Saved');
  await textOf(page).toBe('Tides rise.!');
});

test('a viewer reads along and can change nothing, until it is made an editor', async () => {
  const { world, intro, open } = await articleWith('Tides rise.');
  await intro.send('submit');
  const page = await open('viewer');
  await draftOf(page).click();
  await page.keyboard.type('No');
  intro.draft.append(' Live.');

  await textOf(page).toBe('Tides rise. Live.');
  await markOf(page).toBe('View only');
  expect(await page.locator('input, textarea, .actions').count()).toBe(0);
  await world.workspace.members.setRole('viewer', 'editor');
  await button(page, 'Approve').waitFor();
  await typeAt(page, 'End', ' Yes.');
  await expect.poll(() => intro.draft.get()).toBe('Tides rise. Live. Yes.');
});

test('a refused edit is explained, can be copied, and typing goes on', async () => {
  const { intro, open } = await articleWith('Tides rise.', { limits: { frameBytes: 20_000 } });
  const page = await open('human');
  const long = 'Too long. '.repeat(3000).trim();
  await draftOf(page).focus();
  await page.keyboard.insertText(long);

  expect(
    await page.getByRole('dialog', { name: 'An edit was not saved' }).getByLabel('Unsaved text').inputValue(),
  ).toBe(long);
  await button(page, 'Close').click();
  await typeAt(page, 'End', ' Short.');
  await expect.poll(() => intro.draft.get()).toBe('Tides rise. Short.');
});

test.each([
  ['revoked', 'This link no longer works'],
  ['deleted', 'This workspace is gone'],
])(
  'access that is %s while offline is explained, with the unsaved text, and nothing stays stored',
  async (how, title) => {
    const { world, open } = await articleWith('Tides rise.');
    const relay = await startRelay(world.url);
    const page = await open('human', { url: relay.url });
    relay.cut();
    await typeAt(page, 'End', ' Keep me.');
    await (how === 'deleted' ? world.admin.deleteWorkspace(WORKSPACE) : world.workspace.members.remove('human'));
    relay.mend();

    await page.getByRole('heading', { name: title }).waitFor();
    expect(await page.getByLabel('Unsaved text').inputValue()).toBe('Keep me.');
    await expect.poll(() => storedKeys(page)).toEqual([]);
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('sign-in');
  },
);

test('a bad link leaves a sign-in alone, and signing out clears every tab', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const page = await open('human');
  const tab = await page.context().newPage();
  await tab.goto(`${world.url}/#workspace=${WORKSPACE}&member=human&token=wrong`);
  await tab.getByText('This link no longer works').waitFor();
  await tab.reload();
  await draftOf(tab).waitFor();

  await page.getByTitle('Account of human').click();
  await button(page, 'Sign out').click();
  await button(page.getByRole('dialog'), 'Sign out').click();

  for (const each of [page, tab]) await each.getByText('Open an invitation link').waitFor();
  expect(await storedKeys(page)).toEqual([]);
});

test('hostile text stays text', async () => {
  const hostile = '<script>breached("script")</script><img src=x onerror=breached(1)>';
  const { world, intro, writer, linkOf } = await articleWith(
    `${hostile} [a](javascript:breached(2)) ![b](http://127.0.0.1:9/b.png)\n\n| c |\n|--:|\n| d |`,
  );
  writer.article.setTopic(hostile);
  intro.feedback.add(hostile);
  intro.addSnippet({ source: 'javascript:breached(3)', content: hostile });
  await writer.saved();
  const page = await newPage();
  const origins = new Set<string>();
  page.on('request', (request) => origins.add(new URL(request.url()).origin));

  const response = await page.goto(linkOf('human'));
  await page.locator('.comment').getByText(hostile).waitFor();
  await button(page, 'Preview').click();
  await page.getByRole('button', { name: 'Research 1' }).click();
  for (const part of ['main', '.panel']) await page.locator(`${part} .prose`).getByText(hostile).waitFor();

  expect(await page.locator('#app script, main img, .panel img, a[href^=javascript]').count()).toBe(0);
  expect([...origins]).toEqual([world.url]);
  expect(response?.headers()['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
});

test('the preview decodes whole named characters, and leaves what only begins like one', async () => {
  const { linkOf } = await articleWith('Caf&eacute; &lt;b&gt; &quot;&notit; &nothing; &amp;amp;');
  const page = await newPage();
  await page.goto(linkOf('human'));
  await button(page, 'Preview').click();

  expect(await page.locator('.prose').first().innerText()).toBe('Café <b> "&notit; &nothing; &amp;');
});

test('a hostile name stays text in every view that shows it', async () => {
  const hostile = (what: string) => `<img src=x onerror=breached(1)><script>breached(2)</script>${what}`;
  const { writer, open } = await articleWith('Tides rise.');
  writer.article.add(hostile('title'));
  writer.shared.value(hostile('value')).set('javascript:breached(3)');
  writer.presence.set({ status: 'working', task: hostile('task') });
  await writer.send({ to: 'owner', content: hostile('message') });
  await writer.checkpoint(hostile('checkpoint'));
  const page = await open('owner');

  const shown = {
    Article: 'title',
    Team: 'task',
    Messages: 'message',
    Activity: 'title',
    History: 'checkpoint',
    Workflow: 'title',
    State: 'value',
  };
  for (const [view, what] of Object.entries(shown)) {
    await visit(page, view);
    await expect.poll(() => page.locator('#app').textContent(), { message: view }).toContain(hostile(what));
    expect(await page.locator('#app script, img[src=x], a[href^=javascript]').count(), view).toBe(0);
  }
});

test('carriage returns, embeds and malformed data neither shift the cursor nor blank the page', async () => {
  const { intro, writer, open } = await articleWith('One.');
  const root = writer.shared.doc.getText(`text:${intro.draft.name}`);
  root.insert(4, '\r\nTwo.');
  root.insertEmbed(0, { image: 'x' });
  await writer.saved();
  const page = await open('human');
  writer.presence.awareness().setLocalStateField('cursor', { anchor: 7, head: { item: { client: 1, clock: 'x' } } });
  writer.shared.map('article/titles').set('broken', 42);
  writer.shared.list('article/intro/comments').push(7);
  root.insertEmbed(2, { image: 'y' });
  root.insert(root.length, '\rThree.', { bold: true });
  await textOf(page).toContain('Three.');

  await typeAt(page, 'End', '');
  await page.keyboard.press('ArrowLeft');
  await page.keyboard.type('!');

  await expect.poll(() => intro.draft.get()).toBe('\uFFFCO\uFFFCne.\r\nTwo.\rThree!.');
});
