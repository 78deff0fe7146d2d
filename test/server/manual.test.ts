import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { TOOL_NAMES } from '../../shared/tools/toolbox.js';
import { scratchFolder, startWorld } from '../support/world.js';

// These use the built package, as an application does. `npm test` builds it first.

const ROOT = resolve(import.meta.dirname, '../..');
const page = (name: string) => readFileSync(join(ROOT, 'docs', name), 'utf8');

const MODEL = `
  import { MockLanguageModelV3, simulateReadableStream } from 'ai/test';
  const chunks = [
    { type: 'text-start', id: '0' },
    ...['Tides', ' rise.'].map((delta) => ({ type: 'text-delta', id: '0', delta })),
    { type: 'text-end', id: '0' },
    { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } },
  ];
  export const model = new MockLanguageModelV3({ doStream: { stream: simulateReadableStream({ chunks }) } });`;

test.each([
  ['http.md', '# HTTP', 'sh'],
  ['http.md', '# HTTP', 'js'],
  ['mcp.md', '# MCP', 'js'],
  ['frameworks.md', '## Vercel AI SDK', 'js'],
])('in %s, under %s, the %s example prints what it says', async (name, heading, language) => {
  const text = page(name).slice(page(name).indexOf(`${heading}\n`));
  const example = new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(text)?.[1] ?? '';
  const promised = [...example.matchAll(/^(?:console\.log\(.*\/\/|call .*#) (.*)$/gm)].map(([, line]) => line);
  const world = await startWorld();
  await world.create(['a']);
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  for (const name of ['ai', '@modelcontextprotocol'])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  writeFileSync(join(cwd, 'model.mjs'), MODEL);
  writeFileSync(join(cwd, 'example.mjs'), example);
  const env = { PATH: process.env.PATH, COSLATE_URL: world.url, COSLATE_TOKEN: world.tokens.a };
  const [program, ...args] = language === 'sh' ? ['sh', '-c', example] : [process.execPath, 'example.mjs'];

  const { stdout, stderr } = await promisify(execFile)(program ?? '', args, { cwd, env });

  expect({ printed: stdout.trimEnd().split('\n'), stderr }).toEqual({ printed: promised, stderr: '' });
});

test('the manual lists every tool', () => {
  expect(TOOL_NAMES.filter((name) => !page('mcp.md').includes(`| \`${name}\` `))).toEqual([]);
});

test('a server starts without loading the MCP SDK or prom-client', async () => {
  const cwd = scratchFolder();
  const hooks = `export async function load(url, context, next) {
    if (/node_modules\\/(@modelcontextprotocol|prom-client|ai)\\//.test(url)) throw new Error(url);
    return next(url, context);
  }`;
  const main = `
    (await import('node:module')).register('./hooks.mjs', import.meta.url);
    const { createServer } = await import(${JSON.stringify(join(ROOT, 'dist/server/index.js'))});
    await import(${JSON.stringify(join(ROOT, 'dist/client/index.js'))});
    await (await createServer({ port: 0 })).close();
    console.log('started');`;
  writeFileSync(join(cwd, 'hooks.mjs'), hooks);
  writeFileSync(join(cwd, 'main.mjs'), main);
  expect((await promisify(execFile)(process.execPath, ['main.mjs'], { cwd })).stdout).toBe('started\n');
});
