import { expect, test } from 'vitest';
import { spawnCli } from '../../support/cli.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';
import { markOf, newPage } from './pages.js';

test('coslate invite prints a link that opens as a human editor, and a bad address makes nothing', async () => {
  const world = await startWorld();
  const invite = (...args: string[]) =>
    spawnCli(['invite', ...args], { env: { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY } }).exited;
  expect(await invite('job', 'nobody', '--url', 'nowhere')).toMatchObject({ code: 1, stdout: '' });
  const page = await newPage();

  await page.goto((await invite('job', 'person')).stdout.trim());

  await markOf(page).toBe('Saved');
  expect(await world.workspace.members.list()).toEqual([{ name: 'person', role: 'editor', kind: 'human' }]);
});
