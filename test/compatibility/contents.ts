// What every release's fixtures hold. Follow a renamed call here, but never change an expected value.
import { createEvent } from '@google/adk';
import { expect } from 'vitest';
import { CoslateMemoryService, CoslateSessionService } from '../../client/adapters/adk/index.js';
import { CoslateStore } from '../../client/adapters/langgraph/index.js';
import { connectMemory, type Replica } from '../../client/index.js';
import { ANN } from '../support/adk.js';
import { callAs, post } from '../support/wire.js';
import { ADMIN_KEY, settle, type World } from '../support/world.js';
import { WRITTEN } from './fixtures.js';

const CODE = 'c_70aea9f7';

function expectHandles({ shared }: Replica) {
  expect(shared.value('place').get()).toEqual({
    name: 'Île d’Ouessant',
    depth: -4.5,
    open: true,
    tags: ['潮', '🌊'],
    none: null,
  });
  expect(shared.value('dropped').get()).toBeUndefined();
  expect([shared.value('round').get(), shared.value('round').author()]).toEqual([1, 'writer']);
  expect([shared.value('farewell').get(), shared.value('farewell').author()]).toEqual(['Adieu', 'gone']);
  expect(shared.value('title').get()).toBe('Flow');
  expect(shared.value('title').conflicts()).toEqual([{ value: 'Ebb', author: 'human' }]);
  expect([shared.counter('attempts').get(), shared.counter('paid').get()]).toEqual([5, 5]);
  expect(shared.list('findings').get()).toEqual(['first', { url: 'https://example.org/marée' }, 'third']);
  expect(shared.list('findings').entries()).toMatchObject([
    { author: 'writer' },
    { author: 'writer' },
    { author: 'human' },
  ]);
  expect(Object.entries(shared.map('prefs').toJSON())).toEqual([
    ['__proto__', 'plain data'],
    ['clé: 鍵', 'nul \u0000 inside'],
    ['tone', 'dry'],
    ['units', 'metres'],
  ]);
  expect(shared.map('prefs').conflicts('units')).toEqual([{ value: 'feet', author: 'human' }]);
  expect(shared.text('notes').blame()).toMatchObject([
    { text: 'Tides rise. Boats ', author: 'writer' },
    { text: 'leave 🚤', author: 'human' },
    { text: '.', author: 'writer' },
  ]);
  expect(shared.doc.getXmlFragment('sketch').toString()).toBe('A root of another program');
  expect(shared.problems()).toEqual([]);
}

function expectArticle({ article }: Replica) {
  expect(article.toMarkdown()).toBe(
    '# Marées\n\nA short guide.\n\n## Intro\n\nTwice a day, tides rise.\n\n### C++ & 潮汐\n\nModels are rough.\n',
  );
  expect([article.status, article.problems()]).toEqual(['writing', []]);
  expect(article.sections.map(({ id, status }) => [id, status])).toEqual([
    ['intro', 'complete'],
    [CODE, 'drafting'],
  ]);
  const [intro, code] = article.sections;
  expect(intro.versions).toEqual([
    { number: 1, text: 'Tides rise.', author: 'writer', time: WRITTEN },
    { number: 2, text: 'Twice a day, tides rise.', author: 'writer', time: WRITTEN },
  ]);
  expect([intro.approval, intro.approvedVersion]).toEqual([{ by: 'human', time: WRITTEN, changed: false }, 2]);
  expect(intro.transitions.slice(2)).toMatchObject([
    { event: 'submit', author: 'writer' },
    { event: 'request_changes', author: 'human' },
    { event: 'submit', author: 'writer' },
    { event: 'approve', author: 'human' },
  ]);
  expect(intro.feedback.get()).toMatchObject([
    {
      quote: 'rise',
      passage: { from: 19, to: 23, text: 'rise' },
      resolvedBy: 'writer',
      comments: [
        { author: 'human', text: 'How often?', time: WRITTEN },
        { author: 'writer', text: 'Said so.', time: WRITTEN },
      ],
    },
  ]);
  expect([code.description, code.plan, code.level]).toEqual(['Models', ['Find one'], 3]);
  expect(code.snippets).toMatchObject([
    { source: 'moon.md', content: 'The moon pulls the sea.', author: 'writer', time: WRITTEN },
  ]);
  expect(code.suggestions.get()).toMatchObject([
    { author: 'writer', base: 'Models are exact.', current: 'Models are rough.', proposed: 'Models are slow.' },
  ]);
}

async function expectWorkflow(writer: Replica) {
  const order = await writer.machine('order');
  expect([order.state, order.can('confirm'), order.can('cancel')]).toEqual(['open', false, true]);
  expect(order.transitions).toEqual([
    { event: 'start', from: 'idle', to: 'open', payload: { items: 2 }, author: 'writer', time: WRITTEN },
  ]);
  expect(await writer.once('search/tides', () => 'run again')).toEqual({ hits: 3 });
  expect(writer.shared.events('tab').entries()).toEqual([
    { index: 0, event: { add: 3 }, author: 'writer', time: WRITTEN },
    { index: 1, event: { add: 4 }, author: 'human', time: WRITTEN },
  ]);
  expect(writer.usage.get().members.writer).toEqual({ inputTokens: 1200, outputTokens: 300, cost: 0.25, errors: 0 });
}

async function expectContext(writer: Replica) {
  expect(writer.inbox.get()).toMatchObject([
    { from: 'owner', to: ['writer'], content: 'Start with the moon', read: true, time: WRITTEN },
    { from: 'owner', team: 'editors', content: { section: 'intro' }, thread: 'review', read: false },
    { from: 'human', everyone: true, content: 'Grüße an alle', read: false },
  ]);
  expect(writer.team('editors').text('agenda').get()).toBe('Shorten the intro.');
  expect(writer.private.value('plan').get()).toBe('Send the boats out.');
  expect(writer.conversation('research').get()).toMatchObject([
    { role: 'user', content: 'How high is the tide?' },
    { role: 'assistant', tool_calls: [{ function: { name: 'height', arguments: '{"port":"Brest"}' } }] },
    { role: 'tool', content: '{"metres":7}' },
  ]);
  expect(writer.goals.get()).toMatchObject([
    {
      id: 'tides',
      text: 'Explain tides',
      steps: [
        { text: 'Read', status: 'done', note: 'Three sources' },
        { text: 'Write', status: 'pending' },
      ],
    },
  ]);
  expect(writer.observations.get()).toEqual([{ content: { wind: 5 }, source: 'harbour gauge', time: WRITTEN }]);
  expect(await writer.recall('cafe')).toMatchObject([
    { text: 'Prefers oat milk in her café', partition: 'private/writer', tags: ['diet'], source: 'chat' },
  ]);
  expect(await writer.recall('passive')).toMatchObject([
    { text: 'The client dislikes passive voice', author: 'human' },
  ]);
  const store = new CoslateStore(writer);
  expect(await store.search(['users'], { query: 'lapsang' })).toMatchObject([
    {
      namespace: ['users', 'zoë'],
      key: 'drink',
      value: { text: 'Lapsang souchong', cups: 2 },
      createdAt: new Date(WRITTEN),
      score: expect.any(Number),
    },
  ]);
}

async function expectHistory(human: Replica) {
  expect(await human.checkpoints()).toMatchObject([
    { name: 'première', author: 'human', time: WRITTEN },
    { name: 'calm', author: 'human', time: WRITTEN },
  ]);
  expect((await human.at('première')).shared.text('notes').get()).toBe('Tides rise. Boats wait.');
  const changes = [];
  for await (const change of human.history({ partition: 'shared', name: 'notes' })) changes.push(change);
  expect(changes).toMatchObject([
    { author: 'writer', time: WRITTEN, operation: null, edits: [{ before: '', after: 'Tides rise. Boats wait.' }] },
    { author: 'human', time: WRITTEN, operation: 'text.replace', edits: [{ before: 'wait', after: 'leave 🚤' }] },
  ]);
  const moods = [];
  for await (const { after } of human.history({ partition: 'private/human', name: 'mood' })) moods.push(after);
  expect(moods).toEqual(['calm', 'cross', 'calm']);
}

/** The workspace `job`, as a store and a snapshot both keep it. */
export async function expectWorkspace(world: World) {
  const [writer, human, viewer] = [await world.join('writer'), await world.join('human'), await world.join('viewer')];
  expect(await writer.members.list()).toEqual([
    { name: 'human', role: 'editor', kind: 'human' },
    { name: 'owner', role: 'owner', kind: 'agent' },
    { name: 'viewer', role: 'viewer', kind: 'agent' },
    { name: 'writer', role: 'editor', kind: 'agent' },
  ]);
  expect(await writer.teams.list()).toEqual([{ name: 'editors', members: ['owner', 'writer'] }]);
  expect(human.partitions).toEqual(['ledger', 'private/human', 'shared']);
  expect(viewer.private.text('diary').get()).toBe('Kept.');
  expectHandles(viewer);
  expectArticle(viewer);
  await expectWorkflow(writer);
  await expectContext(writer);
  await expectHistory(human);
}

/** What only a store keeps: tokens, claims, stored answers and the other workspaces. */
export async function expectStore(world: World) {
  const statusOf = async (token: string) => (await callAs(world, token, 'workspace.head')).status;
  expect(await Promise.all(['lasting', 'expired', 'revoked', 'gone'].map(statusOf))).toEqual([200, 401, 401, 401]);

  const claim = await callAs(world, 'human', 'claim.take', { name: 'research/tides' });
  expect(claim.body).toMatchObject({ fence: null, holder: { member: 'writer', since: WRITTEN } });

  const paid = await callAs(world, 'writer', 'counter.add', { name: 'paid', amount: 5 }, 'pay-once');
  expect([paid.body.total, (await world.workspace.read()).counters.paid]).toEqual([5, 5]);
  const created = await post(
    world,
    'workspace.create',
    { name: 'pruned', members: [{ name: 'ann' }] },
    { id: 'create-once' },
  );
  expect(created).toMatchObject({ status: 200, body: { tokens: [{ member: 'ann', token: null }] } });

  const imported = await world.admin.workspace('imported').exportMarkdown();
  expect(imported).toBe('---\nlang: fr\n---\nLe titre\n========\nUn.\n\n\n## Deux ##\nTrois.');

  const pruned = world.admin.workspace('pruned');
  expect((await pruned.read()).texts.notes).toBe('One. Two. Three.');
  expect((await pruned.at('one')).shared.text('notes').get()).toBe('One.');
  await expect(pruned.at(1)).rejects.toMatchObject({ code: 'not_found' });

  const server = { url: world.url, adminKey: ADMIN_KEY };
  const sessions = new CoslateSessionService(server);
  const session = await sessions.getSession(ANN);
  expect({ ...session.state }).toEqual({ cart: ['thé'], step: 1, 'user:name': 'Ann', 'app:open': true });
  expect(session.events).toMatchObject([{ id: 'e1', content: { parts: [{ text: 'I sail a catamaran' }] } }]);
  expect(await new CoslateMemoryService(server).searchMemory({ ...ANN, query: 'catamaran' })).toMatchObject({
    memories: [{ author: 'user', content: { parts: [{ text: 'I sail a catamaran' }] } }],
  });
  await sessions.appendEvent({
    session,
    event: createEvent({ author: 'agent', actions: { stateDelta: { step: 2 } } }),
  });
  expect(await sessions.getSession(ANN)).toMatchObject({
    state: { step: 2 },
    events: [{ id: 'e1' }, { author: 'agent' }],
  });

  const memory = await connectMemory({ ...server, user: 'Zoë <zoe@example.com>', member: 'assistant' });
  expect(await memory.recall('Brest')).toMatchObject([{ text: 'Lives in Brest' }]);
  await memory.close();
}

/** New writes build on the old content, and outlast a restart. */
export async function expectWritable(world: World) {
  const [writer, human] = [await world.join('writer'), await world.join('human')];
  writer.shared.value('title').set('Slack');
  writer.shared.counter('attempts').add(1);
  await writer.shared.text('notes').rewrite((read) => read.replace('rise', 'fall'));
  // Ids that come from content are still the same, so none of these adds anything.
  const code = writer.article.add('C++ & 潮汐');
  code.addSnippet({ source: 'moon.md', content: 'The moon pulls the sea.' });
  writer.private.remember('Prefers oat milk in her café', { source: 'chat' });
  writer.private.remember('Gave up milk');
  await code.send('submit');
  await expect(code.approve('Models are rough.')).rejects.toMatchObject({ code: 'forbidden' });
  await human.refresh();
  await human.article.section(CODE).approve('Models are rough.');
  await (await human.machine('order')).send('confirm');
  await settle(writer, human);
  await world.restart();

  const [later, owner] = [await world.join('writer'), await world.join('owner')];
  const { shared, article } = later;
  expect([shared.value('title').get(), shared.value('title').conflicts()]).toEqual(['Slack', []]);
  expect([shared.counter('attempts').get(), shared.text('notes').get()]).toEqual([6, 'Tides fall. Boats leave 🚤.']);
  expect([article.status, article.sections.length, article.section(CODE).snippets.length]).toEqual(['complete', 2, 1]);
  expect((await later.machine('order')).state).toBe('placed');
  expect(await later.recall('milk')).toMatchObject([
    { text: 'Gave up milk' },
    { text: 'Prefers oat milk in her café' },
  ]);
  await owner.restore('première');
  expect(owner.shared.text('notes').get()).toBe('Tides rise. Boats wait.');
}
