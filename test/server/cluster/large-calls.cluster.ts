import { expect, onTestFinished, test, vi } from 'vitest';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { PostgresLog } from '../../../server/storage/postgres/log.js';
import { mergeText } from '../../../shared/merge/merge.js';
import { scratchDatabase } from '../../support/postgres.js';
import { nodesWith } from './nodes.js';

test('a node keeps its turn through work that outlasts the lock timeout, and the others take in the result', async () => {
  const signs = vi.spyOn(PostgresLog.prototype, 'keepLock');
  // A job for a thread ends after 40 signs of life, which is twice the timeout.
  const offload = vi.spyOn(nodeRuntime, 'offload').mockImplementation(async (job, input) => {
    signs.mockClear();
    await vi.waitUntil(() => signs.mock.calls.length >= 40, { timeout: 50_000 });
    return job(...input);
  });
  onTestFinished(() => void vi.restoreAllMocks());
  const { a, b } = await nodesWith(['ann'], { database: { url: await scratchDatabase(), lockTimeoutMs: 1000 } });
  const reader = await b.join('ann');
  const proposed = Array.from({ length: 8000 }, (_, nth) => `Sentence ${nth}.`).join(' ');

  await a.workspace.call('text.rewrite', { name: 'long', base: '', proposed });
  expect(offload).toHaveBeenCalledWith(mergeText, expect.anything());
  await reader.refresh();
  expect(reader.shared.text('long').get() === proposed).toBe(true);
});
