import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { rowsHolding } from '../../support/postgres.js';
import { joinStock, stockClient } from '../../support/stock.js';
import { settle, WORKSPACE, type World, workspaceWith } from '../../support/world.js';

const MARKER = 'zq7secretmarker';

/** The files of the data folder that hold the marker, or on Postgres the rows. */
const tracesIn = ({ data, database }: World) =>
  typeof database === 'string'
    ? rowsHolding(database, MARKER)
    : readdirSync(data, { recursive: true, encoding: 'utf8' }).filter(
        (file) => statSync(join(data, file)).isFile() && readFileSync(join(data, file)).includes(MARKER),
      );

test('pruning drops earlier history and keeps checkpoints, across a restart and a snapshot', async () => {
  const { world, owner } = await workspaceWith('owner');
  const set = (value: string) => {
    owner.shared.value('v').set(value);
    return owner.saved();
  };
  await set('first');
  await owner.checkpoint('kept');
  const dropped = await set(MARKER);
  const earliest = await set('third');
  await set('fourth');
  expect(tracesIn(world)).not.toEqual([]);

  expect(await world.workspace.prune(earliest)).toBe(earliest);
  expect(await world.workspace.prune(new Date(0))).toBe(earliest);
  expect(tracesIn(world)).toEqual([]);
  await world.restart();
  const valueAt = async (at: number | string) => (await owner.at(at)).shared.value('v').get();
  expect([await valueAt('kept'), await valueAt(earliest)]).toEqual(['first', 'third']);
  const pruned = `The history before revision ${earliest} was pruned`;
  await expect(owner.at(dropped)).rejects.toThrow(pruned);
  await expect(owner.at(new Date(0))).rejects.toThrow(pruned);
  await expect(owner.history({ since: 'kept' }).next()).rejects.toThrow(pruned);
  await expect(owner.revert('owner', 'kept')).rejects.toThrow(pruned);
  await expect(world.workspace.prune(9999)).rejects.toMatchObject({ code: 'invalid_input' });
  expect((await owner.history().next()).value).toMatchObject({ before: 'third', after: 'fourth' });

  await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as: 'loaded' });
  expect((await world.admin.workspace('loaded').at(earliest)).shared.value('v').get()).toBe('third');
  await owner.restore('kept');
  expect(owner.shared.value('v').get()).toBe('first');
});

test.each(['member', 'team', 'workspace'])('erasing a %s leaves no trace in the data folder', async (what) => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  await world.workspace.teams.add('ops', ['ann']);
  await ann.refresh();
  const partition = what === 'member' ? ann.private : what === 'team' ? ann.team('ops') : ann.shared;
  for (let round = 0; round < 40; round++) {
    partition.value(`${MARKER}${round % 3}`).set(`${MARKER} `.repeat(round * 10));
    bob.private.value('other').set('stays '.repeat(round));
    await settle(ann, bob);
  }
  partition.remember(`The code is ${MARKER}`);
  await ann.recall(MARKER);
  await partition
    .text('t')
    .replace(MARKER, '')
    .catch(() => {});
  await ann.checkpoint('pinned');
  await world.workspace.prune(await ann.refresh());
  expect(tracesIn(world)).not.toEqual([]);

  if (what === 'member') await world.workspace.members.remove('ann');
  else if (what === 'team') await world.workspace.teams.delete('ops');
  else await world.admin.deleteWorkspace(WORKSPACE);
  expect(tracesIn(world)).toEqual([]);
});

test('purging takes a deleted secret out of history, checkpoints, versions, quotations and stored answers', async () => {
  const { world, owner, ann, bob } = await workspaceWith('owner', 'ann', 'bob');
  await ann.article.importMarkdown(`# Tides\n\n## Intro\n\nTides rise. The key is ${MARKER} today.\n`);
  const { draft } = ann.article.section('intro');
  await bob.refresh();
  const { feedback } = bob.article.section('intro');
  feedback.add('Remove this.', `is ${MARKER} today`);
  feedback.add('And this.', MARKER);
  feedback.add('Nice.', 'rise');
  await bob.article.section('intro').draft.replace('Tides', 'Seas');
  ann.shared.map('keys').set(MARKER, 1);
  ann.shared.value(MARKER).set(1);
  ann.shared.counter('tries').add(3);
  ann.shared.doc.getMap('custom').set('nested', Y.Array.from([1, 'two']));
  ann.shared.doc.getText('text:rich').insert(0, 'Bold', { bold: true });
  await ann.article.section('intro').send('submit');
  await ann.checkpoint('leaked');
  await draft.replace(`${MARKER} `, '');
  await draft.replace(MARKER, '').catch(() => {});
  ann.shared.map('keys').delete(MARKER);
  ann.shared.value(MARKER).delete();
  await settle(ann, bob);
  const spans = draft.blame();
  const resets: unknown[] = [];
  ann.on('reset', ({ partitions }) => resets.push(...partitions));

  await expect(ann.purge('shared')).rejects.toMatchObject({ code: 'forbidden' });
  await owner.purge('shared');
  await settle(ann, bob);
  expect(tracesIn(world)).toEqual([]);
  expect(resets.sort()).toEqual(['ledger', 'shared']);
  expect(draft.blame()).toEqual(spans);
  expect(feedback.get().map(({ quote, passage, comments }) => [quote, passage?.text, comments[0]?.author])).toEqual([
    ['is […] today', 'is today', 'bob'],
    ['[…]', undefined, 'bob'],
    ['rise', 'rise', 'bob'],
  ]);
  expect(ann.article.section('intro')).toMatchObject({
    status: 'awaiting_feedback',
    versions: [{ author: 'ann', text: expect.stringContaining('Seas rise. The key is […] today.') }],
  });
  expect(ann.shared.counter('tries').get()).toBe(3);
  expect(ann.shared.doc.getMap('custom').toJSON()).toEqual({ nested: [1, 'two'] });
  expect(ann.shared.doc.getText('text:rich').toDelta()).toEqual([{ insert: 'Bold', attributes: { bold: true } }]);
  const leaked = await ann.at('leaked');
  expect(() => leaked.shared).toThrow('was purged at revision');
  await expect(owner.restore('leaked')).rejects.toThrow('was purged at revision');
  expect((await ann.history({ partition: 'shared' }).next()).value).toMatchObject({ kind: 'purge', author: 'owner' });

  draft.append('More.');
  await ann.saved();
  await world.restart();
  expect((await world.join('bob')).shared.toJSON()).toEqual(ann.shared.toJSON());
  expect(tracesIn(world)).toEqual([]);
});

test('a stock client with a copy from before a purge is refused, and a new one works', async () => {
  const { world, owner } = await workspaceWith('owner', 'ann');
  owner.shared.text('t').append(`${MARKER} stays`);
  await owner.saved();
  const old = new Y.Doc();
  Y.applyUpdate(old, Y.encodeStateAsUpdate(owner.shared.doc));
  old.getText('text:t').delete(MARKER.length, 6);
  owner.shared.text('t').splice(0, MARKER.length + 1);
  await owner.purge('shared');
  // The replica's client id now reaches further than it did in the old copy.
  owner.shared.text('t').append(' and grows by a good many characters');
  await owner.saved();

  expect(await stockClient(world, 'ann', 'shared', { doc: old }).closed()).toMatchObject({ code: 4409 });
  const fresh = await joinStock(world, 'ann', 'shared');
  expect(fresh.doc.getText('text:t').toString()).toBe('stays and grows by a good many characters');
  expect(tracesIn(world)).toEqual([]);
});

test('purging takes a deleted secret out of suggestions, and out of the answer to the rewrite that made them', async () => {
  const { world, owner } = await workspaceWith('owner');
  const { draft, suggestions } = owner.article.add('Intro');
  draft.append(`Boats wait for ${MARKER} here. Tides rise. Gulls cry. Nets dry.`);
  await draft.rewrite(async (read) => {
    await draft.rewrite((now) => now.replace('wait', 'look').replace(' Gulls cry.', ''));
    return read.replace('wait', 'ask').replace('cry', 'fly');
  });
  await draft.replace(MARKER, 'news');
  expect(tracesIn(world)).not.toEqual([]);

  await owner.purge('shared');

  expect(tracesIn(world)).toEqual([]);
  expect(suggestions.get().map(({ proposed }) => proposed)).toContain('Boats ask for […] here.');
});
