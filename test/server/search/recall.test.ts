import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { connectMemory, type Hit, memoryWorkspace, nameFor } from '../../../client/index.js';
import { passagesOf } from '../../../server/search/passages.js';
import { checkName } from '../../../shared/base/names.js';
import { cliFor } from '../../support/cli.js';
import { ADMIN_KEY, settle, startWorld, WORKSPACE, workspaceWith } from '../../support/world.js';

const texts = (hits: readonly Hit[]) => hits.map(({ text }) => text);

test('a note can be recalled by its words at once', async () => {
  const { barista } = await workspaceWith('barista');
  const id = barista.private.remember('She drinks oat milk', { tags: ['diet'], source: 'chat 7' });
  barista.private.remember('She lives in Leeds');

  const found = await barista.recall('what does she drink?');

  expect(found).toEqual([
    {
      id,
      kind: 'note',
      text: 'She drinks oat milk',
      partition: 'private/barista',
      author: 'barista',
      tags: ['diet'],
      source: 'chat 7',
      time: expect.any(Number),
      score: expect.any(Number),
      match: 'keyword',
    },
  ]);
  expect([found.mode, found.warning, found.revision]).toEqual(['keyword', undefined, barista.revision]);
  expect(Object.isFrozen(found[0])).toBe(true);
});

test('a repeat is one note, an id replaces, and a forgotten note is not found', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  ann.shared.remember('Tea at four', { tags: ['habit'] });
  ann.shared.remember('Tea at four', { tags: ['tea'] });
  ann.shared.remember('Green tea', { id: 'favourite' });
  await settle(ann, bob);
  bob.shared.remember('Black tea', { id: 'favourite' });
  expect(await bob.recall('tea')).toMatchObject([
    { text: 'Tea at four', tags: ['habit', 'tea'], author: 'ann' },
    { text: 'Black tea', author: 'bob' },
  ]);

  expect(bob.shared.forget({ tags: ['habit', 'other'] })).toBe(0);
  expect(bob.shared.forget({ tags: ['habit'] })).toBe(1);
  expect(texts(await bob.recall('tea'))).toEqual(['Black tea']);
  for (const hit of await bob.recall('tea')) bob.partition(hit.partition).forget(hit);
  expect(await bob.recall('tea')).toEqual([]);
  expect(bob.shared.notes()).toEqual([]);
});

test('rare words, repeats and short notes rank higher, and filters apply before the limit', async () => {
  const { ann } = await workspaceWith('ann');
  for (let at = 0; at < 30; at++) ann.private.remember(`tide ${at}`);
  ann.private.remember('The moon pulls the tide around the whole wide world', { tags: ['science'] });
  ann.shared.remember('moon tide');

  expect(texts(await ann.recall('tide moon', { limit: 3 }))).toEqual([
    'moon tide',
    'The moon pulls the tide around the whole wide world',
    'tide 29',
  ]);
  expect(await ann.recall('tide', { limit: 1, tags: ['science'] })).toMatchObject([{ tags: ['science'] }]);
  expect(texts(await ann.recall('tide', { partitions: ['shared'] }))).toEqual(['moon tide']);
});

test('accents, other scripts and signs are found as people type them', async () => {
  const { ann } = await workspaceWith('ann');
  const cases = {
    'Café in der Straße': ['cafe', 'CAFE\u0301', 'strasse'],
    'Łódź og Tromsø': ['lodz', 'tromso'],
    她喜欢喝燕麦奶: ['燕麦', '奶', '她喜欢什么？'],
    毎朝コーヒーを飲みます: ['コーヒー', 'ｺｰﾋｰ', '飲み'],
    iPhone手机: ['iphone', '手机'],
    서울에서: ['서울'],
    Ёлка: ['елка'],
    'हिन्दी भाषा': ['हिन्दी'],
    'Writes C++': ['c++'],
    'Learning C#': ['c#', 'learned'],
    'Loves 🐙': ['🐙'],
    'The Who': ['the who'],
  };
  for (const note of Object.keys(cases)) ann.private.remember(note);
  for (const [note, queries] of Object.entries(cases)) {
    for (const query of queries) expect(texts(await ann.recall(query)), query).toEqual([note]);
  }
});

test('a query has no syntax', async () => {
  const { ann } = await workspaceWith('ann');
  ann.private.remember('tides');
  const queries = [
    '"tides',
    'NOT tides',
    'tides AND (',
    'terms:tides*',
    "'; DROP TABLE words; -- tides",
    '^tides\u0000',
  ];
  for (const query of [...queries, `tides ${'x😀'.repeat(100_000)}`]) {
    expect(texts(await ann.recall(query))).toEqual(['tides']);
  }
  for (const query of ['', ' ', '"*" - ()']) expect(await ann.recall(query)).toEqual([]);
});

test('bad input is refused with its cause, and nothing changes', async () => {
  const { ann, viewer } = await workspaceWith('ann', 'viewer');
  ann.shared.remember('kept');
  expect(() => ann.shared.remember(' ')).toThrow('a note needs some text');
  expect(() => ann.shared.remember(5 as never)).toThrow('note.text');
  expect(() => ann.shared.remember('x', { tags: 'diet' as never })).toThrow('note.tags');
  expect(() => ann.shared.remember('half \ud83d')).toThrow('lone surrogate');
  for (const which of [{ tags: [] }, {}, undefined])
    expect(() => ann.shared.forget(which as never)).toThrow('Cannot forget');
  expect(() => viewer.shared.remember('x')).toThrow('You may not write');
  await expect(ann.recall('x', { limit: 0 })).rejects.toThrow('limit');
  await expect(ann.recall('x', { mode: 'hybrid' })).rejects.toThrow('--embeddings');

  ann.shared.map('memory/notes').set('stray', 42);
  expect(texts(await ann.recall('kept 42'))).toEqual(['kept']);
  expect(ann.shared.notes()).toMatchObject([{ text: 'kept' }]);
});

test('research and drafts are found as they are now, each paragraph with its author', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  const section = writer.article.add('Causes');
  section.addSnippet({ source: 'atlas', content: 'The moon pulls the sea.' });
  section.draft.append('Tides follow the moon.\n\n');
  await settle(writer, human);
  human.article.section('causes').draft.append('The sun helps the moon a little.');

  const found = await human.recall('moon');
  expect(found.map(({ kind, section, author, text }) => [kind, section, author, text]).sort()).toEqual([
    ['draft', 'causes', 'human', 'The sun helps the moon a little.'],
    ['draft', 'causes', 'writer', 'Tides follow the moon.'],
    ['snippet', 'causes', 'writer', 'The moon pulls the sea.'],
  ]);
  await section.draft.replace('follow', 'obey');
  expect(texts(await writer.recall('follow obey', { kinds: ['draft'] }))).toEqual(['Tides obey the moon.']);
  section.remove();
  expect(await writer.recall('moon')).toEqual([]);
});

test('a long text is cut into whole passages that lose nothing', () => {
  const piece = fc.constantFrom('word ', 'End. ', '\n', '\n\n', '😀'.repeat(301), '潮。', 'x'.repeat(700));
  const property = fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), fc.boolean(), (pieces, draft) => {
    const text = pieces.join('');
    const runs = draft ? [{ end: text.length, author: 'ann' }] : undefined;
    const parts = [...passagesOf({ kind: 'note', id: 'n', author: 'ann', tags: [], text, runs })].map(
      ({ text }) => text,
    );
    expect(parts.join('').replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
    expect(parts.every((part) => part.length <= 1000 && part.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 4, numRuns: 200 });
});

test('a caller with no replica remembers, recalls and forgets over HTTP', async () => {
  const world = await startWorld();
  await world.create(['viewer']);
  const post = async (operation: string, input: object) => {
    const response = await fetch(`${world.url}/v1/workspaces/${WORKSPACE}/memory.${operation}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.viewer}`, 'content-type': 'application/json' },
      body: JSON.stringify(input),
    });
    return { status: response.status, ...(await response.json()) };
  };
  const { id, partition } = await post('remember', { text: 'Prefers oat milk' });
  expect(partition).toBe('private/viewer');
  expect(await post('recall', { query: 'milk' })).toMatchObject({
    mode: 'keyword',
    results: [{ id, author: 'viewer' }],
  });
  expect(await post('remember', { text: 'x', partition: 'shared' })).toMatchObject({ status: 403 });
  expect(await post('forget', {})).toMatchObject({ status: 400 });
  expect(await post('forget', { id })).toMatchObject({ forgotten: 1 });
  expect(await post('recall', { query: 'milk' })).toMatchObject({ results: [] });
});

test('the command line prints results as harmless text', async () => {
  const { world, ann } = await workspaceWith('ann');
  ann.private.remember('oat \u001b[2J\nmilk');
  await ann.saved();
  const { stdout, code } = await cliFor(world.url, ADMIN_KEY)('recall', WORKSPACE, 'oat', 'milk');
  expect(code).toBe(0);
  expect(stdout).toMatch(/private\/ann +note +ann +oat \\u001b\[2J milk\n$/);
});

test('ids that differ get valid names that differ by more than case', () => {
  const ids = [
    'ann',
    'Ann',
    'a.b@x.io',
    'a-b@x.io',
    'A.B@x.io',
    '张三',
    '李四',
    '\ud800',
    '\ud801',
    '-',
    '../x',
    'x'.repeat(999),
  ];
  const all = [...ids, ...ids.slice(1).map(nameFor)];
  const names = all.flatMap((id) => checkName(memoryWorkspace(id), 'workspace').toLowerCase());
  expect(new Set(names).size).toBe(all.length);
  expect(nameFor('ann')).toBe('ann');
  expect(() => nameFor('')).toThrow('not empty');
});

test("a user's memory outlives its connections, and is that user's alone", async () => {
  const { url, admin } = await startWorld();
  const open = async (user: string) => {
    const memory = await connectMemory({ url, adminKey: ADMIN_KEY, user, member: 'assistant' });
    onTestFinished(() => memory.close());
    return memory;
  };
  const racing = await Promise.all([1, 2, 3].map(() => open('ann@example.com')));
  for (const [at, memory] of racing.entries()) memory.private.remember(`fact ${at}`);
  await Promise.all(racing.map((memory) => memory.close()));

  expect(await (await open('ann@example.com')).recall('fact')).toHaveLength(3);
  expect(await (await open('Ann@example.com')).recall('fact')).toEqual([]);
  expect(await admin.listWorkspaces()).toHaveLength(2);
});
