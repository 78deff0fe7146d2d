import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import type { Page } from 'playwright-core';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { button, newPage, seriousFindings } from '../client/web/pages.js';
import { ROOT } from '../support/manual.js';

const SQLITE = 'node_modules/better-sqlite3';
const SENTENCE = 'We really need a very short beta in order to ship on Friday.';

const app = mkdtempSync(join(tmpdir(), 'coslate-example-'));
let server: ChildProcess | undefined;
let origin: string;

const npm = (cwd: string, ...args: string[]) =>
  promisify(execFile)('npm', args, { cwd }).catch((error) => expect.fail(`${error.stdout}${error.stderr}`));

async function start(ports = { PORT: '0', COSLATE_PORT: '0' }) {
  // It leads a process group, since npm does not pass a signal on to all that it has started.
  const env = { ...process.env, NODE_ENV: 'development', ...ports };
  const child = spawn('npm', ['start'], { cwd: app, env, detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
  server = child;
  for await (const line of createInterface(child.stdout)) {
    origin = /^Open (\S+)/.exec(line)?.[1] ?? '';
    if (origin) return void child.stdout.resume();
  }
  expect.fail('The example ended without printing its address.');
}

async function stop() {
  if (!server?.pid || server.exitCode !== null) return;
  process.kill(-server.pid, 'SIGKILL');
  await once(server, 'close');
}

beforeAll(async () => {
  const filter = (path: string) => !['node_modules', '.coslate', 'package-lock.json'].includes(basename(path));
  cpSync(join(ROOT, 'examples/react-tiptap'), app, { recursive: true, filter });
  const { name, version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  await npm(ROOT, 'pack', '--ignore-scripts', '--pack-destination', app);
  // The checkout's SQLite binary spares compiling another.
  const sqlite = `better-sqlite3@${JSON.parse(readFileSync(join(ROOT, SQLITE, 'package.json'), 'utf8')).version}`;
  await npm(app, 'install', '--ignore-scripts', '--prefer-offline', '--no-audit', `./${name}-${version}.tgz`, sqlite);
  const binary = join(SQLITE, 'build/Release/better_sqlite3.node');
  cpSync(join(ROOT, binary), join(app, binary));
  await start();
});

afterAll(async () => {
  await stop();
  rmSync(app, { recursive: true });
});

const editorOf = (page: Page) => page.getByRole('textbox', { name: 'Document' });
const texts = (page: Page, selector: string) => expect.poll(() => page.locator(selector).allTextContents());
const carets = (page: Page) => texts(page, '.collaboration-carets__label');
/** The words of the elements together, without the labels of carets. */
const words = (page: Page, selector: string) =>
  expect.poll(async () =>
    (await editorOf(page).locator(selector).allTextContents()).join('').replace(/Ann Lee|Олена Коваль|\u2060/g, ''),
  );

/** React reports an unstable snapshot, or a write during rendering, only on the console. */
async function signIn(name: string, expected?: RegExp) {
  const page = await newPage({ viewport: { width: 1100, height: 560 } });
  const complaints: string[] = [];
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && complaints.push(message.text()));
  onTestFinished(() => expect(complaints.filter((one) => !expected?.test(one))).toEqual([]));
  await page.goto(origin, { timeout: 120_000 });
  await page.getByRole('link', { name }).click();
  await editorOf(page).getByText('Launch plan').waitFor();
  return page;
}

async function comment(page: Page, paragraph: string, text: string) {
  await editorOf(page).locator('p', { hasText: paragraph }).click({ clickCount: 3 });
  await page.getByPlaceholder('Comment on the selection').fill(text);
  await button(page, 'Comment').click();
}

test('the example fits the types of the packed package', async () => {
  await npm(app, 'run', 'typecheck');
});

test('a lone person sees no caret, and two see each other under their display names', async () => {
  const ann = await signIn('Ann Lee');
  await editorOf(ann).getByRole('heading').click();
  await ann.keyboard.type(' B');
  await words(ann, 'h1').toBe('Launch plan B');
  await texts(ann, '[role=status]').toEqual(['Also here: nobody']);
  await carets(ann).toEqual([]);

  const olena = await signIn('Олена Коваль');
  await editorOf(olena).getByText('Friday').click();

  await words(olena, 'h1').toBe('Launch plan B');
  await carets(ann).toEqual(['Олена Коваль']);
  await carets(olena).toEqual(['Ann Lee']);
  await texts(ann, '[role=status]').toEqual(['Also here: Олена Коваль']);

  await olena.close();
  await carets(ann).toEqual([]);
});

test('a comment wakes the agent, whose suggestion follows typing until someone accepts it', async () => {
  const [ann, olena] = [await signIn('Ann Lee'), await signIn('Олена Коваль')];
  await comment(ann, 'We really need', 'Shorter, <b>please</b>.');

  await texts(olena, '[aria-label=Thread] p').toEqual([
    'Ann Lee Shorter, <b>please</b>.',
    'Assistant I have suggested a shorter wording.',
  ]);
  await editorOf(olena).getByRole('heading').click();
  await olena.keyboard.type(' for May');
  for (const page of [ann, olena]) {
    await words(page, 'h1').toMatch(/ for May$/);
    await words(page, '.commented').toBe(SENTENCE);
    await words(page, '.suggested').toBe(SENTENCE);
  }
  expect(await seriousFindings(ann)).toEqual([]);

  await button(olena, 'Accept').click();
  await words(ann, 'h1 + p').toBe('We need a short beta to ship on Friday.');
  await words(ann, 'strong').toBe('Friday');
  await words(ann, '.suggested').toBe('');
  await button(ann, 'Resolve').click();
  await words(olena, '.commented').toBe('');
});

test('a suggestion outlasts a restart, and dismissing it leaves the text', async () => {
  const ann = await signIn('Ann Lee');
  await editorOf(ann).click();
  await ann.keyboard.type('\nIt is basically done.');
  await comment(ann, 'basically', 'Is it?');
  await texts(ann, '[aria-label=Thread] b').toEqual(['Ann Lee', 'Assistant']);
  await ann.close();
  await stop();
  await start();

  const olena = await signIn('Олена Коваль');
  await texts(olena, 'ins').toEqual(['It is done.']);
  await words(olena, '.suggested').toBe('It is basically done.');
  await button(olena, 'Dismiss').click();

  await words(olena, '.suggested').toBe('');
  await words(olena, 'p:last-child').toBe('It is basically done.');
  await texts(olena, '[aria-label=Thread] b').toEqual(['Ann Lee', 'Assistant']);
});

test('what is typed while the backend is down is saved once it is back', async () => {
  const ann = await signIn('Ann Lee', /WebSocket|Failed to load resource/);
  // Vite reloads the page when it is back, and the page asks first while something is unsaved.
  ann.on('dialog', (dialog) => dialog.dismiss());
  const { url } = await (await fetch(`${origin}/api/token?user=ann`)).json();
  await stop();
  await ann.getByRole('alert').waitFor();
  await editorOf(ann).getByRole('heading').click();
  await ann.keyboard.press('End');
  await ann.keyboard.type(' and June');
  await start({ PORT: new URL(origin).port, COSLATE_PORT: new URL(url).port });

  const olena = await signIn('Олена Коваль');
  await words(olena, 'h1').toMatch(/ and June$/);
  await texts(ann, '[role=status]').toEqual(['Also here: Олена Коваль']);
  await texts(ann, '[role=alert]').toEqual([]);
});

test('the backend refuses a webhook signed with another secret and an unknown user, and does not serve its data', async () => {
  const [body, now] = [JSON.stringify({ type: 'comment.added', data: { workspace: 'launch' } }), new Date()];
  const headers = {
    'webhook-id': 'evt_1',
    'webhook-timestamp': `${Math.floor(now.getTime() / 1000)}`,
    'webhook-signature': new Webhook(`whsec_${btoa('another secret')}`).sign('evt_1', now, body),
  };
  expect((await fetch(`${origin}/api/webhook`, { method: 'POST', headers, body })).status).toBe(400);
  expect((await fetch(`${origin}/api/token?user=nobody`)).status).toBe(401);
  const key = readFileSync(join(app, '.coslate/admin.key'), 'utf8').trim();
  expect(await (await fetch(`${origin}/.coslate/admin.key`)).text()).not.toContain(key);
});
