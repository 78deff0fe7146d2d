import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from './support/manual.js';
import { scratchFolder } from './support/world.js';

const SIDES = ['shared', 'server', 'client'];
const run = (cwd: string, ...command: string[]) =>
  promisify(execFile)(process.execPath, command, { cwd }).then(
    ({ stdout }) => stdout,
    (error) => expect.fail(`${error.stdout}${error.stderr}`),
  );

// The linter refuses circles of files, and holds the layers. It does not see circles of folders inside one layer.
test('no folder imports one that leads back to it', () => {
  const imports = new Map<string, Set<string>>();
  for (const side of SIDES) {
    for (const name of readdirSync(join(ROOT, side), { recursive: true, encoding: 'utf8' })) {
      if (!/\.tsx?$/.test(name)) continue;
      const folder = dirname(join(side, name));
      const targets = imports.get(folder) ?? new Set();
      imports.set(folder, targets);
      for (const [, path] of readFileSync(join(ROOT, side, name), 'utf8').matchAll(/(?:from |import\(?\s*)'(\..*?)'/g))
        targets.add(dirname(join(folder, path)));
      targets.delete(folder);
    }
  }

  const circles: string[] = [];
  const done = new Set<string>();
  function visit(folder: string, way: string[]) {
    if (way.includes(folder)) circles.push([...way.slice(way.indexOf(folder)), folder].join(' > '));
    else if (!done.has(folder)) for (const next of imports.get(folder) ?? []) visit(next, [...way, folder]);
    done.add(folder);
  }
  for (const folder of imports.keys()) visit(folder, []);
  expect(imports.get('server/engine')).toContain('server/storage');
  expect(circles).toEqual([]);
});

const PLAIN_STATE = `
  import { connect, createAdmin } from 'coslate';
  import { createServer } from 'coslate/server';

  const server = await createServer({ port: 0, data: 'data' });
  const admin = createAdmin(server);
  const { tokens } = await admin.createWorkspace('job', { members: ['ann'] });
  const ann = await connect({ url: server.url, workspace: 'job', token: tokens.ann });
  const job = admin.workspace('job');
  ann.shared.text('plan').append('Sail.');
  ann.shared.counter('steps').add(2);
  await ann.saved();
  await job.checkpoint('first');
  await ann.shared.text('plan').rewrite(() => 'Row.');
  const prompt = await ann.context();
  await job.restore('first');
  const { texts, counters } = await job.read();
  const refusal = await job.call('article.get', {}).catch(({ code }) => code);
  console.log(JSON.stringify({ texts, counters, inPrompt: prompt.text.includes('Row.'), refusal }));
  await ann.close();
  await server.close();
`;

test('without the article in the lists of features, the core compiles and serves plain state', {
  timeout: 180_000,
}, async () => {
  const copy = scratchFolder();
  for (const name of [...SIDES, 'package.json', 'tsconfig.json'])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  for (const side of ['shared', 'server']) {
    const list = join(copy, side, 'features/index.ts');
    writeFileSync(list, readFileSync(list, 'utf8').replace(/^.*\barticle.*\n/gm, ''));
  }
  const tsc = 'node_modules/typescript/bin/tsc';
  await run(copy, tsc);
  writeFileSync(join(copy, 'main.js'), PLAIN_STATE);

  expect(JSON.parse(await run(copy, 'main.js'))).toEqual({
    texts: { plan: 'Sail.' },
    counters: { steps: 2 },
    inPrompt: true,
    refusal: 'not_found',
  });

  // The core needs no file of the article, nor the types of its operations.
  for (const side of SIDES) rmSync(join(copy, side, 'features/article'), { recursive: true });
  const core = 'engine dispatch history search snapshots operations storage cluster features'.split(' ');
  const include = [...core.map((name) => `server/${name}`), 'shared/features', 'client/replica', 'client/work'];
  writeFileSync(join(copy, 'core.json'), JSON.stringify({ extends: './tsconfig.json', include }));
  await run(copy, tsc, '-p', 'core.json', '--noEmit');
});
