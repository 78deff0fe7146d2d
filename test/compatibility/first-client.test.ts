import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { editorOn, p, starterKit, text } from '../support/editors.js';
import { buildRelease } from '../support/first-release.js';
import { startRelay } from '../support/relay.js';
import { ADMIN_KEY, scratchFolder, settle, startWorld, WORKSPACE } from '../support/world.js';
import { FIXTURES } from './fixtures.js';

// `old` is a member on the client of release 0.1.0, built from its commit. `ann` is a person on today's client.

let folder: string;
let release: ReturnType<NodeJS.Require>;

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), 'coslate-0.1.0-'));
  buildRelease(folder);
  release = createRequire(import.meta.url)(join(folder, 'dist/client/index.js'));
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The old admin client makes the workspace. Ann then fills it with what 0.1.0 never knew. */
async function mixedTeam() {
  const world = await startWorld();
  const admin = release.createAdmin({ url: world.url, adminKey: ADMIN_KEY });
  const { tokens } = await admin.createWorkspace(WORKSPACE, {
    topic: 'Tides',
    members: ['old', { name: 'ann', kind: 'human', role: 'owner' }],
    teams: { crew: ['old', 'ann'] },
    state: { texts: { log: 'Tides rise. Boats leave.' } },
  });
  const relay = await startRelay(world.url);
  const old = await release.connect({ url: relay.url, workspace: WORKSPACE, token: tokens.old });
  onTestFinished(() => old.close({ timeoutMs: 50 }).catch(() => {}));
  const errors: unknown[] = [];
  old.on('error', (error) => errors.push(error));
  onTestFinished(() => expect(errors).toEqual([]));
  expect(old.tasks, 'it has no board, so it is the old client').toBeUndefined();

  const ann = await world.join('ann', { token: tokens.ann });
  await ann.members.setDisplayName('ann', '安 Lee');
  await ann.shared.documents.create('notes/plan.md', 'Ship on Friday.');
  await ann.tasks.add({ id: 'chart', title: 'Draw the chart' });
  const editor = editorOn(ann.shared.doc, starterKit);
  editor.set(p('The moon pulls ', text('water', 'bold'), '.'));
  await settle(ann, old);
  return { world, admin, workspace: admin.workspace(WORKSPACE), relay, old, ann, editor };
}

test('state of every kind goes both ways, and private state stays private', async () => {
  const { old, ann } = await mixedTeam();
  for (const me of [old, ann]) {
    const { name } = me.member;
    me.transact(() => {
      me.shared.map('seen').set(name, true);
      me.shared.counter('visits').add(2);
    });
    me.team('crew').list('names').push(name);
    me.private.value('secret').set(name);
    await me.shared.value('turn').update((turn) => (turn ?? 0) + 1);
    await me.shared.events('watch').append(name);
  }
  await settle(old, ann);

  for (const me of [old, ann]) {
    expect(me.shared.map('seen').toJSON()).toEqual({ old: true, ann: true });
    expect([me.shared.counter('visits').get(), me.shared.value('turn').get()]).toEqual([4, 2]);
    expect(me.team('crew').list('names').get().toSorted()).toEqual(['ann', 'old']);
    expect(me.shared.events('watch').get()).toEqual(['old', 'ann']);
    expect(me.private.value('secret').get()).toBe(me.member.name);
    expect(me.shared.problems()).toEqual([]);
  }
  await expect(old.call('value.get', { partition: 'private/ann', name: 'secret' })).rejects.toMatchObject({
    code: 'not_found',
  });
  await expect(old.members.add('eve')).rejects.toBeInstanceOf(release.CoslateError);
});

test('it edits a document as a text, which keeps its new path and its comments', async () => {
  const { old, ann } = await mixedTeam();
  const plan = ann.shared.document('notes/plan.md');
  plan.comments.add('Which week?', 'Ship');
  await ann.saved();

  const { conflicts } = await old.shared.text('notes/plan.md').rewrite(async (read) => {
    plan.append(' Tell the crew.');
    await ann.shared.documents.rename('notes/plan.md', 'launch.md');
    return read.replace('Friday', 'Monday');
  });
  await old.shared.text('notes/plan.md').stream([' Bring', ' charts.']);
  await settle(old, ann);

  expect(conflicts).toEqual([]);
  expect([plan.path, plan.get()]).toEqual(['launch.md', 'Ship on Monday. Tell the crew. Bring charts.']);
  expect(plan.comments.get()).toMatchObject([{ passage: { text: 'Ship' } }]);
  expect(old.shared.text('notes/plan.md').blame()).toEqual(plan.blame());
});

test('its operations read and edit rich text as Markdown', async () => {
  const { old, ann, editor } = await mixedTeam();
  expect(await old.call('text.get', { name: 'default' })).toMatchObject({ text: 'The moon pulls **water**.' });
  await old.shared.text('default').replace('moon', 'sun');
  await settle(old, ann);

  expect(editor.read().textContent).toBe('The sun pulls water.');
  expect(old.shared.text('default').get(), 'its own copy has no such text').toBe('');
});

test('its offline writes land once, after a lost acknowledgement and a restart', async () => {
  const { world, relay, old, ann } = await mixedTeam();
  relay.deafen();
  old.shared.counter('visits').add(1);
  await ann.waitFor(() => ann.shared.counter('visits').get() === 1);
  relay.cut();
  await old.waitFor(() => old.status === 'offline');
  old.shared.counter('visits').add(10);
  old.shared.text('log').splice(0, 5, 'Seas');
  ann.shared.document('log').append(' Gulls follow.');
  await ann.saved();

  await world.restart();
  relay.mend();
  await settle(old, ann);

  for (const me of [old, ann]) {
    expect(me.shared.counter('visits').get()).toBe(11);
    expect(me.shared.text('log').get()).toBe('Seas rise. Boats leave. Gulls follow.');
  }
});

test('its worker writes a section, which a person on the new client reviews', async () => {
  const { old, ann, workspace } = await mixedTeam();
  const { id } = old.article.add('Causes');
  old.work('pending_research', async (section, { claim }) => {
    await section.send('research', { claim });
    section.addSnippet({ content: 'The moon pulls the sea.', source: 'almanac' });
    await section.send('draft', { claim });
    await section.draft.stream(['The moon', ' does it.']);
    await section.send('submit', { claim });
  });
  await ann.waitFor(() => ann.article.has(id) && ann.article.section(id).status === 'awaiting_feedback');
  const [theirs, mine] = [ann.article.section(id), old.article.section(id)];
  const thread = theirs.feedback.add('Only the moon?', 'moon');
  theirs.suggestions.add('does', 'causes', { note: 'More exact' });
  await settle(ann, old);

  expect(mine.feedback.unresolved()).toMatchObject([{ quote: 'moon', comments: [{ author: 'ann' }] }]);
  mine.feedback.resolve(thread);
  await mine.suggestions.accept(mine.suggestions.get()[0].id);
  await settle(old, ann);
  await theirs.approve('The moon causes it.');
  await old.waitFor(() => mine.status === 'complete');

  expect(theirs.snippets).toMatchObject([{ author: 'old', source: 'almanac' }]);
  expect(old.article.toMarkdown()).toBe('# Tides\n\n## Causes\n\nThe moon causes it.\n');
  expect(await workspace.exportMarkdown()).toBe(ann.article.toMarkdown());
});

test('claims, steps done once and machines hold across both clients', async () => {
  const { old, ann } = await mixedTeam();
  const claim = await old.claim('helm');
  expect(await ann.claim('helm')).toBeNull();
  await claim.release();
  expect((await ann.claim('helm')).fence).toBeGreaterThan(claim.fence);
  expect(await old.claim('helm')).toBeNull();
  await expect(old.shared.text('log').replace('rise', 'fall', { claim })).rejects.toMatchObject({ code: 'claim_lost' });

  expect([await old.once('toss', () => 'heads'), await ann.once('toss', () => 'tails')]).toEqual(['heads', 'heads']);

  const definition = { initial: 'moored', transitions: [{ event: 'sail', from: 'moored', to: 'away' }] };
  const boat = await old.machine('boat', definition);
  const entered = new Promise((resolve) => boat.onEnter('away', resolve));
  await (await ann.machine('boat', definition)).send('sail');
  expect(await entered).toMatchObject({ author: 'ann', from: 'moored' });
  await expect(boat.send('sail')).rejects.toMatchObject({ code: 'invalid_transition' });
});

test('it reads history and the past, and reverts and restores', async () => {
  const { old, ann, workspace } = await mixedTeam();
  await old.checkpoint('calm');
  old.shared.value('wind').set('gale');
  await settle(old, ann);
  await ann.shared.document('log').replace('leave', 'stay');

  expect(await collect(old.history({ since: 'calm', partition: 'shared' }))).toMatchObject([
    { author: 'old', kind: 'value', name: 'wind', after: 'gale' },
    { author: 'ann', kind: 'text', name: 'log' },
  ]);
  expect(await collect(old.history({ name: 'default' }))).toMatchObject([{ author: 'ann', kind: 'text' }]);
  expect((await old.diff('calm', undefined, { partition: 'shared' })).map(({ name }) => name).sort()).toEqual([
    'log',
    'wind',
  ]);
  expect((await old.at('calm')).shared.text('log').get()).toBe('Tides rise. Boats leave.');

  await workspace.revert('old', 'calm');
  await old.refresh();
  expect([old.shared.value('wind').get(), old.shared.text('log').get()]).toEqual([
    undefined,
    'Tides rise. Boats stay.',
  ]);
  await ann.restore('calm');
  await old.refresh();
  expect(old.shared.text('log').get()).toBe('Tides rise. Boats leave.');
});

test('messages, presence and notes reach it, and go into its prompts', async () => {
  const { old, ann } = await mixedTeam();
  await old.send({ to: 'ann', content: 'When is high water?' });
  await ann.reply(await ann.inbox.next(), 'At noon.');
  ann.shared.remember('Spring tides follow the full moon.');
  ann.presence.set({ status: 'reading' });
  old.presence.set({ status: 'writing' });
  old.goals.add('Explain spring tides');
  old.conversation().append({ role: 'user', content: 'Begin.' });
  await old.usage.record({ inputTokens: 7 });
  await settle(old, ann);

  await old.waitFor(() => old.presence.get().some(({ name, status }) => name === 'ann' && status === 'reading'));
  await ann.waitFor(() => ann.presence.get().some(({ name, status }) => name === 'old' && status === 'writing'));
  expect(old.inbox.get()).toMatchObject([{ from: 'ann', content: 'At noon.' }]);
  expect(ann.usage.get().members.old.inputTokens).toBe(7);
  expect(await old.recall('moon'), 'the rich text matches too, but is no note').toMatchObject([{ kind: 'note' }]);

  const context = await old.context({ query: 'spring tides' });
  for (const words of ['At noon.', 'Explain spring tides', 'the full moon', 'Begin.', 'Ship on Friday.'])
    expect(context.text).toContain(words);
  await ann.shared.document('notes/plan.md').replace('Friday', 'Sunday');
  expect((await old.changes(context)).text).toContain('Sunday');
});

test('its admin client manages members, and its forks and snapshots keep what it does not know', async () => {
  const { world, admin, workspace } = await mixedTeam();
  const { id, token } = await workspace.members.add('bob', { role: 'viewer' });
  await workspace.teams.add('crew', ['bob']);
  const bob = await release.connect({ url: world.url, workspace: WORKSPACE, token });
  expect(bob.partitions).toContain('team/crew');
  await workspace.tokens.revoke(id);
  await expect.poll(() => bob.status, { timeout: 30_000 }).toBe('closed');
  expect(await workspace.members.list()).toMatchObject([{ name: 'ann' }, { name: 'bob' }, { name: 'old' }]);

  await admin.forkWorkspace(WORKSPACE, 'fork');
  await admin.loadWorkspace(await workspace.snapshot({ history: true }), { as: 'copy' });
  for (const name of ['fork', 'copy']) {
    const copy = world.admin.workspace(name);
    expect(await copy.tasks.get('chart')).toMatchObject({ title: 'Draw the chart' });
    expect(await copy.members.list()).toContainEqual(expect.objectContaining({ displayName: '安 Lee' }));
    expect((await admin.workspace(name).read()).texts).toMatchObject({ default: 'The moon pulls **water**.' });
  }
  await admin.deleteWorkspace('fork');
  expect((await admin.listWorkspaces()).map(({ name }) => name).sort()).toEqual(['copy', WORKSPACE]);
});

test('its commands work, except that it cannot write a snapshot of a newer format', async () => {
  const { world } = await mixedTeam();
  const cwd = scratchFolder();
  const env = { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY };
  const main = join(folder, 'dist/server/cli/main.js');
  const run = async (...args: string[]) =>
    (await promisify(execFile)(process.execPath, [main, ...args], { cwd, env })).stdout;

  expect((await world.join('', { token: (await run('token', WORKSPACE, 'cli')).trim() })).member.name).toBe('cli');
  expect(JSON.parse(await run('status', WORKSPACE, '--json'))).toMatchObject({ article: { topic: 'Tides' } });
  expect(await run('log', WORKSPACE, '--member', 'ann')).toMatch(/Ship on Friday[\s\S]*The moon pulls/);
  await run('load', join(FIXTURES, '0.1.0/snapshot'), '--as', 'copy');
  expect(await world.admin.listWorkspaces({ prefix: 'copy' })).toHaveLength(1);
  await expect(run('snapshot', WORKSPACE, 'saved')).rejects.toThrow(/reads up to 1\. Upgrade Coslate/);
  expect(readdirSync(cwd)).toEqual([]);
});
