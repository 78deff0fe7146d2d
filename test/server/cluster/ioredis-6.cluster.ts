import { expect, test, vi } from 'vitest';
import { nodesWith } from './nodes.js';

// The rest of this suite runs on ioredis 5.
vi.mock('ioredis', () => import('ioredis-6'));

test('on ioredis 6, presence and writes reach the other nodes', async () => {
  const { a, b } = await nodesWith(['ann', 'bob']);
  const [ann, bob] = [await a.join('ann'), await b.join('bob')];
  ann.presence.set({ status: 'working' });
  ann.shared.value('tide').set('high');
  // Presence is never stored, so only Redis can have carried it.
  await expect
    .poll(() => bob.presence.get())
    .toContainEqual(expect.objectContaining({ name: 'ann', status: 'working' }));
  await bob.waitFor(() => bob.shared.value('tide').get() === 'high');
});
