import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { articleWith, button, draftOf, markOf, newPage, textOf, typeAt, visit } from './pages.js';

async function behindRelay(member: string) {
  const article = await articleWith('Tides rise.');
  const relay = await startRelay(article.world.url);
  const page = await article.open(member, { url: relay.url });
  await markOf(page).toBe('Saved');
  async function cut() {
    relay.cut();
    await markOf(page).toContain('Offline');
  }
  /** The page has stored its own files and the workspace. */
  const readyForOffline = async () => {
    await page.evaluate(async () => void (await navigator.serviceWorker.ready));
    await page.reload();
    await markOf(page).toBe('Saved');
  };
  return { ...article, relay, page, cut, readyForOffline };
}

test('what was typed offline in a tab that is closed is sent by the other, and signing out warns until then', async () => {
  const { writer, intro, relay, page, cut } = await behindRelay('human');
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await markOf(tab).toBe('Saved');
  await cut();
  await typeAt(tab, 'End', ' Keep me.');
  await markOf(page).toContain('edits kept on this device');
  await tab.close();

  await page.getByTitle('Account of human').click();
  await button(page, 'Sign out').click();
  await page.getByRole('dialog').getByText('have not reached the server').waitFor();
  await button(page, 'Cancel').click();
  relay.mend();

  await writer.waitFor(() => intro.draft.get() === 'Tides rise. Keep me.');
  await textOf(page).toBe('Tides rise. Keep me.');
  await markOf(page).toBe('Saved');
});

test('a message sent offline shows as queued, outlasts a reload, and arrives once beside the next', async () => {
  const { writer, relay, page, cut, readyForOffline } = await behindRelay('human');
  await readyForOffline();
  await visit(page, 'Messages');
  const field = page.getByLabel('Write a message');
  await page.getByRole('combobox').selectOption('writer');
  await cut();
  await field.fill('First');
  await field.press('Enter');
  await visit(page, 'Team');
  await visit(page, 'Messages');
  await page.locator('.message', { hasText: 'First' }).getByText('Queued').waitFor();
  await page.reload();
  await page.locator('.message', { hasText: 'First' }).getByText('Queued').waitFor();
  expect(await field.inputValue()).toBe('');

  await field.fill('Second');
  relay.mend();
  await markOf(page).toBe('Saved');
  expect(await field.inputValue()).toBe('Second');
  await field.press('Enter');

  await writer.waitFor(() => writer.inbox.get().at(-1)?.content === 'Second');
  expect(writer.inbox.get().map(({ content }) => content)).toEqual(['First', 'Second']);
  await expect.poll(() => page.locator('.message > p').allInnerTexts()).toEqual(['Second', 'First']);
});

test('an invitation made offline is refused and kept, and its link outlasts a lost answer and other views', async () => {
  const { world, relay, page, cut } = await behindRelay('owner');
  await visit(page, 'Team');
  const name = page.getByLabel('Name of the new member');
  await name.fill('guest');
  await page.getByLabel('Role', { exact: true }).selectOption('commenter');
  await cut();
  await button(page, 'Invite').click();
  await page.getByRole('alert').getByText('You are offline').waitFor();
  await visit(page, 'Messages');
  relay.mend();
  await markOf(page).toBe('Saved');
  await visit(page, 'Team');
  expect(await name.inputValue()).toBe('guest');

  relay.deafen();
  await button(page, 'Invite').click();
  await expect.poll(() => world.workspace.tokens.list('guest').catch(() => [])).toHaveLength(1);
  await visit(page, 'Messages');
  await cut();
  relay.mend();
  await visit(page, 'Team');

  const guest = await newPage();
  await guest.goto(await page.getByRole('textbox', { name: 'Link for guest' }).inputValue());
  await guest.getByTitle('Account of guest').getByText('commenter').waitFor();
  expect([await name.inputValue(), (await world.workspace.tokens.list('guest')).length]).toEqual(['', 1]);
});

test('an invitation waits for a server that is down, and one that this browser has used opens offline', async () => {
  const { relay, page, cut, linkOf, readyForOffline } = await behindRelay('human');
  await readyForOffline();
  await cut();
  const [again, other] = [await page.context().newPage(), await page.context().newPage()];

  await again.goto(linkOf('human', relay.url));
  await draftOf(again).waitFor();
  await markOf(again).toContain('Offline');

  await other.goto(linkOf('human2', relay.url));
  await other.getByRole('link', { name: 'Work offline as human' }).waitFor();
  await other.reload();
  await other.getByText('This tab keeps your invitation').waitFor();
  relay.mend();
  await other.getByTitle('Account of human2').waitFor({ timeout: 60_000 });
});

test('when access ends, only what is unsent is offered, and a reload forgets neither that nor the reason', async () => {
  const { world, page } = await behindRelay('human');
  page.on('dialog', (warning) => warning.accept());
  await visit(page, 'Messages');
  await page.getByLabel('Write a message').fill('x');

  await world.workspace.members.remove('human');

  for (const step of [async () => {}, () => page.reload()]) {
    await step();
    await page.getByRole('heading', { name: 'This link no longer works' }).waitFor();
    expect(await page.getByRole('textbox').inputValue()).toBe('x');
  }
});
