import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { articleWith, draftOf, markOf, newPage, storedKeys, typeAt } from './pages.js';

const holdsState = (page: Page) => expect.poll(() => storedKeys(page)).toContain('v1/state');

const WAYS_TO_LOSE_IT = {
  async 'the browser clears'(page: Page) {
    const browser = await page.context().newCDPSession(page);
    await browser.send('Storage.clearDataForOrigin', { origin: new URL(page.url()).origin, storageTypes: 'indexeddb' });
  },
  'a script deletes': (page: Page) =>
    page.evaluate(async () => {
      for (const { name = '' } of await indexedDB.databases())
        await new Promise((resolve) => indexedDB.deleteDatabase(name).addEventListener('success', resolve));
    }),
};

test.each(Object.entries(WAYS_TO_LOSE_IT))('a database that %s is filled again', async (_how, lose) => {
  const { world, writer, intro, open } = await articleWith('Tides rise.');
  const relay = await startRelay(world.url);
  const page = await open('human', { url: relay.url });
  await markOf(page).toBe('Saved');
  relay.cut();
  await typeAt(page, 'End', ' Before.');
  await holdsState(page);

  await lose(page);
  await typeAt(page, 'End', ' After.');
  await holdsState(page);

  const [url, context] = [page.url(), page.context()];
  await page.close();
  relay.mend();
  await (await context.newPage()).goto(url);
  await writer.waitFor(() => intro.draft.get() === 'Tides rise. Before. After.');
});

test('a database that could not be opened is tried again', async () => {
  const { linkOf } = await articleWith('Tides rise.');
  const page = await newPage();
  await page.addInitScript(() => {
    const { open } = IDBFactory.prototype;
    IDBFactory.prototype.open = function (...given) {
      IDBFactory.prototype.open = open;
      const request = open.apply(this, given);
      request.addEventListener('upgradeneeded', (event) => {
        event.stopImmediatePropagation();
        request.transaction?.abort();
      });
      return request;
    };
  });
  await page.goto(linkOf('human'));
  await draftOf(page).waitFor();

  await holdsState(page);
});
