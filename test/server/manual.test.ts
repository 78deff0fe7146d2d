import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { INPUT_LIMITS } from '../../shared/base/limits.js';
import { TOOL_NAMES } from '../../shared/tools/toolbox.js';
import { expectExampleToRun, page, ROOT } from '../support/manual.js';
import { scratchFolder } from '../support/world.js';

// These use the built package, as an application does. `npm test` builds it first.

test.each([
  ['reference/http.md', '# HTTP'],
  ['guides/mcp.md', '# MCP'],
  ['guides/frameworks.md', '## Vercel AI SDK'],
  ['guides/adk.md', '## TypeScript'],
  ['guides/adk.md', '## Artifacts'],
  ['guides/openai-agents.md', '## TypeScript'],
  ['guides/langgraph.md', '## Checkpointer'],
  ['guides/langgraph.md', '## Store'],
  ['guides/langgraph.md', '## Tools and fresh context'],
  ['guides/documents.md', '# Documents'],
  ['guides/merging.md', '# Merging'],
  ['guides/webhooks.md', '## Wake an agent'],
])('in %s, the example under %s prints what it says', (name, heading) => expectExampleToRun(name, heading, 'js'));

test("the manual's nginx outwaits the longest wait for a change", () => {
  const seconds = Number(/proxy_read_timeout (\d+)s/.exec(page('guides/operating.md'))?.[1]);
  expect(seconds * 1000).toBeGreaterThan(INPUT_LIMITS.waitMs);
});

test('the manual lists every tool', () => {
  expect(TOOL_NAMES.filter((name) => !page('guides/mcp.md').includes(`| \`${name}\` `))).toEqual([]);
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
