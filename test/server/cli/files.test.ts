import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliFor, refusal, runCli } from '../../support/cli.js';
import { ADMIN_KEY, scratchFolder, startWorld, type WorldOptions } from '../../support/world.js';

const GUIDE = `---
title: Gezeiten
---
Before any heading: naïve 😀.

Tides
=====

## Setup

\`\`\`sh
# not a heading
\`\`\`

## Setup ##
No line feed at the end`;

async function worldWithFiles(files: Record<string, string | Uint8Array> = {}, options?: WorldOptions) {
  const world = await startWorld(options);
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const names = async () => (await world.admin.listWorkspaces()).map(({ name }) => name);
  return { world, cwd, names, cli: cliFor(world.url, ADMIN_KEY, cwd) };
}

const readAs = (encoding: string) =>
  `Read "my guide.md" as ${encoding}. If that is wrong, name its encoding with --encoding.\n`;
const onWindows = `\uFEFF${GUIDE.replaceAll('\n', '\r\n')}`;

test.each([
  ['with a byte-order mark and CRLF', Buffer.from(onWindows), GUIDE, ''],
  ['as UTF-16', Buffer.from(onWindows, 'utf16le'), GUIDE, readAs('UTF-16LE')],
  ['with no heading', Buffer.from('Only \u001b[1mtext.\n\n'), 'Only \u001b[1mtext.\n\n', ''],
])('export gives back a file saved %s', async (_, bytes, expected, stderr) => {
  const { cli } = await worldWithFiles({ 'my guide.md': bytes });
  expect(await cli('import', 'job', 'my guide.md')).toMatchObject({ code: 0, stderr });
  expect(await cli('export', 'job')).toMatchObject({ code: 0, stdout: expected });
});

test('--encoding names the encoding of a file, and an unknown one is refused', async () => {
  const { cli, names } = await worldWithFiles({ 'a.md': Buffer.from('P\xf8\xedliv stoup\xe1 rychle', 'latin1') });
  expect(await cli('import', 'job', 'a.md', '--encoding', 'czech')).toEqual(refusal(/Give an encoding such as/));
  expect(await names()).toEqual([]);
  expect(await cli('import', 'job', 'a.md', '--encoding', 'cp1250')).toMatchObject({ code: 0, stderr: '' });
  expect((await cli('export', 'job')).stdout).toBe('Příliv stoupá rychle');
});

test('a large article goes in through a pipe and comes out whole, and is never overwritten', async () => {
  const { world, cli } = await worldWithFiles({ 'other.md': '# Other\n' });
  const stdin = `# Long\n\n${'A sentence of some length.\n'.repeat(20_000)}`;
  await runCli(['import', 'job', '-'], { stdin, env: { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY } });
  expect(await cli('import', 'job', 'other.md')).toEqual(refusal(/already has an article/));
  expect((await cli('export', 'job')).stdout).toBe(stdin);
});

test.each([
  ['empty.md', /empty/],
  ['missing.md', /no such file/],
  ['image.png', /binary/],
  ['.', /folder, not a file/],
  ['huge.md', /partitionBytes/],
])('importing %s is refused, and creates no workspace', async (file, message) => {
  const png = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
  const files = { 'empty.md': '', 'image.png': png, 'huge.md': 'word '.repeat(10_000) };
  const { cli, names } = await worldWithFiles(files, { limits: { partitionBytes: 20_000 } });
  expect(await cli('import', 'job', file)).toEqual(refusal(message));
  expect(await names()).toEqual([]);
});

test('a snapshot is a readable folder that loads under another name, and overwrites nothing', async () => {
  const { world, cwd, cli } = await worldWithFiles();
  await world.create(['writer']);
  await world.workspace.importMarkdown(GUIDE);
  mkdirSync(join(cwd, 'public'));

  const written = await cli('snapshot', 'job', 'backups/all', '--history', '--json');
  expect(JSON.parse(written.stdout)).toEqual({ workspace: 'job', revision: 2, folder: 'backups/all' });
  await cli('snapshot', 'job', 'public', '--no-private');
  expect(readdirSync(join(cwd, 'backups'))).toEqual(['all']);
  expect(statSync(join(cwd, 'backups/all')).mode & 0o777).toBe(0o700);
  expect(readFileSync(join(cwd, 'public/article.md'), 'utf8')).toBe(GUIDE);
  expect(readdirSync(join(cwd, 'backups/all/partitions/private'))).toEqual(['writer.json', 'writer.yjs']);
  expect(readdirSync(join(cwd, 'public/partitions'))).not.toContain('private');

  expect(await cli('snapshot', 'job', 'public')).toEqual(refusal(/exists already/));
  expect(await cli('load', 'backups/all')).toEqual(refusal(/already a workspace "job"/));
  writeFileSync(join(cwd, 'backups/all/.DS_Store'), 'x');
  expect(await cli('load', 'backups/all', '--as', 'copy')).toMatchObject({ code: 0 });
  expect(await world.admin.workspace('copy').exportMarkdown()).toBe(GUIDE);
});

test('a damaged or missing snapshot is refused with its cause', async () => {
  const { world, cwd, cli, names } = await worldWithFiles();
  await world.create([]);
  expect(await cli('snapshot', 'nothing', 'out')).toEqual(refusal(/no workspace "nothing"/));
  expect(await cli('load', 'out')).toEqual(refusal(/no such folder/));
  expect(await cli('load', '.')).toEqual(refusal(/has no manifest.json/));

  await cli('snapshot', 'job', 'out');
  const load = () => cli('load', 'out', '--as', 'copy');
  appendFileSync(join(cwd, 'out/partitions/shared.yjs'), 'x');
  expect(await load()).toEqual(refusal(/"partitions\/shared.yjs" does not match its checksum/));
  rmSync(join(cwd, 'out/directory.json'));
  expect(await load()).toEqual(refusal(/"directory.json" is missing/));
  writeFileSync(join(cwd, 'out/manifest.json'), '{"format":');
  expect(await load()).toEqual(refusal(/manifest.json is not JSON/));
  expect(await names()).toEqual(['job']);
});
