import { expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import type { Partition } from '../../../../client/index.js';
import { foldersOf, foldPath, pathProblem } from '../../../../shared/features/documents/path.js';
import { OWNED_ROOTS } from '../../../../shared/features/index.js';
import { OWNED_TEXTS } from '../../../../shared/features/texts/roots.js';
import { serveFolder } from '../../../compatibility/fixtures.js';
import { Random } from '../../../simulation/random.js';
import { failureOf, offlineTeam } from '../../../support/offline-team.js';
import { settle, workspaceWith } from '../../../support/world.js';

const contentsOf = (partition: Partition) =>
  Object.fromEntries(partition.documents.list().map(({ path }) => [path, partition.document(path).get()]));

test('a bad new path is refused with its cause, by every route, and nothing changes', async () => {
  const { ada } = await workspaceWith('ada');
  const { documents } = ada.shared;
  for (const path of ['notes/plan.md', 'caf\u00e9.md']) await documents.create(path, 'x');
  const causes = {
    '': 'empty',
    '../a': '".."',
    'a/./b': '"."',
    '/etc/passwd': 'leading slash',
    'a\\b': 'backslash',
    'a\nb': 'control character',
    'a//b': 'empty name',
    'a/': 'empty name',
    'C:/a': 'Windows reserves the character',
    'a/NUL.txt': 'Windows reserves the name',
    'com1/a': 'Windows reserves the name',
    'a.': 'Windows drops',
    ['é'.repeat(128)]: '255 bytes',
    [`${'a/'.repeat(500)}a`]: '960 characters',
    'a~~0123456789ab.md': 'marks documents',
    'notes/PLAN.md': 'only by case',
    'Notes/other.md': 'only by case',
    'cafe\u0301.md': 'Unicode form',
    notes: 'is a folder',
    'notes/plan.md/a': 'is a document',
  };
  const other = await documents.create('other.md');
  for (const [path, cause] of Object.entries(causes)) {
    for (const write of [
      () => ada.shared.document(path).append('x'),
      () => other.rename(path),
      () => ada.call('document.create', { path }),
      () => ada.call('text.append', { path, text: 'x' }),
    ])
      expect(await failureOf(write), path).toMatchObject({
        code: 'invalid_input',
        message: expect.stringContaining(cause),
      });
  }
  await ada.refresh();
  expect(contentsOf(ada.shared)).toEqual({ 'caf\u00e9.md': 'x', 'notes/plan.md': 'x', 'other.md': '' });
});

test('a text whose name is no path, or collides, is listed under an escaped one, and can be renamed', async () => {
  const { ada } = await workspaceWith('ada');
  ada.shared.document('plan.md').append('mine');
  for (const name of ['../up', 'a:b', 'con', 'Plan.md', 'x', 'x/y']) ada.shared.text(name).append(name);
  const contents = contentsOf(ada.shared);
  expect(Object.entries(contents)).toEqual([
    ['%63on', 'con'],
    ['.%2E/up', '../up'],
    [expect.stringMatching(/^Plan~~[\da-f]{12}\.md$/), 'Plan.md'],
    ['a%3Ab', 'a:b'],
    ['plan.md', 'mine'],
    ['x/y', 'x/y'],
    [expect.stringMatching(/^x~~[\da-f]{12}$/), 'x'],
  ]);
  await ada.shared.documents.rename('a%3Ab', 'a-b');
  await ada.shared.documents.delete('plan.md');
  const { 'a%3Ab': _, 'plan.md': __, ...rest } = contents;
  expect(contentsOf(ada.shared)).toEqual({ ...rest, 'a-b': 'a:b' });
});

test.each([
  ['Notes', 'notes'],
  ['a:b', 'a%3Ab'],
])('editing a document never swaps its path with that of a rival: %s and %s', async (...names) => {
  const { ada } = await workspaceWith('ada');
  for (const name of names) ada.shared.text(name).append(name);
  const before = Object.entries(contentsOf(ada.shared));
  for (const [path] of before.toSorted(([a], [b]) => b.length - a.length)) {
    ada.shared.document(path).append(' here');
    await ada.call('text.append', { path, text: ' there' });
  }
  expect(Object.entries(contentsOf(ada.shared))).toEqual(before.map(([path, text]) => [path, `${text} here there`]));
});

test('any names at all get paths that one folder can hold, the same for everyone', async () => {
  const { ada, bob, apart } = await offlineTeam(['ada', 'bob']);
  const random = new Random(16);
  const pieces = [...'aA/./ %~:\\\0\nßé😀', 'e\u0301', 'ss', '..', 'nul', '%3A', '//~2', '//~b1', '~~0123456789ab'];
  const anyName = () =>
    Array.from({ length: random.below(6) }, () => random.pick([...pieces, 'é'.repeat(200)])).join('');
  const names = [...new Set(Array.from({ length: 1500 }, anyName))];
  await apart(() => {
    for (const [nth, name] of names.entries()) {
      const { shared } = nth % 2 ? ada : bob;
      shared.text(name).append(`${nth}`);
      if (nth % 7 === 0) shared.documents.list();
    }
  });
  const contents = contentsOf(ada.shared);
  const files = Object.keys(contents).map(foldPath);
  const folders = new Set(files.flatMap(foldersOf));
  expect(Object.keys(contents).filter((path) => pathProblem(path) || folders.has(foldPath(path)))).toEqual([]);
  expect([new Set(files).size, new Set(Object.values(contents)).size]).toEqual([names.length, names.length]);
  expect(bob.shared.documents.list()).toEqual(ada.shared.documents.list());
  const { documents } = await ada.call('document.list', {});
  expect(documents).toEqual(ada.shared.documents.entries().slice(0, 1000));
});

test('a text is a document unless a feature owns it', async () => {
  const { ada } = await workspaceWith('ada');
  const names = ['article/preamble', 'article/intro/draft', 'article/intro/notes', 'article/a/b/draft', 'adk/x'];
  expect(OWNED_ROOTS.all.filter(({ root }) => /^\/?\^?text:/.test(String(root)))).toEqual(OWNED_TEXTS.all);
  for (const partition of [ada.shared, ada.private]) {
    for (const name of names) partition.text(name).append('x');
    const free = names.filter((name) => !OWNED_ROOTS.find(partition.name, `text:${name}`));
    expect(Object.keys(contentsOf(partition))).toEqual(free.sort());
  }
});

test('the texts and the fragment that 0.1.0 stored are documents', async () => {
  const world = await serveFolder('0.1.0');
  const writer = await world.join('writer');
  expect(contentsOf(writer.team('editors'))).toEqual({ agenda: 'Shorten the intro.' });
  const notes = writer.shared.document('notes');
  const blame = writer.shared.text('notes').blame();
  await notes.rename('harbour/notes.md');
  await notes.approve('Tides rise. Boats leave 🚤.');
  expect([notes.blame(), Object.keys(contentsOf(writer.shared))]).toEqual([blame, ['harbour/notes.md', 'sketch']]);
  expect(writer.shared.document('sketch').rich).toBe(true);
  expect(new Set(blame.map(({ author }) => author)).size).toBeGreaterThan(1);
});

test('temp has documents too', async () => {
  const { temp } = (await workspaceWith('ada')).ada;
  const plan = temp.document('a.md');
  await plan.rewrite(() => 'One.');
  await plan.replace('One', 'Two');
  await plan.rename('b.md');
  await (await temp.documents.create('a.md', 'Gone.')).delete();
  expect(contentsOf(temp)).toEqual({ 'b.md': 'Two.' });
});

test('an edit and a rename look at as many roots among 500 documents as among 50, for subscribers too', async () => {
  const lookups = async (count: number) => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    ada.transact(() => {
      for (let nth = 0; nth < count; nth++) ada.shared.document(`notes/${nth}.md`).append('Tides.');
    });
    await settle(ada, bob);
    await ada.call('document.list', {});
    const sizes: number[] = [];
    bob.shared.documents.subscribe((list) => sizes.push(list.length));
    const spies = [vi.spyOn(Y.Doc.prototype, 'getText'), vi.spyOn(Y.Doc.prototype, 'getMap')];
    const plan = ada.shared.document('notes/1.md');
    plan.append(' More.');
    await ada.saved();
    await plan.rename('launch.md');
    await ada.call('text.append', { path: 'launch.md', text: '!' });
    await bob.refresh();
    expect(sizes).toEqual([count, count, count]);
    const calls = spies.map(({ mock }) => mock.calls.length);
    for (const spy of spies) spy.mockRestore();
    return calls;
  };
  // A writer watches the 16 texts that it wrote last for a deletion, so both counts are above that.
  expect(await lookups(500)).toEqual(await lookups(50));
});
