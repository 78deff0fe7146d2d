import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { ADMIN_KEY, scratchFolder, startWorld } from './world.js';

export const ROOT = resolve(import.meta.dirname, '../..');
/** Every page of the manual, by its path under docs/. */
export const PAGES = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
  name.endsWith('.md'),
);
export const page = (name: string) => readFileSync(join(ROOT, 'docs', name), 'utf8');

const MODEL = `
  import { MockLanguageModelV3, simulateReadableStream } from 'ai/test';
  const chunks = [
    { type: 'text-start', id: '0' },
    ...['Tides', ' rise.'].map((delta) => ({ type: 'text-delta', id: '0', delta })),
    { type: 'text-end', id: '0' },
    { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } },
  ];
  export const model = new MockLanguageModelV3({ doStream: { stream: simulateReadableStream({ chunks }) } });`;

const AGENTS_MODEL = `
  import { setTracingDisabled } from '@openai/agents';
  import { assistantMessage, ScriptedModel } from '@openai/agents/testing';
  setTracingDisabled(true);
  export const model = new ScriptedModel([[assistantMessage('Tides rise.')]]);`;

/** Runs the first example under a heading against the built package, and compares its output with its comments. */
export async function expectExampleToRun(name: string, heading: string, language: 'js' | 'sh') {
  const text = page(name).slice(page(name).indexOf(`${heading}\n`));
  const example = new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(text)?.[1] ?? '';
  const promised = [...example.matchAll(/^(?:console\.log\(.*\/\/|call .*#) (.*)$/gm)].map(([, line]) => line);
  const world = await startWorld();
  await world.create(['a']);
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  const frameworks = ['ai', '@modelcontextprotocol', '@google', '@openai', '@langchain', 'langchain'];
  for (const name of ['jose', 'standardwebhooks', 'yjs', ...frameworks])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  writeFileSync(join(cwd, 'model.mjs'), MODEL);
  writeFileSync(join(cwd, 'agents-model.mjs'), AGENTS_MODEL);
  writeFileSync(join(cwd, 'example.mjs'), example);
  const env = {
    PATH: process.env.PATH,
    COSLATE_URL: world.url,
    COSLATE_ADMIN_KEY: ADMIN_KEY,
    COSLATE_TOKEN: world.tokens.a,
  };
  const [program, ...args] = language === 'sh' ? ['sh', '-c', example] : [process.execPath, 'example.mjs'];

  const { stdout, stderr } = await promisify(execFile)(program ?? '', args, { cwd, env });

  expect({ printed: stdout.trimEnd().split('\n'), stderr }).toEqual({ printed: promised, stderr: '' });
}
