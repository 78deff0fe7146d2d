import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../../client/index.js';
import { spawnCli } from '../../support/cli.js';
import { sourcesFolder } from '../../support/demo.js';
import { startMockModel, UNSUPPORTED_CLAIM } from '../../support/mock-model.js';
import { TIDE_TOPIC } from '../../support/tide-sources.js';
import { scratchFolder } from '../../support/world.js';

/** Runs the demo again and again in one folder. A developer's own model settings never reach it. */
function demoIn(cwd = scratchFolder()) {
  return (args: string[], env: Record<string, string> = {}) =>
    spawnCli(['demo', '--port', '0', ...args], { cwd, env: { OPENAI_BASE_URL: '', OPENAI_API_KEY: '', ...env } });
}

const tides = () => ['--sources', sourcesFolder(), '--topic', TIDE_TOPIC];
const articleOf = ({ stdout }: { stdout: string }) => readFileSync(/^.*article\.md$/m.exec(stdout)?.[0] ?? '', 'utf8');

function joinAsGuest(stderr: string) {
  const link = new URL(/http\S+#workspace=demo-1&token=\S+/.exec(stderr)?.[0] ?? '');
  return connect({
    url: link.origin,
    workspace: 'demo-1',
    token: new URLSearchParams(link.hash.slice(1)).get('token') ?? '',
  });
}

async function mockModel() {
  const mock = await startMockModel();
  return { ...mock, env: { OPENAI_BASE_URL: mock.baseUrl, OPENAI_API_KEY: mock.apiKey } };
}

test('the demo prints its address, the article and a snapshot, and with no sources starts another from its own docs', async () => {
  const demo = demoIn();
  const first = await demo(['--once', '--sources', sourcesFolder()]).exited;

  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining('rule-based') });
  const [url, article, snapshot = ''] = first.stdout.trimEnd().split('\n');
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(article).toMatch(/demo-1.article\.md$/);
  expect(articleOf(first)).toMatch(/^# Tides\n.*## What causes tides\n\nThe Moon pulls hardest/s);
  expect(readFileSync(join(snapshot, 'article.md'), 'utf8')).toBe(articleOf(first));
  expect(readFileSync(join(snapshot, 'manifest.json'), 'utf8')).not.toContain('private/');

  expect(first.stderr).toContain('Writing "Tides" in the workspace demo-1');

  const second = await demo(['--once', '--length', '200']).exited;
  expect(second).toMatchObject({ code: 0, stderr: expect.stringContaining('in the workspace demo-2') });
  expect(articleOf(second)).toMatch(/^## .*\*Source: `(docs\/|README)/ms);
});

test('a run that is interrupted is resumed with its own topic and sources', async () => {
  const demo = demoIn();
  const first = demo(['--pace', '1s', ...tides()]);
  await first.printed(/found \d+ passage/, 'stderr');
  expect(await first.stop('SIGINT')).toMatchObject({ code: 0, stderr: expect.stringContaining('again to resume') });

  const second = await demo(['--once']).exited;

  expect(second.stderr).toContain(`Resuming "${TIDE_TOPIC}" in the workspace demo-1`);
  expect(articleOf(second).match(/The Moon pulls hardest/g)).toHaveLength(1);
});

test('a wrong key or a spent budget ends the run with one line, and a later run goes on with it', async () => {
  const mock = await mockModel();
  const demo = demoIn();
  const flags = ['--once', '--model', mock.model];

  const failed = await demo([...flags, ...tides(), '--audience', 'sailors'], { ...mock.env, OPENAI_API_KEY: 'wrong' })
    .exited;
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/\nerror: The model endpoint \S+ refused the API key \(401\)\. Check the key\.\n$/);

  const capped = await demo([...flags, '--budget', '400'], mock.env).exited;
  expect(capped).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/\nerror: .*budget is 400\. .*\n$/),
  });

  const resumed = await demo([...flags, '--base-url', mock.baseUrl], { OPENAI_API_KEY: mock.apiKey }).exited;
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming') });
  expect(new Set(mock.requests.map(({ role }) => role))).toEqual(new Set(['planner', 'writer', 'reviewer', 'reviser']));
  for (const { system } of mock.requests) expect(system).toContain('sailors');
  expect(articleOf(resumed)).toContain('The Moon pulls hardest');
  expect(resumed.stderr).toMatch(/It took \d+ input and \d+ output tokens/);
  expect(articleOf(resumed)).not.toContain(UNSUPPORTED_CLAIM);
});

test('without --once the server outlives a failing endpoint, and stays up after the article is finished', async () => {
  const mock = await mockModel();
  mock.control.answer = { status: 500 };
  const run = demoIn()(
    ['--model', mock.model, '--pace', '0', '--length', '100', '--approve-outline', ...tides()],
    mock.env,
  );
  await run.printed(/Waiting for you\. The model endpoint \S+ failed .*Retry/, 'stderr');
  mock.control.answer = undefined;
  const guest = await joinAsGuest(run.output.stderr);

  await guest.tasks.list({ status: 'failed' })[0]?.retry();
  await (await guest.waitFor(() => guest.tasks.list({ status: 'review' })[0])).approve();

  await run.printed(/agents stay on/, 'stderr');
  expect(guest.member).toEqual({ name: 'guest', role: 'owner', kind: 'human' });
  expect((await spawnCli(['export', 'demo-1'], { cwd: run.cwd }).exited).stdout).toBe(articleOf(run.output));
  await guest.close();
  expect(articleOf(run.output).match(/^## /gm)).toHaveLength(1);
  expect((await run.stop()).code).toBe(0);
});

test.each([
  [['--topic', 'quantum chess'], /Nothing in the sources matches/],
  [['--model', 'any'], /--model needs an endpoint/],
  [['--tone', 'brisk'], /--tone is for a model/],
])('%s is refused in one line before anything is written', async (args, message) => {
  const run = demoIn()(['--once', '--sources', sourcesFolder(), ...args]);

  const { code, stdout, stderr } = await run.exited;

  expect({ code, stdout, lines: stderr.trimEnd().split('\n') }).toEqual({
    code: 1,
    stdout: '',
    lines: [expect.stringMatching(message)],
  });
  expect(existsSync(join(run.cwd, '.coslate'))).toBe(false);
});
