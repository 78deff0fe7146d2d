import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { UpdateRebaser } from '../../shared/yjs/rebase/update-rebaser.js';
import { compacting } from './compaction.js';
import { explain, simulate } from './simulate.js';

const FROM = Number(process.env.SIMULATION_FROM ?? 1);
const SEEDS = Number(process.env.SIMULATION_SEEDS ?? 60);

test(`${SEEDS} runs from seed ${FROM} that compact keep every guarantee`, {
  timeout: 60_000 + SEEDS * 2000,
}, async () => {
  // A replica prints a refusal that comes before it has a listener.
  const printing = vi.spyOn(console, 'error').mockImplementation(() => {});
  const carrying = vi.spyOn(UpdateRebaser.prototype, 'rebase');
  onTestFinished(() => void [printing.mockRestore(), carrying.mockRestore()]);
  let [compacted, carried] = [0, 0];
  for (let seed = FROM; seed < FROM + SEEDS; seed++) {
    const trace = await simulate(seed, compacting);
    if (trace.violation) expect.fail(explain(seed, trace, 'compaction'));
    if (trace.counts.has('stored partition.compact')) compacted++;
    if (carrying.mock.calls.length > 0) carried++;
    for (const spy of [printing, carrying]) spy.mockClear();
    await nextTurn();
  }

  // Runs that never compact, or never with a write under way, would pass too.
  if (SEEDS >= 50) expect(Math.min(compacted, carried) / SEEDS).toBeGreaterThan(0.3);
});
