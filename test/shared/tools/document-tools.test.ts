import { describe, expect, test } from 'vitest';
import { mcpAs } from '../../support/mcp.js';
import { toolsOf } from '../../support/tools.js';
import { workspaceWith } from '../../support/world.js';

const path = 'notes/plan.md';
const numbered = (count: number) =>
  Array.from({ length: count }, (_, n) => `Line ${n + 1} of the tide table.\n`).join('');
const pathsIn = (items: readonly Record<string, unknown>[]) => items.map((item) => item.path);

/** A person's documents, and an agent's tools with the least budget. */
async function withDocuments(texts: Record<string, string>) {
  const { world, human } = await workspaceWith('human', 'agent', 'commenter');
  for (const [at, text] of Object.entries(texts)) human.shared.document(at).append(text);
  await human.saved();
  const textAt = async (at: string) => (await human.call('text.get', { path: at })).text;
  return { world, human, textAt, ...toolsOf(world, 'agent', 4000) };
}

test('a model writes, edits, appends to, moves, deletes and undeletes a document', async () => {
  const { use, textAt } = await withDocuments({});
  const { version, changed } = await use('rewrite', { path, text: 'Sail on Friday.\n' });
  expect(changed).toBe('shared:notes/plan.md');
  await use('rewrite', { path, version, text: 'Sail on Monday.\n' });
  await use('edit', { path: `./${path}`, quote: 'Sail', replacement: 'Row' });
  await use('append', { path, text: 'Bring oars.\n' });
  expect(await use('document', { action: 'move', path, to: 'done/' })).toMatchObject({ path: 'done/plan.md' });
  expect((await use('read', { path })).error.message).toMatch(/renamed to "done\/plan.md"/);

  expect((await use('document', { action: 'delete', path: 'done' })).error.message).toMatch(/folder.*"recursive"/);
  expect(await use('document', { action: 'delete', path: 'done/', recursive: true })).toMatchObject({ deleted: 1 });
  expect((await use('find_documents', {})).items).toEqual([]);
  expect((await use('find_documents', { deleted: true })).items).toMatchObject([
    { path: 'done/plan.md', deletedBy: 'agent' },
  ]);
  await use('document', { action: 'undelete', path: 'done/plan.md' });

  expect(await textAt('done/plan.md')).toBe('Row on Monday.\nBring oars.\n');
  for (const kind of [undefined, 'document', 'text'])
    expect((await use('read', { kind, path: 'done/plan.md' })).text).toBe('Row on Monday.\nBring oars.\n');
  await use('append', { path, partition: 'private', text: 'Mine.' });
  expect(pathsIn((await use('find_documents', { partition: 'private' })).items)).toEqual([path]);
});

test('a wrong path changes nothing, and the reply gives the near one', async () => {
  const { use } = await withDocuments({ 'NOTES.md': 'Tides rise.', [path]: 'Sail.' });

  expect((await use('read', { path: 'notes.md' })).error.message).toMatch(/does not exist.*"NOTES\.md"/);
  expect((await use('edit', { path: 'plan.md', quote: 'Sail', replacement: '' })).error.message).toContain(`"${path}"`);
  expect((await use('read', { path: 'notes' })).error.message).toMatch(/folder/);
  for (const [tool, input] of [
    ['append', { path: 'notes.md', text: 'Ebb.' }],
    ['rewrite', { path: '../plan.md', text: 'Ebb.' }],
    ['rewrite', { path, text: 'Unread.' }],
    ['rewrite', { path, section: 'intro', text: 'Ebb.' }],
    ['document', { action: 'move', path, to: 'NOTES.md' }],
  ] as const)
    expect((await use(tool, input)).error.recovery, JSON.stringify(input)).toMatch(/^Nothing changed/);
  expect((await use('find_documents', {})).items).toEqual([
    { path: 'NOTES.md', bytes: 11 },
    { path, bytes: 5 },
  ]);
});

test('a name is told from the path that a document got later', async () => {
  const { use } = await withDocuments({ 'old.md': 'Tides rise.' });
  await use('document', { action: 'move', path: 'old.md', to: 'new.md' });
  expect((await use('read', { kind: 'text', name: 'new.md' })).note).toMatch(/Give it as "path"/);
  expect((await use('append', { name: 'new.md', text: 'Ebb.' })).warning).toMatch(/give it as "path"/);
});

test('no words go into a deleted document by its name', async () => {
  const { use, textAt } = await withDocuments({ notes: 'Tides rise.' });
  const { version } = await use('read', { kind: 'text', name: 'notes' });
  await use('document', { action: 'delete', path: 'notes' });

  for (const [tool, input] of [
    ['append', { text: 'Ebb.' }],
    ['edit', { quote: 'rise', replacement: 'fall' }],
    ['rewrite', { version, text: 'Ebb.' }],
  ] as const)
    expect((await use(tool, { name: 'notes', ...input })).error.message).toMatch(/deleted by agent/);
  await use('document', { action: 'undelete', path: 'notes' });
  expect(await textAt('notes')).toBe('Tides rise.');
});

test('the extension chooses how a rewrite merges, after a rename too', async () => {
  const { use, human, textAt } = await withDocuments({ 'a.md': 'a = 1\n\nb = 1\n', 'b.md': 'a = 1\n\nb = 1\n' });
  await use('document', { action: 'move', path: 'b.md', to: 'b.py' });
  for (const at of ['a.md', 'b.py']) {
    const { version } = await use('read', { path: at });
    await human.call('text.replace', { path: at, quote: 'a = 1', replacement: 'a = 2' });
    expect((await use('rewrite', { path: at, version, text: 'a = 3\n\nb = 3\n' })).conflicts).toHaveLength(1);
  }
  expect([await textAt('a.md'), await textAt('b.py')]).toEqual(['a = 2\n\nb = 3\n', 'a = 2\n\nb = 1\n']);
});

describe('a version', () => {
  test.each(['read', 'get_context'] as const)(
    'from %s fits its document under its old path and its new one',
    async (tool) => {
      const { use, textAt } = await withDocuments({ 'first.md': 'Tides rise.\n\nBoats wait.\n' });
      await use('document', { action: 'move', path: 'first.md', to: path });
      const { version } = await use(tool, { path });
      await use('document', { action: 'move', path, to: 'launch.md' });

      const followed = await use('rewrite', { path, version, text: 'Tides fall.\n\nBoats wait.\n' });
      await use('rewrite', { path: 'launch.md', version, text: 'Tides rise.\n\nBoats leave.\n' });

      expect(followed.changed).toBe('shared:launch.md');
      expect(await textAt('launch.md')).toBe('Tides fall.\n\nBoats leave.\n');
      expect(pathsIn((await use('find_documents', {})).items)).toEqual(['launch.md']);
    },
  );

  test.each([{ action: 'delete' }, { action: 'move', to: 'old.md' }])(
    'does not fit a new document with the same path and text, after $action',
    async (leave) => {
      const { use, textAt } = await withDocuments({ [path]: numbered(200) });
      const { version, text, cursor } = await use('read', { path });
      await use('document', { ...leave, path });
      await use('rewrite', { path, text: numbered(200) });

      expect((await use('rewrite', { path, version, text: `So: ${text}` })).error.message).toMatch(
        /another text.*"read"/,
      );
      expect((await use('read', { path, cursor })).error.message).toMatch(/cursor/);
      expect(await textAt(path)).toBe(numbered(200));
    },
  );

  test('of a deleted document writes nothing, and says who deleted it', async () => {
    const { use, human } = await withDocuments({ [path]: 'Tides rise.' });
    const { version } = await use('read', { path });
    await human.shared.document(path).delete();

    expect((await use('rewrite', { path, version, text: 'Tides fall.' })).error.message).toMatch(/deleted by human/);
    expect((await use('find_documents', {})).items).toEqual([]);
  });

  test('adds up over pages that a rename falls between', async () => {
    const { use, readAll, textAt } = await withDocuments({ [path]: numbered(300) });
    const { text, version } = await readAll({ path }, () => use('document', { action: 'move', path, to: 'b.md' }));
    expect(text).toBe(numbered(300));
    await use('rewrite', { path: 'b.md', version, text: 'Short.' });
    expect(await textAt('b.md')).toBe('Short.');
  });
});

describe('reading by lines', () => {
  test('gives those lines, and never a version for what lies before them', async () => {
    const { use, textAt } = await withDocuments({ [path]: numbered(300) });

    const middle = await use('read', { path, line: 120, lines: 2 });
    expect(middle).toMatchObject({ firstLine: 120, lastLine: 121, totalLines: 300 });
    expect([middle.text, middle.version]).toEqual([numbered(121).slice(numbered(119).length), undefined]);
    expect((await use('read', { path, line: -1 })).text).toBe('Line 300 of the tide table.\n');
    expect((await use('read', { path, line: 301 })).error.message).toMatch(/has 300/);

    const { version } = await use('read', { path, lines: 2 });
    await use('rewrite', { path, version, text: 'A preface.' });
    expect(await textAt(path)).toBe(`A preface.\n${numbered(300).slice(numbered(2).length)}`);
  });

  test('goes through a long text without a gap, and says when one line is too long', async () => {
    const { use } = await withDocuments({ [path]: `${numbered(300)}\n\nThe end`, 'wide.txt': 'tide '.repeat(2000) });
    let text = '';
    for (let page = { lastLine: 0, totalLines: 1, text }; page.lastLine < page.totalLines; text += page.text)
      page = await use('read', { path, line: page.lastLine + 1 });

    expect(text).toBe(`${numbered(300)}\n\nThe end`);
    expect((await use('read', { path: 'wide.txt', line: 1 })).note).toMatch(/line is cut/);
  });
});

test('documents are found by glob, by exact text and by words, over as many pages as it takes', async () => {
  const many = Array.from({ length: 150 }, (_, n) => `log/${`${n}`.padStart(3, '0')}.txt`);
  const { use } = await withDocuments({
    ...Object.fromEntries(many.map((at) => [at, `Gauge ${'read '.repeat(30)}\n`])),
    [path]: '# Plan\n\nThe launch is on Friday (a.m.).\n',
  });
  async function found(input: object) {
    const paths = [];
    for (let cursor: string | undefined, first = true; first || cursor; first = false) {
      const page = await use('find_documents', { ...input, cursor });
      expect(page.error ?? page.cut).toBeUndefined();
      paths.push(...pathsIn(page.items));
      cursor = page.cursor;
    }
    return paths;
  }

  expect(await found({ glob: 'log/' })).toEqual(many);
  expect(await found({ glob: '**/*.md' })).toEqual([path]);
  expect(await found({ text: 'gauge', ignoreCase: true })).toEqual(many);
  expect(await found({ text: '^Gau.e', regex: true, glob: 'log/00*' })).toEqual(many.slice(0, 10));
  expect((await use('find_documents', { text: '(a.m.)' })).items).toEqual([
    { path, line: 3, text: 'The launch is on Friday (a.m.).' },
  ]);
  expect((await use('recall', { query: 'launching' })).results).toMatchObject([{ kind: 'document', path }]);
});

describe.each([{ path }, { section: 'intro' }])('on %j', (at) => {
  async function withText() {
    const made = await withDocuments({ [path]: 'Tides rise.\n\nBoats wait.\n' });
    made.human.article.add('Intro').draft.append('Tides rise.\n\nBoats wait.\n');
    await made.human.saved();
    const read = { kind: at.path ? 'document' : 'draft', ...at };
    return { ...made, read, critic: toolsOf(made.world, 'commenter').use };
  }

  test('a commenter is steered to suggesting, and an editor accepts or dismisses', async () => {
    const { use, critic, read } = await withText();
    const { version } = await critic('read', read);
    const writes = [
      ['edit', { quote: 'rise', replacement: 'fall' }],
      ['rewrite', { version, text: 'Tides rise.\n\nBoats leave.\n' }],
      ['append', { text: '\nGulls cry.\n' }],
    ] as const;
    const ids: string[][] = [];
    for (const [tool, input] of writes) {
      const { error } = await critic(tool, { ...at, ...input });
      expect([error.code, error.recovery]).toEqual(['forbidden', expect.stringContaining('"suggest": true')]);
      ids.push((await critic(tool, { ...at, ...input, suggest: true, note: tool })).suggestions);
    }
    expect((await critic('feedback', { ...at, action: 'accept', suggestions: ids[0] })).error.code).toBe('forbidden');
    expect((await use('read', read)).text).toBe('Tides rise.\n\nBoats wait.\n');
    const { items } = await use('read', { kind: 'feedback', ...at });
    expect(items.map(({ author, note }: Record<string, string>) => `${author} ${note}`).sort()).toEqual([
      'commenter append',
      'commenter edit',
      'commenter rewrite',
    ]);

    await use('feedback', { ...at, action: 'dismiss', suggestions: ids[1] });
    await use('feedback', { ...at, action: 'accept', suggestions: [ids[0], ids[2]].flat() });

    expect((await use('read', read)).text).toBe('Tides fall.\n\nBoats wait.\n\nGulls cry.\n');
    expect((await use('read', { kind: 'feedback', ...at })).items).toEqual([]);
  });

  test('a commenter starts a thread, which an editor answers and resolves', async () => {
    const { use, critic } = await withText();
    const { thread } = await critic('feedback', { ...at, action: 'comment', text: 'When?', quote: 'Tides' });
    expect((await use('get_context', at)).context).toContain('When?');
    await use('feedback', { ...at, action: 'resolve', thread, text: 'Daily.' });

    expect((await critic('read', { kind: 'feedback', ...at })).items).toMatchObject([
      { id: thread, passage: 'Tides', resolved: true, comments: [{ text: 'When?' }, { text: 'Daily.' }] },
    ]);
  });
});

test('a commenter suggests a long rewrite over MCP', async () => {
  const { world } = await withDocuments({ [path]: 'Tides rise.\n' });
  const { use, attempt } = await mcpAs(world, 'commenter');
  const rewrite = { path, version: (await use('read', { path })).version, text: numbered(4000) };

  expect((await attempt('rewrite', rewrite)).error.recovery).toContain('"suggest": true');
  expect((await use('rewrite', { ...rewrite, suggest: true })).suggestions).not.toEqual([]);
});

test('an approval of a document covers all that was read, and a reading shows what is open', async () => {
  const { use, readAll } = await withDocuments({ [path]: numbered(300) });
  const approve = (version?: string) => use('transition', { path, event: 'approve', version });
  for (const version of [undefined, (await use('read', { path })).version])
    expect((await approve(version)).error.message).toMatch(/Call "read" with \{"kind":"document"/);
  const { version: old } = await readAll({ path });
  await use('append', { path, text: 'More.' });
  expect((await approve(old)).error.code).toBe('conflict');

  await approve((await readAll({ path })).version);
  await use('feedback', { action: 'comment', path, text: 'Long.' });
  await use('edit', { path, quote: 'More.', replacement: 'Less.', suggest: true });

  expect(await use('read', { path })).toMatchObject({
    approval: { by: 'agent', changed: false },
    openComments: 1,
    suggestions: 1,
  });
});
