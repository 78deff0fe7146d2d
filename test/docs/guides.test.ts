import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { serveCli } from '../support/cli.js';
import { expectExampleToRun, PAGES, page, ROOT } from '../support/manual.js';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const blocks = (text: string, language: string) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block ?? '');

test('the tutorial, followed from its server on, prints what it says', { timeout: 180_000 }, async () => {
  const tutorial = page('start/tutorial.md');
  const [install, ...commands] = blocks(tutorial, 'sh');
  const program = blocks(tutorial, 'js').join('\n');
  const { cwd, url } = await serveCli();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  writeFileSync(join(cwd, 'team.mjs'), program.replace('http://127.0.0.1:4455', url));
  const npx = `npx() { shift; node node_modules/coslate/${manifest.bin.coslate} "$@"; }`;

  const { stdout } = await promisify(execFile)('sh', ['-ec', [npx, ...commands].join('\n')], {
    cwd,
    env: { PATH: process.env.PATH },
  });

  const promised = [...program.matchAll(/^console\.log\(.*\/\/ (.*\n)/gm)].map(([, line]) => line);
  const start = [...promised, ...blocks(tutorial, 'md')].join('');
  expect(stdout.slice(0, start.length)).toBe(start);
  for (const task of ['logs', 'metrics', 'report']) expect(stdout).toMatch(new RegExp(`^${task} +done `, 'm'));
  expect(existsSync(join(cwd, 'backups/outage/manifest.json'))).toBe(true);
  expect(install).toContain(`coslate-${manifest.version}.tgz`);
});

test('the first commands of the pages on the command line, snapshots and the browser work', {
  timeout: 180_000,
}, async () => {
  const { cwd } = await serveCli();
  writeFileSync(join(cwd, 'README.md'), '# Guide\n\nWords.\n');
  const [cli = '', snapshots = '', browser] = ['reference/cli.md', 'guides/snapshots.md', 'guides/browser.md'].map(
    (name) => blocks(page(name), 'sh')[0],
  );
  const coslate = `coslate() { node "${join(ROOT, manifest.bin.coslate)}" "$@"; }`;
  const script = [coslate, cli.replace('coslate serve &', ''), 'rm -r backups', snapshots, browser].join('\n');

  const { stdout } = await promisify(execFile)('sh', ['-ec', script], { cwd, env: { PATH: process.env.PATH } });

  expect(readFileSync(join(cwd, 'guide.md'), 'utf8')).toBe('# Guide\n\nWords.\n');
  expect(stdout).toMatch(/guide-2.*https:\/\/coslate\.example\.com\/#workspace=tides/s);
});

test.each([
  ['guides/files.md', '## Uploading and downloading'],
  ['guides/reviewing.md', '# Reviewing'],
  ['guides/rich-text.md', '# Rich text'],
  ['guides/security.md', '## Credentials'],
  ['guides/sign-in.md', '## A whole example'],
  ['guides/troubleshooting.md', '## My state is not updating'],
])('in %s, the example under %s prints what it says', (name, heading) => expectExampleToRun(name, heading, 'js'));

test.each(['CONTRIBUTING.md', 'docs/internals/architecture.md', 'docs/internals/compaction.md'])(
  'the scripts and paths that %s names exist',
  (file) => {
    const text = readFileSync(join(ROOT, file), 'utf8');
    const scripts = [...text.matchAll(/npm run ([\w:]+)/g)].map(([, name]) => name ?? '');
    const paths = [...text.matchAll(/[` ]((?:shared|server|client|test|\.ci)\/[\w./-]*)`/g)].map(
      ([, path]) => path ?? '',
    );

    expect(scripts.filter((name) => !(name in manifest.scripts))).toEqual([]);
    expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
    expect(paths).not.toEqual([]);
  },
);

test('no page installs Coslate by its bare name, which a stranger could own on a registry', () => {
  const bare = /\b(?:npm|pip) (?:install|i)(?: \S+)*? ['"]?coslate(?![\w./-])|\bnpx (?:-y|--yes) coslate\b/;
  expect(['../README.md', ...PAGES].filter((name) => bare.test(page(name)))).toEqual([]);
});
