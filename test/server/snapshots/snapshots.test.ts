import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import { removeSnapshotFolder, writeSnapshotFolder } from '../../../server/storage/snapshot/folder.js';
import { parseManifest } from '../../../server/storage/snapshot/manifest.js';
import { withManifest } from '../../support/manifest.js';
import { revisionOf } from '../../support/wire.js';
import { scratchFolder, settle, startWorld, type World } from '../../support/world.js';

type Files = ReadonlyMap<string, Uint8Array>;

const text = (files: Files, path: string) => Buffer.from(files.get(path) ?? []).toString();
const manifestOf = (files: Files) => parseManifest(files.get('manifest.json') ?? new Uint8Array());

/** Every path and byte of a snapshot, with the base64 in its history decoded. */
function everything(files: Files) {
  const raw = [...files.keys()].map((path) => `${path}\n${text(files, path)}`).join('\n');
  return raw.replace(/"bytes":"([^"]*)"/g, (_, base64) => Buffer.from(base64, 'base64').toString());
}

/** A snapshot with one file replaced, and with checksums that agree. */
function altered(files: Files, path: string, content: string | Uint8Array) {
  const { files: _, ...about } = manifestOf(files);
  const others = new Map(files).set(path, Buffer.from(content));
  others.delete('manifest.json');
  return { files: withManifest(about, others) };
}

async function busyWorld() {
  const world = await startWorld();
  await world.create(['writer', 'viewer-quiet'], { teams: { cabal: ['writer', 'viewer-quiet'] } });
  await world.workspace.importMarkdown('# Tides\n\n## Moon\n\nIt pulls.\n');
  const writer = await world.join('writer');
  const quiet = await world.join('viewer-quiet');
  writer.shared.counter('tries').add(2);
  writer.shared.text('notes').append('Tides rise.');
  await writer.saved();
  quiet.private.text('diary').append('private-secret');
  writer.team('cabal').value('plan').set('team-secret');
  await settle(writer, quiet);
  return { world, writer, quiet };
}

async function joinCopy(world: World, member: string) {
  const { token } = await world.admin.workspace('copy').tokens.create(member);
  return world.join(member, { workspace: 'copy', token });
}

test.each([false, true])('a loaded workspace has all the content and no tokens (history: %s)', async (history) => {
  const { world, writer } = await busyWorld();
  const snapshot = await world.workspace.snapshot({ history });
  expect(everything(snapshot.files)).not.toMatch(/"(tokens|loans|scribes)"/);
  const loaded = await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  const copy = world.admin.workspace('copy');

  expect(loaded.epoch).not.toBe(manifestOf(snapshot.files).epoch);
  expect(await copy.tokens.list()).toEqual([]);
  expect(await copy.teams.list()).toEqual(await world.workspace.teams.list());
  for (const partition of ['shared', 'ledger', 'team/cabal', 'private/viewer-quiet']) {
    expect(await copy.read(partition)).toEqual(await world.workspace.read(partition));
  }

  const twin = await joinCopy(world, 'writer');
  expect(twin.shared.doc.clientID).not.toBe(writer.shared.doc.clientID);
  twin.shared.counter('tries').add(1);
  await twin.saved();
  await world.restart();
  expect((await copy.read()).counters.tries).toBe(3);
  await world.admin.loadWorkspace(await copy.snapshot({ history: true }), { as: 'copy-of-copy' });
  expect(await world.admin.workspace('copy-of-copy').read()).toEqual(await copy.read());
});

test('a loaded workspace still knows who wrote what', async () => {
  const world = await startWorld();
  await world.create(['a', 'b']);
  const writers = [await world.join('a'), await world.join('b')];
  for (const [at, writer] of writers.entries()) writer.shared.value('tone').set(at);
  await settle(...writers);
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'copy' });

  const conflicts = (await joinCopy(world, 'a')).shared.value('tone').conflicts();
  expect(conflicts).toEqual(writers[0]?.shared.value('tone').conflicts());
  expect(conflicts[0]?.author).toMatch(/^[ab]$/);
});

test.each([false, true])('without private partitions, no trace of them is left (history: %s)', async (history) => {
  const { world, quiet } = await busyWorld();
  await world.workspace.teams.add('former', ['writer']);
  await world.workspace.teams.delete('former');
  const traces = new RegExp(`-secret|cabal|former|diary|roster|private/|team[/.]|${quiet.private.doc.clientID}`);
  expect(everything((await world.workspace.snapshot({ history })).files)).toMatch(traces);
  const snapshot = await world.workspace.snapshot({ private: false, history });
  expect(everything(snapshot.files)).not.toMatch(traces);

  await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  const twin = await joinCopy(world, 'viewer-quiet');
  expect(twin.shared.text('notes').get()).toBe('Tides rise.');
  twin.private.text('diary').append('new');
  await twin.saved();
  expect((await world.admin.workspace('copy').read('private/viewer-quiet')).texts).toEqual({ diary: 'new' });
});

test('deleted text is in a snapshot only with its history', async () => {
  const { world, writer } = await busyWorld();
  await writer.shared.text('notes').replace('Tides rise.', '…');
  expect(everything((await world.workspace.snapshot()).files)).not.toContain('Tides rise');
  expect(everything((await world.workspace.snapshot({ history: true })).files)).toContain('Tides rise');
});

test('a history with a removed and re-added member loads', async () => {
  const { world } = await busyWorld();
  await world.workspace.members.remove('viewer-quiet');
  await world.workspace.members.add('viewer-quiet');
  const snapshot = await world.workspace.snapshot({ history: true });
  expect(everything(snapshot.files)).not.toContain('private-secret');
  await world.admin.loadWorkspace(snapshot, { as: 'copy' });
  expect((await world.admin.workspace('copy').read('private/viewer-quiet')).texts).toEqual({});
});

test('a snapshot taken during writes holds one revision of every partition', async () => {
  const { world, writer } = await busyWorld();
  let writing = true;
  const writes = (async () => {
    while (writing) {
      writer.transact(() => {
        writer.shared.counter('n').add(1);
        writer.private.counter('n').add(1);
      });
      await writer.saved();
    }
  })();
  for (let round = 0; round < 5; round++) {
    const snapshot = await world.workspace.snapshot({ history: true });
    const count = (partition: string) => JSON.parse(text(snapshot.files, `partitions/${partition}.json`)).counters.n;
    expect(count('shared')).toBe(count('private/writer'));
    await world.admin.loadWorkspace(snapshot, { as: `copy${round}` });
  }
  writing = false;
  await writes;
});

test('claims are void in a loaded workspace, and its fencing numbers go on rising', async () => {
  const { world, writer } = await busyWorld();
  const held = await writer.claim('research', { ttlMs: 3_600_000 });
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'copy' });
  expect((await world.admin.workspace('copy').read('ledger')).maps.claims).toBeUndefined();
  const taken = await (await joinCopy(world, 'writer')).claim('research');
  expect(taken?.fence).toBeGreaterThan(held?.fence ?? Infinity);
});

test.each([true, false])('the past can be read only if the history came along (private: %s)', async (withPrivate) => {
  const { world, writer } = await busyWorld();
  const before = await writer.saved();
  await writer.shared.text('notes').replace('rise', 'fall');
  const notesBefore = async (name: string, history: boolean) => {
    await world.admin.loadWorkspace(await world.workspace.snapshot({ private: withPrivate, history }), { as: name });
    return (await world.admin.workspace(name).call('history.read', { at: before })).state.texts.notes;
  };
  expect(await notesBefore('with', true)).toBe('Tides rise.');
  await expect(notesBefore('without', false)).rejects.toThrow(/history before revision/);
});

test('a pruned log travels from its start', async () => {
  const { world, writer, quiet } = await busyWorld();
  await Promise.all([writer.close(), quiet.close()]);
  const start = await revisionOf(world);
  await world.workspace.prune(start);
  await world.restart();
  await (await world.join('writer')).shared.text('notes').replace('rise', 'fall');

  await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as: 'copy' });
  const copy = world.admin.workspace('copy');
  expect((await copy.read()).texts.notes).toBe('Tides fall.');
  expect((await copy.call('history.read', { at: start })).state.texts.notes).toBe('Tides rise.');
  await expect(copy.call('history.read', { at: start - 1 })).rejects.toMatchObject({ details: { earliest: start } });
});

test('plain Yjs reads a partition file', async () => {
  const { world } = await busyWorld();
  const doc = new Y.Doc();
  Y.applyUpdate(doc, (await world.workspace.snapshot()).files.get('partitions/shared.yjs') ?? new Uint8Array());
  expect(doc.getText('text:notes').toString()).toBe('Tides rise.');
});

test('not even an owner may take a snapshot', async () => {
  const world = await startWorld();
  await world.create(['owner']);
  const headers = { authorization: `Bearer ${world.tokens.owner}` };
  const response = await fetch(`${world.url}/v1/workspaces/job/workspace.snapshot`, { method: 'POST', headers });
  expect(response.status).toBe(403);
});

test('the server refuses a damaged snapshot, and creates nothing', async () => {
  const { world } = await busyWorld();
  const { files } = await world.workspace.snapshot({ history: true });
  const refused = (snapshot: { files: Files }, message: RegExp) =>
    expect(world.admin.loadWorkspace(snapshot, { as: 'copy' })).rejects.toThrow(message);

  for (const [path, bytes] of files) {
    const flipped = bytes.map((byte, at) => (at === bytes.length >> 1 ? byte ^ 1 : byte));
    await refused({ files: new Map(files).set(path, flipped) }, /damaged/);
    await refused({ files: new Map([...files].filter(([other]) => other !== path)) }, /is missing/);
  }
  const shared = files.get('partitions/shared.yjs') ?? new Uint8Array();
  await refused(altered(files, 'partitions/shared.yjs', shared.slice(0, -9)), /not a whole Yjs document/);
  await refused(altered(files, 'directory.json', '[]'), /lacks the partition shared/);
  await refused(altered(files, 'directory.json', '[["tokens","hash",{}]]'), /table that no snapshot holds/);
  await refused(altered(files, 'directory.json', '[["members","x",{"role":"king"}]]'), /role is not valid/);
  await refused(
    altered(files, 'history.jsonl', text(files, 'history.jsonl').split('\n', 2).join('\n')),
    /does not lead/,
  );
  await refused(altered(files, '../outside', 'x'), /not the name of a file in a snapshot/);
  const newer = Buffer.from(text(files, 'manifest.json').replace('"version": 2', '"version": 3'));
  await refused({ files: new Map(files).set('manifest.json', newer) }, /Upgrade Coslate/);
  await expect(world.admin.loadWorkspace({ files })).rejects.toMatchObject({ code: 'already_exists' });
  expect((await world.admin.listWorkspaces()).map(({ name }) => name)).toEqual(['job']);
});

test('a snapshot loads after a checkout has given it CRLF line ends, and a formatter another layout', async () => {
  const { world } = await busyWorld();
  const { files } = await world.workspace.snapshot({ history: true });
  const crlf = (path: string) => Buffer.from(text(files, path).replaceAll('\n', '\r\n'));
  const checkedOut = new Map([...files].map(([path, bytes]) => [path, path.endsWith('.yjs') ? bytes : crlf(path)]));
  checkedOut.set('directory.json', Buffer.from(JSON.stringify(JSON.parse(text(files, 'directory.json')))));
  await world.admin.loadWorkspace({ files: checkedOut }, { as: 'copy' });
  expect(await world.admin.workspace('copy').read()).toEqual(await world.workspace.read());
});

test('a write that fails part of the way leaves no folder', async () => {
  const parent = scratchFolder();
  const clashing = new Map(['a', 'a/b'].map((path) => [path, Buffer.from('x')]));
  await expect(writeSnapshotFolder(join(parent, 'out'), clashing)).rejects.toThrow(/Cannot write a snapshot/);
  expect(readdirSync(parent)).toEqual([]);
});

test('a snapshot that somebody has added to is not deleted', async () => {
  const { world } = await busyWorld();
  const folder = join(scratchFolder(), 'out');
  await writeSnapshotFolder(folder, (await world.workspace.snapshot()).files);
  writeFileSync(join(folder, 'partitions', 'mine.txt'), 'notes');
  expect(await removeSnapshotFolder(folder)).toBe(false);
  expect(existsSync(join(folder, 'manifest.json'))).toBe(true);
});

const listed = (folder: string) => readdirSync(join(folder, 'job')).filter((name) => !name.startsWith('.'));

test('a schedule snapshots a change, and neither a connect, a token nor a restart is one', async () => {
  const folder = scratchFolder();
  const world = await startWorld({ snapshots: { folder, everyMs: 20 } });
  await world.create(['writer']);
  await vi.waitFor(() => expect(listed(folder)).toHaveLength(1), 20_000);

  await (await world.join('writer')).close();
  await world.workspace.tokens.create('writer');
  await world.restart();
  await world.restart();
  expect(listed(folder)).toHaveLength(1);

  (await world.join('writer')).private.value('mood').set('calm');
  await vi.waitFor(() => expect(listed(folder)).toHaveLength(2), 20_000);
});

test("a schedule keeps its last few, and all that is not its own or is a deleted workspace's", async () => {
  const folder = scratchFolder();
  const world = await startWorld({ snapshots: { folder, keep: 2 } });
  await world.create([]);
  await world.restart();
  await world.admin.deleteWorkspace('job');
  await world.create(['first']);
  await writeSnapshotFolder(join(folder, 'job', '20200101T000000Z-r1'), (await world.workspace.snapshot()).files);
  mkdirSync(join(folder, 'job', '20200101T000000Z-r2'));
  const others = listed(folder);

  for (const name of ['a', 'b', 'c', 'd']) {
    await world.workspace.members.add(name);
    await world.restart();
  }
  expect(listed(folder)).toEqual(expect.arrayContaining(others));
  const own = listed(folder).filter((name) => !others.includes(name));
  expect(own.map((name) => name.split('-')[1])).toEqual(['r4', 'r5']);
});

test('a schedule deletes what a crash left of its own snapshots, unless that may still be in progress', async () => {
  const folder = scratchFolder();
  const now = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const spared = [`.${now}-r1.partial-abc123`, '.by-hand.partial-abc123'];
  for (const name of ['.20200101T000000Z-r1.partial-abc123', ...spared])
    mkdirSync(join(folder, 'job', name, 'partitions'), { recursive: true });
  const world = await startWorld({ snapshots: { folder } });
  await world.create([]);
  await world.stop();
  expect(readdirSync(join(folder, 'job')).sort()).toEqual([...spared, ...listed(folder)]);
});
