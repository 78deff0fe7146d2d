// Server and clients share this process. Vectors are synthetic, of MiniLM's size, so no model's time is included.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from 'coslate';
import { createServer } from 'coslate/server';
import { create, real53 } from 'lib0/prng';
import { bytesIn, scratchFolder } from '../rig/systems.js';
import { median, quantile, repeated, timed } from '../rig/timing.js';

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

async function measure(bench, size) {
  const column = `${size.toLocaleString('en')} notes`;
  const often = (action) => repeated(bench.size(100, 3), action);
  const record = (row, times) => {
    bench.record(row, 'ms', column, median(times));
    if (times.length > 1) bench.record(`${row}, 95th percentile`, 'ms', column, quantile(times, 0.95));
  };
  const data = scratchFolder();
  const start = (port, embeddings) => createServer({ port, data, embeddings });
  let server = await start(0, false);
  const { url, adminKey } = server;
  const { tokens } = await createAdmin({ url, adminKey }).createWorkspace('bench', { members: ['me', 'other'] });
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
    return times;
  };

  try {
    for (let count = 0; count < size; count += 500) {
      me.transact(() => {
        for (let at = count; at < Math.min(size, count + 500); at++) me.private.remember(words(12));
      });
      await me.saved();
    }
    const indexing = timed(() => recall('keyword'));
    record("Another member's `saved()`, while indexing", await writesDuring(indexing));
    record('Indexing all notes', [await indexing]);
    record("Another member's `saved()`, at rest", await often(write));
    record('Keyword recall', await often(() => recall('keyword')));
    record(
      '`remember`, then keyword recall',
      await often(() => {
        me.private.remember(words(12));
        return recall('keyword');
      }),
    );

    await server.close();
    server = await start(Number(new URL(url).port), { model: embedder });
    await Promise.all([me.refresh(), other.refresh()]);
    const embedding = await timed(async () => {
      while ((await me.recall('w30', { partitions: ['private/me'] })).warning) await sleep(200);
    });
    record('Storing all their vectors', [embedding]);
    record('Hybrid recall', await often(() => recall('hybrid')));
    record("Another member's `saved()`, during hybrid recalls", await writesDuring(often(() => recall('hybrid'))));

    await server.close();
    server = await start(Number(new URL(url).port), false);
    await Promise.all([me.refresh(), other.refresh()]);
    record('First recall in a workspace just loaded', [await timed(() => recall('keyword'))]);
    bench.record('Index with vectors', 'MB', column, bytesIn(join(data, 'index')) / 1e6);
  } finally {
    await Promise.all([me.close(), other.close()]);
    await server.close();
    rmSync(data, { recursive: true });
  }
}

export default async function recall(bench) {
  for (const size of bench.size([5000, 50_000], [100])) await measure(bench, size);
}
