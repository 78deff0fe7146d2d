import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDatabase } from '../../support/postgres.js';
import { scratchFolder, startWorld } from '../../support/world.js';
import { program } from './services.mjs';

test('a dump taken from a running node restores whole, and a replica that is ahead of it is refused', async () => {
  const [first, second] = [await scratchDatabase(), await scratchDatabase()];
  const dump = join(scratchFolder(), 'coslate.dump');
  const before = await startWorld({ database: first });
  await before.create(['ann']);
  const ahead = await before.join('ann');
  ahead.private.remember('Prefers oat milk');
  await ahead.recall('milk');
  execFileSync(program('pg_dump'), ['--format=custom', `--file=${dump}`, first]);
  ahead.private.remember('Gave up milk');
  await ahead.recall('milk');
  await before.stop();
  ahead.shared.text('notes').append('unsaved');

  execFileSync(program('pg_restore'), [`--dbname=${second}`, dump]);
  const after = await startWorld({ database: second, port: Number(new URL(before.url).port) });
  await expect(ahead.saved()).rejects.toMatchObject({ code: 'stale', unsaved: [{ content: 'unsaved' }] });
  const ann = await after.join('ann', { token: before.tokens.ann });
  expect(await ann.recall('milk')).toMatchObject([{ text: 'Prefers oat milk' }]);
  await after.admin.createWorkspace('next');
});
