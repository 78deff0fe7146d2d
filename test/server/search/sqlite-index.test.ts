import { expect, onTestFinished, test } from 'vitest';
import { SqliteIndex } from '../../../server/storage/sqlite/search-index.js';
import { scratchFolder } from '../../support/world.js';
import { checkSearchIndex } from './index-conformance.js';

checkSearchIndex(() => {
  const folder = scratchFolder();
  return () => new SqliteIndex(folder);
});

test('there may be more shards than open files', async () => {
  const index = new SqliteIndex(scratchFolder());
  onTestFinished(() => index.close());
  const shards = Array.from({ length: 70 }, (_, at) => `e/p-${at}`);
  for (const shard of shards) await index.update(shard, undefined, { add: [], remove: [], mark: 'so far' });
  for (const shard of shards) expect(await index.summary(shard)).toMatchObject({ updates: 1 });
});
