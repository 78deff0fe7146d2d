import { expect, test } from 'vitest';
import { startNginx } from '../../support/nginx.js';
import { startRelay } from '../../support/relay.js';
import { ADMIN_KEY, WORKSPACE } from '../../support/world.js';
import { articleWith, button, draftOf, markOf, newPage, textOf, typeAt, visit } from './pages.js';

test('behind a TLS proxy under a sub-path, the page edits, invites, administers and opens offline', async () => {
  const { world, writer, intro, linkOf } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const { port } = await startNginx('browser.md', (example) => example.replace('http://127.0.0.1:4455', relay.url));
  const base = `https://127.0.0.1:${port}/coslate/`;
  const page = await newPage();
  const asked: string[] = [];
  page.context().on('request', (request) => asked.push(request.url()));

  // Without its last slash, as people type it.
  await page.goto(linkOf('owner', base).replace('/coslate/#', '/coslate#'));
  await typeAt(page, 'End', ' Through.');
  await writer.waitFor(() => intro.draft.get() === 'Tides rise. Through.');

  await page.evaluate(async () => void (await navigator.serviceWorker.ready));
  relay.cut();
  await typeAt(page, 'End', ' Offline.');
  await markOf(page).toContain('edits kept on this device');
  await page.reload();
  await textOf(page).toBe('Tides rise. Through. Offline.');
  relay.mend();
  await writer.waitFor(() => intro.draft.get().endsWith(' Offline.'));

  await visit(page, 'Team');
  await page.getByLabel('Name of the new member').fill('guest');
  await button(page, 'Invite').click();
  const link = await page.getByRole('textbox', { name: 'Link for guest' }).inputValue();
  expect(link).toContain(`${base}#`);
  const guest = await page.context().newPage();
  await guest.goto(link);
  await visit(guest, 'Article');
  await draftOf(guest).waitFor();

  await guest.getByTitle('All workspaces').click();
  await guest.getByLabel('Admin key').fill(ADMIN_KEY);
  await button(guest, 'Unlock').click();
  await button(guest, WORKSPACE).waitFor();
  expect(asked.filter((url) => !url.startsWith(base.slice(0, -1)))).toEqual([]);
});
