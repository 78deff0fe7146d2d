// What typing and opening each view cost in the browser, with ten times the documents, tasks and notes.
import { inviteLink } from 'coslate';
import { launchChromium } from '../../client/web/chromium.js';
import { keystrokeCost, meterOf } from '../rig/browser.js';
import { prose } from '../rig/prose.js';

const BATCH = 100;
const pathOf = (index) => `folder-${index % 10}/note-${index}.md`;

/** The route of each view, and what shows that it is drawn. */
const VIEWS = {
  'what needs me': [{ view: 'home' }, 'main h1'],
  'a folder': [{ view: 'documents', path: 'folder-1' }, 'main .child'],
  'a document': [{ view: 'documents', path: pathOf(0) }, '.cm-content'],
  'the board': [{ view: 'board' }, 'main >> text=/^Task \\d+$/'],
  'the notes in State': [{ view: 'state', name: 'memory/notes' }, 'details .entry'],
};

async function fill(server, name, count) {
  const { text } = prose(18);
  const room = await server.room(name, ['agent', 'person']);
  const me = await server.connect(room);
  for (let from = 0; from < count; from += BATCH) {
    const indexes = Array.from({ length: Math.min(BATCH, count - from) }, (_, nth) => from + nth);
    for (const index of indexes) {
      me.shared.document(pathOf(index)).append(text(2000));
      me.shared.remember(text(120), { id: `note-${index}` });
    }
    await me.tasks.add(indexes.map((index) => ({ title: `Task ${index}` })));
  }
  await me.saved();
  return inviteLink(server.url, name, room.tokens.person);
}

/** Opens a workspace, and gives a function that measures each row once. */
async function visitor(browser, link, workspace) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.goto(link);
  await page.getByRole('navigation', { name: 'Views' }).waitFor();
  const measure = await meterOf(page);
  async function show(route, drawn) {
    const hash = `${new URLSearchParams({ workspace, member: 'person', ...route })}`;
    await page.evaluate((hash) => location.assign(`#${hash}`), hash);
    await page.locator(drawn).first().waitFor();
    await page.evaluate(() => new Promise(requestAnimationFrame));
  }
  return async (record) => {
    for (const [name, view] of Object.entries(VIEWS)) {
      await show({ view: 'search' }, 'input.large');
      record(`Opening ${name}`, (await measure(() => show(...view))).all);
    }
    await show(...VIEWS['a document']);
    await page.locator('.cm-content').focus();
    record('A keystroke in a document', (await keystrokeCost(page, measure)).all);
  };
}

export default async function page(bench) {
  const server = await bench.server();
  const browser = await launchChromium();
  try {
    const few = bench.size(300, 12);
    const visitors = new Map();
    for (const count of [few, few * 10]) {
      const name = `page-${count}`;
      visitors.set(count.toLocaleString('en'), await visitor(browser, await fill(server, name, count), name));
    }
    // The first visit loads each view's code.
    for (const visit of visitors.values()) await visit(() => {});
    for (let round = 0; round < bench.size(5, 1); round++)
      for (const [column, visit] of visitors) await visit((row, ms) => bench.record(row, 'ms', column, ms));
  } finally {
    await browser.close();
  }
}
