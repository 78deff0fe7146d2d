import { expect, test } from 'vitest';
import type { ToolName } from '../../../shared/tools/toolbox.js';
import { toolsOf } from '../../support/tools.js';
import { settle, workspaceWith } from '../../support/world.js';

test('20 parallel tool calls each set a key, add 1 and push an item', async () => {
  const { world } = await workspaceWith('agent');
  await Promise.all(
    Array.from({ length: 20 }, (_, n) => {
      const { use } = toolsOf(world, 'agent');
      return Promise.all([
        use('set', { name: 'm', key: `k${n}`, json: `${n}` }),
        use('add', { kind: 'counter', name: 'n' }),
        use('add', { kind: 'list', name: 'l', value: `${n}` }),
      ]);
    }),
  );
  const { maps, counters, lists } = await world.workspace.read();
  expect([Object.keys(maps.m ?? {}).length, counters.n, lists.l?.length]).toEqual([20, 20, 20]);
});

test('set then read, in one turn, gives the new value, and each reply says what changed', async () => {
  const { world } = await workspaceWith('agent');
  const { use } = toolsOf(world, 'agent');
  const x = { name: 'x', partition: 'private' };
  const { version } = await use('read', { kind: 'value', ...x });
  await use('set', { ...x, value: '3', ifVersion: version });

  const [set, read] = await Promise.all([use('set', { ...x, json: '3' }), use('read', { kind: 'value', ...x })]);

  expect(set).toEqual({
    changed: 'private/agent:x',
    value: 3,
    previous: { value: '3', author: 'agent' },
    version: read.version,
    revision: read.revision,
  });
  expect(read.items).toEqual([{ value: 3, author: 'agent' }]);
  expect((await use('set', { ...x, delete: true, ifVersion: version })).error.message).toMatch(/^"x" has changed/);
});

test('the fillers that models send are ignored, and their mistakes are explained', async () => {
  const { world } = await workspaceWith('agent', 'viewer');
  const { use } = toolsOf(world, 'agent');
  await use('set', { name: 'x', key: '', value: { sent: 'as it is' }, json: null, delete: false, claim: 0 });
  await use('outline', { action: 'add', title: 'Intro', section: '', plan: [] });
  await use('append', { section: 'intro', text: 'ebb and ebb' });
  const before = await world.workspace.call('state.read', {});
  expect(before.state.values.x).toEqual({ sent: 'as it is' });

  const mistakes: [ToolName, unknown, RegExp][] = [
    ['set', { name: 'x' }, /give "value" or "json"/],
    ['set', { name: 'x', json: '{a:1}' }, /"json" is not JSON/],
    ['set', { name: 'x', value: 'a', scope: 'private' }, /"scope".*The fields of set are: name, key/],
    ['set', 'x=1', /expected object/],
    ['add', { kind: 'counter', name: 'n', value: '5' }, /"amount".*leave out "value"/],
    ['read', { kind: 'list', name: 'l', cursor: '2' }, /cursor/],
    ['read', { kind: 'section', name: 'outro' }, /The sections are: intro/],
    ['edit', { section: 'intro', quote: 'ebb', replacement: '' }, /more than once/],
    ['edit', { section: 'intro', quote: 'flow', replacement: '' }, /is not in/],
    ['transition', { section: 'intro', event: 'reopen' }, /From there you can: research/],
    ['message', { text: 'to whom?' }, /exactly one of/],
  ];
  for (const [name, input, message] of mistakes) {
    expect((await use(name, input)).error).toMatchObject({
      message: expect.stringMatching(message),
      recovery: expect.stringContaining('Nothing changed'),
    });
  }
  expect((await toolsOf(world, 'viewer').use('set', { name: 'x', value: '' })).error.code).toBe('forbidden');
  expect(await world.workspace.call('state.read', {})).toEqual(before);
});

test('a model waits for a message, answers it, and remembers what it learnt', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  const { use } = toolsOf(world, 'agent');
  const { revision } = await use('get_context', {});
  const waiting = use('changes', { since: revision, waitSeconds: 50 });
  const { id: note } = await use('remember', { text: 'Prefers oat milk', tags: ['drink'] });
  await human.claim('no news');
  const { id } = await human.send({ everyone: true, content: 'What does she drink?' });

  expect(await waiting).toMatchObject({ unreadMessages: [id], changes: expect.stringContaining('drink?') });
  expect((await use('recall', { query: 'milk' })).results).toMatchObject([{ id: note, partition: 'private/agent' }]);
  await use('message', { to: ['human'], text: 'Oat milk.', replyTo: id });
  expect((await use('get_context', {})).unreadMessages).toEqual([]);
  expect((await use('read', { kind: 'inbox' })).items).toMatchObject([{ id, read: true }]);
  expect(await use('remember', { id: note, forget: true })).toMatchObject({ forgotten: 1 });
  expect((await use('claim', { action: 'take', name: 'no news' })).error.message).toMatch(/^human holds it/);
});

test('a 5 MB workspace is read in replies that fit, and paging returns everything', { timeout: 180_000 }, async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  const since = await human.refresh();
  const filler = (bytes: number, n: number) => `${n} "tide" 😀 ebb\n`.padEnd(20, '.').repeat(Math.ceil(bytes / 22));
  human.shared.text('t').append(filler(1_000_000, 0));
  human.shared.value('v').set({ big: filler(500_000, 1) });
  human.shared.list('l').push(...Array.from({ length: 2000 }, (_, n) => filler(n === 7 ? 100_000 : 1000, n)));
  for (let n = 0; n < 1500; n++) human.shared.map('m').set(n === 0 ? '' : `key.${n}`, filler(1000, n));
  await settle(human);
  const state = human.shared.toJSON();
  expect(Buffer.byteLength(JSON.stringify(state))).toBeGreaterThan(5_000_000);
  const { use, readAll } = toolsOf(world, 'agent');

  expect((await use('get_context', {})).note).toMatch(/left out/);
  expect((await use('changes', { since })).changes).toContain('human');
  expect((await readAll({ kind: 'names' })).items.map(({ name }) => name)).toEqual(['v', 'l', 'm', 't']);
  expect((await readAll({ kind: 'text', name: 't' })).text).toBe(state.texts.t);
  expect((await readAll({ kind: 'value', name: 'v' })).items[0]?.value).toEqual(state.values.v);
  expect((await readAll({ kind: 'list', name: 'l' })).items.map(({ value }) => value)).toEqual(state.lists.l);
  const { items } = await readAll({ kind: 'map', name: 'm' });
  expect(Object.fromEntries(items.map(({ key, value }) => [key, value]))).toEqual(state.maps.m);
  expect(await use('set', { name: 'v', value: 'small' })).toMatchObject({
    changed: 'shared:v',
    cut: expect.any(String),
  });
});

test('pages of a text join up while others write, and a list that shifts says so', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  const long = 'Tides rise. '.repeat(1000);
  human.shared.text('t').append(long);
  human.shared.list('l').push(...Array.from({ length: 500 }, (_, n) => n));
  await human.saved();
  const { use, readAll } = toolsOf(world, 'agent', 4000);

  const typed = () => {
    human.shared.text('t').splice(0, 0, 'Typed. ');
    return human.saved();
  };
  expect((await readAll({ kind: 'text', name: 't' }, typed)).text).toBe(long);

  const { text, revision } = await use('read', { kind: 'text', name: 't' });
  expect((await use('rewrite', { name: 't', text, revision })).error.message).toMatch(/several pages/);

  const { cursor } = await use('read', { kind: 'list', name: 'l' });
  human.shared.list('l').remove(0);
  await human.saved();
  expect((await use('read', { kind: 'list', name: 'l', cursor })).error.code).toBe('changed');
});

test('an outline in which a section moves across the cursor says so', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  for (let n = 0; n < 100; n++) human.article.add(`Part ${n}`);
  await human.saved();
  const { use } = toolsOf(world, 'agent', 4000);
  const { cursor } = await use('read', { kind: 'outline' });

  await use('outline', { action: 'add', title: 'Appendix' });
  expect((await use('read', { kind: 'outline', cursor })).error).toBeUndefined();
  await use('outline', { action: 'update', section: 'part-99', before: 'part-0' });
  expect((await use('read', { kind: 'outline', cursor })).error?.code).toBe('changed');
});

test('a draft that a section showed only in part is not rewritten without its end', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  const { draft } = human.article.add('Intro');
  draft.append(`${'Tides rise. '.repeat(200)}The end.`);
  await human.saved();
  const { use } = toolsOf(world, 'agent', 4000);

  const { items, revision } = await use('read', { kind: 'section', name: 'intro' });
  const refused = await use('rewrite', { section: 'intro', revision, text: `So: ${items[1].text}` });

  await human.refresh();
  expect(draft.get().endsWith('The end.')).toBe(true);
  expect(refused.error.message).toMatch(/readAllPages/);
});

test('the last page of a section gives the revision of its draft, so what was typed meanwhile stays', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  const intro = human.article.add('Intro');
  intro.draft.append('Tides rise. Boats wait.');
  for (const word of ['Shorter. ', 'Longer. ']) intro.feedback.add(word.repeat(300));
  await human.saved();
  const { use } = toolsOf(world, 'agent', 4000);

  const { cursor } = await use('read', { kind: 'section', name: 'intro' });
  await intro.draft.replace('rise', 'rise twice');
  const { revision } = await use('read', { kind: 'section', name: 'intro', cursor });
  await use('rewrite', { section: 'intro', revision, text: 'Tides rise. Boats leave.' });

  await human.refresh();
  expect(intro.draft.get()).toBe('Tides rise twice. Boats leave.');
});

test('a model that must fill every field gets through with zeros', async () => {
  const { world } = await workspaceWith('agent');
  const { use } = toolsOf(world, 'agent');
  expect(await use('outline', { action: 'add', title: 'Intro', level: 0 })).toMatchObject({ section: 'intro' });
  expect(await use('claim', { action: 'take', section: 'intro', minutes: 0, claim: 0 })).toMatchObject({ minutes: 10 });
  expect(await use('recall', { query: 'tide', limit: 0 })).toMatchObject({ results: [] });
  expect(await use('add', { kind: 'counter', name: 'n', amount: 0 })).toMatchObject({ total: 0 });
});

test('a read takes "section" as the other tools do, and tells a wrong kind from an empty thing', async () => {
  const { world } = await workspaceWith('agent');
  const { use } = toolsOf(world, 'agent');
  await use('outline', { action: 'add', title: 'Intro' });
  await use('append', { section: 'intro', text: 'Tides rise.' });
  await use('set', { name: 'tone', value: 'dry' });

  expect((await use('read', { kind: 'draft', section: 'intro' })).text).toBe('Tides rise.');
  expect((await use('read', { kind: 'text', name: 'tone', section: 'intro' })).error.message).toMatch(/leave out/);
  for (const kind of ['text', 'counter', 'list', 'map'])
    expect((await use('read', { kind, name: 'tone' })).note, kind).toMatch(/there is a value of that name/);
});

test('a model is told that a claim is its own, and how long a renewal lasts', async () => {
  const { world } = await workspaceWith('agent');
  const { use } = toolsOf(world, 'agent');
  const { claim } = await use('claim', { action: 'take', name: 'survey', minutes: 2 });

  expect((await use('claim', { action: 'take', name: 'survey' })).error.message).toMatch(/^You hold it already/);
  expect(await use('claim', { action: 'renew', claim, minutes: 60 })).toMatchObject({
    minutes: 2,
    note: expect.stringContaining('take it again'),
  });
});

test('changes to the article are told by section id, without how they are stored', async () => {
  const { world, human } = await workspaceWith('human', 'agent');
  await human.article.importMarkdown('# Tides\n\n## Intro\n\nTides rise.\n\n## Old\n\nGone soon.\n\n## End\n\nBye.\n');
  const since = await human.refresh();
  const { use } = toolsOf(world, 'human');
  await use('outline', { action: 'update', section: 'end', title: 'Close', before: 'intro' });
  await use('outline', { action: 'remove', section: 'old' });
  await use('outline', { action: 'add', title: 'Old', plan: ['why'] });
  await use('add_research', { section: 'old', source: 'almanac', content: 'The moon pulls.' });
  await use('append', { section: 'old', text: 'Back.' });
  await use('transition', { section: 'old', event: 'research' });
  const { thread } = await use('feedback', { action: 'comment', section: 'intro', text: 'When?' });
  await use('feedback', { action: 'resolve', section: 'intro', thread });

  const { changes } = await toolsOf(world, 'agent').use('changes', { since });

  const lines = changes.split('\n').filter((line: string) => line.startsWith('>'));
  expect(lines.sort()).toEqual(
    [
      '> the title of section end is now "Close"',
      '> section end was moved',
      '> section old was removed',
      '> section old was added, with the title "Old"',
      '> the research plan of section old is now ["why"]',
      '> section old has the research "The moon pulls."',
      '> the draft of section old:',
      '> - inserted "Back."',
      '> the status of section old is now "researching"',
      '> the feedback on section intro:',
      `> - added "When?" (thread ${thread})`,
      `> thread ${thread} of section intro was resolved`,
    ].sort(),
  );
});
