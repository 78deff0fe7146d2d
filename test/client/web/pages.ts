import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startWorld, WORKSPACE, type WorldOptions } from '../../support/world.js';
import { launchChromium } from './chromium.js';
import { launchFirefox } from './firefox.js';

/** Firefox logs a socket that fails as if it were an uncaught error. */
const LOST_SOCKET = /^(Firefox can’t establish a connection to the server at|The connection to) wss?:/;

let launching: Promise<Browser> | undefined;

export async function closeBrowser() {
  const launched = launching;
  launching = undefined;
  await (await launched)?.close();
}

/** A page in a profile of its own. An uncaught error or a breach of the page's policy fails the test. */
export async function newPage(options: BrowserContextOptions = {}) {
  launching ??= process.env.COSLATE_TEST_BROWSER === 'firefox' ? launchFirefox() : launchChromium();
  const context = await (await launching).newContext({ viewport: { width: 1360, height: 860 }, ...options });
  const faults: string[] = [];
  context.on('weberror', (error) => {
    const stack = String(error.error().stack);
    if (!LOST_SOCKET.test(stack)) faults.push(stack);
  });
  context.on('console', (message) => /crashed|^(Type|Range)Error/.test(message.text()) && faults.push(message.text()));
  await context.exposeFunction('breached', (what: string) => faults.push(what));
  await context.addInitScript(
    "addEventListener('securitypolicyviolation', (e) => breached(e.violatedDirective + ' ' + e.blockedURI))",
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return context.newPage();
}

/** A workspace whose article has the section "Intro", and its agent `writer`. */
export async function articleWith(draft: string, options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['human', 'human2', 'writer', 'viewer', 'owner', 'commenter'], { topic: 'Tides' });
  const writer = await world.join('writer');
  const intro = writer.article.add('Intro');
  intro.draft.append(draft);
  await Promise.all([
    writer.article.send('plan'),
    writer.article.send('write'),
    intro.send('research'),
    intro.send('draft'),
  ]);
  const linkOf = (member: string, url = world.url) =>
    `${inviteLink(url, WORKSPACE, world.tokens[member] ?? '')}&view=article`;
  async function open(member: string, { url, ...options }: BrowserContextOptions & { url?: string } = {}) {
    const page = await newPage(options);
    await page.goto(linkOf(member, url));
    await draftOf(page).waitFor();
    return page;
  }
  return { world, writer, intro, linkOf, open };
}

export const draftOf = (page: Page, title = 'Intro') => page.getByRole('textbox', { name: `Draft of ${title}` });
export const button = (scope: Page | Locator, name: string) => scope.getByRole('button', { name, exact: true });
export const markOf = (page: Page) => expect.poll(() => page.getByTestId('save-mark').innerText());
export const textOf = (page: Page, title?: string) =>
  expect.poll(async () => (await draftOf(page, title).locator('.cm-line').allTextContents()).join('\n'));
export const visit = (page: Page, view: string) =>
  page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();

export async function typeAt(page: Page, where: 'Home' | 'End', text: string) {
  await draftOf(page).focus();
  await page.keyboard.press(`ControlOrMeta+${where}`);
  await page.keyboard.type(text);
}

export async function seriousFindings(page: Page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run()');
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes }) => `${id}: ${nodes.map(({ html, failureSummary }) => `${html} ${failureSummary}`)}`);
}

/** The keys of all records in the page's IndexedDB. */
export const storedKeys = (page: Page) =>
  page.evaluate(async () => {
    const answer = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) => request.addEventListener('success', () => resolve(request.result)));
    const keys: string[] = [];
    for (const { name = '' } of await indexedDB.databases()) {
      const database = await answer(indexedDB.open(name));
      keys.push(...(await answer(database.transaction('records').objectStore('records').getAllKeys())).map(String));
      database.close();
    }
    return keys;
  });
