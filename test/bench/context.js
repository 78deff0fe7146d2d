// context() at 1 and 10 times a usual article. Run `npm run build && node test/bench/context.js [scales...]`.
// Server and clients share this process.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, createAdmin } from 'coslate';
import { createServer } from 'coslate/server';
import { create, oneOf } from 'lib0/prng';

const RUNS = 31;
const random = create(4);
const WORDS = 'the of and a to in tide moon water rises falls harbour boats wait twice daily gravity coast'.split(' ');
const words = (count) => `${Array.from({ length: count }, () => oneOf(random, WORDS)).join(' ')}.`;

async function median(action, prepare = () => {}) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const prepared = await prepare();
    const start = performance.now();
    await action(prepared);
    times.push(performance.now() - start);
  }
  return Number(times.sort((a, b) => a - b)[RUNS >> 1].toFixed(1));
}

/** At scale 1: 8 sections of 400 words with 6 snippets and 3 comments each, 40 values, 20 messages and 40 turns. */
async function populate(me, other, scale) {
  me.article.setTopic('Tides');
  for (let index = 0; index < 8 * scale; index++) {
    const section = me.article.add(`Part ${index}`, { description: words(15) });
    section.draft.append(words(400));
    for (let n = 0; n < 6; n++) section.addSnippet({ source: `source ${n}`, content: words(80) });
    for (let n = 0; n < 3; n++) section.feedback.add(words(20), { from: n * 50, to: n * 50 + 30 });
  }
  for (let index = 0; index < 40 * scale; index++) {
    other.shared.value(`fact ${index}`).set(words(10));
    me.conversation().recordTool({ name: 'search', input: { query: words(4) }, result: words(60) });
  }
  await Promise.all(Array.from({ length: 20 * scale }, () => other.send({ to: 'me', content: words(25) })));
  await me.refresh();
}

async function measure(scale) {
  const data = mkdtempSync(join(tmpdir(), 'coslate-bench-'));
  const server = await createServer({ port: 0, data, adminKey: 'bench' });
  const { url } = server;
  const { tokens } = await createAdmin({ url, key: 'bench' }).createWorkspace('job', { members: ['me', 'other'] });
  const [me, other] = await Promise.all(
    [tokens.me, tokens.other].map((token) => connect({ url, workspace: 'job', token })),
  );
  try {
    await populate(me, other, scale);
    const build = (maxTokens) => me.context({ section: 'part-0', maxTokens });
    const first = performance.now();
    const { tokens: size } = await build(1_000_000);
    const firstMs = Math.round(performance.now() - first);
    const readThenFallBehind = async () => {
      const context = await build(8000);
      other.article.section('part-1').draft.append('x');
      await other.saved();
      return context;
    };
    return {
      'tokens with no limit': size,
      'first call': firstMs,
      'context(), 2,000 tokens': await median(() => build(2000)),
      'context(), no limit': await median(() => build(1_000_000)),
      'changes()': await median((context) => me.changes(context), readThenFallBehind),
      'an operation': await median(() => me.usage.record({ cost: 1 }), readThenFallBehind),
      'the same with ifUnchanged': await median(
        (ifUnchanged) => me.usage.record({ cost: 1 }, { ifUnchanged }),
        readThenFallBehind,
      ),
    };
  } finally {
    await Promise.all([me.close(), other.close()]);
    await server.close();
    rmSync(data, { recursive: true });
  }
}

const table = {};
for (const scale of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1, 10]) {
  for (const [name, value] of Object.entries(await measure(scale)))
    table[name] = { ...table[name], [`${scale}x`]: value };
}
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
console.log('Median milliseconds. The very first call also loads the tokenizer.');
console.table(table);
