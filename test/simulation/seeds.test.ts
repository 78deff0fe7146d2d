import { setImmediate as nextTurn } from 'node:timers/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import * as typing from '../../server/engine/admission/typing.js';
import { explain, simulate } from './simulate.js';

const FROM = Number(process.env.SIMULATION_FROM ?? 1);
const SEEDS = Number(process.env.SIMULATION_SEEDS ?? 200);
const PATIENCE = { timeout: 60_000 + SEEDS * 1000 };

// A replica prints a refusal that comes before it has a listener.
beforeEach(() => {
  const printing = vi.spyOn(console, 'error').mockImplementation(() => {});
  return () => printing.mockRestore();
});

test(`${SEEDS} runs from seed ${FROM} keep every guarantee`, PATIENCE, async () => {
  expect(Number.isSafeInteger(FROM) && SEEDS > 0, 'SIMULATION_FROM and SIMULATION_SEEDS are whole numbers').toBe(true);
  const happened = new Set<string>();
  const { joinTyping } = typing;
  const joining = vi.spyOn(typing, 'joinTyping').mockImplementation((pushes) => {
    const joined = joinTyping(pushes);
    for (const { pieces, onGap } of joined)
      if (pieces) happened.add(onGap ? 'joined from a stock client' : 'joined from a replica');
    return joined;
  });
  onTestFinished(() => joining.mockRestore());
  for (let seed = FROM; seed < FROM + SEEDS; seed++) {
    const trace = await simulate(seed);
    if (trace.violation) expect.fail(explain(seed, trace));
    for (const event of trace.counts.keys()) happened.add(event);
    joining.mockClear();
    await nextTurn();
  }

  // Runs in which nothing goes wrong, or nothing gets through, would pass too.
  const faults = [
    'cut',
    'crash before commit',
    'crash after commit',
    'failed write',
    'unconfirmed write',
    'kill a client',
  ];
  const stored = [
    'writes',
    'value.swap',
    'text.rewrite',
    'machine.send',
    'claim.take',
    'message.send',
    'context.reset',
  ];
  const outcomes = ['unsaved too_large', 'editor refused', 'replayed', 'stored member.remove'];
  const expected = [
    ...faults,
    ...stored.map((operation) => `stored ${operation}`),
    ...outcomes,
    'joined from a stock client',
    'joined from a replica',
  ];
  if (SEEDS >= 200) expect(expected.filter((event) => !happened.has(event))).toEqual([]);
});

test('a seed replays to the byte and the millisecond, and no two seeds are alike', PATIENCE, async () => {
  const seeds = Array.from({ length: Math.ceil(SEEDS / 8) }, (_, index) => FROM + index).slice(0, 200);
  const digests = new Map<number, string>();
  for (const seed of seeds) digests.set(seed, (await simulate(seed)).digest());
  for (const seed of seeds.toReversed())
    expect((await simulate(seed)).digest(), `seed ${seed}`).toBe(digests.get(seed));
  expect(new Set(digests.values()).size).toBe(seeds.length);
});
