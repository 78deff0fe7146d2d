import { setImmediate as nextTurn } from 'node:timers/promises';
import { beforeEach, expect, test, vi } from 'vitest';
import { explain, type Scenario, simulate } from './simulate.js';
import { repair } from './tamper.js';
import type { Rule } from './trace.js';
import type { World } from './world.js';

const MAX_SEEDS = 500;

interface Bug {
  readonly rule: Rule;
  readonly bug: string;
  plant(): void;
}

interface Plan {
  /** How many seeds are played, unless `SIMULATION_SEEDS` says otherwise. */
  readonly seeds?: number;
  /** Events that some run must have, since runs in which nothing gets through would pass too. */
  readonly expected: readonly string[];
  /** For each, some seed must break its rule. */
  readonly bugs?: readonly Bug[];
}

/** Declares the tests of a scenario, in the file `<name>.test.ts`. */
export function testScenario(
  name: string,
  scenario: (world: World) => Scenario,
  { seeds = 60, expected, bugs = [] }: Plan,
) {
  const from = Number(process.env.SIMULATION_FROM ?? 1);
  const count = Number(process.env.SIMULATION_SEEDS ?? seeds);

  // A replica prints a refusal that comes before it has a listener.
  beforeEach(() => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    return () => {
      repair();
      vi.restoreAllMocks();
    };
  });

  test(`${name}: ${count} runs from seed ${from} keep every rule`, { timeout: 60_000 + count * 1000 }, async () => {
    const happened = new Set<string>();
    for (let seed = from; seed < from + count; seed++) {
      const trace = await simulate(seed, scenario);
      if (trace.violation) expect.fail(explain(seed, trace, name));
      for (const event of trace.counts.keys()) happened.add(event);
      await nextTurn();
    }
    if (count >= seeds) expect(expected.filter((event) => !happened.has(event))).toEqual([]);
  });

  for (const { rule, bug, plant } of bugs) {
    test(`${rule} is seen to break when ${bug}`, { timeout: 60_000 + MAX_SEEDS * 1000 }, async () => {
      plant();
      let seed = 1;
      while (seed <= MAX_SEEDS && (await simulate(seed, scenario)).violation?.rule !== rule) {
        seed++;
        await nextTurn();
      }
      expect(seed, `the first seed that breaks "${rule}"`).toBeLessThanOrEqual(MAX_SEEDS);
      repair();
      expect((await simulate(seed, scenario)).violation).toBeUndefined();
    });
  }
}
