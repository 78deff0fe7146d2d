import { create, oneOf } from 'lib0/prng';
import { repeated, timed } from '../rig/timing.js';

const random = create(4);
const WORDS = 'the of and a to in tide moon water rises falls harbour boats wait twice daily gravity coast'.split(' ');
const words = (count) => `${Array.from({ length: count }, () => oneOf(random, WORDS)).join(' ')}.`;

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

/** A prompt of 4,000 tokens after each new turn of a long conversation, in a replica and on the server. */
async function longConversation(bench, server, column, length) {
  const me = await server.connect(await server.room(`talk${length}`, ['me']), 'me');
  let turns = 0;
  const turn = () => ({ role: turns++ % 2 ? 'assistant' : 'user', content: words(40) });
  while (turns < length) me.conversation().append(...Array.from({ length: 500 }, turn));
  const speak = () => {
    me.conversation().append(turn());
    return me.saved();
  };
  for (const [row, build] of [
    ['`context()` after a new turn of a long conversation', () => me.context({ maxTokens: 4000 })],
    ['The same on the server', () => me.call('context.build', { maxTokens: 4000 })],
  ]) {
    await build();
    bench.record(row, 'ms', column, ...(await repeated(bench.size(31, 1), build, speak)));
  }
}

export default async function context(bench) {
  const server = await bench.server();
  for (const scale of bench.size([1, 10], [1])) {
    const column = scale === 1 ? 'Usual' : '10 times';
    const room = await server.room(`job${scale}`, ['me', 'other']);
    const [me, other] = [await server.connect(room, 'me'), await server.connect(room, 'other')];
    await populate(me, other, scale);
    const measure = async (row, action, prepare) =>
      bench.record(row, 'ms', column, ...(await repeated(bench.size(31, 1), action, prepare)));
    const build = (maxTokens) => me.context({ section: 'part-0', maxTokens });
    const readThenFallBehind = async () => {
      const read = await build(8000);
      other.article.section('part-1').draft.append('x');
      await other.saved();
      return read;
    };

    // The very first call also loads the tokenizer.
    bench.record('The first call', 'ms', column, await timed(() => build(1_000_000)));
    bench.record('Tokens with no limit', 'count', column, (await build(1_000_000)).tokens);
    await measure('`context()`, 2,000 tokens', () => build(2000));
    await measure('`context()`, no limit', () => build(1_000_000));
    await measure('`changes()`', (read) => me.changes(read), readThenFallBehind);
    await measure('An operation', () => me.usage.record({ cost: 1 }), readThenFallBehind);
    await measure(
      'The same with `ifUnchanged`',
      (ifUnchanged) => me.usage.record({ cost: 1 }, { ifUnchanged }),
      readThenFallBehind,
    );
    await longConversation(bench, server, column, 2000 * scale);
  }
}
