import { existsSync, readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { SnapshotPiece, SnapshotProgress } from '../../../client/index.js';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { indentedJson } from '../../../server/snapshots/json.js';
import { parseManifest } from '../../../server/storage/snapshot/manifest.js';
import type { Store } from '../../../server/storage/store.js';
import { SNAPSHOT_STREAM } from '../../../shared/protocol/snapshot-stream.js';
import { cliFor, spawnCli } from '../../support/cli.js';
import { withManifest } from '../../support/manifest.js';
import { onSqlite } from '../../support/postgres.js';
import { startRelay } from '../../support/relay.js';
import { everyByteIn } from '../../support/rows.js';
import { until } from '../../support/stock.js';
import { watchedStore } from '../../support/watched-store.js';
import { ADMIN_KEY, scratchFolder, startWorld, type World, type WorldOptions } from '../../support/world.js';

type Files = ReadonlyMap<string, Uint8Array>;

/** A workspace of some megabytes, in several partitions and commits. */
async function largeWorld(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['ann', 'bob']);
  for (const name of ['ann', 'bob']) {
    const me = await world.join(name);
    me.private.text('draft').append(`${name} 😀 `.repeat(60_000));
    await me.saved();
    me.shared.list('pages').push(...Array.from({ length: 300 }, (_, page) => ({ page, text: name.repeat(300) })));
    await me.close();
  }
  return world;
}

const post = (world: World, path: string, body: string, headers: object = {}) =>
  fetch(`${world.url}/v1/${path}`, {
    method: 'POST',
    body,
    headers: { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json', ...headers },
  });

async function* piecesOf(files: Files, length = Infinity): AsyncGenerator<SnapshotPiece> {
  for (const [path, bytes] of files)
    for (let at = 0; at === 0 || at < bytes.length; at += length)
      yield { path, bytes: bytes.subarray(at, at + length) };
}

const namesIn = async ({ admin }: World) => (await admin.listWorkspaces()).map(({ name }) => name);

async function expectCopy(world: World, name = 'copy') {
  for (const partition of ['shared', 'private/ann', 'private/bob']) {
    const [copy, original] = [await world.admin.workspace(name).read(partition), await world.workspace.read(partition)];
    expect(JSON.stringify(copy) === JSON.stringify(original), partition).toBe(true);
  }
}

test('a snapshot that is larger than any request may be is taken and loaded, with progress', async () => {
  const world = await largeWorld({ limits: { adminBodyBytes: 10_000 } });
  const [cli, folder] = [cliFor(world.url, ADMIN_KEY), join(scratchFolder(), 'out')];
  const taken = await cli('snapshot', 'job', folder, '--history', '--json');
  const loaded = await cli('load', folder, '--as', 'copy', '--json');

  expect([JSON.parse(taken.stdout).workspace, JSON.parse(loaded.stdout).workspace]).toEqual(['job', 'copy']);
  expect(taken.stderr).toMatch(/^Writing partitions: 0%.*Writing partitions: 100% of \d\.\d MB\n$/s);
  expect(loaded.stderr).toMatch(/Sending: 100%.*checksums: 100%.*content: 100%.*Storing: 100%/s);
  await expectCopy(world);

  truncateSync(join(folder, 'history.jsonl'), 100_000);
  expect(await cli('load', folder, '--as', 'broken')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"history.jsonl" does not match its checksum'),
  });
  expect(await namesIn(world)).toEqual(['copy', 'job']);
}, 60_000);

test('a snapshot flows from one server into another, and each step reports up to its end', async () => {
  const [from, to] = [await largeWorld(), await startWorld()];
  const last = new Map<string, SnapshotProgress>();
  const onProgress = (progress: SnapshotProgress) => void last.set(progress.step, progress);
  const load = (pieces: AsyncIterable<SnapshotPiece>) =>
    to.admin.loadWorkspace({ pieces: () => pieces }, { onProgress });

  const revision = await from.workspace.streamSnapshot(load, { history: true, onProgress });
  expect([...last.keys()]).toEqual(['partitions', 'history', 'checksums', 'checking', 'storing']);
  expect([...last.values()].filter(({ done, total }) => done !== total)).toEqual([]);
  expect(await to.admin.listWorkspaces()).toMatchObject([{ name: 'job', revision: revision + 1 }]);
  expect((await to.workspace.read()).lists.pages).toHaveLength(600);
});

test('the JSON form of both operations still works, with the same files as the stream', async () => {
  const world = await largeWorld();
  const { files } = await (await post(world, 'workspaces/job/workspace.snapshot', '{"history":true}')).json();
  const listed = (bytes: Uint8Array) => parseManifest(bytes).files;
  expect(listed(Buffer.from(files.at(-1).base64, 'base64'))).toEqual(
    listed((await world.workspace.snapshot({ history: true })).files.get('manifest.json')),
  );
  expect((await post(world, 'workspace.load', JSON.stringify({ files, name: 'copy' }))).status).toBe(200);
  await expectCopy(world);
});

test('a load whose source breaks off gives that error, and may be cut into pieces anywhere', async () => {
  const world = await startWorld();
  await world.create([], { topic: 'Tides' });
  const { files } = await world.workspace.snapshot({ history: true });
  async function* breaking() {
    yield* piecesOf(new Map([...files].slice(0, 3)));
    throw new Error('the disk was pulled');
  }
  await expect(world.admin.loadWorkspace({ pieces: breaking }, { as: 'copy' })).rejects.toThrow('the disk was pulled');
  expect(await namesIn(world)).toEqual(['job']);
  await world.admin.loadWorkspace({ pieces: () => piecesOf(files, 7) }, { as: 'copy' });
  expect(await world.admin.workspace('copy').exportMarkdown()).toBe(await world.workspace.exportMarkdown());
});

test('a load that is given up while it is being stored leaves nothing, and holds up nobody', async () => {
  onSqlite();
  const source = await largeWorld();
  const snapshot = await source.workspace.snapshot({ history: true });
  const giveUp = new AbortController();
  let ended = false;
  function wrapStore(store: Store) {
    const create = store.create.bind(store);
    store.create = ({ earlier, ...workspace }, storedAnswer) => {
      if (!earlier) return create(workspace, storedAnswer);
      async function* interrupted() {
        for await (const part of earlier) {
          yield part;
          if (giveUp.signal.aborted) continue;
          await world.admin.createWorkspace('meanwhile');
          expect(everyByteIn(world.data).includes('annannann')).toBe(true);
          giveUp.abort();
          await namesIn(world);
        }
      }
      return create({ ...workspace, earlier: interrupted() }, storedAnswer).finally(() => (ended = true));
    };
    return store;
  }
  const world = await startWorld({ wrapStore });
  await expect(world.admin.loadWorkspace(snapshot, { signal: giveUp.signal })).rejects.toMatchObject({
    code: 'aborted',
  });
  await until(() => ended);
  expect([await namesIn(world), everyByteIn(world.data).includes('annannann')]).toEqual([['meanwhile'], false]);
});

test.each(['SIGINT', 'SIGTERM'] as const)('a snapshot that %s interrupts leaves no file behind', async (signal) => {
  const world = await startWorld();
  await world.create([], { state: { texts: { notes: 'x'.repeat(1_000_000) } } });
  const [relay, cwd] = [await startRelay(world.url), scratchFolder()];
  relay.slow();
  const env = { COSLATE_URL: relay.url, COSLATE_ADMIN_KEY: ADMIN_KEY };
  const command = spawnCli(['snapshot', 'job', 'backup'], { cwd, env });
  await until(() => {
    relay.trickle(1000);
    return readdirSync(cwd).length > 0;
  });
  expect([(await command.stop(signal)).signal, readdirSync(cwd)]).toEqual([signal, []]);
});

test('a load takes effect once for its id, even beside its own retry', async () => {
  const world = await startWorld();
  await world.create([]);
  const snapshot = await world.workspace.snapshot();
  const load = (as: string) => world.admin.loadWorkspace(snapshot, { as, id: 'once' });
  const [first, second] = await Promise.all([load('copy'), load('copy')]);
  await world.admin.deleteWorkspace('copy');
  expect([second, await load('copy'), await namesIn(world)]).toEqual([first, first, ['job']]);
  await expect(load('other')).rejects.toMatchObject({ code: 'id_reused' });
});

test.each([
  ['not a record\n', 'malformed'],
  ['{"path":"a","bytes":-1}\n', 'malformed'],
  ['{"error":{"code":"internal"}}\n', 'malformed'],
  [`${' '.repeat(70_000)}\n`, 'malformed'],
  ['{"path":"a","bytes":1}\nx{"path":"b","bytes":0}\n{"path":"a","bytes":0}\n', 'malformed'],
  ['{"path":"a","bytes":9}\nshort', 'unavailable'],
  ['{"end":{"name":"../up"}}\n', 'invalid_input'],
])('a body that is no snapshot stream is refused (%#)', async (body, code) => {
  const world = await startWorld();
  const response = await post(world, 'workspace.load', body, { 'content-type': SNAPSHOT_STREAM });
  expect(await response.json()).toMatchObject({ code });
});

test('a member can neither take nor send a stream', async () => {
  const world = await startWorld();
  await world.create(['owner']);
  const asOwner = { authorization: `Bearer ${world.tokens.owner}`, accept: SNAPSHOT_STREAM };
  const taking = await post(world, 'workspaces/job/workspace.snapshot', '{}', asOwner);
  const sending = await post(world, 'workspace.load', '', { ...asOwner, 'content-type': SNAPSHOT_STREAM });
  expect([taking.status, sending.status]).toEqual([403, 403]);
});

test('a history that claims far more commits than it holds is refused at once', async () => {
  const world = await startWorld();
  await world.create([]);
  const files = new Map((await world.workspace.snapshot({ history: true })).files);
  const about = { ...parseManifest(files.get('manifest.json')), revision: 50_000_000 };
  files.delete('manifest.json');
  const load = world.admin.loadWorkspace({ files: withManifest(about, files) }, { as: 'copy' });
  await expect(load).rejects.toMatchObject({ code: 'too_large' });
});

test('a snapshot is taken again if a partition is erased while it is read', async () => {
  const store = watchedStore();
  const world = await startWorld({ wrapStore: store.wrapStore });
  await world.create(['ann', 'bob']);
  await world.workspace.members.list();
  const { reached, release } = store.stall('stream');
  const taking = world.workspace.snapshot();
  await reached;
  await world.workspace.members.remove('bob');
  release();
  expect([...(await taking).files.keys()].filter((path) => path.includes('private'))).toEqual([
    'partitions/private/ann.yjs',
    'partitions/private/ann.json',
  ]);
});

test('a server that stops gives its last snapshots a few seconds, latest change first, and goes on after a start', async () => {
  const [folder, store] = [scratchFolder(), watchedStore()];
  const { after } = nodeRuntime;
  let timeUp = () => {};
  const timers = vi.spyOn(nodeRuntime, 'after').mockImplementation((delayMs, action) => {
    if (delayMs !== 5000) return after(delayMs, action);
    timeUp = action;
    return () => {};
  });
  onTestFinished(() => timers.mockRestore());
  const world = await startWorld({ snapshots: { folder }, wrapStore: store.wrapStore });
  const names = Array.from({ length: 12 }, (_, index) => `job${index}`);
  for (const name of names) await world.admin.createWorkspace(name);
  await world.admin.workspace('job5').members.add('late');

  // The time is up as soon as the first workspace is reached.
  store.opened.length = 0;
  const { reached, release } = store.stall('open');
  const stopped = world.stop();
  await reached;
  timeUp();
  release();
  await stopped;
  expect([store.opened.length <= 4, world.logs.join()]).toEqual([true, expect.stringContaining('next start goes on')]);
  const written = () =>
    names.filter((name) => existsSync(join(folder, name)) && readdirSync(join(folder, name)).length);
  expect(written().length).toBeLessThan(4);

  store.opened.length = 0;
  await world.restart();
  await world.stop();
  // Four begin at once, and reach the store in any order.
  expect([store.opened.slice(0, 4), written()]).toEqual([expect.arrayContaining(['job5']), names]);
});

test('JSON in pieces is the same text as JSON in one', () => {
  const long = `${'é'.repeat(65_535)}😀"\n`.repeat(2);
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 6 }), (value) => {
      expect([...indentedJson(value)].join('')).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 14, examples: [[{ texts: { long }, lists: { a: [long, [], {}] }, maps: {} }]] },
  );
});
