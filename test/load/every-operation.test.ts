import { expect, test } from 'vitest';
import { REGISTRY_OPERATIONS } from '../../shared/protocol/operations/table.js';
import { Walk } from '../bench/rig/walk.js';
import { serveCli } from '../support/cli.js';
import { startIssuer } from '../support/issuer.js';
import { OPERATIONS } from '../support/operations.js';
import { ADMIN_KEY, scratchFolder } from '../support/world.js';

// At this scale the list has 18,000 items, and anything that takes memory as their square needs over a gigabyte.
const SCALE = 0.2;
const HEAP_MB = 320;
const LIMITS = { partitionBytes: 8 * 2 ** 20, partitionItems: 100_000 };

test('every operation runs on a workspace near its limits, in a small heap', { timeout: 600_000 }, async () => {
  const options = {
    cwd: scratchFolder(),
    env: { COSLATE_ADMIN_KEY: ADMIN_KEY, NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` },
  };
  const limits = Object.entries(LIMITS).flatMap(([name, value]) => ['--limit', `${name}=${value}`]);
  const first = await serveCli(limits, options);
  const walk = new Walk({ url: first.url, adminKey: ADMIN_KEY }, SCALE);
  await walk.fill();
  // After a crash the log is replayed, where a clean stop would leave a full state.
  await first.stop('SIGKILL');
  const server = await serveCli(
    [...limits, ...(await startIssuer()).flags, '--port', new URL(first.url).port],
    options,
  );

  const ran = new Set<string>();
  await walk.run(async ({ operation }: { operation: string }, call: () => Promise<unknown>) => {
    ran.add(operation);
    return call().catch((cause) => {
      throw new Error(`${operation} failed. The server said: ${server.output.stderr.slice(-2000)}`, { cause });
    });
  });
  const missing = Object.keys({ ...OPERATIONS, ...REGISTRY_OPERATIONS }).filter((name) => !ran.has(name));
  expect(missing, 'Give each new operation a step in test/bench/rig/walk.js').toEqual([]);

  const me = await walk.connect('agent');
  expect(me.shared.list('log').get()).toHaveLength(walk.sizes.items);
  expect(me.shared.map('facts').get('key1')).toEqual({ nth: 1 });
  expect(me.shared.text('long').get() === walk.text).toBe(true);
  await me.close();
});
