import { expect, test } from 'vitest';
import { matchLines } from '../../../../server/features/documents/match-lines.js';
import { workspaceWith } from '../../../support/world.js';

async function project() {
  const { world, ann } = await workspaceWith('ann');
  const { documents } = ann.shared;
  ann.shared.document('src/a.ts').append('const é = "😀";\n// TODO: f(x) + 1\nexport {};\n');
  ann.shared.document('notes.md').append('todo: call\n\nTODO: write');
  await documents.create('gone.md', 'TODO: nothing');
  await documents.delete('gone.md');
  const places = async (...given: Parameters<typeof documents.grep>) =>
    (await documents.grep(...given)).map(({ path, line }) => `${path}:${line}`);
  return { world, ann, documents, places };
}

test('an exact text is found with its line, its place and the lines around it', async () => {
  const { world, ann, documents, places } = await project();
  const matches = await documents.grep('f(x) +', { context: 2 });
  expect(matches).toMatchObject([
    { path: 'src/a.ts', line: 2, text: '// TODO: f(x) + 1', before: ['const é = "😀";'], after: ['export {};'] },
  ]);
  expect(ann.shared.document('src/a.ts').get().slice(matches[0]?.start, matches[0]?.end)).toBe('f(x) +');
  expect(await world.workspace.documents.grep('f(x) +', { context: 2 })).toEqual(matches);

  expect(await places('TODO')).toEqual(['notes.md:3', 'src/a.ts:2']);
  expect(await places('todo', { ignoreCase: true, limit: 2 })).toEqual(['notes.md:1', 'notes.md:3']);
  expect(await places('TODO', { glob: '**/*.{ts,js}' })).toEqual(['src/a.ts:2']);
  expect(await places('^todo: \\w+$', { regex: true, ignoreCase: true })).toEqual(['notes.md:1', 'notes.md:3']);
  await documents.rename('src', 'lib');
  expect(await places('É', { ignoreCase: true })).toEqual(['lib/a.ts:1']);
  expect(documents.list({ glob: 'lib/' })).toMatchObject([{ path: 'lib/a.ts' }]);
});

test('pages give each line once, and the last has no cursor', async () => {
  const { ann, places } = await project();
  ann.shared.document('many.txt').append('TODO\n'.repeat(2500));
  const all = await places('TODO');
  expect([all.length, new Set(all).size]).toEqual([2502, 2502]);
  expect(await ann.call('document.grep', { pattern: 'TODO: ', limit: 2 })).toMatchObject({ next: null });
});

test('of a long line, only the part around the match is given', async () => {
  const { ann, documents } = await project();
  ann.shared.document('min.js').append(`${'😀'.repeat(5000)}!needle${'😀'.repeat(5000)}`);
  const [match] = await documents.grep('needle');
  expect(match).toMatchObject({ start: 10_001, text: expect.stringMatching(/^…(😀)+!needle(😀)+…$/u) });
  expect(match?.text.length).toBeLessThan(410);
});

test('no pattern runs without bound, and a wrong one says what to do', async () => {
  const { ann, documents, places } = await project();
  ann.shared.document('run.txt').append(`${'a'.repeat(300_000)}!`);
  expect(await places('(a+)+$', { regex: true, glob: 'run.txt' })).toEqual([]);
  const refusals = {
    'f(': "RE2's syntax",
    '(?=a)': 'no lookaround',
    'a{900}b{900}': 'repeats too much',
    'a{900}': 'Line 1 of "run.txt" is too long',
  };
  for (const [pattern, message] of Object.entries(refusals))
    await expect(documents.grep(pattern, { regex: true })).rejects.toThrow(message);
  for (const pattern of ['', 'two\nlines']) await expect(documents.grep(pattern)).rejects.toThrow('from one line');
  await expect(documents.grep('a'.repeat(257))).rejects.toThrow('patternLength');
});

test('a search that has used its steps says where to go on', () => {
  const texts = [{ path: 'a', text: 'one\ntwo\none\n', done: 0 }];
  const sought = { pattern: 'one', regex: false, ignoreCase: false, context: 0 };
  expect(matchLines(texts, sought, { matches: 9, steps: 7 })).toMatchObject({
    matches: [{ line: 1 }],
    stop: { path: 'a', done: 2 },
  });
});

test('a costly pattern goes on from job to job and from request to request, and finds each line once', async () => {
  const { ann, places } = await project();
  for (const name of ['one', 'two']) ann.shared.document(`${name}.log`).append(`${'-'.repeat(99)}\nz\n`.repeat(700));
  const query = { pattern: 'z|a{900}', regex: true, limit: 1000, glob: '*.log' };
  const { matches, next } = await ann.call('document.grep', { ...query, pattern: 'y|a{900}' });
  expect([matches, next]).toEqual([[], expect.stringMatching(/:two\.log$/)]);
  const all = await places(query.pattern, { regex: true, glob: query.glob });
  expect([all.length, new Set(all).size]).toEqual([1400, 1400]);
});
