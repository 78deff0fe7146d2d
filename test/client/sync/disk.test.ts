import { writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { Disk } from '../../../client/sync/disk.js';
import manifest from '../../../package.json' with { type: 'json' };
import { scratchFolder } from '../../support/world.js';

// As on a network drive.
vi.mock('fs-native-extensions', () => ({
  default: {
    swapSync() {
      throw Object.assign(new Error('invalid argument'), { code: 'EINVAL' });
    },
  },
}));

test('where files cannot be exchanged, the one that is replaced is kept all the same', async () => {
  const disk = new Disk(scratchFolder());
  writeFileSync(disk.absolute('plan.md'), 'Old.');
  const spare = await disk.stage(Buffer.from('New.'));
  disk.replace('plan.md', spare);
  expect(['plan.md', spare].map((path) => disk.read(path).toString())).toEqual(['New.', 'Old.']);
});

test('an install gets the one release of the addon that is known to run on Node 20', () => {
  expect(manifest.dependencies['fs-native-extensions']).toBe('1.5.0');
});

test('a file that appears just before the sync creates it is not replaced', async () => {
  const disk = new Disk(scratchFolder());
  const spare = await disk.stage(Buffer.from('Theirs.'));
  writeFileSync(disk.absolute('plan.md'), 'Mine.');
  expect(() => disk.create('plan.md', spare)).toThrow(/EEXIST/);
  expect(disk.read('plan.md').toString()).toBe('Mine.');
});
