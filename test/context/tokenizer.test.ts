import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { piecesOf } from '../../shared/context/tokenizer.js';
import { workspaceWith } from '../support/world.js';

const loads = vi.hoisted(() => ({ count: 0 }));
vi.mock('gpt-tokenizer/encoding/o200k_base', (load) => {
  loads.count++;
  return load();
});

test('neither side loads the tokenizer until a prompt needs it', async () => {
  const { a } = await workspaceWith('a');
  await a.context({ countTokens: (text) => text.length });
  expect(loads.count).toBe(0);
  await a.context();
  expect(loads.count).toBe(1);
});

test('a text is cut at every long run, wherever the run starts', () => {
  const length = fc.oneof(fc.nat(300), fc.integer({ min: 510, max: 514 }));
  const run = fc.tuple(fc.constantFrom('a', ' ', '\n', '🌊', 'a '), length).map(([unit, count]) => unit.repeat(count));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 5 }), (runs) => {
      expect(piecesOf(runs.join(''))).toEqual(runs.join('').split(/(\S{512}|\s{512})/u));
    }),
    { seed: 7, numRuns: 500 },
  );
});
