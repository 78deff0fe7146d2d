import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { piecesOf } from '../../../../shared/features/prompt/tokenizer.js';
import { workspaceWith } from '../../../support/world.js';

const loads = vi.hoisted(() => ({ count: 0 }));
vi.mock('gpt-tokenizer/encoding/o200k_base', (load) => {
  loads.count++;
  return load();
});

test('a replica loads the tokenizer when a prompt needs it, and the server only on another thread', async () => {
  const { a } = await workspaceWith('a');
  a.shared.text('long').append('The tide is high. '.repeat(20_000));
  await a.context({ countTokens: (text) => text.length });
  const { text, tokens, omitted } = await a.call('context.build', { maxTokens: 300 });
  expect(loads.count).toBe(0);
  expect(omitted).toEqual([{ part: 'state', name: 'shared:long', reason: 'cut' }]);
  expect(await a.context({ maxTokens: 300 })).toMatchObject({ text, tokens, omitted });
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
