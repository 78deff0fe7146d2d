// What a release writes into `studio` and `annex`. Only add to it: `contents.ts` expects the same of every release's.
import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import * as Y from 'yjs';
import { CoslateArtifactService } from '../../../client/adapters/adk/index.js';
import { CoslateStore } from '../../../client/adapters/langgraph/index.js';
import { CoslateSession } from '../../../client/adapters/openai-agents/index.js';
import { declareSchema, type Replica } from '../../../client/index.js';
import { ANN } from '../../support/adk.js';
import { churn, compactionsIn } from '../../support/compaction.js';
import { eventually, subscribe } from '../../support/receiver.js';
import { ADMIN_KEY, settle, type World } from '../../support/world.js';
import { DAY, MINUTE, WRITTEN } from '../fixtures.js';
import {
  ANNEX,
  counterGraph,
  GREETING,
  joinStudio,
  LARGE_FILE,
  LARGE_RESULT,
  pattern,
  SESSION_ITEMS,
  type Services,
  STUDIO,
  THREAD,
} from './setup.js';

/** With these, a few hundred writes bring on a compaction. */
export const SMALL_LIMITS = { partitionItems: 1000 };

type Cast = Record<'ada' | 'bot' | 'critic', Replica>;

/** A commented text, and a revert's worth of changes, on both sides of a compaction. */
async function writeAcrossCompaction(world: World, { ada, bot }: Cast) {
  const log = ada.shared.document('log.md');
  log.append('Fog at six. Calm at noon. Rain at ten.');
  log.comments.add('How calm?', 'Calm at noon');
  await ada.checkpoint('fog');
  await bot.shared.document('log.md').replace('Fog at six. ', '');
  await churn(bot, 200, 50);
  expect(compactionsIn(world)).toContain('shared');
  await log.replace('ten', 'nine');
}

async function writeDocuments({ ada, bot }: Cast) {
  const { documents } = ada.shared;
  const route = await documents.create(
    'drafts/route.md',
    'We leave Brest at dawn.\n\nWe pass the lighthouse at noon.\n',
  );
  route.comments.add('Which one?', 'the lighthouse');
  await ada.saved();
  await bot.refresh();
  await bot.shared
    .document('drafts/route.md')
    .rewrite(() => 'We pass the lighthouse at noon.\n\nWe leave Brest at dawn.\n');
  await documents.rename('drafts', 'plans/summer');
  await documents.create('drafts/route.md', 'Another route.');

  await (await documents.create('rayé 潮.md', 'Not needed.')).delete();
  await (await documents.create('gone.md', 'Never again.')).delete({ discard: true });
  await bot.team('crew').documents.create('watch.md', '# Watch\n\n- Ada until four\n\n# Meals\n\n- Soup\n');
  await bot.team('crew').documents.create('old.md', 'Last year.');
  await bot.team('crew').documents.upload('flag.bin', pattern(11));
}

async function writeReview({ ada, bot, critic }: Cast) {
  const brief = await bot.shared.documents.create('brief.md', 'Ship on Friday. Test the ferry first. Bring rope.');
  await brief.saveVersion();
  await critic.refresh();
  const criticised = critic.shared.document('brief.md');
  const thread = criticised.comments.add('Which Friday?', 'Friday');
  const mistake = criticised.comments.add('Never mind.', 'Bring');
  await criticised.comments.delete(mistake);
  await criticised.suggest((read) => read.replace('Ship', 'Sail').replace('ferry', 'tug').replace('rope', 'tea'), {
    note: 'We have a boat.',
  });
  await ada.refresh();
  const reviewed = ada.shared.document('brief.md');
  reviewed.comments.reply(thread, 'The 14th.');
  reviewed.comments.resolve(thread);
  const [verb, , drink] = reviewed.suggestions.get();
  reviewed.suggestions.dismiss(drink.id);
  await reviewed.suggestions.accept(verb.id);
  await reviewed.approve(reviewed.get());
}

async function writeRichText({ ada, bot }: Cast) {
  declareSchema(ada.shared, 'default', { nodes: { heading: {}, paragraph: {} }, marks: { bold: {} } });
  const [paragraph, words] = [new Y.XmlElement('paragraph'), new Y.XmlText('We sail at dawn.')];
  paragraph.insert(0, [words]);
  ada.shared.doc.getXmlFragment('default').push([paragraph]);
  words.format(11, 4, { bold: {} });
  await settle(ada, bot);
  const page = bot.shared.document('default');
  await page.replace('dawn', 'noon');
  page.append('## Packing');
  page.comments.add('Which tide?', 'noon');
  page.suggestions.add('Packing', 'Stores');
}

async function writeFiles({ ada, bot }: Cast) {
  const { documents } = bot.shared;
  await documents.upload('shots/chart.png', pattern(3));
  await ada.checkpoint('first chart');
  await documents.upload('shots/chart.png', pattern(5));
  await documents.upload('empty.bin', new Uint8Array());
  await documents.upload('deleted.bin', pattern(7));
  await documents.delete('deleted.bin');
  await bot.private.documents.copy('shots/chart.png', 'copy.png', { from: 'shared' });
}

async function writeTasks({ ada, bot, critic }: Cast) {
  await ada.tasks.add([
    { id: 'sound', title: 'Sound the bay' },
    { id: 'wreck', title: 'Raise the wreck' },
    { id: 'find', title: 'Find the anchor', labels: ['dive'], input: { depth: 12 }, documents: ['brief.md'] },
    { id: 'fix', title: 'Fix the chain', after: ['find'], review: 'human', priority: 2 },
    { id: 'tell', title: 'Tell the port', after: ['fix'], assignee: 'bot' },
    { id: 'watch', title: 'Keep watch' },
    { id: 'paint', title: 'Paint the hull' },
  ]);
  const take = (id: string) => bot.tasks.take({ id });
  await (await take('sound')).finish(LARGE_RESULT);
  await (await take('wreck')).fail('Too deep.');
  await ada.tasks.archive(['sound', 'wreck']);
  await (await take('find')).finish({ at: [48.4, -4.5] });
  await (await take('fix')).finish('Tied');
  await ada.refresh();
  await ada.tasks.get('fix').requestChanges('Weld it.');
  await (await take('fix')).finish('Welded');
  await ada.tasks.get('paint').cancel('No paint.');
  await critic.tasks.get('find').comments.add('Well found.');
}

async function writeMemories(world: World, { bot }: Cast) {
  const metadata = { user: 'ada' };
  const old = bot.private.remember('Owns a kayak', { metadata });
  bot.private.remember('Has sold her kayak', { metadata, supersedes: old, tags: ['boats'] });
  bot.shared.remember('Plays the violin on Sundays', { expiresAt: WRITTEN + DAY });
  bot.shared.remember('Is tuning the violin', { expiresAt: WRITTEN + MINUTE });
  await new CoslateStore(bot).put(['users', 'ada'], 'home', { text: 'Lives in Brest', floor: 2 });
  await new CoslateSession(bot, { sessionId: 'galley' }).addItems([...SESSION_ITEMS]);
  for (const said of [GREETING, 'And now?']) await counterGraph(world).invoke({ messages: [said] }, THREAD);
}

async function writeSignIns(world: World, { jwtFor }: Services, { ada }: Cast) {
  const token = await jwtFor('customer 17', { role: 'editor', name: 'Zoë Lee' });
  const zoe = await joinStudio(world, '', { token });
  zoe.private.value('seat').set('window');
  await zoe.close();
  await ada.members.remove((await ada.members.enroll('customer 18')).name);
}

/** Runs `test/client/python/fixture_story.py` on this checkout's package. */
async function writeFromPython({ url, tokens }: World) {
  const cwd = resolve(import.meta.dirname, '../../../client/python');
  const server = { COSLATE_URL: url, COSLATE_ADMIN_KEY: ADMIN_KEY, COSLATE_TOKEN: tokens.snake };
  const env = { ...process.env, ...server, PYTHONPATH: 'src' };
  const python = (...args: string[]) => promisify(execFile)('python3', args, { cwd, env });
  // This generates the synchronous client.
  await python('-m', 'hatchling', 'build', '--target', 'wheel', '--hooks-only');
  await python('../../test/client/python/fixture_story.py');
}

async function writeArtifacts({ url }: World) {
  const artifacts = new CoslateArtifactService({ url, adminKey: ADMIN_KEY });
  const inlineData = { mimeType: 'image/png', data: Buffer.from(pattern(13)).toString('base64') };
  await artifacts.saveArtifact({ ...ANN, filename: 'menu', artifact: { text: 'Thé' }, customMetadata: { by: 'cook' } });
  await artifacts.saveArtifact({ ...ANN, filename: 'menu', artifact: { inlineData } });
}

/** The webhook is left with nothing to send, and wants only what happens in `annex`. So no other test wakes it. */
async function writeAnnex({ admin, tokens, database }: World) {
  await admin.createWorkspace(ANNEX);
  const annex = admin.workspace(ANNEX);
  // A dump would take a megabyte for it, and both databases cut files alike.
  if (!database) await annex.documents.upload('large.bin', LARGE_FILE);
  const receiver = await subscribe(admin, { workspaces: [ANNEX], types: ['task.ready'] });
  const { cursor } = await admin.feed.read({ cursor: 'now' });
  Object.assign(tokens, { cursor, webhookUrl: receiver.url, webhookSecret: receiver.webhook.secret });
  await annex.tasks.add({ id: 'first', title: 'Ring the bell' });
  await admin.feed.read({ cursor });
  await eventually(async () => expect(await receiver.state()).toMatchObject({ delivered: 1, pending: 0 }));
}

/** Needs a server with `SMALL_LIMITS` and the services. Tokens, a cursor and the webhook's secret go to `world.tokens`. */
export async function tellStudioStory(world: World, services: Services) {
  const { tokens } = await world.admin.createWorkspace(STUDIO, {
    members: [
      { name: 'ada', role: 'owner', kind: 'human', displayName: 'Ada 安' },
      { name: 'critic', role: 'commenter' },
      'bot',
      'snake',
    ],
    teams: { crew: ['ada', 'bot'] },
  });
  Object.assign(world.tokens, tokens);
  const cast: Cast = {
    ada: await joinStudio(world, 'ada'),
    bot: await joinStudio(world, 'bot'),
    critic: await joinStudio(world, 'critic'),
  };
  await writeAcrossCompaction(world, cast);
  await writeDocuments(cast);
  await writeReview(cast);
  await writeRichText(cast);
  await writeFiles(cast);
  await writeTasks(cast);
  await writeMemories(world, cast);
  await writeSignIns(world, services, cast);
  await settle(...Object.values(cast));
  await writeFromPython(world);
  for (const replica of Object.values(cast)) await replica.close();

  const studio = world.admin.workspace(STUDIO);
  await studio.call('task.take', { id: 'watch', ttlMs: DAY });
  // This indexes and embeds all of it.
  expect(await studio.search('tide', { mode: 'hybrid' })).toMatchObject({ warning: undefined });
  await writeArtifacts(world);
  await writeAnnex(world);
}
