import assert from 'node:assert/strict';
import { z } from 'zod';
import { prose } from '../rig/prose.js';
import { median, repeated } from '../rig/timing.js';

/** At the usual size: a map of 10,000 keys, a list of 1,000 items, 1,000 chat messages and a text of 2,000 pieces. */
async function populate(me, size) {
  const { words, below } = prose(6);
  const inBatches = async (count, write) => {
    for (let from = 0; from < count; from += 500) {
      me.transact(() => {
        for (let index = from; index < Math.min(count, from + 500); index++) write(index);
      });
      await me.saved();
    }
  };
  await inBatches(size * 10, (index) => me.shared.map('facts').set(`key ${index}`, { index }));
  await inBatches(size, (index) => {
    me.shared.list('findings').push({ index, text: words(15) });
    me.conversation().append({ role: index % 2 ? 'assistant' : 'user', content: words(30) });
    me.shared.text('draft').splice(below(index * 5 + 1), 0, 'word ');
  });
}

export default async function handles(bench) {
  const server = await bench.server();
  const runs = bench.size(40, 3);
  const usual = bench.size(1000, 20);
  for (const [column, size] of [
    [undefined, usual / 2],
    ['Usual', usual],
    ['Ten times', usual * 10],
  ]) {
    const room = await server.room(`job${size}`, ['agent', 'other']);
    const me = await server.connect(room);
    await populate(me, size);
    const other = await server.connect(room, 'other');
    const measure = async (row, action, prepare, count = runs) => {
      for (let round = 0; round < 3; round++) {
        const times = await repeated(count, action, prepare);
        if (column) bench.record(row, 'µs', column, median(times) * 1000);
      }
      await me.saved();
    };

    const facts = me.shared.map('facts');
    await measure('`map.set`', (run) => facts.set(`key ${run}`, { run }));
    await measure('`map.get`', (run) => assert.ok(facts.get(`key ${run}`)));
    let told = () => {};
    const stop = facts.entry('key 0').subscribe((value) => told(value));
    const setElsewhere = (run) =>
      new Promise((resolve) => {
        told = resolve;
        other.shared.map('facts').set('key 0', { run });
      });
    await other.refresh();
    await measure("Another's `set`, until `subscribe` hears", setElsewhere);
    stop();
    const change = (run) => facts.set(`key ${run}`, { index: run });
    const few = bench.size(5, 1);
    await measure('`map.toJSON` after a `set`', () => facts.toJSON(), change, few);
    const typed = me.shared.map('facts', z.object({ index: z.number().optional() }));
    await measure('`map.toJSON` with a schema', () => typed.toJSON(), change, few);
    const copied = facts.toJSON();
    await measure('A shallow copy of that object', () => ({ ...copied }), undefined, few);
    await measure('`partition.toJSON` after a `set`', () => me.shared.toJSON(), change, few);

    const findings = me.shared.list('findings');
    await measure('`list.push`', (run) => findings.push({ run }));
    await measure(
      '`list.get` after a `push`',
      () => findings.get(),
      (run) => findings.push({ run }),
    );
    assert.equal(findings.get().length, size + runs * 6);

    const chat = me.conversation();
    const record = (run) => chat.recordTool({ name: 'search', input: { run }, result: 'nothing' });
    await measure('`conversation.recordTool`', record);
    await measure('`conversation.get` after it', () => chat.get(), record);
    assert.equal(chat.get().length, size + runs * 12);

    const draft = me.shared.text('draft');
    const typeElsewhere = async () => {
      other.shared.text('draft').splice(0, 0, 'x');
      const revision = await other.saved();
      await me.waitFor(() => me.revision >= revision);
    };
    await measure("`text.append` after another's edit", () => draft.append('word '), typeElsewhere);
    await measure("`text.get` after another's edit", () => draft.get(), typeElsewhere);
    await other.refresh();
    assert.ok(draft.get() === other.shared.text('draft').get(), 'The replicas differ.');
    await Promise.all([me.close(), other.close()]);
  }
}
