import { expect, test, vi } from 'vitest';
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
