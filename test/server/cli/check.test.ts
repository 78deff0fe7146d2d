import { cpSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { checkStore } from '../../../server/engine/check.js';
import { Contents } from '../../../server/engine/contents/contents.js';
import { SqliteStore } from '../../../server/storage/sqlite/store.js';
import { refusal, runCli } from '../../support/cli.js';
import { scratchFolder, startWorld, WORKSPACE } from '../../support/world.js';

/** A stopped server's folder, with full states, an erased partition, a pruned copy and a copy without history. */
async function usedFolder() {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const ann = await world.join('ann');
  for (let n = 0; n < 6; n++) {
    ann.shared.list('pages').push(`${n}`.repeat(15_000));
    ann.private.counter('n').add(1);
    await ann.saved();
    if (n === 1) await ann.checkpoint('early');
  }
  await ann.close();
  await world.workspace.call('member.remove', { name: 'bob' });
  await world.workspace.members.add('bob');
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'plain' });
  const { revision } = await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), {
    as: 'pruned',
  });
  await world.admin.workspace('pruned').call('history.prune', { before: revision - 2 });
  await world.stop();
  return { world, data: world.data, file: join(world.data, 'coslate.db') };
}

function tamper(file: string, sql: string) {
  const database = new Sqlite(file);
  database.exec(sql);
  database.close();
}

test('check passes sound data, and names the workspace, part and revision of damage', async () => {
  const { world, data, file } = await usedFolder();
  const check = (...args: string[]) => runCli(['check', '--data', data, ...args]);
  expect(await check()).toMatchObject({ code: 0, stdout: expect.stringContaining('3 workspaces. Nothing is damaged') });

  tamper(
    file,
    `UPDATE entries SET bytes = zeroblob(9) WHERE workspace = 1 AND stream = 'shared' AND revision = 3;
     DELETE FROM states WHERE workspace = 1 AND stream = 'private/ann';
     DELETE FROM entries WHERE workspace = 1 AND stream = 'private/ann' AND revision = 4`,
  );
  const before = readFileSync(file);
  const { code, stdout, stderr } = await check();
  expect(stdout.split('\n').filter((line) => !line.includes('sound'))).toEqual([
    'job: damage in the history of shared: the checksum of shared at revision 3 does not match',
    'job: damage in private/ann: private/ann at revision 4 is missing',
    '',
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('1 of 3 workspaces')]);
  expect(readFileSync(file).equals(before)).toBe(true);
  expect(JSON.parse((await check('plain', '--json')).stdout)).toMatchObject({ file: [], workspaces: [{ damage: [] }] });

  await world.restart();
  await expect(world.admin.workspace(WORKSPACE).read()).rejects.toMatchObject({ code: 'damaged' });
  expect((await world.admin.workspace('plain').read()).lists.pages).toHaveLength(6);
  expect(await check()).toMatchObject(refusal(/in use/));
});

test('a file that is cut short, emptied or something else is refused and left as it is', async () => {
  const { data, file } = await usedFolder();
  for (const spoil of [
    () => truncateSync(file, 30_000),
    () => writeFileSync(file, 'Not a database.'.repeat(99)),
    () => truncateSync(file),
  ]) {
    spoil();
    const before = readFileSync(file);
    expect(() => new SqliteStore(data)).toThrow(/database is damaged.*Restore/);
    expect(readFileSync(file).equals(before)).toBe(true);
  }
});

test('whichever page of the file is wiped, check finds it, and a load gives everything or an error', async () => {
  const { data, file } = await usedFolder();
  const whole = readFileSync(file);
  async function open(folder: string) {
    const store = new SqliteStore(folder, { scrub: false });
    try {
      let sound = store.faults().length === 0;
      for await (const { damage } of checkStore(store)) sound &&= damage.length === 0;
      const load = async () => {
        const log = await store.open(WORKSPACE);
        const contents = await Contents.load(log, log.workspace.head);
        return ['shared', 'ledger', 'private/ann']
          .map((name) => Buffer.from(contents.document(name).encode()).toString('hex'))
          .join();
      };
      return { sound, loaded: await load().catch(({ code }) => code) };
    } finally {
      await store.close();
    }
  }
  const clean = await open(data);
  const copy = scratchFolder();
  cpSync(data, copy, { recursive: true });
  for (let start = 0; start < whole.length; start += 4096) {
    const wiped = Buffer.from(whole).fill(0, start, start + 4096);
    if (wiped.equals(whole)) continue;
    writeFileSync(join(copy, 'coslate.db'), wiped);
    const { sound, loaded } = await open(copy).catch(({ code }) => ({ sound: false, loaded: code }));
    expect([sound, loaded === clean.loaded || loaded], `at byte ${start}`).toEqual([
      false,
      loaded === clean.loaded || 'damaged',
    ]);
  }
});
