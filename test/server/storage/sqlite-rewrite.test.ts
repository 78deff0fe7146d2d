import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Database } from '../../../server/storage/sqlite/database.js';
import { scratchFolder } from '../../support/world.js';

const MARKER = 'zq7secretmarker';
const MIB = 2 ** 20;
const sizeOf = (folder: string) => statSync(join(folder, 'coslate.db')).size;
const tracesIn = (folder: string) =>
  readdirSync(folder).filter((file) => readFileSync(join(folder, file)).includes(MARKER));

test('erased rows are zeroed at once, and their room is given back at the next stop, or start after a crash', async () => {
  const [folder, crashed] = [scratchFolder(), scratchFolder()];
  const database = new Database(folder);
  const insert = (stream: string, bytes: Uint8Array) =>
    database.run('INSERT INTO states VALUES (1, ?, 1, 0, 0, ?)', stream, bytes);
  await database.transaction(() => {
    insert('kept', Buffer.alloc(33 * MIB));
    insert('erased', Buffer.alloc(2 * MIB, MARKER));
  });
  expect(tracesIn(folder)).not.toEqual([]);
  await database.transaction(() => {
    database.run("DELETE FROM states WHERE stream = 'erased'");
    database.erased();
  });
  expect(tracesIn(folder)).toEqual([]);
  expect(sizeOf(folder)).toBeGreaterThan(35 * MIB);

  cpSync(folder, crashed, { recursive: true });
  database.close();
  expect(sizeOf(folder)).toBeLessThan(34 * MIB);
  const restarted = new Database(crashed);
  expect(sizeOf(crashed)).toBeLessThan(34 * MIB);
  expect(restarted.all('SELECT stream FROM states')).toEqual([{ stream: 'kept' }]);
  restarted.close();
}, 30_000);
