import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PostgresIndex } from '../../../server/storage/postgres/search-index.js';
import { SqliteIndex } from '../../../server/storage/sqlite/search-index.js';
import { defaultDatabase, onSqlite, POSTGRES } from '../../support/postgres.js';
import { scratchFolder, settle, startWorld, WORKSPACE, workspaceWith } from '../../support/world.js';

/** Lower case and its own stem, so the index's term is the same bytes as the text. */
const MARKER = 'zq7marker9';

function filesIn(folder: string) {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}
const holdsMarker = (file: string) => readFileSync(file).includes(MARKER);
const indexHolds = (data: string) => filesIn(join(data, 'index')).some(holdsMarker);

async function worldWithSpy() {
  const url = await defaultDatabase();
  const index = url ? await PostgresIndex.open({ url }, { vectors: false }) : new SqliteIndex(scratchFolder());
  const update = vi.spyOn(index, 'update');
  const world = await startWorld({ database: url, ...{ index } });
  await world.create(['ann', 'owner']);
  const added = () => update.mock.calls.splice(0).flatMap(([, , { add }]) => add.map(({ passage }) => passage.text));
  return { world, index, added, ann: await world.join('ann') };
}

test('what others keep private changes neither my results nor my scores', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  await world.workspace.teams.add('secret', ['bob']);
  ann.private.remember('merger talks');
  ann.shared.remember('lunch talks at noon');
  const before = await ann.recall('merger talks');

  await bob.refresh();
  for (let at = 0; at < 20; at++) (at % 2 ? bob.private : bob.team('secret')).remember(`merger ${at} ${MARKER}`);
  expect(await bob.recall('merger', { limit: 100 })).toHaveLength(20);

  expect(await ann.recall(`merger talks ${MARKER}`)).toEqual(before);
  for (const name of ['private/bob', 'team/secret', 'team/missing']) {
    await expect(ann.recall('merger', { partitions: [name] })).rejects.toThrow(
      `no partition "${name}" that you may read`,
    );
  }
});

test.each(['member', 'team', 'workspace'])('removing a %s takes its words out of the data folder', async (what) => {
  onSqlite();
  const { world, ann } = await workspaceWith('ann');
  await world.workspace.teams.add('crew', ['ann']);
  await ann.refresh();
  (what === 'team' ? ann.team('crew') : ann.private).remember(MARKER);
  expect(await ann.recall(MARKER)).toHaveLength(1);
  expect(indexHolds(world.data)).toBe(true);
  await ann.close();

  if (what === 'member') await world.workspace.members.remove('ann');
  else if (what === 'team') await world.workspace.teams.delete('crew');
  else await world.admin.deleteWorkspace(WORKSPACE);

  expect(filesIn(world.data).filter(holdsMarker)).toEqual([]);
});

test('a purge erases a forgotten note from the data folder, and the other notes are still found', async () => {
  onSqlite();
  const { world, ann } = await workspaceWith('ann');
  const id = ann.private.remember(`tide ${MARKER}`);
  ann.private.remember('tide kept');
  expect(await ann.recall('tide')).toHaveLength(2);
  ann.private.forget(id);

  await ann.purge(ann.private.name);

  expect(await ann.recall('tide')).toMatchObject([{ text: 'tide kept', author: 'ann' }]);
  expect(filesIn(world.data).filter(holdsMarker)).toEqual([]);
});

test.each(['purge', 'reset', 'removal'])('a %s erases an indexed conversation from the index', async (how) => {
  const { world, index, ann } = await worldWithSpy();
  ann.conversation().append({ role: 'user', content: MARKER }, { role: 'assistant', content: 'Noted.' });
  expect(await ann.search(MARKER)).toHaveLength(2);

  if (how === 'purge') {
    ann.conversation().clear();
    await ann.purge(ann.private.name);
  } else await (how === 'reset' ? ann.call('context.reset', {}) : world.workspace.members.remove('ann'));

  for (const shard of await index.shards('')) expect((await index.postings(shard, MARKER, {})).passages).toBe(0);
  expect(await world.workspace.search(MARKER)).toEqual([]);
});

test('one more turn indexes one passage, and a restart reads only the last turns again', async () => {
  const { world, index, ann, added } = await worldWithSpy();
  const turn = (content: string) => ({ role: 'user', content }) as const;
  ann.conversation().append(...Array.from({ length: 300 }, (_, at) => turn(`tide ${at}`)));
  await ann.search('tide');
  added();
  const held = vi.spyOn(index, 'held');
  ann.conversation().append(turn('moon'));
  await ann.search('unheard');
  expect([added(), held.mock.calls.flatMap(([, items]) => items)]).toEqual([['moon'], ['turn:300:main']]);

  const close = vi.spyOn(index, 'close').mockResolvedValue();
  await world.restart();
  close.mockRestore();
  held.mockClear();
  await ann.search('unheard');
  expect([added(), held.mock.calls.flatMap(([, items]) => items)]).toEqual([[], ['turn:300:main']]);
});

test('recall follows a restore', async () => {
  const { owner } = await workspaceWith('owner');
  const id = owner.shared.remember('early tide');
  await owner.checkpoint('before');
  owner.shared.forget(id);
  owner.shared.remember('late tide');
  expect(await owner.recall('tide')).toMatchObject([{ text: 'late tide' }]);

  await owner.restore('before');

  expect(await owner.recall('tide')).toMatchObject([{ text: 'early tide' }]);
});

test('a partition erased in the middle of indexing does not come back', async () => {
  const { world, index, ann } = await worldWithSpy();
  ann.private.remember(MARKER);
  await ann.close();
  const held = index.held.bind(index);
  vi.spyOn(index, 'held').mockImplementationOnce(async (shard, items) => {
    await world.workspace.members.remove('ann');
    return held(shard, items);
  });

  expect((await world.workspace.call('memory.recall', { query: MARKER })).results).toEqual([]);
  expect(await index.shards('')).toEqual([]);
});

test('only what changed is indexed again, and without waiting for a recall', async () => {
  const { ann, added } = await worldWithSpy();
  const { draft } = ann.article.add('Tides');
  draft.append('First paragraph.\n\nSecond');
  for (let at = 0; at < 250; at++) ann.shared.remember(`note ${at}`);
  await ann.recall('note');
  expect(added()).toHaveLength(253);

  for (const token of [' paragraph', ' grows', '.']) draft.append(token);
  ann.shared.remember('one more');
  const later = await vi.waitUntil(() => {
    const texts = added();
    return texts.length > 0 && texts;
  }, 30_000);
  expect(later.sort()).toEqual(['Second paragraph grows.', 'one more']);
});

test('a step that fails, or that another node overtakes, loses nothing', async () => {
  const { ann, index } = await worldWithSpy();
  ann.private.remember('first tide');
  vi.mocked(index.update).mockRejectedValueOnce(new Error('disk full'));
  await expect(ann.recall('tide')).rejects.toMatchObject({ code: 'internal' });
  expect(await ann.recall('tide')).toHaveLength(1);

  ann.private.remember('second tide');
  vi.mocked(index.update).mockResolvedValueOnce(undefined);
  expect(await ann.recall('tide')).toHaveLength(2);

  await index.drop(await index.shards(''));
  expect(await ann.recall('tide')).toHaveLength(2);
});

test.each(['behind', 'missing', 'damaged at the start', 'damaged inside'])(
  'an index that is %s is put right',
  async (fault) => {
    onSqlite();
    const { world, ann } = await workspaceWith('ann');
    const folder = join(world.data, 'index');
    const old = scratchFolder();
    const forgotten = ann.private.remember('old tide');
    await ann.recall('tide');
    cpSync(folder, old, { recursive: true });
    ann.private.forget(forgotten);
    ann.private.remember('new tide');
    await ann.recall('tide');
    await world.stop();

    if (fault === 'behind') cpSync(old, folder, { recursive: true });
    else if (fault === 'missing') rmSync(folder, { recursive: true });
    else {
      const from = fault === 'damaged inside' ? 8192 : 0;
      for (const file of filesIn(folder)) writeFileSync(file, readFileSync(file).fill(0xab, from));
    }
    await world.restart();

    expect(await ann.recall('tide')).toMatchObject([{ text: 'new tide' }]);
  },
);

test.each(['member', 'workspace'])('an index from before a %s was removed is cleared of it', async (what) => {
  onSqlite();
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  const old = scratchFolder();
  ann.private.remember(MARKER);
  await ann.recall(MARKER);
  await settle(ann, bob);
  cpSync(join(world.data, 'index'), old, { recursive: true });
  await Promise.all([ann.close(), bob.close()]);
  await (what === 'member' ? world.workspace.members.remove('ann') : world.admin.deleteWorkspace(WORKSPACE));
  await world.stop();
  cpSync(old, join(world.data, 'index'), { recursive: true });

  await world.restart();
  if (what === 'member') await world.workspace.call('memory.recall', { query: MARKER });

  expect(indexHolds(world.data)).toBe(false);
});

test('a workspace that is loaded again checks only the notes that are new to the index', async () => {
  const { world, ann } = await workspaceWith('ann');
  const ids = Array.from({ length: 250 }, (_, at) => ann.private.remember(`tide ${at}`));
  await ann.recall('tide');
  ann.private.forget(ids[7] ?? '');
  ann.private.remember('tide late');
  await ann.saved();
  await world.restart();
  const held = vi.spyOn((POSTGRES ? PostgresIndex : SqliteIndex).prototype, 'held');
  onTestFinished(() => held.mockRestore());

  expect(await ann.recall('7 late')).toMatchObject([{ text: 'tide late' }]);
  expect(held.mock.calls.flatMap(([, items]) => items)).toHaveLength(2);
});

test('after the database goes back to a backup, the index follows its new history', async () => {
  onSqlite();
  const { world, ann } = await workspaceWith('ann');
  const backup = join(scratchFolder(), 'coslate.db');
  await ann.close();
  await world.stop();
  cpSync(join(world.data, 'coslate.db'), backup);

  for (const history of ['lost', 'kept']) {
    cpSync(backup, join(world.data, 'coslate.db'));
    await world.restart();
    const again = await world.join('ann');
    for (let at = 0; at < 150; at++) again.private.remember(`${history} ${at}`);
    expect(await again.recall('lost kept 149', { limit: 2 })).toMatchObject([
      { text: `${history} 149` },
      { text: `${history} 148` },
    ]);
    await again.close();
    await world.stop();
  }
});
