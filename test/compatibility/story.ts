// What every release writes into its fixtures. Only add to it: `contents.ts` expects the same of every release's.
import { createEvent } from '@google/adk';
import * as Y from 'yjs';
import { CoslateMemoryService, CoslateSessionService } from '../../client/adapters/adk/index.js';
import { CoslateStore } from '../../client/adapters/langgraph/index.js';
import { connectMemory, type Replica } from '../../client/index.js';
import { ANN } from '../support/adk.js';
import { callAs, post } from '../support/wire.js';
import { ADMIN_KEY, settle, type World } from '../support/world.js';
import { DAY, MINUTE } from './fixtures.js';

type Cast = Record<'owner' | 'writer' | 'human' | 'viewer', Replica>;

async function writeHandles({ writer, human }: Cast) {
  const { shared } = writer;
  shared.value('place').set({ name: 'Île d’Ouessant', depth: -4.5, open: true, tags: ['潮', '🌊'], none: null });
  shared.value('dropped').set('soon gone');
  shared.value('dropped').delete();
  await shared.value('round').update(() => 1);
  shared.counter('attempts').add(7);
  shared.counter('attempts').reset();
  shared.counter('attempts').add(2);
  shared.list('findings').push('first', 'mistaken', { url: 'https://example.org/marée' });
  shared.list('findings').remove(1);
  shared.map('prefs').set('tone', 'dry');
  shared.map('prefs').set('__proto__', 'plain data');
  shared.map('prefs').set('clé: 鍵', 'nul \u0000 inside');
  shared.text('notes').append('Tides rise. Boats wait.');
  shared.doc.getXmlFragment('sketch').insert(0, [new Y.XmlText('A root of another program')]);
  await settle(writer, human);
  await human.checkpoint('première');
  human.shared.counter('attempts').add(3);
  human.shared.list('findings').push('third');
  await human.shared.text('notes').replace('wait', 'leave 🚤');
}

async function writeConflicts(world: World, { writer, human }: Cast) {
  await settle(writer, human);
  const { replica: apart, offline, online } = await world.joinThroughRelay('human');
  await offline();
  apart.shared.value('title').set('Ebb');
  apart.shared.map('prefs').set('units', 'feet');
  // Of concurrent writes, the one with more writes behind it wins.
  for (const title of ['Draft', 'Flow']) writer.shared.value('title').set(title);
  for (const units of ['fathoms', 'metres']) writer.shared.map('prefs').set('units', units);
  await online();
  await settle(apart, writer);
  await apart.close();
}

async function writeArticle({ owner, writer, human }: Cast) {
  await owner.configure({ humanApproval: true });
  writer.article.setTopic('Marées');
  writer.article.preamble.append('A short guide.');
  const intro = writer.article.add('Intro');
  for (const event of ['plan', 'write'] as const) await writer.article.send(event);
  intro.draft.append('Tides rise.');
  for (const event of ['research', 'draft', 'submit'] as const) await intro.send(event);
  await human.refresh();
  const reviewed = human.article.section('intro');
  const thread = reviewed.feedback.add('How often?', 'rise');
  await reviewed.send('request_changes');
  await writer.refresh();
  await intro.draft.replace('Tides', 'Twice a day, tides');
  intro.feedback.reply(thread, 'Said so.');
  intro.feedback.resolve(thread);
  await intro.send('submit');
  await human.refresh();
  await reviewed.approve(reviewed.draft.get());

  writer.article.add('Scrap').remove();
  const code = writer.article.add('C++ & 潮汐', { description: 'Models', plan: ['Find one'], level: 3 });
  await code.send('research');
  code.addSnippet({ source: 'moon.md', content: 'The moon pulls the sea.' });
  await code.send('draft');
  code.draft.append('Models are exact.');
  await code.draft.rewrite(async () => {
    await human.refresh();
    await human.article.section(code.id).draft.replace('exact', 'rough');
    return 'Models are slow.';
  });
}

async function writeWorkflow(world: World, { writer, human }: Cast) {
  const order = await writer.machine('order', {
    initial: 'idle',
    transitions: [
      { event: 'start', from: 'idle', to: 'open' },
      { event: 'confirm', from: 'open', to: 'placed', by: 'human', guard: { value: 'place' } },
      { event: 'cancel', from: '*', to: 'idle' },
    ],
  });
  await order.send('start', { payload: { items: 2 } });
  await callAs(world, 'writer', 'claim.take', { name: 'research/tides', ttlMs: DAY });
  await writer.once('search/tides', () => ({ hits: 3 }));
  await writer.shared.events('tab').append({ add: 3 });
  await human.shared.events('tab').append({ add: 4 });
  await writer.usage.record({ inputTokens: 1200, outputTokens: 300, cost: 0.25 });
}

async function writeContext({ owner, writer, human }: Cast) {
  await owner.send({ to: 'writer', content: 'Start with the moon' });
  await owner.send({ team: 'editors', content: { section: 'intro' }, thread: 'review' });
  await human.send({ everyone: true, content: 'Grüße an alle' });
  await writer.inbox.next();
  writer.team('editors').text('agenda').append('Shorten the intro.');
  writer.private.value('plan').set('Send the boats out.');
  const chat = writer.conversation('research');
  chat.append({ role: 'user', content: 'How high is the tide?' });
  chat.recordTool({ name: 'height', input: { port: 'Brest' }, result: { metres: 7 } });
  const goal = writer.goals.add('Explain tides', { id: 'tides', steps: ['Read', 'Write'] });
  writer.goals.setStatus(goal.steps[0].id, 'done', 'Three sources');
  writer.observations.add({ wind: 5 }, { source: 'harbour gauge' });
  writer.private.remember('Prefers oat milk in her café', { tags: ['diet'], source: 'chat' });
  human.shared.remember('The client dislikes passive voice');
  await new CoslateStore(writer).put(['users', 'zoë'], 'drink', { text: 'Lapsang souchong', cups: 2 });
}

/** A purged partition, a restored one and a removed member. */
async function writeRemovals(world: World, { owner, human, viewer }: Cast) {
  viewer.private.text('diary').append('Kept. Pasted secret.');
  viewer.private.text('diary').splice(5, 15, '');
  await viewer.purge('private/viewer');
  human.private.value('mood').set('calm');
  await human.checkpoint('calm');
  human.private.value('mood').set('cross');
  await human.private.restore('calm');

  world.tokens.gone = (await owner.members.add('gone')).token;
  const gone = await world.join('gone');
  gone.shared.value('farewell').set('Adieu');
  await gone.close();
  await owner.members.remove('gone');
}

async function writeTokens({ workspace, tokens }: World) {
  tokens.lasting = (await workspace.tokens.create('writer', { ttlMs: DAY })).token;
  tokens.expired = (await workspace.tokens.create('writer', { ttlMs: MINUTE })).token;
  const revoked = await workspace.tokens.create('writer');
  await workspace.tokens.revoke(revoked.id);
  tokens.revoked = revoked.token;
}

/** The workspaces beside `job`. The names of the adapters' are derived, so they are part of the format too. */
async function writeOtherWorkspaces(world: World) {
  const server = { url: world.url, adminKey: ADMIN_KEY };
  const sessions = new CoslateSessionService(server);
  const session = await sessions.createSession({
    ...ANN,
    state: { cart: ['thé'], 'user:name': 'Ann', 'app:open': true },
  });
  const content = { role: 'user', parts: [{ text: 'I sail a catamaran' }] };
  const event = createEvent({ id: 'e1', author: 'user', content, actions: { stateDelta: { step: 1 } } });
  await sessions.appendEvent({ session, event });
  await new CoslateMemoryService(server).addSessionToMemory(session);

  const memory = await connectMemory({ ...server, user: 'Zoë <zoe@example.com>', member: 'assistant' });
  memory.private.remember('Lives in Brest');
  await memory.close();

  await world.admin.createWorkspace('imported');
  await world.admin
    .workspace('imported')
    .importMarkdown('---\nlang: fr\n---\nLe titre\n========\nUn.\n\n\n## Deux ##\nTrois.');

  await post(world, 'workspace.create', { name: 'pruned', members: [{ name: 'ann' }] }, { id: 'create-once' });
  const pruned = world.admin.workspace('pruned');
  await pruned.call('text.append', { name: 'notes', text: 'One.' });
  await pruned.checkpoint('one');
  await pruned.call('text.append', { name: 'notes', text: ' Two.' });
  const { revision } = await pruned.call('text.append', { name: 'notes', text: ' Three.' });
  await pruned.prune(revision);
}

/** Fills an empty server. The tokens are left in `world.tokens`. */
export async function tellStory(world: World) {
  await world.create(['owner', 'writer', 'human', 'viewer'], { teams: { editors: ['owner', 'writer'] } });
  const cast: Cast = {
    owner: await world.join('owner'),
    writer: await world.join('writer'),
    human: await world.join('human'),
    viewer: await world.join('viewer'),
  };
  await writeHandles(cast);
  await writeConflicts(world, cast);
  await writeArticle(cast);
  await writeWorkflow(world, cast);
  await writeContext(cast);
  await writeRemovals(world, cast);
  await writeTokens(world);
  await callAs(world, 'writer', 'counter.add', { name: 'paid', amount: 5 }, 'pay-once');
  await writeOtherWorkspaces(world);
  await settle(...Object.values(cast));
  // This brings the search index up to date.
  await cast.writer.recall('milk');
  for (const replica of Object.values(cast)) await replica.close();
}
