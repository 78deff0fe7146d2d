import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, page, ROOT } from '../support/manual.js';
import { scratchFolder } from '../support/world.js';

/** What the fragments take from the text around them. */
const GIVEN = `
  import type * as coslate from 'coslate';
  import type * as yjs from 'yjs';
  import type * as zod from 'zod';

  declare global {
    const { connect, indexedDbStorage }: typeof coslate, Y: typeof yjs, { z }: typeof zod;
    const me: coslate.Replica, writer: typeof me, reviewer: typeof me, admin: coslate.Admin;
    const section: coslate.Section, topic: coslate.Value<string>, planSchema: zod.ZodString;
    const transitions: [{ event: 'start'; from: 'idle'; to: 'cart' }];
    const assistantMessage: coslate.ChatMessage, toolResult: coslate.ChatMessage;
    const url: string, workspace: string, token: string, adminKey: string, question: string;
    const tokens: AsyncIterable<string>, signal: AbortSignal;
    const model: (...given: unknown[]) => Promise<string>;
    const search: typeof model, write: typeof model, think: typeof model, render: typeof model, bindEditor: typeof model;
  }`;

test("every TypeScript fragment in the docs fits the built package's types", { timeout: 120_000 }, () => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  for (const name of ['yjs', 'zod', '@types'])
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  const fragments = PAGES.flatMap((name) =>
    [...page(name).matchAll(/```ts\n(.*?)```/gs)].map(([, code], index) => [
      `${name.replace('/', '-')}.${index + 1}.mts`,
      code,
    ]),
  );
  const files = Object.entries<string>({ ...Object.fromEntries(fragments), 'given.d.mts': GIVEN });
  for (const [name, code] of files) writeFileSync(join(cwd, name), code);
  const flags = '--noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node'.split(' ');

  const tsc = join(ROOT, 'node_modules/.bin/tsc');
  const { status, stdout } = spawnSync(tsc, [...flags, ...files.map(([name]) => name)], { cwd, encoding: 'utf8' });

  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  expect(fragments).not.toEqual([]);
});
