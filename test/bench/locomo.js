// How much of LoCoMo's evidence a search finds. `npm run bench:locomo -- --help` says how to use this.
// LoCoMo is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (2024), under CC BY-NC 4.0, so none of it is kept here.
import { readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, Option } from 'commander';
import { connect, createAdmin } from 'coslate';
import { createServer } from 'coslate/server';
import { markdownTable } from './report/tables.js';
import { scratchFolder } from './rig/systems.js';

/** The ranking is tuned on the first half only. */
const HALVES = { first: [0, 5], second: [5, 10] };
const LIMITS = [5, 10];
const CATEGORIES = { 4: 'Single-hop', 1: 'Multi-hop', 2: 'Temporal', 3: 'Open-domain', 5: 'Adversarial' };

const program = new Command('npm run bench:locomo --')
  .argument('<file>', 'data/locomo10.json of snap-research/LoCoMo')
  .addOption(new Option('--half <half>', 'which five conversations').choices(Object.keys(HALVES)).default('first'))
  .option('--embeddings [model]', 'measure hybrid search too, as for `coslate serve`')
  .option('--database <url>', 'use this empty Postgres database')
  .parse();
const { half, embeddings, database } = program.opts();
const samples = JSON.parse(readFileSync(resolve(process.env.INIT_CWD ?? '.', program.args[0]), 'utf8'));

/** The turns of all sessions in order. A photo stands as its caption. */
function turnsOf(conversation) {
  const turns = [];
  for (let session = 1; conversation[`session_${session}`]; session++) {
    for (const { speaker, text, blip_caption: photo, dia_id: id } of conversation[`session_${session}`]) {
      const role = speaker === conversation.speaker_a ? 'user' : 'assistant';
      turns.push({ id, message: { role, content: `${speaker}: ${text}${photo ? ` [shares ${photo}]` : ''}` } });
    }
  }
  return turns;
}

/** For each question that names a turn as evidence, the share of its evidence among the first results. */
async function* ask(me, { conversation, qa }, modes) {
  const turns = turnsOf(conversation);
  const positions = new Map(turns.map(({ id }, position) => [id, position]));
  me.conversation().append(...turns.map(({ message }) => message));
  for (let warning = true; warning; await sleep(500)) {
    ({ warning } = await me.search('ready'));
    if (warning) console.error(warning);
  }
  for (const { question, evidence, category } of qa) {
    const wanted = [...new Set(evidence.join(' ').match(/D\d+:\d+/g))].flatMap((id) => positions.get(id) ?? []);
    for (const mode of wanted.length > 0 ? modes : []) {
      const hits = await me.search(question, { mode, limit: Math.max(...LIMITS) });
      const share = (limit) =>
        wanted.filter((at) => hits.slice(0, limit).some(({ position }) => position === at)).length / wanted.length;
      yield { mode, category, shares: LIMITS.map(share) };
    }
  }
}

const modes = embeddings ? ['keyword', 'hybrid'] : ['keyword'];
const model = embeddings === true ? undefined : embeddings;
const data = scratchFolder();
const server = await createServer({
  port: 0,
  data,
  database,
  embeddings: embeddings && { model, timeoutMs: 120_000 },
  adminKey: crypto.randomUUID(),
});
const answers = [];
try {
  const { url, adminKey } = server;
  for (const [at, sample] of samples.slice(...HALVES[half]).entries()) {
    const workspace = `${half}-${at}`;
    const { tokens } = await createAdmin({ url, adminKey }).createWorkspace(workspace, { members: ['me'] });
    const me = await connect({ url, workspace, token: tokens.me });
    for await (const answer of ask(me, sample, modes)) answers.push(answer);
    await me.close();
  }
} finally {
  await server.close();
  rmSync(data, { recursive: true });
}

function row(title, at, category) {
  const asked = modes.map((mode) =>
    answers.filter((one) => one.mode === mode && (!category || one.category === category)),
  );
  const mean = (some) => `${((100 * some.reduce((sum, { shares }) => sum + shares[at], 0)) / some.length).toFixed(1)}%`;
  return [title, `${asked[0].length}`, ...asked.map(mean)];
}

console.log(
  markdownTable([
    [`The ${half} five conversations`, 'Questions', ...modes],
    ...LIMITS.map((limit, at) => row(`Among the first ${limit}`, at)),
    ...Object.entries(CATEGORIES).map(([category, title]) => row(title, LIMITS.length - 1, Number(category))),
  ]),
);
