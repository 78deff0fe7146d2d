import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratchFolder, startWorld } from '../support/world.js';

// These use the built package, as an application does. `npm test` builds it first.

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs Node in a new application that has the package and these files, and gives what it printed. */
async function runApp(files: Record<string, string>, ...args: string[]) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/coslate'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(cwd, 'node_modules/zod'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, timeout: 50_000 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

test('a program that uses the client loads no server code, and ends by itself after close', async () => {
  const world = await startWorld();
  await world.create(['a']);
  const hooks = `
    export async function load(url, context, next) {
      if (/\\/dist\\/server\\/|\\/node_modules\\/(better-sqlite3|hono|pino|commander|@google|@langchain)\\//.test(url)) throw new Error(url);
      return next(url, context);
    }`;
  const main = `
    import { register } from 'node:module';
    register('./hooks.mjs', import.meta.url);
    const { connect } = await import('coslate');
    const [url, token] = process.argv.slice(2);
    await connect({ url, workspace: 'job', token: 'wrong' }).catch(({ code }) => console.log(code));
    const me = await connect({ url, workspace: 'job', token });
    me.shared.value('v').subscribe(() => {});
    me.waitFor(() => false).catch(() => {});
    me.shared.value('v').set('stored');
    await me.close();
    await new Promise(setImmediate);
    console.log('timers:', process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length);`;
  const printed = await runApp({ 'hooks.mjs': hooks, 'main.mjs': main }, 'main.mjs', world.url, world.tokens.a ?? '');
  expect(printed).toBe('unauthorized\ntimers: 0\n');
  expect((await world.workspace.read()).values).toEqual({ v: 'stored' });
});

test('a strict TypeScript program needs no casts, and its mistakes do not compile', async () => {
  const main = `
    import type { Replica, Value } from 'coslate';
    import { z } from 'zod';

    interface Finding { url: string; tags: string[]; note?: string }
    declare const me: Replica;
    declare const finding: Finding;

    me.shared.value('plain').set(finding);
    me.shared.list('plain').push(finding, { nested: [finding] });
    me.shared.map('plain').set('key', finding);
    await me.shared.value('plain').update((old) => \`\${old}!\`);

    const typed = me.shared.value<Finding>('typed');
    typed.set(finding);
    await typed.update((old = finding) => ({ ...old, tags: [...old.tags, 'more'] }));
    await typed.update(async (old) => old && { ...old, note: 'seen' });

    const task = me.shared.value('task', z.object({ state: z.enum(['open', 'done']), tags: z.array(z.string()) }));
    await task.update((old) => ({ tags: old?.tags ?? [], state: 'done' }));
    const state: 'open' | 'done' = (await me.waitFor(() => task.get())).state;
    const total: number = await me.shared.value('n', z.number()).update((old = 0) => old + 1);
    const count: number = await me.shared.map('m', z.number()).update('key', async (old = 0) => old + 1);
    const urls: string[] = me.shared.list('l', z.object({ url: z.url() })).get().map(({ url }) => url);
    const result: number = me.transact(() => 1);
    const drafts: string[] = me.article.toJSON().sections.map(({ draft }) => draft);
    task.subscribe(async (value) => void value?.state);
    me.on('error', (error) => error.unsaved[0]?.content);
    const store = <T,>(handle: Value<T>, value: T) => handle.set(value);

    // @ts-expect-error
    task.get()?.tags.push('x');
    // @ts-expect-error
    task.set({ state: 'lost', tags: [] });
    // @ts-expect-error
    await task.update(() => ({ state: 'lost', tags: [] }));
    // @ts-expect-error
    typed.set({ url: 1 });
    // @ts-expect-error
    const gone: number = await me.shared.value('n', z.number()).update(() => undefined);
    // @ts-expect-error
    me.shared.value('plain').set(undefined);
    // @ts-expect-error
    me.transact(async () => {});
    // @ts-expect-error
    me.article.section('intro').send('approve');`;
  const flags = '--noEmit --strict --exactOptionalPropertyTypes --skipLibCheck --module nodenext --target es2022';
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(await runApp({ 'main.mts': main }, tsc, ...flags.split(' '), 'main.mts')).toBe('');
});
