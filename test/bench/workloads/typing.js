// What a keystroke costs in the browser, in articles of 10 and 100 sections.
import { inviteLink } from 'coslate';
import { launchChromium } from '../../client/web/chromium.js';
import { keystrokeCost, meterOf } from '../rig/browser.js';

const PARAGRAPH = 'The Moon pulls hardest on the **near** side of the Earth, so the sea bulges there. '.repeat(6);

/** Opens an article, and gives a function that types into its fifth section and measures the main thread's CPU time. */
async function typist({ admin, url }, browser, sections) {
  const name = `sections-${sections}`;
  const { tokens } = await admin.createWorkspace(name, { members: [{ name: 'typist', kind: 'human' }] });
  const parts = Array.from(
    { length: sections },
    (_, index) => `## Part ${index + 1}\n\n${`${PARAGRAPH}\n\n`.repeat(3)}`,
  );
  await admin.workspace(name).importMarkdown(parts.join(''));
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.goto(inviteLink(url, name, tokens.typist));
  await page.getByTitle('Part 5', { exact: true }).click();
  await page.getByRole('textbox', { name: 'Draft of Part 5', exact: true }).focus();
  const measure = await meterOf(page);
  return () => keystrokeCost(page, measure);
}

export default async function typing(bench) {
  const server = await bench.server();
  const browser = await launchChromium();
  try {
    const typists = new Map();
    for (const sections of bench.size([10, 100], [10]))
      typists.set(`${sections} sections`, await typist(server, browser, sections));
    for (const type of typists.values()) await type();
    for (let round = 0; round < bench.size(5, 1); round++) {
      for (const [column, type] of typists) {
        const { all, script } = await type();
        bench.record('Script', 'ms', column, script);
        bench.record('All, with layout and paint', 'ms', column, all);
      }
    }
  } finally {
    await browser.close();
  }
}
