import { expect, onTestFinished, test } from 'vitest';
import { SqliteIndex } from '../../../server/storage/sqlite/search-index.js';
import { scratchFolder } from '../../support/world.js';
import { checkSearchIndex } from './index-conformance.js';

checkSearchIndex(() => {
  const folder = scratchFolder();
  return () => new SqliteIndex(folder);
});

test('there may be more shelves than open files', async () => {
  const index = new SqliteIndex(scratchFolder());
  onTestFinished(() => index.close());
  const shelves = Array.from({ length: 70 }, (_, at) => `e/p-${at}`);
  for (const shelf of shelves) await index.update(shelf, undefined, { add: [], remove: [], mark: 'so far' });
  for (const shelf of shelves) expect(await index.summary(shelf)).toMatchObject({ updates: 1 });
});
