import { describe, expect, test } from 'vitest';
import type { Partition } from '../../../../client/index.js';
import { failureOf, offlineTeam } from '../../../support/offline-team.js';
import { settle, workspaceWith } from '../../../support/world.js';

const pathsIn = (partition: Partition) => partition.documents.list().map(({ path }) => path);
const contentsOf = (partition: Partition) =>
  Object.fromEntries(pathsIn(partition).map((path) => [path, partition.document(path).get()]));

describe('a document', () => {
  test('is created by its first write, and is the text of the same name', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    const plan = ada.shared.document('notes/plan.md');
    expect([plan.exists, plan.get(), ada.shared.documents.list()]).toEqual([false, '', []]);
    plan.append('Café ');
    ada.shared.text('notes/plan.md').append('at nine.');
    ada.private.document('diary.md').append('');
    await settle(ada, bob);
    expect(bob.shared.documents.list()).toEqual([{ path: 'notes/plan.md', bytes: 14, binary: false }]);
    expect(bob.shared.document('notes/plan.md').blame()).toMatchObject([{ text: 'Café at nine.', author: 'ada' }]);
    expect([pathsIn(ada.private), pathsIn(bob.private)]).toEqual([['diary.md'], []]);
    plan.splice(0, 100);
    expect(ada.shared.documents.list()).toEqual([{ path: 'notes/plan.md', bytes: 0, binary: false }]);
  });

  test('is not created by a write that is refused', async () => {
    const { ada, viewer } = await workspaceWith('ada', 'viewer');
    const plan = ada.shared.document('plan.md');
    expect((await failureOf(plan.replace('a', 'b'))).code).toBe('not_found');
    expect((await failureOf(() => plan.splice(5, 0, 'x'))).code).toBe('invalid_input');
    expect((await failureOf(plan.rewrite(() => 'x', { claim: { fence: 99 } }))).code).toBe('claim_lost');
    expect((await failureOf(() => viewer.shared.document('plan.md').append('x'))).code).toBe('forbidden');
    expect([pathsIn(ada.shared), (await ada.call('document.list', {})).documents]).toEqual([[], []]);
    await plan.rewrite(() => 'One.');
    expect((await failureOf(ada.shared.documents.create('plan.md'))).code).toBe('already_exists');
    expect(contentsOf(ada.shared)).toEqual({ 'plan.md': 'One.' });
  });

  test('that two offline members create is one, at a fresh path and at one that is used again', async () => {
    const { ada, bob, apart } = await offlineTeam(['ada', 'bob']);
    await (await ada.shared.documents.create('old.md', 'Kept.')).rename('kept.md');
    await apart(() => {
      for (const me of [ada, bob]) for (const path of ['new.md', 'old.md']) me.shared.document(path).append('x');
    });
    expect(contentsOf(bob.shared)).toEqual({ 'kept.md': 'Kept.', 'new.md': 'xx', 'old.md': 'xx' });
    expect(bob.shared.text('old.md').get()).toBe('Kept.');
  });

  test("can have the name of one of the article's texts, and is another text", async () => {
    const { ada } = await workspaceWith('ada');
    await ada.article.importMarkdown('Before.\n\n## Intro\n\nHello.\n');
    expect(pathsIn(ada.shared)).toEqual([]);
    ada.shared.document('article/intro/draft').append('Mine.');
    expect(contentsOf(ada.shared)).toEqual({ 'article/intro/draft': 'Mine.' });
    expect(ada.article.section('intro').draft.get()).not.toContain('Mine.');
  });

  test("merges by its extension, and keeps a rewrite's conflicts", async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    for (const path of ['a.md', 'a.py']) {
      await ada.shared.documents.create(path, 'one = 1\n\ntwo = 2\n\nthree = 3\n');
      await bob.refresh();
      await ada.shared.document(path).rewrite(async (read) => {
        await bob.shared.document(path).replace('one = 1', 'one = 11');
        return read.replace('one = 1', 'one = 111').replace('= 3', '= 33');
      });
      await bob.refresh();
      expect(bob.shared.document(path).suggestions.get()[0]).toMatchObject({ author: 'ada' });
    }
    expect(contentsOf(bob.shared)).toEqual({
      'a.md': 'one = 11\n\ntwo = 2\n\nthree = 33\n',
      'a.py': 'one = 11\n\ntwo = 2\n\nthree = 3\n',
    });
  });
});

describe('a rename', () => {
  test('takes along handles, comments, offline edits and a rewrite that is on its way', async () => {
    const { ada, bob, links } = await offlineTeam(['ada', 'bob']);
    const plan = await ada.shared.documents.create('plan.md', 'Ship on Friday.\n');
    plan.comments.add('Which?', 'Friday');
    await settle(ada, bob);
    const theirs = bob.shared.document('plan.md');
    await links.bob.offline();
    theirs.append('\nBring cake.\n');
    await plan.rewrite(async (read) => {
      await ada.shared.documents.rename('plan.md', 'notes/launch.md');
      await ada.shared.documents.create('plan.md', 'Another.');
      return read.replace('Ship', 'Launch');
    });
    await links.bob.online();
    await settle(ada, bob);
    expect(contentsOf(bob.shared)).toEqual({
      'notes/launch.md': 'Launch on Friday.\n\nBring cake.\n',
      'plan.md': 'Another.',
    });
    expect([theirs.path, theirs.comments.get()[0]?.passage?.text]).toEqual(['notes/launch.md', 'Friday']);
  });

  test('is followed by a call that names the old path and an earlier reading', async () => {
    const { ada } = await workspaceWith('ada');
    await ada.shared.documents.create('a.md', 'One.');
    const { revision: read, document } = await ada.call('text.get', { path: 'a.md' });
    await ada.call('document.rename', { document, to: 'b.md' });
    await ada.call('text.rewrite', { path: 'a.md', base: 'One.', proposed: 'Zero.\n\nOne.' });
    const missing = await failureOf(ada.call('text.replace', { path: 'a.md', quote: 'One', replacement: '' }));
    expect(missing.message).toContain('renamed to "b.md"');
    await ada.call('text.append', { path: 'a.md', text: 'New.' });
    await ada.call('text.rewrite', { path: 'a.md', read, proposed: 'One.\n\nTwo.' });
    expect(contentsOf(ada.shared)).toEqual({ 'a.md': 'New.', 'b.md': 'Zero.\n\nOne.\n\nTwo.' });
  });

  test('moves a folder whole or not at all, and may change only its case', async () => {
    const { ada } = await workspaceWith('ada');
    const { documents } = ada.shared;
    for (const path of ['a/x.md', 'a/b/y.md', 'ab.md', 'c/b/y.md']) await documents.create(path, path);
    expect((await failureOf(documents.rename('a', 'c'))).code).toBe('already_exists');
    expect(pathsIn(ada.shared)).toEqual(['a/b/y.md', 'a/x.md', 'ab.md', 'c/b/y.md']);
    await documents.rename('a', 'A');
    await documents.rename('ab.md', 'AB.md');
    await documents.rename('c', 'c/d');
    expect(contentsOf(ada.shared)).toEqual({
      'A/b/y.md': 'a/b/y.md',
      'A/x.md': 'a/x.md',
      'AB.md': 'ab.md',
      'c/d/b/y.md': 'c/b/y.md',
    });
  });
});

describe('a deletion', () => {
  test('is undone with the authors, the comments and the words that came late', async () => {
    const { ada, bob, links } = await offlineTeam(['ada', 'bob']);
    bob.on('error', () => {});
    const plan = await ada.shared.documents.create('plan.md', 'Ship.');
    plan.comments.add('When?', 'Ship');
    await settle(ada, bob);
    await links.bob.offline();
    bob.shared.document('plan.md').append(' Late.');
    await plan.delete();
    await links.bob.online();
    await bob.saved().catch(() => {});
    await ada.refresh();
    expect([plan.deleted, plan.get(), pathsIn(ada.shared)]).toEqual([true, '', []]);
    expect(ada.shared.documents.entries({ deleted: true })).toMatchObject([
      { path: 'plan.md', deleted: { by: 'ada' } },
    ]);

    ada.shared.document('plan.md').append('Another.');
    expect((await failureOf(plan.undelete())).code).toBe('already_exists');
    await ada.shared.documents.undelete('plan.md', { to: 'old.md' });
    expect(contentsOf(ada.shared)).toEqual({ 'old.md': 'Ship. Late.', 'plan.md': 'Another.' });
    expect(plan.blame().map(({ author }) => author)).toEqual(['ada', 'bob']);
    expect(plan.comments.get()[0]?.passage?.text).toBe('Ship');
  });

  test('gives a writer its words back', async () => {
    const { ada, bob } = await workspaceWith('ada', 'bob');
    const plan = await ada.shared.documents.create('plan.md', 'Ship.');
    const late = plan.rewrite(async () => {
      await bob.shared.documents.delete('plan.md');
      return 'Ship soon.';
    });
    expect(await failureOf(late)).toMatchObject({ code: 'not_found', details: { text: 'Ship soon.' } });
    expect(await failureOf(() => plan.append('More.'))).toMatchObject({
      code: 'not_found',
      details: { text: 'More.' },
    });
    await plan.undelete();
    expect(plan.get()).toBe('Ship.');
  });

  test('takes a folder only when asked to, and drops the content only when asked to', async () => {
    const { ada } = await workspaceWith('ada');
    const { documents } = ada.shared;
    for (const path of ['a/x.md', 'a/y.md', 'b.md']) await documents.create(path, 'Words.');
    expect((await failureOf(documents.delete('a'))).message).toContain('recursive');
    await documents.delete('a', { recursive: true });
    await documents.byId('a/x.md').delete({ discard: true });
    expect(pathsIn(ada.shared)).toEqual(['b.md']);
    expect(documents.entries({ deleted: true }).map(({ bytes }) => bytes)).toEqual([0, 6]);
  });
});

test('subscribers hear of each change to their documents once, and of no other', async () => {
  const { ada, bob } = await workspaceWith('ada', 'bob');
  const [changes, texts]: [string[], string[]] = [[], []];
  bob.shared.documents.subscribe((list, all) => {
    changes.push(`${all.map(({ before, after }) => `${before?.path ?? ''}>${after?.path ?? ''}`)} of ${list.length}`);
  });
  const theirs = bob.shared.document('a.md');
  theirs.subscribe((text) => texts.push(`${theirs.path}: ${text}`));
  const plan = await ada.shared.documents.create('a.md', 'One');
  await plan.replace('One', 'Two');
  await ada.call('value.set', { name: 'other', value: 1 });
  await plan.rename('b.md');
  await ada.call('text.append', { name: 'a plain text', text: 'x' });
  await plan.delete();
  await bob.refresh();
  expect(changes).toEqual(['>a.md of 1', 'a.md>a.md of 1', 'a.md>b.md of 1', '>a plain text of 2', 'b.md> of 1']);
  expect(texts).toEqual(['a.md: One', 'a.md: Two', 'b.md: Two', 'b.md: ']);
});

test('the first call on many documents takes effect once, though it waits for them to be read', async () => {
  const { world, ada } = await workspaceWith('ada');
  ada.transact(() => {
    for (let nth = 0; nth < 600; nth++) ada.shared.text(`${nth}.md`).append('x');
  });
  await ada.saved();
  const steps = [
    { operation: 'counter.add', input: { name: 'calls' } },
    { operation: 'text.append', input: { path: '7.md', text: 'y' } },
    { operation: 'document.rename', input: { path: '7.md', to: 'seven.md' } },
  ] as const;
  await world.workspace.call('workspace.batch', { steps });
  await ada.refresh();
  expect([ada.shared.counter('calls').get(), ada.shared.document('seven.md').get()]).toEqual([1, 'xy']);
});

test('the server lists by pages and globs, and forgets what a refused batch did', async () => {
  const { ada } = await workspaceWith('ada');
  for (const path of ['a.md', 'b.py', 'c/d.md', 'e.md']) await ada.shared.documents.create(path);
  const steps = [
    { operation: 'document.create', input: { path: 'f.md', text: 'x' } },
    { operation: 'document.rename', input: { path: 'a.md', to: 'z.md' } },
    { operation: 'document.list', input: {} },
    { operation: 'document.delete', input: { path: 'a.md' } },
  ] as const;
  expect((await failureOf(ada.call('workspace.batch', { steps }))).code).toBe('not_found');
  const first = await ada.call('document.list', { glob: '**/*.md', limit: 2 });
  const second = await ada.call('document.list', { glob: '**/*.md', after: first.next ?? '' });
  expect([first, second].map(({ documents, next }) => [documents.map(({ path }) => path), next])).toEqual([
    [['a.md', 'c/d.md'], 'c/d.md'],
    [['e.md'], null],
  ]);
});

test('the documents with comments or suggestions are found under their present paths', async () => {
  const { ada } = await workspaceWith('ada');
  for (const path of ['a.md', 'b.md', 'c.md', 'd.md']) ada.shared.document(path).append('Some words.');
  for (const path of ['a.md', 'c.md']) ada.shared.document(path).comments.add('Why?');
  ada.shared.document('b.md').suggestions.add('Some', 'More');
  await ada.shared.documents.rename('a.md', 'z.md');
  await ada.shared.documents.delete('c.md');
  expect(ada.shared.documents.annotated().map(({ path }) => path)).toEqual(['z.md', 'b.md']);
});

test('a slip in the options of a call is refused, and does not make it do more', async () => {
  const { ada } = await workspaceWith('ada');
  const { documents } = ada.shared;
  const plan = await documents.create('plan.md', 'Ship.');
  await plan.saveVersion();
  await documents.upload('a.bin', new Uint8Array([1]));
  await documents.upload('b.bin', new Uint8Array([2]));
  const slips = [
    () => plan.deleteVersions(3 as never),
    () => plan.deleteVersions({ kep: 3 } as never),
    () => plan.deleteVersions({} as never),
    () => ada.call('document.deleteVersions', { path: 'plan.md' } as never),
    () => documents.copy('a.bin', 'b.bin', { replace: null } as never),
    async () => documents.list('*.md' as never),
    async () => documents.entries({ glob: '*.md' } as never),
  ];
  for (const slip of slips) await expect(slip(), `${slip}`).rejects.toMatchObject({ code: 'invalid_input' });
  expect([plan.versions.length, [...(await documents.download('b.bin'))]]).toEqual([1, [2]]);
});

test('a write by name to a deleted document is refused with its words, until the document is back', async () => {
  const { ada } = await workspaceWith('ada');
  const [name, plan] = ['plan.md', await ada.shared.documents.create('plan.md', 'Ship.')];
  await plan.delete();
  const writes = [
    () => ada.call('text.append', { name, text: 'Go' }),
    () => ada.call('text.stream', { name, text: 'Go' }),
    () => ada.call('text.splice', { name, read: ada.revision, index: 0, deleteCount: 0, text: 'Go' }),
    () => ada.shared.text(name).replace('Ship', 'Go'),
    () => ada.shared.text(name).rewrite(() => 'Go'),
  ];
  for (const write of writes)
    await expect(write()).rejects.toMatchObject({ code: 'not_found', details: { path: name, text: 'Go' } });
  await plan.undelete();
  await ada.call('text.append', { name, text: ' Go.' });
  expect(plan.get()).toBe('Ship. Go.');
});

test('a conflict in code says that the rest of its rewrite did not land', async () => {
  const { ada } = await workspaceWith('ada');
  const code = await ada.shared.documents.create('a.ts', 'one\n2\n3\n4\nfive\n');
  await code.rewrite(async (read) => {
    await code.replace('one', 'ONE');
    return read.replace('one', '1').replace('five', '5');
  });
  expect(code.get()).toBe('ONE\n2\n3\n4\nfive\n');
  expect(code.suggestions.get()).toMatchObject([{ proposed: '1\n', note: expect.stringContaining('None of this') }]);
});

test("a binary file's subscriber hears of its renames", async () => {
  const { ada } = await workspaceWith('ada');
  await ada.shared.documents.upload('a.png', Uint8Array.of(1));
  const [shot, paths] = [ada.shared.document('a.png'), new Set<string>()];
  shot.subscribe(() => paths.add(shot.path));
  await shot.rename('b.png');
  expect([...paths]).toEqual(['b.png']);
});
