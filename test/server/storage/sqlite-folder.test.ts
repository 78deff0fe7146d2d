import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createServer } from '../../../server/index.js';
import { rawStock } from '../../support/stock.js';
import { callAs } from '../../support/wire.js';
import { scratchFolder, startWorld } from '../../support/world.js';

function tamper(data: string, sql: string) {
  const database = new Sqlite(join(data, 'coslate.db'));
  database.exec(sql);
  database.close();
}

test.each([
  ["a partition's bytes", "UPDATE states SET bytes = x'0000' WHERE workspace = 1 AND stream = 'shared'"],
  ["the directory's bytes", "UPDATE states SET bytes = 'text' WHERE workspace = 1 AND stream = '@directory'"],
  ['the whole log', 'DELETE FROM commits WHERE workspace = 1'],
])('damage to %s is reported by that workspace, which can be deleted, and the others work', async (_, sql) => {
  const world = await startWorld();
  await world.create(['ann'], { state: { texts: { notes: 'Tides' } } });
  await world.admin.createWorkspace('other', { state: { texts: { notes: 'Boats' } } });
  await world.stop();
  tamper(world.data, sql);
  await world.restart();

  expect(await callAs(world, 'ann', 'state.read')).toMatchObject({ status: 500, body: { code: 'damaged' } });
  await expect(world.join('ann')).rejects.toMatchObject({ code: 'damaged' });
  expect((await (await rawStock(world, 'ann')).closed()).reason).toContain('"job"');
  expect((await world.admin.workspace('other').read()).texts.notes).toBe('Boats');
  await world.admin.deleteWorkspace('job');
  expect(await world.admin.listWorkspaces()).toMatchObject([{ name: 'other' }]);
});

test('a second server is refused the folder and the port, and a failed start frees its own folder', async () => {
  const world = await startWorld();
  await expect(createServer({ data: world.data, port: 0 })).rejects.toMatchObject({ code: 'in_use' });
  const data = scratchFolder();
  await expect(createServer({ data, port: Number(new URL(world.url).port) })).rejects.toMatchObject({ code: 'in_use' });
  const server = await createServer({ data, port: 0 });
  onTestFinished(() => server.close());
  expect(new URL(server.url).hostname).toBe('127.0.0.1');
  expect(readFileSync(join(data, 'admin.key'), 'utf8').trim()).toBe(server.adminKey);
  for (const file of readdirSync(data)) expect(statSync(join(data, file)).mode & 0o777, file).toBe(0o600);
});

test('a file that is no database, or has a newer format, is refused and left as it is', async () => {
  const [garbage, newer] = [scratchFolder(), scratchFolder()];
  writeFileSync(join(garbage, 'coslate.db'), 'not a database '.repeat(100));
  tamper(newer, 'PRAGMA user_version = 99');
  for (const [data, code] of [
    [garbage, 'damaged'],
    [newer, 'invalid_data'],
  ] as const) {
    const before = readFileSync(join(data, 'coslate.db'));
    await expect(createServer({ data, port: 0 })).rejects.toMatchObject({ code });
    expect(readFileSync(join(data, 'coslate.db')).equals(before)).toBe(true);
  }
});

test("the folder holds no token, and nothing of a removed member's private partition", async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const ann = await world.join('ann');
  ann.private.text('diary').append('SECRET '.repeat(2000));
  await ann.close();
  await world.restart();
  await world.workspace.members.remove('ann');
  await world.stop();
  const disk = readdirSync(world.data)
    .map((file) => readFileSync(join(world.data, file), 'latin1'))
    .join();
  expect(['bob', 'SECRET', 'cos_'].filter((text) => disk.includes(text))).toEqual(['bob']);
});
