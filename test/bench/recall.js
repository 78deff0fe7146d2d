// Recall at 5,000 and 50,000 notes. Run `npm run build && node test/bench/recall.js [sizes...]`.
// Server and clients share this process. Vectors are synthetic, of MiniLM's size, so no model's time is included.
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from 'coslate';
import { createServer } from 'coslate/server';
import { create, real53 } from 'lib0/prng';

const QUERIES = 100;
const VOCABULARY = 20_000;
const random = create(4);

/** Zipf's law, without the 30 commonest words, which stand for stop words. */
const word = () => `w${Math.floor(30 * (VOCABULARY / 30) ** real53(random))}`;
const words = (count) => Array.from({ length: count }, word).join(' ');

const embedder = {
  name: 'synthetic',
  embed: async (texts) =>
    texts.map((text) => {
      const vector = new Float32Array(384).fill(0.01);
      for (const term of text.split(' ')) vector[Number(term.slice(1)) % 384] += 1;
      return vector;
    }),
};

async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

function spread(times) {
  const at = (share) => times.toSorted((a, b) => a - b)[Math.floor((times.length - 1) * share)].toFixed(1);
  return `${at(0.5)} / ${at(0.95)}`;
}

async function repeated(action) {
  const times = [];
  for (let round = 0; round < QUERIES; round++) times.push(await timed(action));
  return spread(times);
}

async function measure(size) {
  const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
  const start = (port, embeddings) => createServer({ port, data, embeddings });
  let server = await start(0, false);
  const { url, adminKey: key } = server;
  const { tokens } = await createAdmin({ url, key }).createWorkspace('bench', { members: ['me', 'other'] });
  const [me, other] = await Promise.all(
    Object.values(tokens).map((token) => connect({ url, workspace: 'bench', token })),
  );
  const recall = async (mode) => {
    const found = await me.recall(words(4), { mode });
    if (found.warning) throw new Error(found.warning);
  };
  const write = () => {
    other.shared.text('stream').append('token ');
    return other.saved();
  };
  const writesDuring = async (work) => {
    const times = [];
    let done = false;
    const finished = work.finally(() => {
      done = true;
    });
    while (!done) times.push(await timed(write));
    await finished;
    return spread(times);
  };

  try {
    const row = {};
    for (let count = 0; count < size; count += 500) {
      me.transact(() => {
        for (let at = count; at < Math.min(size, count + 500); at++) me.private.remember(words(12));
      });
      await me.saved();
    }
    const indexing = timed(() => recall('keyword'));
    row["another's saved() while indexing"] = await writesDuring(indexing);
    row['indexing all notes'] = (await indexing).toFixed(0);
    row["another's saved() at rest"] = await repeated(write);
    row['keyword recall'] = await repeated(() => recall('keyword'));
    row['remember, then keyword recall'] = await repeated(() => {
      me.private.remember(words(12));
      return recall('keyword');
    });

    await server.close();
    server = await start(Number(new URL(url).port), { model: embedder });
    await Promise.all([me.refresh(), other.refresh()]);
    while ((await me.recall('w30', { partitions: ['private/me'] })).warning) await sleep(200);
    row['hybrid recall'] = await repeated(() => recall('hybrid'));
    row["another's saved() during hybrid recalls"] = await writesDuring(repeated(() => recall('hybrid')));

    await server.close();
    server = await start(Number(new URL(url).port), false);
    await Promise.all([me.refresh(), other.refresh()]);
    row['first recall after a load'] = (await timed(() => recall('keyword'))).toFixed(0);
    const files = readdirSync(join(data, 'index'), { recursive: true }).map((name) =>
      statSync(join(data, 'index', name)),
    );
    row['index with vectors, MB'] = (files.reduce((sum, file) => sum + file.size, 0) / 1e6).toFixed(0);
    return row;
  } finally {
    await Promise.all([me.close(), other.close()]);
    await server.close();
    rmSync(data, { recursive: true });
  }
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [5000, 50_000];
const table = {};
for (const size of sizes) {
  for (const [name, value] of Object.entries(await measure(size)))
    table[name] = { ...table[name], [`${size} notes`]: value };
}
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
console.log('Milliseconds; two figures are the median and the 95th percentile.');
console.table(table);
