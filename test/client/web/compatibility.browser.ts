import { expect, test } from 'vitest';
import { VERSION } from '../../../server/base/version.js';
import { readJson, releases, serveFolder } from '../../compatibility/fixtures.js';
import { notesIn } from '../../support/wire.js';
import { newPage, storedKeys, textOf } from './pages.js';

/** Opens the page in a browser that holds a release's sign-in and storage, and perhaps more records. */
async function returningBrowser(release: string, more: Record<string, string> = {}) {
  const world = await serveFolder(release);
  const records: Record<string, string> = { ...readJson(release, 'replica.storage.json'), ...more };
  const page = await newPage();
  await page.goto(world.url);
  await page.evaluate(
    async ({ name, token, records }) => {
      localStorage.setItem(name, token);
      const opening = indexedDB.open(name, 1);
      opening.onupgradeneeded = () => {
        const store = opening.result.createObjectStore('records');
        for (const [key, bytes] of Object.entries(records))
          store.put(
            Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0)),
            key,
          );
      };
      await new Promise((resolve) => opening.addEventListener('success', resolve));
      opening.result.close();
    },
    { name: 'coslate/sign-in/job/human', token: world.tokens.human, records },
  );
  await page.reload();
  await page.getByRole('link', { name: /job/ }).click();
  return { world, page, keys: Object.keys(records).sort() };
}

test.each(releases())(
  'a browser that %s signed in opens its workspace, and sends its unsaved writes',
  async (release) => {
    const { world, page } = await returningBrowser(release);
    await page.getByRole('link', { name: 'Article', exact: true }).click();
    await textOf(page).toBe('Twice a day, tides rise.');
    await expect.poll(() => notesIn(world)).toBe('Tides rise. Boats leave 🚤. Écrit hors ligne.');
  },
);

test("a later release's records are explained and kept", async () => {
  const { page, keys } = await returningBrowser(VERSION, { 'v99/unsaved': 'AA==' });
  await page.getByText(/has format 99.*Upgrade Coslate/).waitFor();
  expect(await storedKeys(page)).toEqual(keys);
});
