import { test } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startIssuer } from '../../support/issuer.js';
import { articleWith, markOf, newPage, textOf, typeAt } from './pages.js';

test('a link with a JWT opens the page as its member, until that member is removed', async () => {
  const issuer = await startIssuer();
  const { world } = await articleWith('Tides rise.', issuer.options);
  const page = await newPage();
  await page.goto(`${inviteLink(world.url, 'job', await issuer.joining('ann'))}&view=article`);
  await typeAt(page, 'End', '!');
  await markOf(page).toBe('Saved');
  await page.reload();
  await textOf(page).toBe('Tides rise.!');

  await world.workspace.members.remove((await world.workspace.members.find('ann'))?.name ?? '');
  await page.getByText('This link no longer works').waitFor();
});
