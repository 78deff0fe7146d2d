import { existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, folderOf, NOTICES } from '../../support/folder.js';
import { scratchFolder, startWorld, type WorldOptions } from '../../support/world.js';

const PLAN = '# Plan\n\nShip on Friday.\nTell the team.\n';
const FILES = { 'plan.md': PLAN, 'notes/a.md': 'Alpha.\n', 'notes/deep/b.md': 'Beta.\n' };
const image = (...bytes: number[]) => Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0, 0, 1, 2, 3, ...bytes]);

/** Bob's folder, synced once, and Ann's replica. */
async function synced(files: Parameters<typeof folderOf>[2] = FILES, options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['ann', 'bob']);
  const ann = await world.join('ann');
  const folder = folderOf(world, 'bob', files);
  async function sync(options?: Parameters<typeof folder.once>[0]) {
    await ann.saved();
    await folder.once(options);
    await ann.refresh();
  }
  await sync();
  const { documents } = ann.shared;
  return { world, ann, documents, folder, sync, paths: () => documents.list().map(({ path }) => path) };
}

test('a renamed file or folder keeps its document and comments, live too', async () => {
  const { ann, documents, folder, sync } = await synced();
  const plan = ann.shared.document('plan.md');
  plan.comments.add('Which Friday?', 'Friday');
  // A copy has another inode, and this one is edited too.
  rmSync(folder.at('plan.md'));
  folder.write('launch.md', `${PLAN}Rest.\n`);
  await sync();
  expect([plan.path, plan.get(), plan.comments.get().length]).toEqual(['launch.md', `${PLAN}Rest.\n`, 1]);

  await folder.live();
  renameSync(folder.at('notes'), folder.at('old'));
  const ids = () => Object.fromEntries(documents.entries().map(({ path, id }) => [path, id]));
  await eventually(() =>
    expect(ids()).toEqual({ 'launch.md': 'plan.md', 'old/a.md': 'notes/a.md', 'old/deep/b.md': 'notes/deep/b.md' }),
  );
  folder.write('old/deep/b.md', 'Beta.\nGamma.\n');
  await ann.waitFor(() => ann.shared.document('old/deep/b.md').get() === 'Beta.\nGamma.\n');
});

test('a folder whose name changes only in case keeps its documents', async () => {
  const { documents, folder, sync } = await synced();
  renameSync(folder.at('notes'), folder.at('Notes'));
  await sync();
  expect(['Notes/a.md', 'Notes/deep/b.md'].map((path) => documents.entry(path)?.id)).toEqual([
    'notes/a.md',
    'notes/deep/b.md',
  ]);
  expect([folder.list(), folder.told('skipped')]).toEqual([['Notes/a.md', 'Notes/deep/b.md', 'plan.md'], {}]);
});

test("others' renames and deletions move and remove files, and the folders that they empty", async () => {
  const { documents, folder } = await synced();
  await folder.live();
  await documents.rename('notes/deep', 'shallow');
  await documents.delete('notes/a.md');
  await eventually(() => expect(folder.list()).toEqual(['plan.md', 'shallow/b.md']));
  expect(existsSync(folder.at('notes'))).toBe(false);
});

test('two documents that swap their paths swap their files', async () => {
  const { documents, folder, sync } = await synced();
  for (const [from, to] of [
    ['plan.md', 'x'],
    ['notes/a.md', 'plan.md'],
    ['x', 'notes/a.md'],
  ] as const)
    await documents.rename(from, to);
  await sync();
  expect(['plan.md', 'notes/a.md'].map(folder.read)).toEqual(['Alpha.\n', PLAN]);
});

test('a rename on one side and an edit on the other both land', async () => {
  const { ann, documents, folder, sync } = await synced();
  await documents.rename('plan.md', 'launch.md');
  folder.write('plan.md', `${PLAN}Rest.\n`);
  ann.shared.document('notes/a.md').append('More.\n');
  renameSync(folder.at('notes/a.md'), folder.at('a.md'));
  await sync();
  const expected = { 'a.md': 'Alpha.\nMore.\n', 'launch.md': `${PLAN}Rest.\n`, 'notes/deep/b.md': 'Beta.\n' };
  expect(Object.fromEntries(folder.list().map((path) => [path, folder.read(path)]))).toEqual(expected);
  expect(Object.fromEntries(documents.list().map(({ path }) => [path, ann.shared.document(path).get()]))).toEqual(
    expected,
  );
});

test('a save to the path that a file was just moved from follows it', async () => {
  const { documents, folder, paths } = await synced();
  await folder.live();
  await documents.rename('plan.md', 'launch.md');
  await eventually(() => expect(folder.read('launch.md')).toBe(PLAN));
  folder.write('plan.md', `${PLAN}Rest.\n`);
  await eventually(() => expect(folder.read('launch.md')).toBe(`${PLAN}Rest.\n`));
  expect([folder.read('plan.md'), paths().includes('plan.md')]).toEqual([undefined, false]);
});

test('a deleted file or folder deletes its documents, and a file can take the name of the folder', async () => {
  const { folder, sync, paths } = await synced();
  rmSync(folder.at('notes'), { recursive: true });
  folder.write('notes', 'Now a file.\n');
  await sync();
  expect(paths()).toEqual(['notes', 'plan.md']);
});

test('an edit wins over a deletion, on either side', async () => {
  const { ann, documents, folder, sync } = await synced();
  await documents.delete('plan.md');
  folder.write('plan.md', `${PLAN}Rest.\n`);
  ann.shared.document('notes/a.md').append('More.\n');
  rmSync(folder.at('notes/a.md'));
  await sync();
  expect([documents.entry('plan.md')?.id, ann.shared.document('plan.md').get()]).toEqual(['plan.md', `${PLAN}Rest.\n`]);
  expect(folder.read('notes/a.md')).toBe('Alpha.\nMore.\n');
  expect(folder.read(NOTICES)).toMatch(/notes\/a\.md\s+Someone changed it/);
});

test('an emptied folder deletes nothing until that is confirmed', async () => {
  const { folder, sync, paths } = await synced();
  const empty = () => {
    for (const name of ['plan.md', 'notes']) rmSync(folder.at(name), { recursive: true });
  };
  const { ended } = await folder.live();
  empty();
  folder.write('stray.md', 'Stray.\n');
  await expect(ended).rejects.toThrow(/All 3 synced files are gone.*--restore.*--yes/);
  await expect(sync()).rejects.toThrow(/All 3/);
  await sync({ whenEmpty: 'restore' });
  expect(folder.list()).toEqual([...Object.keys(FILES), 'stray.md'].sort());
  empty();
  rmSync(folder.at('stray.md'));
  await sync({ whenEmpty: 'delete' });
  expect(paths()).toEqual([]);
});

test('a folder of one file is guarded too, but that file may make way for another', async () => {
  const { folder, sync, paths } = await synced({ 'plan.md': PLAN });
  rmSync(folder.at('plan.md'));
  await expect(sync()).rejects.toThrow(/The only synced file is gone/);
  expect(paths()).toEqual(['plan.md']);
  folder.write('other.md', 'Other.\n');
  await sync();
  expect(paths()).toEqual(['other.md']);
});

test.each([
  ['removed', (root: string) => rmSync(root, { recursive: true })],
  ['moved', (root: string) => renameSync(root, `${root}-moved`)],
])('a folder that is %s stops the sync, deletes nothing, and is written anew by the next', async (_, lose) => {
  const { folder, sync, paths } = await synced();
  const { ended } = await folder.live();
  lose(folder.root);
  await expect(ended).rejects.toThrow(/is gone, so nothing was deleted/);
  await sync();
  expect([paths(), folder.list()]).toEqual([Object.keys(FILES).sort(), Object.keys(FILES).sort()]);
});

test('.gitignore files hold in both directions, and a change to one deletes nothing', async () => {
  const { documents, folder, paths } = await synced({
    '.gitignore': '*.log\r\nbuild/\r\n',
    'src/.gitignore': '!keep.log\n/secret.md\n',
    ...Object.fromEntries(
      'a.log build/x.md src/keep.log src/b.log src/secret.md src/in/secret.md node_modules/p/i.js'
        .split(' ')
        .map((path) => [path, path]),
    ),
  });
  expect(paths()).toEqual(['src/in/secret.md', 'src/keep.log']);
  await documents.create('remote.log', 'Remote.');
  await folder.live();
  expect(folder.read('remote.log')).toBeUndefined();
  folder.write('.gitignore', '*.log\nin/\n');
  await eventually(() => expect(paths()).toEqual(['build/x.md', 'remote.log', 'src/in/secret.md', 'src/keep.log']));
  expect(folder.read('src/in/secret.md')).toBe('src/in/secret.md');
});

test('hidden paths are synced only when they are named, and .git and the state never', async () => {
  const { documents, folder, sync, paths } = await synced({ '.env': 'KEY=1\n' });
  const hidden = ['.coslate-sync/state.db', '.git/hooks/pre-commit', '.github/ci.yml', NOTICES];
  for (const path of hidden) await documents.create(path, 'Theirs.');
  await sync();
  expect([folder.list(), Object.keys(folder.told('skipped')).sort(), paths()]).toEqual([['.env'], hidden, hidden]);
  await sync({ include: ['.*'] });
  expect([folder.list(), paths().includes('.env')]).toEqual([['.env', '.github/ci.yml'], true]);
});

test('a document that takes the name of the notices is skipped with a warning, and they are still written', async () => {
  const { ann, documents, folder, sync } = await synced();
  await documents.rename('plan.md', NOTICES);
  ann.shared.document('notes/a.md').append('More.\n');
  rmSync(folder.at('notes/a.md'));
  await sync();
  expect(folder.told('skipped')).toEqual({ [NOTICES]: expect.stringMatching(/Rename the document/) });
  expect(folder.read(NOTICES)).toMatch(/notes\/a\.md\s+Someone changed it/);
  expect(ann.shared.document(NOTICES).get()).toBe(PLAN);
});

test('nothing is read or written through a link', async () => {
  const { documents, folder, sync, paths } = await synced();
  const outside = scratchFolder();
  writeFileSync(join(outside, 'private.md'), 'Private.');
  symlinkSync(outside, folder.at('out'));
  rmSync(folder.at('plan.md'));
  symlinkSync(join(outside, 'private.md'), folder.at('plan.md'));
  await documents.create('out/new.md', 'New.');
  await documents.rename('notes/a.md', 'out/a.md');
  await sync();
  expect([readdirSync(outside), readFileSync(join(outside, 'private.md'), 'utf8')]).toEqual([
    ['private.md'],
    'Private.',
  ]);
  expect([paths(), documents.byId('plan.md').get()]).toEqual([
    ['notes/deep/b.md', 'out/a.md', 'out/new.md', 'plan.md'],
    PLAN,
  ]);
  expect(folder.told('skipped')['out/new.md']).toMatch(/link/);
});

test.runIf(process.platform === 'linux')(
  'a file whose path no document may have is skipped with the cause, and left',
  async () => {
    const { folder, sync, paths } = await synced({ 'plan.md': PLAN });
    for (const path of ['PLAN.md', 'aux.md', 'a\\b.md']) folder.write(path, 'Mine.');
    await sync();
    expect(folder.told('skipped')).toEqual({
      'PLAN.md': expect.stringMatching(/case/),
      'aux.md': expect.stringMatching(/Windows reserves/),
      'a\\b.md': expect.stringMatching(/backslash/),
    });
    expect([paths(), folder.list().length]).toEqual([['plan.md'], 4]);
  },
);

test('binary files go both ways, and of two changes the later is kept as a copy', async () => {
  const { documents, folder, sync } = await synced({ 'shot.png': image(1), 'later.png': '' });
  expect(Buffer.from(await documents.download('shot.png'))).toEqual(image(1));
  await documents.upload('theirs.png', image(2));
  await documents.upload('shot.png', image(3));
  folder.write('shot.png', image(4));
  folder.write('later.png', image(5));
  await sync();
  expect(['theirs.png', 'shot.png'].map((path) => readFileSync(folder.at(path)))).toEqual([image(2), image(3)]);
  expect([folder.kept(), Buffer.from(await documents.download('later.png'))]).toEqual([image(4), image(5)]);
  folder.write('shot.png', image(6));
  renameSync(folder.at('theirs.png'), folder.at('ours.png'));
  await sync();
  expect(Buffer.from(await documents.download('shot.png'))).toEqual(image(6));
  expect(documents.entry('ours.png')?.id).toContain('theirs.png');
});

test('a file that is too large is skipped with a warning, and left as it is', async () => {
  const big = image(...Array(3000).fill(0));
  const { ann, folder, sync, paths } = await synced(
    { 'big.png': big, 'plan.md': PLAN },
    { limits: { fileBytes: 2000, frameBytes: 50_000 } },
  );
  const long = PLAN + 'Many words here.\n'.repeat(2900);
  folder.write('plan.md', long);
  ann.shared.document('plan.md').append('Rest.\n');
  await sync();
  expect(folder.told('skipped')).toEqual({
    'big.png': expect.stringMatching(/fileBytes/),
    'plan.md': expect.stringMatching(/frameBytes/),
  });
  expect([paths(), readFileSync(folder.at('big.png')), folder.read('plan.md')]).toEqual([['plan.md'], big, long]);
});

test('a folder takes one sync at a time, of one partition of one workspace', async () => {
  const { world, folder } = await synced();
  await expect(folder.once({ partition: 'private' })).rejects.toThrow(
    /synced with the partition "shared" of the workspace "job"/,
  );
  const { ended } = await folder.live();
  await expect(folder.once()).rejects.toMatchObject({ code: 'in_use' });
  await world.admin.deleteWorkspace('job');
  await expect(ended).rejects.toThrow();
  await world.create(['bob']);
  await expect(folder.once()).rejects.toThrow(/another workspace named "job"/);
  expect(folder.list()).toHaveLength(3);
});
