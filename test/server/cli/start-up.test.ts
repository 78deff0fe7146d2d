import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { ADMIN_KEY, scratchFolder, startWorld } from '../../support/world.js';

const HOOKS = `import { appendFileSync } from 'node:fs';
export function load(url, context, next) {
  appendFileSync('loaded.txt', url + '\\n');
  return next(url, context);
}`;

test('a command that only asks the server loads neither Yjs, zod nor the Markdown parser', async () => {
  const { url } = await startWorld();
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'hooks.mjs'), HOOKS);
  const preload = join(cwd, 'preload.mjs');
  writeFileSync(preload, "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);");
  const env = { COSLATE_URL: url, COSLATE_ADMIN_KEY: ADMIN_KEY, NODE_OPTIONS: `--import ${pathToFileURL(preload)}` };

  for (const command of ['token job ann', 'invite job bob', 'members list job', 'export job --format json'])
    expect(await runCli(command.split(' '), { cwd, env })).toMatchObject({ code: 0 });

  const packages = readFileSync(join(cwd, 'loaded.txt'), 'utf8').match(/(?<=node_modules\/)[^/]+/g);
  expect(new Set(packages)).toEqual(new Set(['commander']));
});
