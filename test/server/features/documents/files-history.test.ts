import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliFor, runCli } from '../../../support/cli.js';
import { fileOf, hashOf, isStored, MiB } from '../../../support/files.js';
import { onSqlite } from '../../../support/postgres.js';
import { inFile } from '../../../support/rows.js';
import { ADMIN_KEY, scratchFolder, startWorld, workspaceWith } from '../../../support/world.js';

const NOT_FOUND = { code: 'not_found' };

test('a view of the past, a restore and a revert give back earlier bytes', async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  const { documents } = owner.shared;
  owner.shared.document('plan.md').append('then');
  await documents.upload('b.png', fileOf('b'));
  const { revision } = await documents.upload('a.png', fileOf('one'));
  const spoil = async () => {
    await rogue.shared.documents.upload('a.png', fileOf('two'));
    await rogue.shared.documents.upload('c.png', fileOf('c'));
    await rogue.shared.documents.delete('b.png');
    await rogue.call('text.append', { path: 'plan.md', text: ' and now' });
  };
  const expectAsBefore = async (of: typeof documents) => {
    expect(of.list().map(({ path }) => path)).toEqual(['a.png', 'b.png', 'plan.md']);
    expect([await of.download('a.png'), await of.download('b.png')]).toEqual([fileOf('one'), fileOf('b')]);
    expect(Buffer.from(await of.download('plan.md')).toString()).toBe('then');
  };

  await spoil();
  const past = (await owner.at(revision)).shared.documents;
  await expectAsBefore(past);
  await expect(past.upload('d.png', fileOf('d'))).rejects.toMatchObject({ code: 'forbidden' });
  await owner.restore(revision);
  await expectAsBefore(documents);
  const since = owner.revision;
  await spoil();
  await owner.revert('rogue', since);
  await expectAsBefore(documents);
});

test('a prune takes exactly the bytes that no kept revision or checkpoint names', async () => {
  const { world, owner } = await workspaceWith('owner');
  const { documents } = owner.shared;
  await documents.upload('a.png', fileOf('checkpointed'));
  await owner.checkpoint('kept');
  await documents.upload('a.png', fileOf('replaced'));
  const { hash: brief } = await documents.upload('a.png', fileOf('named again'));
  await documents.upload('a.png', fileOf('at the point'));
  for (const name of ['deleted', 'undeleted']) {
    await documents.upload(name, fileOf(name));
    await documents.delete(name);
  }
  const point = owner.revision;
  await owner.call('document.upload', { path: 'a.png', hash: brief });
  await documents.upload('a.png', fileOf('present'));
  await documents.undelete('undeleted');
  await documents.delete('undeleted', { discard: true });

  const all = ['checkpointed', 'replaced', 'named again', 'at the point', 'deleted', 'undeleted', 'present'];
  await world.workspace.prune(point);
  expect(all.filter((seed) => !isStored(world, seed))).toEqual(['replaced', 'deleted']);
  await expect(documents.undelete('deleted')).rejects.toMatchObject({ message: expect.stringMatching(/pruned/) });
  await world.workspace.prune(await owner.refresh());
  expect(all.filter((seed) => isStored(world, seed))).toEqual(['checkpointed', 'present']);
  await owner.restore('kept');
  expect(await documents.download('a.png')).toEqual(fileOf('checkpointed'));
});

test('a purge erases what was replaced or deleted, and keeps what shows', async () => {
  const { world, owner } = await workspaceWith('owner');
  const { documents } = owner.shared;
  const { hash } = await documents.upload('a.png', fileOf('replaced', 3 * MiB));
  await documents.upload('a.png', fileOf('shown'));
  await documents.upload('b.png', fileOf('deleted'));
  await documents.upload('c.png', fileOf('also private'));
  await owner.private.documents.copy('c.png', 'c.png', { from: 'shared' });
  for (const path of ['b.png', 'c.png']) await documents.delete(path);

  await owner.purge('shared');
  expect(['replaced', 'deleted', 'shown'].map((seed) => isStored(world, seed))).toEqual([false, false, true]);
  expect(await documents.download('a.png')).toEqual(fileOf('shown'));
  for (const gone of [hash, hashOf(fileOf('also private'))])
    await expect(documents.download('a.png', { hash: gone })).rejects.toMatchObject(NOT_FOUND);
  expect(await owner.private.documents.download('c.png')).toEqual(fileOf('also private'));
});

test('the end of a context, a member, a team or a workspace erases its files', async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob'], { teams: { inner: ['ann'] } });
  const { documents, members, teams } = world.workspace;
  const ann = await world.join('ann');
  const ends = {
    'private/ann': () => ann.reset(),
    'private/bob': () => members.remove('bob'),
    'team/inner': () => teams.delete('inner'),
    shared: () => world.admin.deleteWorkspace('job'),
  };
  for (const partition of Object.keys(ends)) await documents.upload('a.bin', fileOf(partition, MiB), { partition });
  for (const [partition, end] of Object.entries(ends)) {
    expect(isStored(world, partition), partition).toBe(true);
    await end();
    expect(isStored(world, partition), partition).toBe(false);
    if (partition === 'private/bob') await members.add('bob');
    const hash = hashOf(fileOf(partition, MiB));
    await expect(documents.download('a.bin', { partition, hash })).rejects.toMatchObject(NOT_FOUND);
  }
});

test('a fork has the files of its point and no others, and keeps them when its original goes', async () => {
  const { world, ann } = await workspaceWith('ann');
  await ann.private.documents.upload('mine.png', fileOf('mine'));
  await ann.shared.documents.upload('a.png', fileOf('earlier'));
  const { revision } = await ann.shared.documents.upload('a.png', fileOf('then'));
  await ann.shared.documents.upload('a.png', fileOf('later'));
  await world.admin.forkWorkspace('job', 'whole', { at: revision });
  await world.admin.forkWorkspace('job', 'public', { private: false });
  await world.admin.deleteWorkspace('job');

  const [whole, open] = ['whole', 'public'].map((name) => world.admin.workspace(name).documents);
  expect([await whole.download('a.png'), await open.download('a.png')]).toEqual([fileOf('then'), fileOf('later')]);
  expect(await whole.download('mine.png', { partition: 'private/ann' })).toEqual(fileOf('mine'));
  await world.admin.deleteWorkspace('whole');
  expect(['earlier', 'then', 'mine', 'later'].filter((seed) => isStored(world, seed))).toEqual(['later']);
});

async function withDocuments() {
  const { world, ann } = await workspaceWith('ann');
  const { revision } = await ann.shared.documents.upload('shots/a.png', fileOf('earlier'));
  await ann.shared.documents.upload('shots/a.png', fileOf('large', MiB + 1));
  await ann.shared.documents.upload('empty.bin', new Uint8Array());
  await ann.shared.documents.upload('lines.bin', Buffer.from('one\ntwo\n'));
  await ann.private.documents.upload('mine.png', fileOf('mine'));
  ann.shared.document('notes/plän.md').append('Sail.\n');
  ann.shared.document('.git/config').append('[core]');
  ann.shared.text('a: b').append('freely named');
  await ann.shared.documents.create('gone.md', 'deleted');
  await ann.shared.documents.delete('gone.md');
  return { world, revision };
}

test('a snapshot holds every document as an ordinary file, and loads on another server', async () => {
  const { world, revision } = await withDocuments();
  const [plain, full] = [await world.workspace.snapshot(), await world.workspace.snapshot({ history: true })];
  const paths = ({ files }) => [...files.keys()].filter((path) => /^(documents|blobs)\//.test(path)).sort();
  const documents = [
    'documents/private/ann/mine.png',
    'documents/shared/.git~~000000000000/config',
    'documents/shared/a%3A b',
    'documents/shared/empty.bin',
    'documents/shared/lines.bin',
    'documents/shared/notes/plän.md',
    'documents/shared/shots/a.png',
  ];
  expect([paths(plain), paths(full)]).toEqual([documents, [`blobs/${hashOf(fileOf('earlier'))}`, ...documents]]);
  expect(Buffer.from(plain.files.get('documents/shared/notes/plän.md')).toString()).toBe('Sail.\n');
  const large = hashOf(fileOf('large', MiB + 1));
  expect(hashOf(plain.files.get('documents/shared/shots/a.png'))).toBe(large);

  const other = await startWorld();
  for (const [as, snapshot] of Object.entries({ plain, full })) {
    await other.admin.loadWorkspace(snapshot, { as });
    const loaded = other.admin.workspace(as).documents;
    expect(hashOf(await loaded.download('shots/a.png'))).toBe(large);
    expect(await loaded.download('mine.png', { partition: 'private/ann' })).toEqual(fileOf('mine'));
    expect(await loaded.download('empty.bin')).toEqual(new Uint8Array());
  }
  await other.admin.workspace('full').restore(revision);
  expect(await other.admin.workspace('full').documents.download('shots/a.png')).toEqual(fileOf('earlier'));
  for (const name of ['plain', 'full']) await other.admin.deleteWorkspace(name);
  expect(isStored(other, 'large')).toBe(false);
});

test('a snapshot whose documents were changed, or that is over the quota, is refused and leaves nothing', async () => {
  const { world } = await withDocuments();
  const folder = join(scratchFolder(), 'snapshot');
  expect(await cliFor(world.url, ADMIN_KEY)('snapshot', 'job', folder)).toMatchObject({ code: 0 });
  const other = await startWorld();
  const load = () => cliFor(other.url, ADMIN_KEY)('load', folder);
  for (const [path, text] of [
    ['notes/plän.md', 'Stay.\n'],
    ['lines.bin', 'one\r\ntwo\r\n'],
  ]) {
    const file = join(folder, 'documents/shared', path);
    const before = readFileSync(file);
    writeFileSync(file, text);
    expect(await load()).toMatchObject({ code: 1, stderr: expect.stringContaining(`${path}" does not match`) });
    writeFileSync(file, before);
  }
  expect(isStored(other, 'large')).toBe(false);
  writeFileSync(join(folder, 'documents/shared/notes/plän.md'), 'Sail.\r\n');
  expect(await load()).toMatchObject({ code: 0 });

  const small = await startWorld({ limits: { storedBytes: MiB } });
  await expect(small.admin.loadWorkspace(await world.workspace.snapshot())).rejects.toMatchObject({
    code: 'too_large',
  });
});

test('a damaged file is reported and never served, and uploading it again mends it', async () => {
  onSqlite();
  const { world, ann } = await workspaceWith('ann');
  const [small, large] = [fileOf('small'), fileOf('large', MiB)];
  await ann.shared.documents.upload('small.bin', small);
  await ann.shared.documents.upload('large.bin', large);
  await world.stop();
  inFile(world.data, (sqlite) =>
    sqlite.exec("UPDATE blob_parts SET bytes = x'00' WHERE at > 0 OR length(bytes) = 2000"),
  );
  const checked = await runCli(['check', '--data', world.data]);
  expect([checked.code, checked.stdout]).toEqual([1, expect.stringMatching(/a part of the file/)]);

  await world.restart();
  const { documents } = world.workspace;
  await expect(documents.download('small.bin')).rejects.toMatchObject({ code: 'damaged' });
  await expect(documents.download('large.bin')).rejects.toMatchObject({ code: 'unavailable' });
  await documents.upload('again.bin', large);
  expect(hashOf(await documents.download('large.bin'))).toBe(hashOf(large));
});
