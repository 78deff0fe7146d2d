import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as Y from 'yjs';
import { connect, createAdmin } from '../../../client/index.js';
import { encodeAwareness } from '../../../server/engine/admission/awareness.js';
import { encodeMessage } from '../../../shared/protocol/messages.js';
import { serveCli } from '../../support/cli.js';
import { rawStock, stockFrame, updateOf } from '../../support/stock.js';
import { rawReplica, synced } from '../../support/wire.js';
import { scratchFolder, WORKSPACE } from '../../support/world.js';

test('1,000 failed and 1,000 normal opens leave workspaces, timers and memory where they were', {
  timeout: 240_000,
}, async () => {
  const script = fileURLToPath(new URL('../../support/opens.mjs', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', script, scratchFolder()], {
    timeout: 230_000,
  });
  const { before, after } = JSON.parse(stdout);
  expect(after).toMatchObject({ opened: before.opened + 1000, failed: before.failed + 1000, timers: before.timers });
  expect(after.bytes - before.bytes).toBeLessThan(2 * 1024 * 1024);
});

describe('a server with the default limits and a heap of 768 MB serves others during a flood of', {
  timeout: 120_000,
}, () => {
  async function capped() {
    const server = await serveCli([], { env: { NODE_OPTIONS: '--max-old-space-size=768' } });
    const { url } = server;
    const admin = createAdmin({
      url,
      adminKey: readFileSync(join(server.cwd, '.coslate', 'admin.key'), 'utf8').trim(),
    });
    const { tokens } = await admin.createWorkspace(WORKSPACE, { members: [{ name: 'ann' }, { name: 'bob' }] });
    const bob = await connect({ url, workspace: WORKSPACE, token: tokens.bob });
    onTestFinished(() => bob.close({ timeoutMs: 50 }).catch(() => {}));
    const died = server.exited.then(({ stderr }) => expect.unreachable(stderr.slice(-1500)));
    died.catch(() => {});
    /** Waits for the flood's end, while the other member writes. */
    async function outlast(flood: Promise<unknown>) {
      bob.private.counter('n').add(1);
      await Promise.race([died, Promise.all([flood, bob.saved()]).then(() => bob.refresh())]);
    }
    return { world: { url, tokens }, bob, outlast };
  }

  /** As many copies as fit the largest frame. */
  const fullFrame = (message: Uint8Array) => Buffer.alloc(16 * 2 ** 20 - ((16 * 2 ** 20) % message.length), message);

  test('100,000 small updates, which are all stored', async () => {
    const { world, bob, outlast } = await capped();
    const [ann, doc] = [await rawStock(world, 'ann'), new Y.Doc()];
    const notes = doc.getText('text:notes');
    for (let n = 0; n < 100_000; n++) ann.send(stockFrame.update(updateOf(doc, () => notes.insert(n, 'x'))));
    await outlast(synced(ann));
    expect(bob.shared.text('notes').get()).toHaveLength(100_000);
  });

  test('awareness states of the largest size', async () => {
    const { world, outlast } = await capped();
    const ann = await rawStock(world, 'ann');
    for (let clock = 1; clock <= 1000; clock++)
      ann.send(stockFrame.awareness(encodeAwareness([{ client: 9, clock, state: `"${`${clock}`.padEnd(65_534)}"` }])));
    await outlast(synced(ann));
  });

  test.each([
    ['requests', encodeMessage({ type: 'request', seq: 1, request: { name: 'workspace.head', input: {} } })],
    ['empty pushes', encodeMessage({ type: 'push', seq: 1, parts: [] })],
  ])('%s that fill the largest frame', async (_what, message) => {
    const { world, outlast } = await capped();
    const ann = await rawReplica(world, 'ann');
    ann.send(fullFrame(message));
    await outlast(ann.closed());
    expect(ann.all('error')[0]?.error.message).toContain('(frameMessages)');
  });

  test('tiny items that fill the largest frame', async () => {
    const { world, outlast } = await capped();
    const ann = await rawStock(world, 'ann');
    // One client, 7.5 Mi items, its id and first clock, each item collected with a length of 1, and no deletions.
    ann.send(
      stockFrame.update(
        Buffer.concat([
          Buffer.of(1, 0x80, 0x80, 0xe0, 3, 7, 0),
          Buffer.alloc(15 * 2 ** 20, Buffer.of(0, 1)),
          Buffer.of(0),
        ]),
      ),
    );
    await outlast(ann.closed());
    expect((await ann.closed()).code).toBe(4413);
  });
});
