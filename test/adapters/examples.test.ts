import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ADMIN_KEY, scratchFolder, startWorld } from '../support/world.js';

// These use the built package, as an application does. `npm test` builds it first.

const ROOT = resolve(import.meta.dirname, '../..');

test.each(['Google ADK', 'LangGraph'])("the manual's example for %s prints what it says", async (heading) => {
  const page = readFileSync(join(ROOT, 'docs/frameworks.md'), 'utf8');
  const example = /```js\n(.*?)```/s.exec(page.slice(page.indexOf(`\n## ${heading}\n`)))?.[1] ?? '';
  const promised = [...example.matchAll(/^console\.log\(.*\/\/ (.*)$/gm)].map(([, line]) => line);
  const world = await startWorld();
  await world.create(['a']);
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  for (const scope of ['@google', '@langchain'])
    symlinkSync(join(ROOT, 'node_modules', scope), join(cwd, 'node_modules', scope));
  writeFileSync(join(cwd, 'example.mjs'), example);
  const env = { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY, COSLATE_TOKEN: world.tokens.a };

  const { stdout } = await promisify(execFile)(process.execPath, ['example.mjs'], { cwd, env });

  expect(stdout.trimEnd().split('\n')).toEqual(promised);
});
