import { execFile } from 'node:child_process';
import { appendFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
// @ts-expect-error The benchmarks are JavaScript.
import { MEMORY, runAgents, tally, typeDuring } from '../../bench/rig/memory-team.js';
import { refusal, serveCli, spawnCli } from '../../support/cli.js';
import { eventually, folderOf } from '../../support/folder.js';
import { page, ROOT } from '../../support/manual.js';
import { startRelay } from '../../support/relay.js';
import { startWorld, type World, workspaceWith } from '../../support/world.js';

const spawnSync = (world: World, member: string, folder: string, flags: string[] = [], url = world.url) =>
  spawnCli(['sync', 'job', folder, ...flags], { env: { COSLATE_URL: url, COSLATE_TOKEN: world.tokens[member] ?? '' } });

test('ten processes rewrite one MEMORY.md while a replica types, and all 500 changes are there once', {
  timeout: 300_000,
}, async () => {
  const names = Array.from({ length: 10 }, (_, nth) => `agent-${nth}`);
  const world = await startWorld();
  await world.create(['human', ...names]);
  const document = await (await world.join('human')).shared.documents.create('MEMORY.md', MEMORY);
  const folders = names.map((name) => folderOf(world, name));
  await Promise.all(folders.map(({ root }, nth) => spawnSync(world, names[nth] ?? '', root).printed(/in sync/)));

  const work = runAgents(
    folders.map(({ root }) => root),
    50,
  );
  const [lines, typed] = await Promise.all([work, typeDuring(document, work)]);

  await eventually(() => {
    expect(tally(document.get(), [...lines, typed])).toEqual({ lost: 0, doubled: 0 });
    expect(folders.map(({ read }) => read('MEMORY.md'))).toEqual(folders.map(() => document.get()));
    expect(new Set(folders.map(({ list, read }) => JSON.stringify(list().map(read)))).size).toBe(1);
  });
  expect(
    document
      .get()
      .replace(typed, 'Notes:')
      .replace(/^- agent.*\n/gm, ''),
  ).toBe(MEMORY);
});

test('the same program loses changes in one plain folder', async () => {
  const folder = folderOf(await startWorld(), '', { 'MEMORY.md': MEMORY });
  const lines = await runAgents(Array(4).fill(folder.root), 10);
  expect(tally(folder.read('MEMORY.md'), lines).lost).toBeGreaterThan(0);
});

test('a save whose answer was lost in a kill lands once, though others have changed it since', async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  const document = await ann.shared.documents.create('plan.md', '# Plan\n');
  const [folder, relay] = [folderOf(world, 'bob'), await startRelay(world.url)];
  const sync = spawnSync(world, 'bob', folder.root, [], relay.url);
  await sync.printed(/in sync/);
  relay.deafen();
  folder.write('plan.md', '# Plan\n- Ship on Friday.\n');
  await ann.waitFor(() => document.get().includes('Friday'));
  await sync.stop('SIGKILL');
  await document.replace('Ship on Friday', 'Launch next week');
  await folder.once();
  expect([folder.list(), folder.read('plan.md')]).toEqual([['plan.md'], '# Plan\n- Launch next week.\n']);
});

test('kills at any moment lose and double nothing', { timeout: 300_000 }, async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  const document = await ann.shared.documents.create('log.md', '# Log\n');
  const folder = folderOf(world, 'bob');
  const lines: string[] = [];
  for (let round = 0; round < 4; round++) {
    const sync = spawnSync(world, 'bob', folder.root);
    await sync.printed(/in sync/);
    for (let change = 0; change < 3; change++) {
      lines.push(`- ann ${round} wrote ${change}`, `- bob ${round} saved ${change}`);
      document.append(`${lines.at(-2)}\n`);
      appendFileSync(folder.at('log.md'), `${lines.at(-1)}\n`);
      folder.write(`${round}/${change}.md`, `File ${round}.${change}\n`);
      // This spreads the kills over the steps of a save.
      await sleep(35 + ((round * 17 + change * 29) % 60));
    }
    await sync.stop('SIGKILL');
  }
  await ann.saved();
  await folder.once();
  await ann.refresh();
  expect(tally(document.get(), lines)).toEqual({ lost: 0, doubled: 0 });
  const files = folder.list().filter((path) => !path.startsWith('COSLATE'));
  expect(files).toHaveLength(1 + lines.length / 2);
  expect(ann.shared.documents.list().map(({ path }) => [path, ann.shared.document(path).get()])).toEqual(
    files.map((path) => [path, folder.read(path)]),
  );
});

test('it says what it does, and refuses with a cause and exit code 1', { timeout: 180_000 }, async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  await ann.shared.documents.create('theirs.md', 'Theirs.');
  const folder = folderOf(world, 'bob', { 'mine.md': 'Mine.', 'aux.md': 'Reserved.' });
  const run = (member = 'bob', root = folder.root, ...flags: string[]) =>
    spawnSync(world, member, root, ['--once', ...flags]).exited;

  const { code, stdout, stderr } = await run();
  expect([code, stdout.trim().split('\n').sort()]).toEqual([
    0,
    ['in sync: 2 files', 'received theirs.md', 'sent mine.md'],
  ]);
  expect(stderr).toMatch(/^skipped aux\.md: .*Windows reserves.*\n$/);

  for (const path of ['mine.md', 'theirs.md', 'aux.md']) rmSync(folder.at(path));
  expect(await run()).toEqual(refusal(/All 2 synced files are gone/));
  expect(await run('nobody')).toEqual(refusal(/COSLATE_TOKEN is not set/));
  expect(await run('bob', folder.at('.coslate-sync/.gitignore'))).toEqual(refusal(/it is a file/));
  expect(await run('bob', folder.root, '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('deleted mine.md'),
  });
});

test('it waits for a server that is down, and ends cleanly on a signal', async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  const [folder, relay] = [folderOf(world, 'bob', { 'mine.md': 'Mine.' }), await startRelay(world.url)];
  relay.cut();
  const sync = spawnSync(world, 'bob', folder.root, [], relay.url);
  await sync.printed(/^offline/, 'stderr');
  relay.mend();
  await ann.waitFor(() => ann.shared.document('mine.md').exists);
  expect((await sync.stop('SIGINT')).code).toBe(0);
});

test("the guide's two agents and a person end with the file that it shows", { timeout: 180_000 }, async () => {
  const [, script, file] =
    /## Two coding agents.*?```sh\n(.*?)```.*?```md\n(.*?)```/s.exec(page('guides/folder.md')) ?? [];
  const { cwd } = await serveCli();
  const coslate = `coslate() { node "${ROOT}/dist/server/cli/main.js" "$@"; }`;
  const { stdout, stderr } = await promisify(execFile)('sh', ['-ec', `${coslate}\n${script}`], {
    cwd,
    env: { PATH: process.env.PATH },
  });
  expect([stdout.slice(stdout.indexOf('# Memory')), stderr]).toEqual([file, '']);
});
