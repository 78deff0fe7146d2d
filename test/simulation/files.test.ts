import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withFiles } from './files.js';
import { explain, simulate } from './simulate.js';

const FROM = Number(process.env.SIMULATION_FROM ?? 1);
const SEEDS = Number(process.env.SIMULATION_SEEDS ?? 80);

test(`${SEEDS} runs from seed ${FROM} keep exactly the binary files that history names`, {
  timeout: 60_000 + SEEDS * 1000,
}, async () => {
  // A replica prints a refusal that comes before it has a listener.
  const printing = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printing.mockRestore());
  const happened = new Set<string>();
  for (let seed = FROM; seed < FROM + SEEDS; seed++) {
    const trace = await simulate(seed, withFiles);
    if (trace.violation) expect.fail(explain(seed, trace, 'files'));
    for (const event of trace.counts.keys()) happened.add(event);
    await nextTurn();
  }

  // Runs in which nothing gets through would pass too.
  const expected = [
    'stored document.upload',
    'stored document.copy',
    'stored partition.purge',
    'downloaded',
    'collected',
  ];
  if (SEEDS >= 80) expect(expected.filter((event) => !happened.has(event))).toEqual([]);
});
