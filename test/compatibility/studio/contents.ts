// What `studio` and `annex` hold in every release's fixtures. Follow a renamed call here, but never change an expected value.
import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import { CoslateArtifactService, CoslateSessionService } from '../../../client/adapters/adk/index.js';
import { CoslateStore } from '../../../client/adapters/langgraph/index.js';
import { CoslateSession } from '../../../client/adapters/openai-agents/index.js';
import type { Replica } from '../../../client/index.js';
import { ANN } from '../../support/adk.js';
import { eventually, type startReceiver, told } from '../../support/receiver.js';
import { ADMIN_KEY, type World } from '../../support/world.js';
import { DAY, WRITTEN } from '../fixtures.js';
import {
  ANNEX,
  counterGraph,
  GREETING,
  joinStudio,
  LARGE_RESULT,
  pattern,
  SESSION_ITEMS,
  type Services,
  STUDIO,
  THREAD,
} from './setup.js';

const ZOE = 'user-408d3b692abb';
const ROUTE = 'We pass the lighthouse at noon.\n\nWe leave Brest at dawn.\n';

async function all<T>(items: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

async function expectDocuments({ shared }: Replica) {
  expect(shared.documents.entries().map(({ path, id }) => [path, id])).toEqual([
    ['brief.md', 'brief.md'],
    ['default', 'default'],
    ['drafts/route.md', 'drafts/route.md//~2'],
    ['empty.bin', 'empty.bin//~b1'],
    ['log.md', 'log.md'],
    ['plans/summer/route.md', 'drafts/route.md'],
    ['python/live.md', 'python/live.md'],
    ['python/plan.md', 'python/draft.md'],
    ['python/shot.png', 'python/shot.png//~b1'],
    ['shots/chart.png', 'shots/chart.png//~b1'],
  ]);
  expect(shared.documents.entries({ deleted: true })).toMatchObject([
    { path: 'deleted.bin', deleted: { by: 'bot', time: WRITTEN } },
    { path: 'gone.md', bytes: 0 },
    { path: 'rayé 潮.md', bytes: 11, deleted: { by: 'ada', time: WRITTEN } },
  ]);
  const route = shared.document('plans/summer/route.md');
  expect([route.get(), shared.document('drafts/route.md').get()]).toEqual([ROUTE, 'Another route.']);
  // Moved words keep their author and their comment.
  expect(route.blame().flatMap(({ text, author }) => (text.trim() ? author : []))).not.toContain('bot');
  expect(route.comments.get()).toMatchObject([{ passage: { from: 8, to: 22, text: 'the lighthouse' } }]);
  const operations = (await all(route.history())).map(({ operation }) => operation);
  expect(operations).toEqual(expect.arrayContaining(['document.create', 'text.rewrite', 'document.rename']));
  expect(shared.problems()).toEqual([]);
}

function expectReview({ shared }: Replica) {
  const brief = shared.document('brief.md');
  expect(brief.blame()).toMatchObject([
    { text: 'Sail', author: 'critic' },
    { text: ' on Friday. Test the ferry first. Bring rope.', author: 'bot' },
  ]);
  expect(brief.comments.get()).toMatchObject([
    {
      passage: { from: 8, to: 14, text: 'Friday' },
      resolvedBy: 'ada',
      comments: [
        { author: 'critic', text: 'Which Friday?', time: WRITTEN },
        { author: 'ada', text: 'The 14th.', time: WRITTEN },
      ],
    },
  ]);
  expect(brief.suggestions.get()).toMatchObject([
    { author: 'critic', passage: { text: 'ferry' }, proposed: 'tug', note: 'We have a boat.', stale: false },
  ]);
  expect(brief.versions).toEqual([
    { number: 1, text: 'Ship on Friday. Test the ferry first. Bring rope.', author: 'bot', time: WRITTEN },
    { number: 2, text: 'Sail on Friday. Test the ferry first. Bring rope.', author: 'ada', time: WRITTEN },
  ]);
  expect(brief.approval).toEqual({ by: 'ada', time: WRITTEN, changed: false });
}

async function expectRichText({ shared }: Replica) {
  const page = shared.document('default');
  expect([page.rich, page.get()]).toEqual([true, 'We sail at **noon**.\n\n## Packing']);
  expect(shared.doc.getXmlFragment('default').toString()).toBe(
    '<paragraph>We sail at <bold>noon</bold>.</paragraph><heading level="2">Packing</heading>',
  );
  expect(page.comments.get()).toMatchObject([{ passage: { text: 'noon' }, comments: [{ text: 'Which tide?' }] }]);
  expect(page.suggestions.get()).toMatchObject([{ author: 'bot', passage: { text: 'Packing' }, proposed: 'Stores' }]);
  // Tiptap has italics, but the declared schema does not.
  await expect(page.replace('sail', '*sail*')).rejects.toMatchObject({ code: 'invalid_input' });
}

async function expectFiles(bot: Replica) {
  const { documents } = bot.shared;
  expect(documents.entry('shots/chart.png')).toMatchObject({ binary: true, bytes: 300, type: 'image/png' });
  expect(await documents.download('shots/chart.png')).toEqual(pattern(5));
  expect(await documents.download('empty.bin')).toEqual(new Uint8Array());
  expect(await bot.private.documents.download('copy.png')).toEqual(pattern(5));
  expect(await bot.team('crew').documents.download('flag.bin')).toEqual(pattern(11));
  const { hash } = (await bot.at('first chart')).shared.documents.entry('shots/chart.png');
  expect(await documents.download('shots/chart.png', { hash })).toEqual(pattern(3));
}

async function expectTasks({ tasks }: Replica) {
  expect(tasks.get('find').toJSON()).toMatchObject({
    status: 'done',
    labels: ['dive'],
    input: { depth: 12 },
    documents: ['brief.md'],
    result: { at: [48.4, -4.5] },
    worker: 'bot',
    createdBy: 'ada',
  });
  expect(tasks.get('find').comments.get()).toMatchObject([{ author: 'critic', text: 'Well found.', time: WRITTEN }]);
  const fix = tasks.get('fix');
  expect([fix.status, fix.review, fix.priority, fix.result]).toEqual(['review', 'human', 2, 'Welded']);
  expect(fix.comments.get()).toMatchObject([{ author: 'ada', text: 'Weld it.' }]);
  expect(fix.moves.slice(-4).map(({ to, by }) => `${to} ${by}`)).toEqual([
    'review bot',
    'ready ada',
    'active bot',
    'review bot',
  ]);
  expect(tasks.get('tell').toJSON()).toMatchObject({ status: 'blocked', assignee: 'bot', after: ['fix'] });
  expect(tasks.get('paint').toJSON()).toMatchObject({ status: 'cancelled', reason: 'No paint.' });

  const archived = await all(tasks.archived());
  expect(archived.map(({ id, status }) => `${id} ${status}`).sort()).toEqual(['sound done', 'wreck failed']);
  expect([tasks.has('sound'), (await tasks.fetch('sound')).result]).toEqual([false, LARGE_RESULT]);
  expect((await tasks.fetch('wreck')).reason).toBe('Too deep.');
}

async function expectMemories(world: World, bot: Replica) {
  const [owns, sold] = bot.private.notes().toSorted((a, b) => b.text.localeCompare(a.text));
  expect(owns).toMatchObject({ text: 'Owns a kayak', metadata: { user: 'ada' }, supersededBy: sold.id });
  expect(sold).toMatchObject({ text: 'Has sold her kayak', tags: ['boats'], time: WRITTEN });
  expect(await new CoslateStore(bot).get(['users', 'ada'], 'home')).toMatchObject({
    value: { text: 'Lives in Brest', floor: 2 },
    createdAt: new Date(WRITTEN),
  });
  expect(await new CoslateSession(bot, { sessionId: 'galley' }).getItems()).toEqual(SESSION_ITEMS);

  const states = await all(counterGraph(world).getStateHistory(THREAD));
  expect(states.map(({ values }) => values.messages.length)).toEqual([4, 3, 2, 2, 1, 0]);
  expect(states[0].values.messages.map(({ content }) => content)).toEqual([GREETING, 'Read 1.', 'And now?', 'Read 3.']);
}

/** No query here shares a word with what it finds. */
const BY_MEANING = {
  paddling: { kind: 'note', text: 'Has sold her kayak', partition: 'private/bot' },
  music: { kind: 'note', text: 'Plays the violin on Sundays', expiresAt: WRITTEN + DAY },
  spice: { kind: 'note', text: 'Cooks with saffron', author: 'snake' },
  allergy: { kind: 'turn', text: 'I cannot eat peanuts.', thread: 'galley', position: 0 },
  beacon: { kind: 'document', text: 'We pass the lighthouse at noon.', path: 'plans/summer/route.md', line: 1 },
  mooring: { kind: 'task', id: 'find' },
};

async function expectSearch(bot: Replica) {
  for (const [query, found] of Object.entries(BY_MEANING)) {
    const results = await bot.search(query, { mode: 'hybrid' });
    expect(results.warning).toBeUndefined();
    // What is superseded or has expired would be as near.
    expect(results.filter(({ similarity }) => similarity > 0.9)).toMatchObject([{ ...found, match: 'meaning' }]);
  }
  expect(await bot.search('ferry', { mode: 'keyword' })).toMatchObject([{ path: 'brief.md' }]);
}

async function expectMembers(world: World, { jwtFor }: Services, ada: Replica) {
  expect(await ada.members.list()).toEqual([
    { name: 'ada', role: 'owner', kind: 'human', displayName: 'Ada 安' },
    { name: 'bot', role: 'editor', kind: 'agent' },
    { name: 'critic', role: 'commenter', kind: 'agent' },
    { name: 'snake', role: 'editor', kind: 'agent' },
    { name: ZOE, role: 'editor', kind: 'human', displayName: 'Zoë Lee' },
  ]);
  // Without a role, a JWT opens only a member that is there.
  const zoe = await joinStudio(world, '', { token: await jwtFor('customer 17') });
  expect([zoe.member.name, zoe.private.value('seat').get()]).toEqual([ZOE, 'window']);
  const removed = joinStudio(world, '', { token: await jwtFor('customer 18', { role: 'editor' }) });
  await expect(removed).rejects.toMatchObject({ code: 'unauthorized' });
}

/** As `test/client/python/fixture_story.py` wrote it. `test_fixtures.py` there reads it back in Python. */
async function expectFromPython(bot: Replica) {
  const { shared } = bot;
  for (const client of ['http', 'live']) {
    const value = shared.value(`${client}/value`);
    expect([value.get(), value.author()]).toEqual([{ big: 2 ** 53 - 1, part: 0.1, none: null, text: 'é🐍' }, 'snake']);
    expect(shared.list(`${client}/list`).get()).toEqual(['one', { three: [3] }]);
    expect(shared.map(`${client}/map`).toJSON()).toEqual({ 'clé: 鍵': true });
    expect(shared.counter(`${client}/counter`).get()).toBe(2.5);
  }
  expect(shared.document('python/live.md').blame()).toMatchObject([
    { text: 'Café 🌊 high tide. 🐚 Shells.', author: 'snake' },
  ]);
  const plan = shared.document('python/plan.md');
  expect(plan.get()).toBe('🐍 Molt on Monday.');
  expect(plan.comments.get()).toMatchObject([{ passage: { from: 11, to: 17 }, comments: [{ text: 'So soon?' }] }]);
  expect(plan.suggestions.get()).toMatchObject([{ author: 'snake', passage: { text: 'Molt' }, proposed: 'Rest' }]);
  expect(await shared.documents.download('python/shot.png')).toEqual(pattern(17));
  expect(bot.tasks.get('molt').toJSON()).toMatchObject({ status: 'done', worker: 'snake', result: { skins: 1 } });
  expect((await new CoslateStore(bot).get(['users', 'snake'], 'dish')).value).toEqual({ text: 'Likes rice', bowls: 2 });
}

/** The workspace `studio`, as a store and a snapshot both keep it. It needs a server with the services. */
export async function expectStudio(world: World, services: Services) {
  const [ada, bot] = [await joinStudio(world, 'ada'), await joinStudio(world, 'bot')];
  await expectDocuments(ada);
  expectReview(ada);
  await expectRichText(bot);
  await expectFiles(bot);
  await expectTasks(ada);
  await expectMemories(world, bot);
  await expectSearch(bot);
  await expectMembers(world, services, ada);
  await expectFromPython(bot);

  const log = ada.shared.document('log.md');
  expect([log.get(), ada.shared.counter('steps').get()]).toEqual(['Calm at noon. Rain at nine.', 200]);
  expect(log.comments.get()).toMatchObject([{ passage: { from: 0, to: 12 } }]);
  expect((await ada.at('fog')).shared.document('log.md').get()).toBe('Fog at six. Calm at noon. Rain at ten.');
}

/** After `expectStudio`: the model has seen the queries, and the text by which a server learns its dimensions. */
export function expectVectorsKept({ embedded }: Services) {
  expect(embedded.filter((text) => text !== 'probe')).toEqual(Object.keys(BY_MEANING));
}

/** What only a store keeps: a task's claim, the feed, and ADK's workspace. */
export async function expectStudioStore({ url, admin, tokens }: World) {
  const { task } = await admin.workspace(STUDIO).call('task.get', { id: 'watch' });
  expect(task).toMatchObject({ status: 'active', attempts: 1, holder: { member: '@admin', since: WRITTEN } });

  const { events } = await admin.feed.read({ workspaces: [STUDIO], limit: 1000 });
  expect(events.map(told)).toEqual(
    expect.arrayContaining([
      'suggestion.added shared critic document=brief.md path=brief.md',
      'review.requested ledger bot task=fix status=review',
      'content.changed team/crew bot',
    ]),
  );
  expect((await admin.feed.read({ cursor: tokens.cursor, workspaces: [ANNEX] })).events).toMatchObject([
    { type: 'task.ready', timestamp: new Date(WRITTEN).toISOString(), data: { task: 'first' } },
  ]);

  const server = { url, adminKey: ADMIN_KEY };
  const artifacts = new CoslateArtifactService(server);
  const fileOf = (step: number) => ({
    inlineData: { mimeType: 'image/png', data: Buffer.from(pattern(step)).toString('base64') },
  });
  const menu = { ...ANN, filename: 'menu' };
  expect(await artifacts.loadArtifact(menu)).toEqual(fileOf(13));
  expect(await artifacts.loadArtifact({ ...menu, version: 0 })).toEqual({ text: 'Thé' });
  expect(await artifacts.getArtifactVersion({ ...menu, version: 0 })).toMatchObject({ customMetadata: { by: 'cook' } });
  const inPython = { ...ANN, sessionId: 'python' };
  expect(await artifacts.loadArtifact({ ...inPython, filename: 'photo' })).toEqual(fileOf(19));
  expect(await new CoslateSessionService(server).getSession(inPython)).toMatchObject({
    state: { skins: 2 },
    events: [{ id: 'p1', content: { parts: [{ text: 'Hiss 🐍' }] } }],
  });
}

type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** Gives the statement that points a recorded webhook at a receiver, for a copy that no server has opened yet. */
export const redirecting = (table: string, { webhookUrl }: World['tokens'], { url }: Receiver) =>
  `UPDATE ${table} SET settings = replace(settings, '${webhookUrl}', '${url}')`;

/** The webhook goes on where it was, with its filter and its secret. */
export async function expectWebhook({ admin, tokens }: World, receiver: Receiver) {
  expect(await admin.webhooks.list()).toMatchObject([
    { url: receiver.url, types: ['task.ready'], workspaces: [ANNEX], delivered: 1, lastDeliveredAt: WRITTEN },
  ]);
  await admin.workspace(ANNEX).tasks.add({ id: 'second', title: 'Ring it again' });
  await admin.feed.read({ cursor: 'now' });
  await eventually(() => expect(receiver.requests).not.toEqual([]));
  const webhook = new Webhook(tokens.webhookSecret);
  expect(receiver.requests.map(({ body, headers }) => webhook.verify(body, headers))).toMatchObject([
    { type: 'task.ready', data: { task: 'second' } },
  ]);
}

/** New writes build on the old content, and outlast a restart. */
export async function expectStudioWritable(world: World) {
  const ada = await joinStudio(world, 'ada');
  const brief = ada.shared.document('brief.md');
  await brief.suggestions.accept(brief.suggestions.get()[0].id);
  for (const path of ['rayé 潮.md', 'deleted.bin']) await ada.shared.documents.undelete(path);
  await ada.tasks.get('fix').approve();
  await (await ada.tasks.fetch('wreck')).retry();
  const { messages } = await counterGraph(world).invoke({ messages: ['Still there?'] }, THREAD);
  expect(messages.at(-1).content).toBe('Read 5.');
  await ada.close();
  await world.restart();

  const later = await joinStudio(world, 'ada');
  const { shared, tasks } = later;
  expect(shared.document('brief.md').get()).toBe('Sail on Friday. Test the tug first. Bring rope.');
  expect(shared.document('brief.md').approval).toMatchObject({ changed: true });
  expect(shared.document('rayé 潮.md').get()).toBe('Not needed.');
  expect(await shared.documents.download('deleted.bin')).toEqual(pattern(7));
  expect([tasks.get('tell').status, tasks.get('wreck').status]).toEqual(['ready', 'ready']);
  // This replays the log across the compaction.
  await later.revert('bot', 'fog');
  expect(shared.document('log.md').get()).toBe('Fog at six. Calm at noon. Rain at nine.');
  expect(shared.counter('steps').get()).toBe(0);
}
