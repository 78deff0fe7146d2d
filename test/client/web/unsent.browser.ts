import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { articleWith, button, draftOf, markOf, storedKeys, typeAt, visit } from './pages.js';

test('a half-written comment waits while its writer looks elsewhere', async () => {
  const { intro, writer, open } = await articleWith('Tides rise.');
  writer.article.add('Moon');
  const page = await open('human');
  await draftOf(page).press('ControlOrMeta+Alt+m');
  await page.getByLabel('Comment on this passage').fill('How often');

  await button(page, 'Research').click();
  await draftOf(page, 'Moon').click();
  await visit(page, 'Team');
  await visit(page, 'Article');
  await draftOf(page).click();
  await button(page, 'Comments').click();

  expect(await page.getByLabel('Comment on this passage').inputValue()).toBe('How often');
  await page.getByLabel('Comment on this passage').press('Enter');
  await writer.waitFor(() => intro.feedback.unresolved()[0]?.quote === 'Tides');
  await draftOf(page).press('Home');
  await draftOf(page).press('ControlOrMeta+Alt+m');
  expect(await page.getByLabel('Comment on this passage').inputValue()).toBe('');
});

test('the mark does not call a half-typed title saved, and leaving the view saves it', async () => {
  const { intro, writer, open } = await articleWith('Tides rise.');
  const page = await open('human');
  await page.getByLabel('Section title').press('End');
  await page.keyboard.type(' to tides');
  await markOf(page).toBe('Enter to save');

  await page.keyboard.press('ControlOrMeta+k');

  await writer.waitFor(() => intro.title === 'Intro to tides');
  await markOf(page).toBe('Saved');
});

test('when access ends, each tab goes on showing its own unsaved text', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await markOf(tab).toBe('Saved');
  relay.cut();
  await typeAt(page, 'End', ' Page.');
  await typeAt(tab, 'End', ' Tab.');
  await world.workspace.members.remove('human');
  relay.mend();

  const unsaved = (each: typeof page) =>
    expect.poll(() => each.evaluate(() => document.querySelector<HTMLTextAreaElement>('.gate textarea')?.value));
  await unsaved(page).toBe('Page.');
  await unsaved(tab).toBe('Tab.');
  await page.evaluate(() => dispatchEvent(new StorageEvent('storage')));
  const warning = page.waitForEvent('dialog');
  await page.close({ runBeforeUnload: true });
  await (await warning).dismiss();
  await unsaved(page).toBe('Page.');
});

test('signing out in one tab does not swallow what another has not saved', async () => {
  const { world, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await markOf(tab).toBe('Saved');
  relay.cut();
  await typeAt(tab, 'End', ' Keep me.');

  await page.getByTitle('Account of human').click();
  await button(page, 'Sign out').click();
  await button(page.getByRole('dialog'), 'Sign out').click();

  await expect.poll(() => tab.getByRole('heading', { level: 1 }).innerText()).toBe('You were signed out');
  expect(await tab.getByLabel('Unsaved text').inputValue()).toBe('Keep me.');
  await expect.poll(() => storedKeys(tab)).toEqual([]);
});
