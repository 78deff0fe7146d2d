import assert from 'node:assert/strict';
import { prose } from '../rig/prose.js';
import { timed } from '../rig/timing.js';

const CHANGES = {
  'One word in 50 changed': (read, { below, word }) => read.replace(/\w+/g, (old) => (below(50) === 0 ? word() : old)),
  'Wholly changed': (read, { text }) => text(read.length),
};

export default async function rewrite(bench) {
  const server = await bench.server();
  const filler = prose(5);
  for (let round = 0; round < bench.size(7, 1); round++) {
    for (const [row, change] of Object.entries(CHANGES)) {
      for (const kB of bench.size([20, 200], [2, 20])) {
        const me = await server.connect(await server.room(`job${round}-${row.length}-${kB}`));
        const draft = me.shared.text('draft');
        draft.append(filler.text(kB * 1000));
        await me.saved();
        const proposed = change(draft.get(), filler);
        const ms = await timed(() => draft.rewrite(() => proposed));
        assert.ok(draft.get() === proposed, 'The rewrite did not land as proposed.');
        await me.close();
        if (round >= bench.size(2, 0)) bench.record(row, 'ms', `${kB} kB`, ms);
      }
    }
  }
}
