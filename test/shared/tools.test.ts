import { expect, test } from 'vitest';
import { Toolbox, type ToolName } from '../../shared/tools/toolbox.js';
import { callAs } from '../support/http-caller.js';
import { settle, type World, workspaceWith } from '../support/world.js';

/** Runs tools as a member, and checks that every reply fits its budget. */
function toolsOf(world: World, member: string, replyBytes = 16_000) {
  const toolbox = new Toolbox(callAs(world, member), replyBytes);
  const use = async (name: ToolName, input: unknown) => {
    const text = JSON.stringify((await toolbox.run(name, input)).reply);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(replyBytes);
    return JSON.parse(text);
  };
  /** Follows the cursors, and gives the text or the items. */
  const readAll = async (input: object, betweenPages?: () => Promise<unknown>) => {
    const all = { text: '', items: [] as Record<string, unknown>[] };
    let pieces = '';
    let cursor: string | undefined;
    do {
      const page = await use('read', { ...input, cursor });
      expect(page.error ?? page.cut).toBeUndefined();
      all.text += page.text ?? '';
      pieces += page.piece ?? '';
      all.items.push(...(page.lastPiece ? [JSON.parse(pieces)] : (page.items ?? [])));
      if (page.lastPiece) pieces = '';
      cursor = page.cursor;
      await betweenPages?.();
    } while (cursor);
    return all;
  };
  return { use, readAll };
}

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
    ['transition', { section: 'intro', event: 'submit' }, /From there you can: research/],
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
