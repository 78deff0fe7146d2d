import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { connectThrough } from '../../client/connect.js';
import { connect } from '../../client/index.js';
import { type Dial, systemDial } from '../../client/replica/dial.js';
import { systemRuntime } from '../../client/replica/runtime.js';
import { VERSION } from '../../server/base/version.js';
import { createServer } from '../../server/index.js';
import { cliFor, refusal, runCli } from '../support/cli.js';
import { storageOf } from '../support/storage.js';
import { revisionOf } from '../support/wire.js';
import { ADMIN_KEY, scratchFolder, startWorld, WORKSPACE } from '../support/world.js';
import { bytesIn, copyOf, readJson, serveFolder } from './fixtures.js';

const UPGRADE = /has format 99, and this release reads up to \d+\. Upgrade Coslate/;
const refused = { code: 'invalid_data', message: expect.stringMatching(UPGRADE) };

function raiseManifest(snapshot: string) {
  const file = join(snapshot, 'manifest.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), version: 99 }));
}

/** A data folder that a later release has upgraded. If that was killed, only the write-ahead log says so. */
function upgradedFolder(ending: string) {
  const [folder, killed] = [copyOf(VERSION, 'sqlite'), scratchFolder()];
  const database = new Sqlite(join(folder, 'coslate.db'));
  database.pragma('locking_mode = EXCLUSIVE');
  if (ending.includes('another journal')) database.pragma('journal_mode = DELETE');
  database.exec("INSERT INTO chores VALUES ('rewrite'); ALTER TABLE commits RENAME TO log; PRAGMA user_version = 99");
  cpSync(folder, killed, { recursive: true });
  database.close();
  return ending === 'was killed' ? killed : folder;
}

test.each(['stopped', 'was killed', 'uses another journal'])(
  'the data folder of a later release that %s is refused, and no file in it changes',
  async (ending) => {
    const data = upgradedFolder(ending);
    const before = bytesIn(data);
    await expect(createServer({ data, port: 0 })).rejects.toMatchObject(refused);
    for (const command of [['serve', '--port', '0'], ['check']])
      expect(await runCli([...command, '--data', data])).toEqual(refusal(UPGRADE));
    expect(Object.keys(bytesIn(data))).toEqual(Object.keys(before));
    expect(Object.entries(bytesIn(data)).filter(([path, bytes]) => bytes !== before[path]).length).toBe(0);
  },
);

test("a later release's record of its address is refused", async () => {
  const data = scratchFolder();
  writeFileSync(join(data, 'server.json'), '{ "version": 99, "socket": "elsewhere" }');
  expect(await runCli(['export', WORKSPACE, '--data', data])).toEqual(refusal(UPGRADE));
});

test('a search index of another format is built again', async () => {
  const world = await serveFolder(VERSION);
  await world.stop();
  const shards = Object.keys(bytesIn(world.data)).filter((path) => path.startsWith('index'));
  expect(shards).not.toEqual([]);
  for (const shard of shards)
    new Sqlite(join(world.data, shard)).exec('DROP TABLE bodies; PRAGMA user_version = 99').close();
  await world.restart();
  expect(await (await world.join('writer')).recall('milk')).toMatchObject([{ text: 'Prefers oat milk in her café' }]);
});

test("a later release's snapshot is refused, and makes no workspace", async () => {
  const [world, snapshot] = [await startWorld(), copyOf(VERSION, 'snapshot')];
  raiseManifest(snapshot);
  const before = bytesIn(snapshot);
  expect(await cliFor(world.url, ADMIN_KEY)('load', snapshot)).toEqual(refusal(UPGRADE));
  expect([await world.admin.listWorkspaces(), bytesIn(snapshot)]).toEqual([[], before]);
});

test("a schedule never deletes a later release's snapshot", async () => {
  const folder = scratchFolder();
  const world = await startWorld({ snapshots: { folder, keep: 1 } });
  await world.create(['ann']);
  await world.restart();
  const parent = join(folder, WORKSPACE);
  const snapshot = join(parent, readdirSync(parent)[0]);
  raiseManifest(snapshot);
  const before = bytesIn(snapshot);
  await world.workspace.members.add('bob');
  await world.stop();
  expect([readdirSync(parent).length, bytesIn(snapshot)]).toEqual([2, before]);
});

test.each(['writer', 'revoked'])(
  "a later release's replica storage is refused and kept, with the token %s",
  async (member) => {
    const world = await serveFolder(VERSION);
    const stored = [...Object.keys(readJson(VERSION, 'replica.storage.json')), 'v99/unsaved'];
    const before = new Map(stored.map((key) => [key, Uint8Array.of(9, 9)]));
    const records = new Map(before);
    const options = { url: world.url, workspace: WORKSPACE, token: world.tokens[member], storage: storageOf(records) };
    await expect(connect(options)).rejects.toMatchObject(refused);
    expect(records).toEqual(before);
  },
);

test('a replica that speaks only another protocol is told so once, and one that offers both is served', async () => {
  const [world, dial] = [await serveFolder(VERSION), await systemDial()];
  const revision = await revisionOf(world);
  let attempts = 0;
  const joinOffering = (change: (protocols: string[]) => string[]) => {
    const offering: Dial = (url, protocols, events) => {
      attempts++;
      return dial(url, change(protocols), events);
    };
    return connectThrough(offering, systemRuntime, {
      url: world.url,
      workspace: WORKSPACE,
      token: world.tokens.writer,
    });
  };

  await expect(joinOffering(([, token]) => ['coslate.v99', token])).rejects.toMatchObject({
    code: 'malformed',
    message: expect.stringContaining('Use a matching release of Coslate'),
  });
  expect([attempts, await revisionOf(world)]).toEqual([1, revision]);

  const writer = await joinOffering((protocols) => ['coslate.v99', ...protocols]);
  expect(writer.article.topic).toBe('Marées');
  await writer.close();
});
