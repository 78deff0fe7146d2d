import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type CoslateError, connect, createAdmin } from '../../../../client/index.js';
import { refusal, runCli, serveCli } from '../../../support/cli.js';
import { until } from '../../../support/stock.js';
import { scratchFolder } from '../../../support/world.js';

// These need Linux. The small file system also needs the right to mount one.

interface Disk {
  readonly data: string;
  /** Leaves the server with this process id little room. */
  shrink(pid: number): void;
  grow(pid: number): void;
}

function limitedFiles(): Disk {
  const limit = (pid: number, size: string) => void execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${size}:`]);
  const data = scratchFolder();
  return {
    data,
    shrink: (pid) => limit(pid, `${statSync(join(data, 'coslate.db-wal')).size + 500_000}`),
    grow: (pid) => limit(pid, 'unlimited'),
  };
}

function smallFileSystem(): Disk | undefined {
  const folder = scratchFolder();
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', folder]).status !== 0) return undefined;
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  const ballast = join(folder, 'ballast');
  return {
    data: join(folder, 'data'),
    shrink() {
      const { bavail, bsize } = statfsSync(folder);
      writeFileSync(ballast, Buffer.alloc(bavail * bsize - 500_000));
    },
    grow: () => rmSync(ballast),
  };
}

const FULL = { code: 'storage_failed', retryable: true, message: expect.stringContaining('disk is full') };

test.for([
  ['a limit on file size', limitedFiles],
  ['a small file system', smallFileSystem],
] as const)('under %s, writers are told, and nothing is lost or shown unsaved', async ([, makeDisk], { skip }) => {
  const disk = makeDisk() ?? skip('This user may not mount a file system.');
  const { data } = disk;
  let server = await serveCli(['--data', data]);
  const { url } = server;
  const admin = createAdmin({ url, adminKey: readFileSync(join(data, 'admin.key'), 'utf8').trim() });
  const { tokens } = await admin.createWorkspace('job', { members: ['ann', 'bob', 'cy'].map((name) => ({ name })) });
  async function joinAs(member: string) {
    const replica = await connect({ url, workspace: 'job', token: tokens[member], timeoutMs: 5000 });
    onTestFinished(() => replica.close({ timeoutMs: 50 }).catch(() => {}));
    return replica;
  }
  const [ann, bob] = [await joinAs('ann'), await joinAs('bob')];
  const errors: CoslateError[] = [];
  ann.on('error', (error) => errors.push(error));
  const stored = async () => (await admin.workspace('job').read()).lists.pages.length;

  /** Writes until a write is not saved, and gives the number of those that are. */
  async function fill() {
    disk.shrink(server.child.pid);
    errors.length = 0;
    for (let saved = ann.shared.list('pages').get().length; ; saved++) {
      ann.shared.list('pages').push(`${saved} ${'x'.repeat(20_000)}`);
      let done = false;
      ann.saved().then(
        () => (done = true),
        () => {},
      );
      await until(() => done || errors.length > 0);
      if (!done) return saved;
    }
  }

  const saved = await fill();
  expect(saved).toBeGreaterThan(0);
  expect(errors[0]).toMatchObject(FULL);
  await expect.poll(stored).toBe(saved);
  await bob.refresh();
  expect(bob.shared.list('pages').get()).toHaveLength(saved);
  // A loan is a smaller commit than a page, so a few more may fit.
  let [before, late] = [bob, await joinAs('cy')];
  for (let tries = 0; tries < 100 && late.revision !== before.revision; tries++)
    [before, late] = [late, await joinAs('cy')];
  expect(late.revision, 'it connected without a commit').toBe(before.revision);
  expect(late.shared.list('pages').get()).toHaveLength(saved);
  late.on('error', () => {});
  late.private.value('plan').set('wait');

  disk.grow(server.child.pid);
  await Promise.all([ann.saved(), late.saved()]);
  expect((await joinAs('cy')).private.value('plan').get()).toBe('wait');
  expect((await joinAs('cy')).shared.list('pages').get()).toHaveLength(saved + 1);

  const savedAgain = await fill();
  await server.stop('SIGKILL');
  if (makeDisk === smallFileSystem) {
    expect(() => writeFileSync(join(data, 'rest'), Buffer.alloc(1024 * 1024))).toThrow(/ENOSPC/);
    expect(await runCli(['serve', '--port', '0', '--data', data])).toMatchObject(refusal(/disk is full/));
    disk.grow(0);
  }
  expect(await runCli(['check', '--data', data])).toMatchObject({ code: 0 });
  server = await serveCli(['--data', data, '--port', new URL(url).port]);
  await ann.saved();
  await bob.refresh();
  const numbers = bob.shared
    .list('pages')
    .get()
    .map((page) => Number.parseInt(String(page), 10));
  expect(numbers).toEqual([...Array(savedAgain + 1).keys()]);
});
