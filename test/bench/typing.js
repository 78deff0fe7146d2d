// What a keystroke costs in the browser, in articles of 10 and 100 sections. Run `npm run build` first.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAdmin, inviteLink } from 'coslate';
import { createServer } from 'coslate/server';
import { launchChromium } from '../browser/chromium.js';

const SIZES = [10, 100];
const ROUNDS = 3;
const TYPED = 'The tide turns twice a day, and boats wait. ';
const PARAGRAPH = 'The Moon pulls hardest on the **near** side of the Earth, so the sea bulges there. '.repeat(6);

const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
const server = await createServer({ port: 0, data });
const admin = createAdmin({ url: server.url, key: server.adminKey });
const browser = await launchChromium();

/** Opens an article, and gives a function that types into its fifth section and measures the main thread's CPU time. */
async function typist(sections) {
  const name = `sections-${sections}`;
  const { tokens } = await admin.createWorkspace(name, { members: [{ name: 'typist', kind: 'human' }] });
  const parts = Array.from(
    { length: sections },
    (_, index) => `## Part ${index + 1}\n\n${`${PARAGRAPH}\n\n`.repeat(3)}`,
  );
  await admin.workspace(name).importMarkdown(parts.join(''));
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.goto(inviteLink(server.url, name, tokens.typist));
  await page.getByTitle('Part 5', { exact: true }).click();
  await page.getByRole('textbox', { name: 'Draft of Part 5', exact: true }).focus();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const spent = async () =>
    Object.fromEntries(
      (await devtools.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value * 1000]),
    );
  return async () => {
    const before = await spent();
    for (const key of TYPED) {
      await page.keyboard.type(key);
      await page.evaluate(() => new Promise(requestAnimationFrame));
    }
    const after = await spent();
    const each = (metric) => (after[metric] - before[metric]) / TYPED.length;
    return { all: each('TaskDuration'), script: each('ScriptDuration') };
  };
}

try {
  const runs = [];
  for (const sections of SIZES) runs.push({ sections, type: await typist(sections), rounds: [] });
  for (const { type } of runs) await type();
  for (let round = 0; round < ROUNDS; round++) for (const run of runs) run.rounds.push(await run.type());
  const median = (rounds, part) =>
    Number(
      rounds
        .map((round) => round[part])
        .sort((a, b) => a - b)
        [ROUNDS >> 1].toFixed(2),
    );
  console.log(`Chromium ${browser.version()}: main-thread CPU per keystroke, median of ${ROUNDS} rounds`);
  console.table(
    runs.map(({ sections, rounds }) => ({
      sections,
      'all (ms)': median(rounds, 'all'),
      'script (ms)': median(rounds, 'script'),
    })),
  );
} finally {
  await browser.close();
  await server.close();
  rmSync(data, { recursive: true, force: true });
}
