import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import * as prng from 'lib0/prng';
import { expect, onTestFinished, test } from 'vitest';
import { assign } from '../../../client/demo/index.js';
import { AGENTS } from '../../../client/demo/team/roster.js';
import { connect, createAdmin } from '../../../client/index.js';
import { STEPS } from '../../../shared/features/once/stored.js';
import { serveCli } from '../../support/cli.js';
import { tideArticle } from '../../support/demo.js';
import { TIDE_TOPIC, tideSources } from '../../support/tide-sources.js';
import { ADMIN_KEY, scratchFolder, startWorld } from '../../support/world.js';

const SEEDS = (process.env.DEMO_SEEDS ?? '1').split(',').map(Number);

/** With these, four sections end in a sentence that the reviewer objects to. */
const files = tideSources.map(({ path, text }) => ({
  path,
  text: text.replace(/(twelve hours\.|they fade\.|both record\.)/g, '$1 See the next section.'),
}));

async function undisturbedArticle() {
  const { start } = await tideArticle(await startWorld(), { files });
  return (await start()).finished();
}

test.each(SEEDS)(
  'the article completes, and no finished step is done again, when the server and every agent are killed (seed %i)',
  { timeout: 180_000 },
  async (seed) => {
    const random = prng.create(seed);
    const options = { cwd: scratchFolder(), env: { COSLATE_ADMIN_KEY: ADMIN_KEY } };
    let server = await serveCli([], options);
    const { url } = server;
    const admin = createAdmin({ url, adminKey: ADMIN_KEY });
    const workspace = await assign(url, admin, { topic: TIDE_TOPIC, sources: null, files });
    const { tokens, members } = admin.workspace(workspace);
    const watcher = await connect({ url, workspace, token: (await members.add('watcher')).token, timeoutMs: 30_000 });
    onTestFinished(() => watcher.close());
    const { article } = watcher;
    const completed = watcher.waitFor(() => article.status === 'complete');

    const log = join(options.cwd, 'steps.log');
    const begun = () => readFileSync(log, { encoding: 'utf8', flag: 'a+' }).split('\n').slice(0, -1);
    /** For each finished step, how many had been begun when it was first seen to be finished. */
    const finishedAt = new Map<string, number>();
    watcher.shared.map(STEPS).subscribe(() => {
      for (const key of watcher.shared.map(STEPS).keys()) {
        const step = key.split('/').slice(0, 2).join('/').replace('draft', 'write');
        if (!finishedAt.has(step)) finishedAt.set(step, begun().length);
      }
    });

    function start(tokens: string[]) {
      const DEMO_AGENT = JSON.stringify({ url, workspace, tokens, log });
      const child = fork(new URL('../../support/demo-agent.mjs', import.meta.url), {
        env: { DEMO_AGENT },
        execArgv: [],
      });
      onTestFinished(() => void child.kill('SIGKILL'));
      return child;
    }

    /** Each point is a delay after one of the agents begins a step of some kind. */
    async function killAgents(tokens: string[], points: [step: RegExp, delayMs: number][]) {
      for (const [step, delayMs] of points) {
        const child = start(tokens);
        const reached = new Promise((resolve) =>
          child.on('message', (begins) => step.test(`${begins}`) && resolve(begins)),
        );
        await Promise.race([reached, completed]);
        await setTimeout(delayMs);
        expect(child.kill('SIGKILL')).toBe(true);
        await once(child, 'exit');
      }
      start(tokens);
    }

    async function killServer(afterSteps: number, delayMs: number) {
      await Promise.race([watcher.waitFor(() => finishedAt.size >= afterSteps), completed]);
      await setTimeout(delayMs);
      await server.stop('SIGKILL');
      server = await serveCli(['--port', new URL(url).port], options);
    }

    const minted = await Promise.all(AGENTS.map((name) => tokens.create(name)));
    const half = (parity: number) => minted.filter((_, i) => i % 2 === parity).map(({ token }) => token);
    const agentKills = [
      killAgents(half(0), [
        [/^plan/, prng.int32(random, 0, 15)],
        [/^write/, prng.int32(random, 0, 150)],
      ]),
      killAgents(half(1), [[/^revi/, prng.int32(random, 0, 15)]]),
    ];
    // The article takes 19 steps.
    await killServer(prng.int32(random, 1, 8), prng.int32(random, 0, 100));
    await killServer(prng.int32(random, 9, 17), prng.int32(random, 0, 100));
    await Promise.all([...agentKills, completed]);

    expect(article.toMarkdown()).toBe(await undisturbedArticle());
    expect([...finishedAt.keys()].sort()).toEqual([...new Set(begun())].sort());
    expect(begun().filter((step, i) => i >= (finishedAt.get(step) ?? 0))).toEqual([]);
    const threads = article.sections.flatMap(({ feedback }) => feedback.get());
    expect(threads.map(({ comments }) => comments.length)).toEqual([2, 2, 2, 2]);
  },
);
