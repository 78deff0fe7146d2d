import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliFor, refusal, runCli, spawnCli } from '../../support/cli.js';
import { ADMIN_KEY, scratchFolder, workspaceWith } from '../../support/world.js';

async function setUp() {
  const { world, ann } = await workspaceWith('ann', 'viewer');
  const cwd = scratchFolder();
  const cli = cliFor(world.url, ADMIN_KEY, cwd);
  const env = (member: string) => ({ COSLATE_URL: world.url, COSLATE_TOKEN: world.tokens[member] ?? '' });
  /** Puts standard input, as ann and with no admin key. */
  const put = (path: string, stdin: string | Uint8Array, ...flags: string[]) =>
    runCli(['documents', 'put', 'job', path, ...flags], { env: env('ann'), stdin });
  const textOf = async (path: string) => (await world.workspace.call('text.get', { path })).text;
  return { world, ann, cwd, cli, env, put, textOf };
}

test('a file is put, listed, printed, found, moved, deleted and brought back', async () => {
  const { cwd, cli } = await setUp();
  writeFileSync(join(cwd, 'plan.md'), Buffer.from('\ufeff# Plän\r\n\r\nSail.\r\nSail on.\r\n', 'utf16le'));
  const documents = async (command: string, ...rest: string[]) =>
    (await cli('documents', command, 'job', ...rest)).stdout;
  expect(await documents('put', 'notes/plan.md', 'plan.md')).toBe('Created "notes/plan.md".\n');
  expect(await documents('list', '**/*.md')).toBe('PATH           BYTES  TYPE\nnotes/plan.md  24     text\n');
  expect(await documents('get', 'notes/plan.md')).toBe('# Plän\n\nSail.\nSail on.\n');
  expect(await documents('move', 'notes', 'a')).toBe('Moved 1 document to "a".\n');
  expect(await documents('grep', 'sail', '-i', '-C', '1')).toBe(
    'a/plan.md-2-\na/plan.md:3:Sail.\na/plan.md:4:Sail on.\n',
  );
  expect((await cli('search', 'job', 'sail')).stdout).toMatch(/document +a\/plan\.md:1 /);
  expect(await documents('delete', 'a', '-r')).toBe('Deleted 1 document.\n');
  expect(await cli('documents', 'get', 'job', 'a/plan.md')).toEqual(refusal(/was deleted/));
  expect(JSON.parse(await documents('list', '--deleted', '--json'))).toMatchObject([{ path: 'a/plan.md' }]);
  expect(await documents('undelete', 'a/plan.md', '--to', 'b.md')).toBe('Brought back "b.md".\n');
});

test('put never removes what its caller has not seen, unless it is forced to', async () => {
  const { world, cli, put, textOf } = await setUp();
  await put('plan.md', 'Sail at dawn.\n\nEat at noon.\n');
  expect(await put('plan.md', 'Sail at dawn.\r\n\r\nEat at noon.\r\n')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('nothing to change'),
  });
  expect(await put('plan.md', 'Other.')).toEqual(refusal(/--base .* --force/));
  const base = /--base \d+/.exec((await cli('documents', 'get', 'job', 'plan.md')).stderr)?.[0].split(' ') ?? [];

  await world.workspace.call('text.replace', { path: 'plan.md', quote: 'noon', replacement: 'one' });
  expect((await put('plan.md', 'Sail at six.\n\nEat at noon.\n', ...base)).stdout).toMatch(/^Merged/);
  expect(await put('plan.md', 'Sail at dawn.\n\nEat at two.\n', ...base)).toEqual(refusal(/1 change conflicted/));
  expect(await put('plan.md', '', ...base)).toEqual(refusal(/it is empty/));
  await put('plan.md', 'Rest.\n', '--append');
  expect(await textOf('plan.md')).toBe('Sail at six.\n\nEat at one.\nRest.\n');
  expect((await world.workspace.call('document.get', { path: 'plan.md' })).suggestions).toMatchObject([
    { author: 'ann' },
  ]);

  await put('plan.md', '', '--force');
  expect(await textOf('plan.md')).toBe('');
});

test('a binary file comes back byte for byte, and is replaced only by one who has seen it', async () => {
  const { cwd, cli, env, put } = await setUp();
  const png = readFileSync(new URL('../../../docs/guides/workspace.png', import.meta.url));
  writeFileSync(join(cwd, 'shot.png'), png);
  const { hash } = JSON.parse((await cli('documents', 'put', 'job', 'shot.png', 'shot.png', '--json')).stdout);
  const { child, exited } = spawnCli(['documents', 'get', 'job', 'shot.png'], { env: env('viewer') });
  child.stdout.setEncoding('hex');
  expect((await exited).stdout).toBe(png.toString('hex'));

  expect(await put('shot.png', png.subarray(0, 100))).toEqual(refusal(/--base/));
  expect((await put('shot.png', png.subarray(0, 100), '--base', hash)).stdout).toBe(
    'Replaced the binary file "shot.png".\n',
  );
  expect(await put('shot.png', png.subarray(0, 200), '--base', hash)).toEqual(refusal(/./));
  expect(await put('shot.png', 'Words', '--append')).toEqual(refusal(/is a binary file/));
});

test('a bad path, a missing file and a reader are refused with the cause', async () => {
  const { cli, env, put } = await setUp();
  await put('plan.md', 'Sail.');
  expect(await put('../up.md', 'x')).toEqual(refusal(/\.\./));
  expect(await put('plan.md', Uint8Array.of(0, 1, 2, 3, 0, 255, 7), '--force')).toEqual(
    refusal(/binary file, not text/),
  );
  expect(await cli('documents', 'put', 'job', 'a.md', 'absent.md')).toEqual(refusal(/there is no such file/));
  expect(await runCli(['documents', 'delete', 'job', 'plan.md'], { env: env('viewer') })).toEqual(refusal(/viewer/));
});
