import { expect, test, vi } from 'vitest';
import type { Hit } from '../../../../client/index.js';
import { PostgresIndex } from '../../../../server/storage/postgres/search-index.js';
import { SqliteIndex } from '../../../../server/storage/sqlite/search-index.js';
import { defaultDatabase } from '../../../support/postgres.js';
import { scratchFolder, settle, startWorld, workspaceWith } from '../../../support/world.js';

const PLAN = '# Plan\n\nWe sail, or so we hope.\n\n## Dates\n\n### Spring\n\nThe launch is on Friday.\n\nWe sail\n';
const paths = (hits: readonly { path?: string }[]) => hits.map(({ path }) => path);

test('a result names its document, and says where the passage is now', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  const plan = ann.shared.document('notes/plan.md');
  plan.append(PLAN);
  const [hit] = await ann.search('launch');
  const text = '## Dates\n\n### Spring\n\nThe launch is on Friday.';
  expect(hit).toMatchObject({ kind: 'document', path: 'notes/plan.md', partition: 'shared', author: 'ann', text });
  expect(hit).toMatchObject({ line: 5, heading: 'Spring' });
  expect(PLAN.slice(hit?.start, hit?.end)).toBe(text);
  // Its words also stand inside an earlier passage.
  expect((await ann.search('sail')).find((one) => one.text === 'We sail')).toMatchObject({
    line: 11,
    heading: 'Spring',
  });

  plan.splice(0, 0, '😀\n\n');
  await settle(ann, bob);
  const [moved] = await bob.search('launch');
  expect([moved?.line, plan.get().slice(moved?.start, moved?.end)]).toEqual([7, text]);
  expect(await world.workspace.search('launch')).toEqual([moved]);
});

test('recall keeps its kinds, and search also finds titles, the topic and the preamble', async () => {
  const { world, ann } = await workspaceWith('ann');
  await world.workspace.importMarkdown('# Tide tables\n\n## Spring tide\n\nFirst.\n\nA high tide.\n');
  await ann.refresh();
  ann.article.preamble.splice(0, ann.article.preamble.get().length, 'All about the tide.');
  ann.shared.remember('The tide turns');
  ann.shared.text('log').append('Low tide.');
  const kinds = (hits: readonly { kind: string }[]) => hits.map(({ kind }) => kind).sort();
  expect(kinds(await ann.recall('tide'))).toEqual(['draft', 'note']);
  expect(kinds(await ann.search('tide'))).toEqual(['document', 'draft', 'note', 'preamble', 'title', 'title', 'topic']);
  expect(await ann.search('tide', { kinds: ['draft'] })).toMatchObject([{ section: 'spring-tide', start: 8, line: 3 }]);
  expect(await ann.recall('tide', { kinds: ['document'] })).toMatchObject([{ path: 'log', line: 1 }]);

  await ann.refresh();
  ann.article.section('spring-tide').rename('Neap water');
  expect(await ann.search('spring')).toEqual([]);
  expect(await ann.search('neap')).toMatchObject([{ kind: 'title', section: 'spring-tide', text: 'Neap water' }]);
  await ann.article.section('spring-tide').remove();
  expect(await ann.search('neap first')).toEqual([]);
});

test('search follows renames, deletions, restores and restarts', async () => {
  const { world, owner } = await workspaceWith('owner');
  const { documents } = owner.shared;
  await documents.create('notes/plan.md', PLAN);
  await documents.create('notes/emptyBox.md');
  await world.workspace.checkpoint('before');
  expect(paths(await owner.search('notes'))).toEqual(['notes/emptyBox.md', 'notes/plan.md']);
  expect(await owner.search('box')).toMatchObject([{ path: 'notes/emptyBox.md', text: 'notes/emptyBox.md' }]);

  await documents.rename('notes', 'archive');
  expect(await owner.search('notes')).toEqual([]);
  expect(paths(await owner.search('friday'))).toEqual(['archive/plan.md']);
  await documents.delete('archive/plan.md');
  expect(await owner.search('friday')).toEqual([]);
  await documents.undelete('archive/plan.md', { to: 'back.md' });
  expect(paths(await owner.search('friday'))).toEqual(['back.md']);

  await documents.delete('back.md');
  await world.restart();
  expect(await world.workspace.search('friday', { limit: 1 })).toEqual([]);
  await world.workspace.restore('before');
  expect(paths(await world.workspace.search('friday'))).toEqual(['notes/plan.md']);
  expect(await world.workspace.search('archive back')).toEqual([]);
});

test('code is cut between declarations, and a name is found by its words', async () => {
  const { ann } = await workspaceWith('ann');
  const declaration =
    '# Reads a date.\ndef parseHTTPDate(text):\n    text = text.strip()\n\n    return read_stamp(text)';
  ann.shared.document('dates.py').append(`import time\n\n${declaration}\n\ndef other():\n    pass\n`);
  for (const query of ['parseHTTPDate', 'http', 'stamp']) {
    const hits = await ann.search(query);
    expect(hits, query).toMatchObject([{ text: declaration, line: 3 }]);
    expect(hits[0]?.heading).toBeUndefined();
  }
});

test('documents that a member cannot read are neither found nor felt in its scores', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  ann.shared.document('lunch.md').append('Lunch talks.');
  const before = await ann.search('merger talks');
  await world.workspace.teams.add('inner', ['bob']);
  await bob.refresh();
  for (const partition of [bob.private, bob.team('inner')]) partition.document('merger.md').append('Merger talks.');
  expect(await bob.search('merger')).toHaveLength(2);
  expect(await ann.search('merger talks')).toEqual(before);
  await expect(ann.search('merger', { partitions: ['team/inner'] })).rejects.toMatchObject({ code: 'not_found' });
});

async function worldWithIndex() {
  const url = await defaultDatabase();
  const index = url ? await PostgresIndex.open({ url }, { vectors: false }) : new SqliteIndex(scratchFolder());
  const world = await startWorld({ database: url, ...{ index } });
  await world.create(['owner']);
  return { index, world, owner: await world.join('owner') };
}

test('an edit or a rename reads one document again, and indexes only the passages that it touches', async () => {
  const { index, owner } = await worldWithIndex();
  for (let nth = 0; nth < 200; nth++) owner.shared.document(`notes/${nth}.md`).append(PLAN);
  const list = owner.shared.document('MEMORY.md');
  list.append(Array.from({ length: 500 }, (_, nth) => `- Fact ${nth} is that the tide turned again.\n`).join(''));
  await owner.search('tide');
  const [held, update] = [vi.spyOn(index, 'held'), vi.spyOn(index, 'update')];
  async function work() {
    await owner.search('tide');
    const added = update.mock.calls.splice(0).flatMap(([, , { add }]) => add);
    return { read: held.mock.calls.splice(0).flatMap(([, items]) => items), added: added.length };
  }

  list.splice(0, 0, '- A new first line, which shifts all the others.\n');
  const { read, added } = await work();
  expect(read).toEqual(['document:MEMORY.md']);
  expect(added).toBeLessThanOrEqual(3);
  await list.rename('OLD.md');
  expect(await work()).toEqual({ read: ['document:MEMORY.md'], added: 1 });
  expect(await work()).toEqual({ read: [], added: 0 });
});

test('recall neither indexes documents nor has its scores moved by them', async () => {
  const { index, owner } = await worldWithIndex();
  for (const note of ['The tide turns', 'The moon is full']) owner.shared.remember(note);
  const before = await owner.recall('tide moon');
  const held = vi.spyOn(index, 'held');
  for (let nth = 0; nth < 20; nth++) owner.shared.document(`${nth}.md`).append('The moon again.');
  expect(await owner.recall('tide moon')).toEqual(before);
  expect(held).not.toHaveBeenCalled();
  expect(await owner.search('tide moon', { limit: 50 })).toHaveLength(22);
  const { results } = await owner.call('memory.recall', { query: 'tide moon' });
  expect(results satisfies readonly Hit[]).toEqual(before);
});

test('a purge takes a deleted document and its path out of the index', async () => {
  const { index, world, owner } = await worldWithIndex();
  await owner.shared.documents.create('zq7path.md', 'zq7word');
  await owner.shared.documents.create('kept.md', 'zq7kept');
  expect(await owner.search('zq7word')).toHaveLength(1);
  await owner.shared.documents.delete('zq7path.md');
  await world.workspace.purge('shared');
  expect(await index.shards('')).toEqual([]);
  expect(paths(await world.workspace.search('zq7word zq7path zq7kept'))).toEqual(['kept.md']);
});
