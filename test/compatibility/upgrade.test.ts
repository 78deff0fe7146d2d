import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { fileOf, hashOf, isStored, MiB } from '../support/files.js';
import { onSqlite } from '../support/postgres.js';
import { inFile, openStore } from '../support/rows.js';
import { scratchFolder, startWorld } from '../support/world.js';
import { expectStore, expectWorkspace } from './contents.js';
import { copyOf, OPENED, readJson, stopClocks } from './fixtures.js';

const formatOf = (folder: string) => inFile(folder, (sqlite) => sqlite.pragma('user_version', { simple: true }));

/** Runs a program that has `Sqlite`, the built `SqliteStore` and `die`, and expects that to kill it. */
function runUntilKilled(program: string) {
  const source = `
    import Sqlite from 'better-sqlite3';
    import { SqliteStore } from './dist/server/storage/sqlite/store.js';
    const die = () => process.kill(process.pid, 'SIGKILL');
    ${program}`;
  const cwd = join(import.meta.dirname, '../..');
  const { signal, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', source], { cwd });
  expect([signal, stderr.toString()]).toEqual(['SIGKILL', '']);
}

test.each([
  ['between two of its tables', 'sql.slice(0, sql.indexOf("CREATE TABLE blob_parts"))'],
  ['just before it commits', 'sql'],
])('a migration of a 0.1.0 folder that is killed %s is undone, and the next start does it', async (_, done) => {
  const data = copyOf('0.1.0', 'sqlite');
  // A cache of one page makes the open transaction write to the log.
  runUntilKilled(`
    const { exec } = Sqlite.prototype;
    Sqlite.prototype.exec = function (sql) {
      exec.call(this, 'PRAGMA cache_size = 1; PRAGMA cache_spill = 1;' + ${done});
      die();
    };
    new SqliteStore(${JSON.stringify(data)});`);
  expect(await runCli(['check', '--data', data])).toMatchObject({ code: 0 });
  expect(formatOf(data), 'a check does not migrate').toBe(1);

  stopClocks(OPENED);
  onSqlite();
  const world = await startWorld({ data });
  Object.assign(world.tokens, readJson('0.1.0', 'sqlite.tokens.json'));
  await expectWorkspace(world);
  await expectStore(world);
  await world.workspace.documents.upload('new.png', fileOf('new'));
  await world.restart();
  expect(await world.workspace.documents.download('new.png')).toEqual(fileOf('new'));
  await world.stop();
  expect(formatOf(data)).toBe(2);
});

test.each(['half-way', 'once it is whole'])(
  'a server that is killed while it stores a file, %s, leaves none of it',
  async (when) => {
    const data = scratchFolder();
    runUntilKilled(`
    const store = new SqliteStore(${JSON.stringify(data)});
    async function* chunks() {
      for (let part = 0; part < 4; part++) {
        if (part === 2 && ${when === 'half-way'}) die();
        yield Buffer.alloc(${MiB}, '<killed>');
      }
    }
    await store.hold({ hash: '${hashOf(Buffer.alloc(4 * MiB, '<killed>'))}', size: ${4 * MiB} }, chunks());
    die();`);
    expect(isStored({ data }, 'killed')).toBe(true);
    openStore(data);
    expect(isStored({ data }, 'killed')).toBe(false);
  },
);
