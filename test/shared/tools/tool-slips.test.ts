import { describe, expect, test } from 'vitest';
import { mcpAs } from '../../support/mcp.js';
import { toolsOf } from '../../support/tools.js';
import { workspaceWith } from '../../support/world.js';

async function withTools() {
  const { world, human } = await workspaceWith('human', 'agent');
  return { world, human, state: () => world.workspace.read(), ...toolsOf(world, 'agent') };
}

describe('a host that guesses at types', () => {
  test('may send numbers, flags and lists as text', async () => {
    const { world, state } = await withTools();
    const { use } = await mcpAs(world, 'agent');

    expect(await use('add', { kind: 'counter', name: 'n', amount: '5', claim: '0' })).toMatchObject({ total: 5 });
    await use('set', { name: 'x', value: 'true', delete: 'false', claim: 'null' });
    expect((await state()).values.x).toBe('true');
    expect(await use('set', { name: 'x', delete: 'True' })).toMatchObject({ deleted: true });
    await use('remember', { text: 'Tides turn', tags: '["a", "b"]' });
    expect((await use('recall', { query: 'tides', tags: 'a', limit: '1' })).results).toMatchObject([
      { tags: ['a', 'b'] },
    ]);
    await use('message', { to: 'human', text: 42, markRead: '[]' });
    expect((await toolsOf(world, 'human').use('read', '{"kind":"inbox"}')).items).toMatchObject([{ content: '42' }]);
  });

  test.each([[{ k: 1 }], [['a']], [3.5], [true], [false], [0], [[]], [null]])(
    'may parse "json" into %j',
    async (json) => {
      const { use, state } = await withTools();
      await use('set', { name: 'x', json });
      await use('add', { kind: 'list', name: 'l', json });
      expect(await state()).toMatchObject({ values: { x: json }, lists: { l: [json] } });
    },
  );

  test('is refused where the meaning would be a guess', async () => {
    const { use, state } = await withTools();
    for (const amount of ['five', '5 6', '0x10', '12345678901234567890'])
      expect((await use('add', { kind: 'counter', name: 'n', amount })).error.code, amount).toBe('invalid_input');
    expect((await use('append', { name: 't', text: 1.1 })).error.code).toBe('invalid_input');
    expect((await use('set', { name: 'x', value: null, json: null })).error.message).toMatch(/give "value" or "json"/);
    expect(await state()).toEqual({ values: {}, counters: {}, lists: {}, maps: {}, texts: {} });
  });
});

test('"set" with "delete" deletes, is refused, or says that there was nothing', async () => {
  const { use, state } = await withTools();
  await use('add', { kind: 'list', name: 'l', value: 'a' });
  await use('add', { kind: 'counter', name: 'n' });
  await use('append', { name: 't', text: 'Tides rise.' });
  await use('set', { name: 'm', key: 'k', value: 'a' });

  expect((await use('set', { name: 't', delete: true })).error.message).toMatch(/is a text.*use "document"/);
  expect((await use('set', { name: 'm', delete: true })).error.message).toMatch(/is a map.*"key"/);
  expect((await use('set', { name: 'l', key: '0', delete: true })).error.message).toMatch(/is a list, not a map/);
  for (const absent of [{ name: 'other' }, { name: 'm', key: 'other' }])
    expect(await use('set', { ...absent, delete: true })).toMatchObject({
      deleted: false,
      changed: expect.stringMatching(/^nothing/),
    });
  expect(await state()).toMatchObject({ lists: { l: ['a'] }, counters: { n: 1 } });

  for (const name of ['l', 'n']) expect(await use('set', { name, delete: true })).toMatchObject({ deleted: true });
  expect(await state()).toEqual({
    values: {},
    counters: {},
    lists: {},
    maps: { m: { k: 'a' } },
    texts: { t: 'Tides rise.' },
  });
});

test('a write that begins a second thing of one name warns, and names the right tool', async () => {
  const { use } = await withTools();
  expect(await use('append', { name: 'notes', text: 'Tides rise.' })).not.toHaveProperty('warning');
  await use('add', { kind: 'list', name: 'todo', value: 'Sail' });
  for (const name of ['tone', 'mood', 'size']) await use('set', { name, value: 'dry' });

  expect((await use('set', { name: 'notes', value: 'Ebb.' })).warning).toMatch(/The text "notes".*"append"/);
  expect((await use('set', { name: 'todo', key: 'a', value: 'Row' })).warning).toMatch(/The list "todo".*"add"/);
  expect((await use('add', { kind: 'counter', name: 'size' })).warning).toMatch(/The value "size".*"set"/);
  expect((await use('append', { name: 'tone', text: 'Wet.' })).warning).toMatch(/The value "tone".*"set"/);
  expect((await use('rewrite', { name: 'mood', text: 'Calm.' })).warning).toMatch(/The value "mood".*"set"/);
  expect((await use('append', { name: 'NOTES', text: 'Ebb.' })).warning).toMatch(/"notes".*exact name/);
  expect(await use('set', { name: 'notes', value: 'Meant.' })).not.toHaveProperty('warning');
});

test('a reading of what does not exist says so, and gives the near name', async () => {
  const { use } = await withTools();
  await use('append', { name: 'NOTES.md', text: 'Tides rise.' });
  await use('add', { kind: 'list', name: 'findings', value: 'Ebb' });

  for (const name of ['notes.md', 'notes', 'docs/NOTES.md', 'NOTSE.md'])
    expect((await use('read', { kind: 'text', name })).note, name).toMatch(/does not exist.*"NOTES\.md"/);
  for (const kind of ['value', 'counter', 'list', 'map'])
    expect((await use('read', { kind, name: 'finding' })).note, kind).toMatch(/does not exist.*the list "findings"/);
  expect((await use('read', { kind: 'text', name: 'harbour' })).note).toMatch(/does not exist[^?]*$/);
  expect(await use('read', { kind: 'text', name: 'NOTES.md' })).not.toHaveProperty('note');
});

test('adding 0 to a counter says that nothing was added', async () => {
  const { use } = await withTools();
  await use('add', { kind: 'counter', name: 'n', amount: 2 });
  const reply = await use('add', { kind: 'counter', name: 'n', amount: 0, value: '', json: '' });
  expect([reply.total, reply.changed, reply.note]).toEqual([
    2,
    expect.stringMatching(/^nothing/),
    expect.stringMatching(/^Nothing was added/),
  ]);
});

test('claims are shown in the context, and renewed and released by name or section', async () => {
  const { use, human } = await withTools();
  await human.claim('theirs');
  const { section } = await use('outline', { action: 'add', title: 'Intro' });
  const { claim } = await use('claim', { action: 'take', name: 'survey', minutes: 2 });
  await use('claim', { action: 'take', section });
  expect((await use('get_context', {})).context).toContain(`claim ${claim}, which you hold]\n> survey`);

  expect(await use('claim', { action: 'renew', name: 'survey' })).toMatchObject({ held: true, minutes: 2 });
  expect((await use('claim', { action: 'release', name: 'theirs' })).error.message).toMatch(/^human holds.*survey/);
  for (const which of [{ name: 'survey' }, { section }]) await use('claim', { action: 'release', ...which });

  expect((await human.call('claim.list', {})).claims).toMatchObject([{ name: 'theirs' }]);
  expect((await use('claim', { action: 'release', name: 'survey' })).changed).toMatch(/^nothing/);
  expect((await use('claim', { action: 'renew', name: 'survey' })).error.code).toBe('claim_lost');
});

test('removing a section that another member holds warns, and can be undone', async () => {
  const { world, use } = await withTools();
  const other = toolsOf(world, 'human');
  const { section } = await other.use('outline', { action: 'add', title: 'Intro' });
  await other.use('claim', { action: 'take', section });
  await other.use('append', { section, text: 'Tides rise.' });

  const { warning, note } = await use('outline', { action: 'remove', section });
  expect(warning).toMatch(/^human holds this section/);
  await use('outline', JSON.parse(/\{.*\}/.exec(note)?.[0] ?? ''));

  expect((await use('read', { kind: 'draft', section })).text).toBe('Tides rise.');
  expect(await other.use('outline', { action: 'remove', section })).not.toHaveProperty('warning');
});

test('changes since 0 are all that there is', async () => {
  const { use, human } = await withTools();
  human.shared.value('tone').set('dry');
  human.article.add('Intro');
  const { id } = await human.send({ everyone: true, content: 'Begin.' });

  const { changes, unreadMessages, revision } = await use('changes', { since: 0, waitSeconds: 50 });

  for (const shown of ['tone = "dry"', 'Intro', 'Begin.']) expect(changes).toContain(shown);
  expect(unreadMessages).toEqual([id]);
  expect((await use('changes', { since: revision })).changes).toBe('Nothing has changed.');
});

test('three sections reach approval in ten calls, with one for the outline', async () => {
  const { use, human } = await withTools();
  const titles = ['Intro\nWhy tides matter.', '### The moon', 'C# and tides'];
  const { sections } = await use('outline', { action: 'set_topic', title: 'Tides', titles });
  for (const section of sections) {
    const { version } = await use('rewrite', { section, text: `About ${section}.` });
    expect(await use('transition', { section, event: 'submit' })).toMatchObject({
      from: 'pending_research',
      to: 'awaiting_feedback',
    });
    await use('transition', { section, event: 'approve', version });
  }

  await human.refresh();
  expect(human.article.topic).toBe('Tides');
  expect(
    human.article.sections.map(({ title, level, description, status }) => [title, level, description, status]),
  ).toEqual([
    ['Intro', 2, 'Why tides matter.', 'complete'],
    ['The moon', 3, '', 'complete'],
    ['C# and tides', 2, '', 'complete'],
  ]);
  expect((await use('transition', { section: 'intro', event: 'submit' })).error.code).toBe('invalid_transition');
});

test('many sections keep their order wherever they go, and are added whole or not at all', async () => {
  const { use } = await withTools();
  await use('outline', { action: 'add', titles: ['A', 'Z'] });
  expect((await use('outline', { action: 'add', titles: ['B', 'C'], after: 'a' })).sections).toEqual(['b', 'c']);
  expect((await use('outline', { action: 'add', titles: ['X', 'A', 'Y'], before: 'z' })).note).toMatch(
    /existed.*: a\./,
  );
  expect((await use('outline', { action: 'add', titles: ['D', ' '] })).error.code).toBe('invalid_input');

  const { items } = await use('read', { kind: 'outline' });
  expect(items.map(({ id = '' }) => id).join('')).toBe('abcxyz');
});

test('a model deletes what it sent for all readers, and of the rest only its own copies', async () => {
  const { use, human } = await withTools();
  const inbox = async () =>
    (await use('read', { kind: 'inbox' })).items.map(({ content }: { content: string }) => content);
  const theirs = async () => (await human.call('inbox.list', { sent: true })).messages.map(({ content }) => content);
  const received = [];
  for (const content of ['a', 'b', 'c']) received.push((await human.send({ to: 'agent', content })).id);
  const { id } = await use('message', { to: ['human'], text: 'd', replyTo: received[1] });
  await use('message', { everyone: true, text: 'e' });

  expect(await use('message', { delete: [received[0], id] })).toMatchObject({ deleted: 2 });
  expect([await inbox(), await theirs()]).toEqual([
    ['b', 'c'],
    ['a', 'b', 'c', 'e'],
  ]);
  expect((await use('message', { delete: [id] })).changed).toMatch(/^nothing/);
  await use('message', { delete: ['sent', 'read'] });
  expect([await inbox(), await theirs()]).toEqual([['c'], ['a', 'b', 'c']]);
});
