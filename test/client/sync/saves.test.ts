import { chmodSync, closeSync, openSync, readFileSync, renameSync, rmSync, statSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { editorOn, p, text } from '../../support/editors.js';
import { eventually, folderOf, NOTICES } from '../../support/folder.js';
import { startRelay } from '../../support/relay.js';
import { workspaceWith } from '../../support/world.js';

const START = '# Memory\n\n- The cache is cold.\n- Tests run on push.\n';
const THEIRS = '- The port is 8080.\n';
const MINE = '- Logs rotate daily.\n';

/** Bob's folder holds a document that Ann has open. */
async function shared(path = 'MEMORY.md', text = START, member = 'bob') {
  const { world, ann } = await workspaceWith('ann', member);
  const document = await ann.shared.documents.create(path, text);
  const folder = folderOf(world, member);
  await folder.once();
  /** Syncs once, with all that Ann has written, and lets her see the result. */
  async function sync() {
    await ann.saved();
    await folder.once();
    await ann.refresh();
  }
  return { world, ann, document, folder, sync };
}

test('saves reach the document and other folders, in new folders too', async () => {
  const { world, folder, document } = await shared();
  const other = folderOf(world, 'ann');
  await Promise.all([folder.live(), other.live()]);
  folder.write('MEMORY.md', START + MINE);
  folder.write('notes/deep/new.md', 'New.\n');
  folder.write('empty.md', '');
  await eventually(() => expect(other.list().map(other.read)).toEqual([START + MINE, '', 'New.\n']));
  expect(document.blame().map(({ author }) => author)).toEqual(['ann', 'bob']);
});

test("a save from an earlier reading keeps others' text, and leaves its removal as a suggestion", async () => {
  const { folder, document, sync } = await shared();
  document.append(THEIRS);
  await sync();
  folder.write('MEMORY.md', START + MINE);
  await sync();
  expect([document.get(), folder.read('MEMORY.md')]).toEqual([START + THEIRS + MINE, START + THEIRS + MINE]);
  expect(document.suggestions.get()).toMatchObject([{ author: 'bob', current: expect.stringContaining('8080') }]);
  expect(folder.read(NOTICES)).toContain('The port is 8080.');

  // A later save that has the line shows that the removal was an accident.
  folder.write('MEMORY.md', `${folder.read('MEMORY.md')}- More.\n`);
  await sync();
  expect([document.suggestions.get(), folder.list()]).toEqual([[], ['MEMORY.md']]);
});

test('a removal that was kept lands when it is made again after the notices were deleted', async () => {
  const { folder, document, sync } = await shared('MEMORY.md', START + MINE);
  document.splice(START.length, 0, THEIRS);
  await sync();
  folder.write('MEMORY.md', START + MINE);
  await sync();
  expect(folder.read('MEMORY.md')).toBe(START + THEIRS + MINE);
  rmSync(folder.at(NOTICES));
  folder.write('MEMORY.md', START + MINE);
  await sync();
  expect([document.get(), document.suggestions.get(), folder.list()]).toEqual([START + MINE, [], ['MEMORY.md']]);
});

test('a sure deletion deletes', async () => {
  const { folder, document, sync } = await shared();
  document.append(THEIRS);
  await sync();
  folder.write('MEMORY.md', `# Memory\n\n${THEIRS}`);
  await sync();
  expect([document.get(), document.suggestions.get()]).toEqual([`# Memory\n\n${THEIRS}`, []]);
});

test('a conflict is told in a file, never by markers, and the notice goes when it is settled', async () => {
  const { folder, document, sync } = await shared();
  await document.replace('cold', 'warm');
  const save = START.replace('cold', 'empty') + MINE;
  folder.write('MEMORY.md', save);
  await sync();
  expect(folder.read('MEMORY.md')).toBe(START.replace('cold', 'warm') + MINE);
  expect(folder.read(NOTICES)).toMatch(/MEMORY\.md.*The cache is warm.*The cache is empty/s);
  expect(folder.kept().toString()).toBe(save);

  await folder.live();
  await document.suggestions.accept(document.suggestions.get()[0]?.id ?? '');
  await eventually(() => expect(folder.list().map(folder.read)).toEqual([save]));
});

test('a save of code lands whole or not at all, and can be made again', async () => {
  const code = 'const a = 1;\n\nconst b = 2;\n\nconst c = 3;\n';
  const { folder, document, sync } = await shared('main.ts', code);
  await document.replace('a = 1', 'a = 10');
  folder.write('main.ts', code.replace('1', '11').replace('3', '33'));
  await sync();
  expect(folder.read('main.ts')).toBe(code.replace('1', '10'));
  expect(folder.kept().toString()).toContain('33');
  folder.write('main.ts', code.replace('1', '10').replace('3', '33'));
  await sync();
  expect(document.get()).toBe(code.replace('1', '10').replace('3', '33'));
});

test('a file that differs from its document at the first sync is kept, and replaces nothing', async () => {
  const { world, ann, document } = await shared();
  const folder = folderOf(world, 'bob', { 'MEMORY.md': 'Something else entirely.\n' });
  await folder.once();
  await ann.refresh();
  expect([document.get(), folder.read('MEMORY.md')]).toEqual([START, START]);
  expect(folder.kept().toString()).toBe('Something else entirely.\n');
});

test.each([
  ['notes to an empty file', 'MEMORY.md', '', THEIRS, MINE],
  ['plain lines to a blank file', 'MEMORY.md', '\n', 'theirs\n', 'mine\nmine too\n'],
  ['records to a file of JSON lines', 'log.jsonl', '{"n":0}\n', '{"n":1}\n', '{"n":2}\n'],
])('two writers who add %s both keep them', async (_, path, start, theirs, mine) => {
  const { folder, document, sync } = await shared(path, start);
  document.append(theirs);
  folder.write(path, start + mine);
  await sync();
  expect(folder.list().map(folder.read)).toEqual([start + theirs + mine]);
});

test.for(['in place', 'by rename'])("a rewording of others' fresh line lands, saved %s", async (way, { skip }) => {
  const { ann, folder, document } = await shared();
  await folder.live();
  const line = '- The upload test fails whenever the staging database restarts.\n';
  const received = () => folder.events.filter(({ kind }) => kind === 'received').length;
  const before = received();
  document.append(line);
  await eventually(() => expect(received()).toBe(before + 1));
  // Access times move in ticks.
  await sleep(20);
  const save = folder.read('MEMORY.md')?.replace('fails', 'times out') ?? '';
  const { atimeMs, mtimeMs } = statSync(folder.at('MEMORY.md'));
  skip(atimeMs <= mtimeMs, 'This file system keeps no access times.');
  folder.write(way === 'in place' ? 'MEMORY.md' : 'MEMORY.md.tmp', save);
  if (way === 'by rename') renameSync(folder.at('MEMORY.md.tmp'), folder.at('MEMORY.md'));
  await ann.waitFor(() => document.get().includes('times out'));
  expect([document.get(), document.suggestions.get()]).toEqual([save, []]);
});

test('a file keeps its line ends, byte-order mark and mode', async () => {
  const { folder, document, sync } = await shared();
  const windows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  folder.write('MEMORY.md', windows(START + MINE));
  chmodSync(folder.at('MEMORY.md'), 0o750);
  await sync();
  expect(document.get()).toBe(START + MINE);
  document.append(THEIRS);
  await sync();
  expect(readFileSync(folder.at('MEMORY.md'), 'utf8')).toBe(windows(START + MINE + THEIRS));
  expect(statSync(folder.at('MEMORY.md')).mode & 0o777).toBe(0o750);
});

test("editors' ways to save keep the document, and their own files are not synced", async () => {
  const { ann, folder, document } = await shared();
  await folder.live();
  folder.write('.MEMORY.md.swp', 'swap');
  folder.write('MEMORY.md.tmp.4242.17', START + MINE);
  renameSync(folder.at('MEMORY.md.tmp.4242.17'), folder.at('MEMORY.md'));
  await ann.waitFor(() => document.get() === START + MINE);
  renameSync(folder.at('MEMORY.md'), folder.at('MEMORY.md~'));
  folder.write('MEMORY.md', START + MINE + THEIRS);
  await ann.waitFor(() => document.get() === START + MINE + THEIRS);
  expect(ann.shared.documents.entries().map(({ id }) => id)).toEqual(['MEMORY.md']);
});

test('a file whose writer pauses halfway is not read as a deletion', async () => {
  const { ann, folder, document } = await shared();
  await folder.live();
  const seen: string[] = [];
  document.subscribe((text) => seen.push(text));
  const file = openSync(folder.at('MEMORY.md'), 'w');
  for (const piece of [START.slice(0, 20), START.slice(20) + MINE]) {
    // The pause is the writer's, and is what this tests.
    await sleep(150);
    writeSync(file, piece);
  }
  closeSync(file);
  await ann.waitFor(() => document.get() === START + MINE);
  expect(seen).toEqual([START + MINE]);
});

test('a write to the file that the sync has just replaced still lands', async () => {
  const { folder, document } = await shared();
  await folder.live();
  const file = openSync(folder.at('MEMORY.md'), 'a');
  document.append(THEIRS);
  await eventually(() => expect(folder.read('MEMORY.md')).toBe(START + THEIRS));
  writeSync(file, MINE);
  closeSync(file);
  await eventually(() => expect(folder.read('MEMORY.md')).toBe(START + THEIRS + MINE));
});

test('saves made offline merge when the server is back', async () => {
  const { world, ann, document } = await shared();
  const relay = await startRelay(world.url);
  const folder = folderOf(world, 'bob', {}, relay.url);
  await folder.live();
  relay.cut();
  await eventually(() => expect(folder.events.at(-1)?.kind).toBe('offline'));
  folder.write('MEMORY.md', START + MINE);
  folder.write('new.md', 'New.\n');
  document.append(THEIRS);
  await ann.saved();
  relay.mend();
  await eventually(() => expect(folder.read('MEMORY.md')).toBe(START + THEIRS + MINE));
  await ann.waitFor(() => ann.shared.document('new.md').get() === 'New.\n');
  expect(document.suggestions.get()).toEqual([]);
});

test("a commenter's save becomes a suggestion, and the file has it once that is accepted", async () => {
  const { folder, document, sync } = await shared('MEMORY.md', START, 'commenter');
  folder.write('MEMORY.md', START + MINE);
  folder.write('new.md', 'New.\n');
  await sync();
  expect([document.get(), folder.read('MEMORY.md'), folder.read('new.md')]).toEqual([START, START, 'New.\n']);
  expect(folder.read(NOTICES)).toContain('Logs rotate daily.');
  expect(folder.told('skipped')['new.md']).toMatch(/commenter may not add/);
  await document.suggestions.accept(document.suggestions.get()[0]?.id ?? '');
  await sync();
  expect(folder.read('MEMORY.md')).toBe(START + MINE);
});

test("a viewer's save is kept as a copy, and its deletion is undone", async () => {
  const { folder, document, sync } = await shared('MEMORY.md', START, 'viewer');
  folder.write('MEMORY.md', START + MINE);
  await sync();
  expect([document.get(), folder.read('MEMORY.md'), folder.kept().toString()]).toEqual([START, START, START + MINE]);
  rmSync(folder.at('MEMORY.md'));
  await sync();
  expect(folder.read('MEMORY.md')).toBe(START);
});

test("an editor's rich text is a file of Markdown, whose saves merge with typing", async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  const editor = editorOn(ann.shared.doc);
  editor.set(p('Sail at ', text('dawn', 'bold')), p('Bring rope.'));
  await ann.saved();
  const folder = folderOf(world, 'bob');
  await folder.once();
  folder.write('default', `${folder.read('default').replace('dawn', '_dusk_')}\n`);
  editor.set(p('Sail at ', text('dawn', 'bold')), p('Bring rope and tar.'));
  await ann.saved();
  await folder.once();
  await ann.refresh();

  expect(ann.shared.document('default').get()).toBe('Sail at ***dusk***\n\nBring rope and tar.');
  expect(folder.list()).toEqual(['default']);
  expect(folder.read('default')).toBe(ann.shared.document('default').get());
});

test('a save that rich text cannot take stays in its file, and lands once it is mended', async () => {
  const { world, ann } = await workspaceWith('ann', 'bob');
  editorOn(ann.shared.doc).set(p('Sail at dawn.'));
  await ann.saved();
  const folder = folderOf(world, 'bob');
  await folder.once();
  const refused = 'Sail at dawn.\n\n| Port |\n| --- |\n| Oban |\n';
  folder.write('default', refused);
  await folder.once();
  expect(folder.told('skipped')).toEqual({ default: expect.stringContaining('table') });
  expect(folder.read('default')).toBe(refused);

  folder.write('default', 'Sail at dawn.\n\nStop at Oban.\n');
  await folder.once();
  await ann.refresh();
  expect(ann.shared.document('default').get()).toBe('Sail at dawn.\n\nStop at Oban.');
});
