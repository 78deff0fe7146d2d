import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect, createAdmin } from '../../../client/index.js';
import { refusal, runCli, serveCli } from '../../support/cli.js';
import { ADMIN_KEY, scratchFolder } from '../../support/world.js';

const env = { COSLATE_ADMIN_KEY: ADMIN_KEY };

test('serve prints its address, keeps a private key, and refuses a second server on its port or folder', async () => {
  const { url, cwd, run, output } = await serveCli(['--limit', 'valueBytes=1KiB']);
  expect(output.stdout).toBe(`${url}\n`);
  expect(statSync(join(cwd, '.coslate/admin.key')).mode & 0o777).toBe(0o600);

  expect(await run('serve', '--port', '0')).toEqual(refusal(/data folder .* is in use/));
  expect(await runCli(['serve', '--port', new URL(url).port])).toEqual(refusal(/Port \d+ on 127.0.0.1 is in use/));

  const { stdout } = await runCli(['token', 'job', 'writer', '--data', join(cwd, '.coslate')]);
  const me = await connect({ url, workspace: 'job', token: stdout.trim() });
  expect(() => me.shared.value('big').set('x'.repeat(2000))).toThrow(/1024/);
  await me.close();
});

test.each(['SIGINT', 'SIGTERM'] as const)('%s stops the server cleanly, after a last snapshot', async (signal) => {
  const { url, cwd, run, stop } = await serveCli(['--snapshot-dir', 'backups', '--snapshot-every', '1h'], { env });
  const { tokens } = await createAdmin({ url, adminKey: ADMIN_KEY }).createWorkspace('job', { members: ['writer'] });
  const me = await connect({ url, workspace: 'job', token: tokens.writer });
  onTestFinished(() => me.close({ timeoutMs: 50 }).catch(() => {}));
  me.shared.value('last').set('word');
  await me.saved();

  expect(await stop(signal)).toMatchObject({ code: 0, stdout: `${url}\n` });
  expect(existsSync(join(cwd, '.coslate/server.json'))).toBe(false);
  expect(await run('workspaces', 'list')).toEqual(refusal(/No server is running/));
  const [snapshot = ''] = readdirSync(join(cwd, 'backups/job'));
  const shared = readFileSync(join(cwd, 'backups/job', snapshot, 'partitions/shared.json'), 'utf8');
  expect(JSON.parse(shared).values).toEqual({ last: 'word' });
});

test("the key is not sent to a program that has taken a dead server's port or process id", async () => {
  const { url, cwd, run, stop } = await serveCli();
  await stop('SIGKILL');
  let requests = 0;
  const stranger = createServer((_, response) => response.end(`${++requests}`));
  await new Promise<void>((resolve) => stranger.listen(Number(new URL(url).port), '127.0.0.1', resolve));
  onTestFinished(() => void stranger.close());

  expect(await run('workspaces', 'list')).toEqual(refusal(/no longer running/));
  if (process.platform === 'linux') {
    const file = join(cwd, '.coslate/server.json');
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), pid: process.pid }));
    expect(await run('workspaces', 'list')).toEqual(refusal(/no longer running/));
  }
  expect(requests).toBe(0);
});

test('after kill -9 during heavy streaming, all that anyone saw or was told is saved is there', async () => {
  const first = await serveCli([], { env });
  const names = ['a', 'b', 'c', 'd'];
  const { tokens } = await createAdmin({ url: first.url, adminKey: ADMIN_KEY }).createWorkspace('job', {
    members: [...names, 'reader'],
  });
  const open = async (name: string) => {
    const replica = await connect({ url: first.url, workspace: 'job', token: tokens[name] ?? '' });
    onTestFinished(() => replica.close({ timeoutMs: 50 }).catch(() => {}));
    return replica;
  };
  const reader = await open('reader');
  const killed = new AbortController();
  const saved: Record<string, string> = {};
  const streams = names.map(async (name) => {
    const writer = await open(name);
    let written = '';
    for (let word = 0; !killed.signal.aborted; word++) {
      writer.shared.text(name).append(`${word} `);
      written += `${word} `;
      const soFar = written;
      writer.saved().then(
        () => {
          saved[name] = soFar;
        },
        () => {},
      );
      await new Promise(setImmediate);
    }
    await writer.close({ timeoutMs: 50 }).catch(() => {});
  });
  await reader.waitFor(() => names.every((name) => reader.shared.text(name).get().length > 2000));
  await first.stop('SIGKILL');
  killed.abort();
  await reader.waitFor(() => reader.status === 'offline');
  const seen = reader.shared.toJSON().texts;
  // With every replica closed, nothing can make up for what the server lost.
  await Promise.all([...streams, reader.close({ timeoutMs: 50 }).catch(() => {})]);

  const second = await serveCli([], { env, cwd: first.cwd });
  const { texts } = JSON.parse((await second.run('export', 'job', '--format', 'json')).stdout);
  expect(Object.keys(saved).sort()).toEqual(names);
  for (const name of names) {
    for (const known of [saved[name], seen[name]]) expect(texts[name].slice(0, known?.length)).toBe(known);
  }
});

test.each([
  [['--port', '70000'], /whole number from 0 to 65535/],
  [['--limit', 'valuBytes=1'], /no limit "valuBytes"/],
  [['--snapshot-every', '5'], /with a unit/],
  [['--snapshot-every', '5m'], /need --snapshot-dir/],
  [['--snapshot-dir', 'file/below'], /Cannot keep snapshots in/],
  [['--data', 'file'], /Cannot use file as the data folder: a file is in the way/],
  [['--data', 'file/inside'], /Cannot use file\/inside as the data folder: a file is in the way/],
])('serve %j is refused', async (args, message) => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'file'), 'x');
  expect(await runCli(['serve', '--port', '0', ...args], { cwd })).toEqual(refusal(message));
});
