import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Rules } from '../../../client/sync/rules.js';
import { Watcher } from '../../../client/sync/watcher.js';
import { eventually } from '../../support/folder.js';
import { scratchFolder } from '../../support/world.js';

test.runIf(process.platform === 'linux')('only a file that a rename put in place is known to be whole', async () => {
  const root = scratchFolder();
  const whole = new Map<string, boolean>();
  const listener = { file: (path: string) => whole.set(path, watcher.cameWhole(path)), folder() {}, failed() {} };
  const watcher: Watcher = new Watcher(root, new Rules(root, []), listener, true);
  onTestFinished(() => watcher.close());
  watcher.walk('');
  for (const name of ['new.md', 'a.tmp', 'b.tmp']) writeFileSync(join(root, name), 'Text.');
  renameSync(join(root, 'a.tmp'), join(root, 'written-again.md'));
  writeFileSync(join(root, 'written-again.md'), 'Te');
  renameSync(join(root, 'b.tmp'), join(root, 'renamed.md'));
  await eventually(() => expect(whole.get('renamed.md')).toBe(true));
  expect([whole.get('new.md'), whole.get('written-again.md')]).toEqual([false, false]);
});
