import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { VERSION } from '../../server/base/version.js';
import { SqliteStore } from '../../server/storage/sqlite/store.js';
import { cliFor, runCli } from '../support/cli.js';
import { ADMIN_KEY, scratchFolder, settle, startWorld } from '../support/world.js';
import { expectStore, expectWorkspace, expectWritable } from './contents.js';
import { copyOf, OPENED, releases, serveFolder, stopClocks, storageIn } from './fixtures.js';

test('this release has fixtures', () => {
  expect(releases(), 'run "npm run fixtures"').toContain(VERSION);
});

function schemaOf(folder: string) {
  const database = new Sqlite(join(folder, 'coslate.db'));
  const tables = database.prepare('SELECT sql FROM sqlite_schema WHERE sql NOTNULL ORDER BY name').pluck().all();
  const version = database.pragma('user_version', { simple: true });
  database.close();
  // A table that was altered is laid out differently from one that was made so.
  return { version, tables: tables.map((sql) => sql.match(/\w+/g).join(' ')) };
}

describe.each(releases())('what %s wrote', (release) => {
  test('a data folder opens whole, and takes more writes', async () => {
    const world = await serveFolder(release);
    await expectWorkspace(world);
    await expectStore(world);
    await expectWritable(world);
  });

  test('a data folder passes "coslate check"', async () => {
    const { code, stdout } = await runCli(['check', '--data', copyOf(release, 'sqlite')]);
    const count = release === '0.1.0' ? 6 : 8;
    expect([code, stdout]).toEqual([0, expect.stringContaining(`Checked ${count} workspaces. Nothing is damaged.`)]);
  });

  test('a data folder, once opened, has the schema of a new one', async () => {
    const [old, fresh] = [copyOf(release, 'sqlite'), scratchFolder()];
    for (const folder of [old, fresh]) await new SqliteStore(folder).close();
    expect(schemaOf(old), 'a changed schema needs a migration').toEqual(schemaOf(fresh));
  });

  test('a snapshot loads whole with its history, and takes more writes', async () => {
    stopClocks(OPENED);
    const world = await startWorld();
    expect(await cliFor(world.url, ADMIN_KEY)('load', copyOf(release, 'snapshot'))).toMatchObject({ code: 0 });
    for (const { name } of await world.workspace.members.list())
      world.tokens[name] = (await world.workspace.tokens.create(name)).token;
    await expectWorkspace(world);
    await expectWritable(world);
  });

  test("a replica's storage opens with the server down, and its unsaved writes land later", async () => {
    const storage = storageIn(release, 'replica.storage.json');
    const world = await serveFolder(release);
    await world.stop();

    const human = await world.join('human', { storage });
    expect([human.status, human.hasUnsaved, human.article.topic]).toEqual(['offline', true, 'Marées']);
    expect(human.shared.text('notes').get()).toBe('Tides rise. Boats leave 🚤. Écrit hors ligne.');
    await world.restart();
    const writer = await world.join('writer');
    await settle(human, writer);

    expect(writer.shared.text('notes').blame().at(-1)).toMatchObject({ text: ' Écrit hors ligne.', author: 'human' });
    expect((await world.workspace.read('private/human')).values.mood).toBe('hopeful');
  });
});
