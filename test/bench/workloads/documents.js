// Whether one edit or rename costs more among many documents, and how listing grows.
import assert from 'node:assert/strict';
import { prose } from '../rig/prose.js';
import { median, repeated, timed } from '../rig/timing.js';

const pathOf = (index) => `folder-${index % 20}/note-${index}.md`;

export default async function documents(bench) {
  const server = await bench.server();
  const [runs, characters, few] = bench.size([60, 10_000, 200], [3, 200, 10]);
  const { text } = prose(16);
  // The first pass only warms the code up.
  for (const [pass, count] of [few, few, few * 10].entries()) {
    const record = (row, unit, ...samples) =>
      pass > 0 && bench.record(row, unit, count.toLocaleString('en'), ...samples);
    const room = await server.room(`documents${pass}`, ['agent', 'other']);
    const me = await server.connect(room);
    for (let index = 0; index < count; index++) {
      me.shared.document(pathOf(index)).append(text(characters));
      if (index % 100 === 99) await me.saved();
    }
    await me.saved();
    const other = await server.connect(room, 'other');
    record('The first `list` on a replica', 'ms', await timed(() => other.shared.documents.list()));
    const listAll = async () => {
      for (let after, seen = 0; seen < count; ) {
        const page = await me.call('document.list', { after });
        [after, seen] = [page.next, seen + page.documents.length];
      }
    };
    await listAll();
    record('All pages of `document.list`', 'ms', ...(await repeated(5, listAll)));

    let told = () => {};
    other.shared.documents.subscribe((list) => told(list));
    const untilHeard = (action) => async (run) => {
      const [list] = await Promise.all([new Promise((resolve) => (told = resolve)), action(run)]);
      assert.equal(list.length, count);
    };
    const measure = async (row, action) => {
      for (let round = 0; round < 3; round++) record(row, 'µs', median(await repeated(runs, action)) * 1000);
      await me.saved();
      await other.refresh();
    };
    // It is the last to have been created, which is the worst case for Yjs's search for a root's name.
    const plan = me.shared.document(pathOf(count - 1));
    let changes = 0;
    await measure('`append`', () => plan.append(' More.'));
    await measure('`append`, then `list`', () => [plan.append(' More.'), me.shared.documents.list()]);
    await measure(
      "`append`, until another's subscriber hears",
      untilHeard(() => plan.append(' More.')),
    );
    await measure(
      '`rewrite`, likewise',
      untilHeard(() => plan.rewrite((read) => `Line ${changes++}.\n\n${read}`)),
    );
    await measure(
      '`rename`, likewise',
      untilHeard(() => plan.rename(`moved/${changes++}.md`)),
    );
    record('The first `search`, which builds the index', 'ms', await timed(() => me.search('zq')));
    await measure('`append`, then `search` for it', async () => {
      plan.append(`\n\nzq${++changes}`);
      assert.equal((await me.search(`zq${changes}`)).length, 1);
    });
    record('`grep` through all', 'ms', ...(await repeated(5, () => me.shared.documents.grep('zq'))));
    await me.context();
    record('`context()`', 'ms', ...(await repeated(5, () => me.context())));
    assert.deepEqual(other.shared.documents.list(), me.shared.documents.list());
    assert.ok(other.shared.document(plan.path).get() === plan.get(), 'The replicas differ.');
    await Promise.all([me.close(), other.close()]);
  }
}
