import { createRequire } from 'node:module';
import * as encoding from 'lib0/encoding';
import { expect, test } from 'vitest';
import { writeSyncStep1 } from 'y-protocols/sync';
import * as Y from 'yjs';
import * as Oldest from 'yjs-oldest';

const require = createRequire(import.meta.url);

test('the Yjs under test is the oldest of the peer range', () => {
  expect(`^${require('yjs-oldest/package.json').version}`).toBe(
    require('../../../../package.json').peerDependencies.yjs,
  );
  expect(Y.Doc).toBe(Oldest.Doc);
});

test('y-protocols has the same one', () => {
  // The stack of an error inside Yjs says which copy was called.
  const broken = Object.assign(new Y.Doc(), { store: undefined });
  let stack = '';
  try {
    writeSyncStep1(encoding.createEncoder(), broken);
  } catch (error) {
    stack = (error as Error).stack ?? '';
  }
  expect(stack).toContain('yjs-oldest');
});
