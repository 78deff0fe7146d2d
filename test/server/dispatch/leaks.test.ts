import { expect, test } from 'vitest';
import { z } from 'zod';
import type { Operation } from '../../../shared/protocol/operation.js';
import { REGISTRY_OPERATIONS } from '../../../shared/protocol/operations/table.js';
import { fileUrl, hashOf } from '../../support/files.js';
import { callAs } from '../../support/http-caller.js';
import { startIssuer } from '../../support/issuer.js';
import { mcpAs } from '../../support/mcp.js';
import { OPERATIONS } from '../../support/operations.js';
import { rawHttp } from '../../support/raw-http.js';
import { eventually, subscribe } from '../../support/receiver.js';
import { HIDDEN, MARKER, plant } from '../../support/secrets.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';

async function plantedWorld() {
  const world = await startWorld((await startIssuer()).options);
  await world.create(['analyst', 'mate', 'owner'], { teams: { inner: ['analyst', 'mate'] } });
  const analyst = await world.join('analyst');
  await analyst.article.importMarkdown('# Tides\n\n## Intro\n\nThe tide rises.\n');
  await plant(world, analyst, await world.join('mate'));
  const secrets = () => Promise.all(HIDDEN.map((partition) => world.workspace.read(partition)));
  return { world, revision: await analyst.refresh(), secrets, before: await secrets() };
}

/** A partition that exists but is hidden, and one of the same sort that does not exist. */
const PAIRS = HIDDEN.map((hidden) => [hidden, hidden.replace(/\/.*/, '/nobody')] as const);

/** An operation's case has each of these that its input takes. */
const FIELDS = {
  ...{ name: 'doc', key: 'doc', id: 'doc', title: 'doc', topic: 'doc', team: 'doc', group: 'doc', thread: 'doc' },
  ...{
    query: 'tide',
    pattern: 'e',
    quote: 'tide',
    text: 'tide',
    content: 'tide',
    source: 'tide',
    markdown: 'tide',
    message: 'tide',
  },
  ...{ replacement: '', proposed: 'ebb', version: '', event: 'doc', value: 1, items: [1], entries: { doc: 1 } },
  ...{ member: 'analyst', members: [], role: 'viewer', section: 'intro', status: 'drafting', fence: 1, steps: ['doc'] },
  ...{ since: 1, from: 0, to: 1, index: 0, timeoutMs: 0, app: 'doc', user: 'doc', session: 'doc' },
};

/** What `FIELDS` lacks for an operation. An operation that has no valid input from the two fails the test. */
const CASES: Record<string, (partition: string) => object> = {
  'workspace.batch': (partition) => ({ steps: [{ operation: 'state.read', input: { partition } }] }),
  'message.send': (partition) => ({ to: undefined, team: partition.split('/')[1] }),
  'document.upload': (partition) => ({
    path: 'mine.png',
    hash: hashOf(Buffer.from(`hidden${partition.split('/')[0]}image`)),
  }),
  'document.stage': (partition) => ({ hash: hashOf(Buffer.from(`hidden${partition.split('/')[0]}image`)) }),
  'document.download': () => ({ path: 'doc.png' }),
  'document.copy': (partition) => ({ from: { partition, path: 'doc.png' }, path: 'mine.png' }),
  'machine.delete': () => ({ finished: true }),
  'machine.deleteTransitions': () => ({ keep: 1 }),
  'document.approve': () => ({ read: undefined }),
  'document.rename': () => ({ to: 'moved' }),
  'store.put': () => ({ items: [{ namespace: ['doc'], key: 'doc', value: {} }] }),
  'store.get': () => ({ namespace: ['doc'] }),
  'once.delete': () => ({ all: true }),
  'section.deleteVersions': () => ({ keep: 1 }),
  'document.deleteVersions': () => ({ keep: 1 }),
  'machine.declare': () => ({ definition: { initial: 'a', transitions: [{ event: 'go', from: 'a', to: 'b' }] } }),
  'memory.forget': () => ({ id: undefined, tags: ['doc'] }),
  'conversation.replace': () => ({ messages: [{ role: 'user', content: 'tide' }] }),
  'conversation.compact': () => ({ summary: 'tide', covers: 'x'.repeat(16) }),
  'conversation.append': () => ({ messages: [{ role: 'user', content: 'tide' }] }),
  'conversation.record': () => ({ items: [{ role: 'user', content: 'tide' }] }),
  'artifact.save': () => ({ filename: 'doc', part: { fileData: {} } }),
  'artifact.get': () => ({ filename: 'doc' }),
  'artifact.versions': () => ({ filename: 'doc' }),
  'artifact.delete': () => ({ filename: 'doc' }),
  'member.setDisplayName': () => ({ displayName: 'Doc' }),
  'member.enroll': () => ({ subject: 'analyst' }),
  'member.find': () => ({ subject: 'analyst' }),
  'langgraph.put': () => ({ checkpoint: { type: '', data: '' }, metadata: { type: '', data: '' }, channels: [] }),
  'langgraph.putWrites': () => ({ task: 'doc', writes: [] }),
  'langgraph.replay': () => ({ channels: [] }),
  'langgraph.transcript': () => ({ head: 0 }),
  'langgraph.copy': () => ({ target: 'other' }),
  'langgraph.deleteRuns': () => ({ runs: [] }),
  'session.settle': () => ({ through: 1 }),
  'session.remember': () => ({ events: [] }),
  'session.deliver': () => ({ outbox: [] }),
  'goal.setStatus': () => ({ status: 'done' }),
  'task.add': () => ({ tasks: [{ id: 'doc', title: 'tide' }] }),
  'token.setExpiry': () => ({ ttlMs: null }),
  'task.fail': () => ({ reason: 'tide' }),
  'task.handOver': () => ({ to: 'analyst' }),
  'task.delete': () => ({ archived: true }),
  // The questions that are refused before the partition is looked at have a test of their own.
  'context.build': () => ({ member: undefined, at: undefined, document: 'doc' }),
  'context.share': (partition) => ({ kind: 'text', to: partition }),
};

test('no HTTP route shows or changes what is hidden, or tells it from what is missing', async () => {
  const { world, revision, secrets, before } = await plantedWorld();
  const post = async (path: string, input: object) => {
    const headers = { authorization: `Bearer ${world.tokens.owner}`, 'content-type': 'application/json' };
    const { status, text } = await rawHttp(`${world.url}/v1/${path}`, { headers, body: JSON.stringify(input) });
    expect(status, `${path}: ${text}`).toBeLessThan(500);
    expect(text.match(MARKER), path).toBeNull();
    return { status, text };
  };

  const withoutCase: string[] = [];
  for (const [name, { input, access }] of Object.entries<Operation>(OPERATIONS)) {
    const shape = input instanceof z.ZodObject ? input.shape : {};
    const aimedAt = (partition: string, byPath = !('name' in shape)) => {
      const aim = {
        ...(byPath && { path: 'doc' }),
        partition,
        partitions: [partition],
        paths: [partition],
        state: [partition],
      };
      const fields = Object.entries({ ...FIELDS, ...aim, at: revision, read: revision, before: revision });
      const taken = Object.fromEntries(fields.filter(([field, value]) => shape[field]?.safeParse(value).success));
      if (taken.path) delete taken.name;
      if (taken.name || taken.path) delete taken.section;
      return { ...taken, ...CASES[name]?.(partition) };
    };
    const path = `workspaces/job/${name}`;
    if (!input.safeParse(aimedAt('team/inner')).success) withoutCase.push(name);
    const ways = 'name' in shape && 'path' in shape ? [false, true] : [undefined];
    for (const [hidden, missing, byPath] of ways.flatMap((way) => PAIRS.map((pair) => [...pair, way] as const))) {
      const [real, other] = [await post(path, aimedAt(hidden, byPath)), await post(path, aimedAt(missing, byPath))];
      if (access === 'admin') expect(real.status, name).toBe(403);
      if (!('partition' in shape)) continue;
      expect([real.status, real.text.replaceAll(hidden, missing)], name).toEqual([404, other.text]);
      await post(path, { ...aimedAt(hidden, byPath), partition: undefined });
    }
  }
  expect(withoutCase).toEqual([]);

  const file = (member: string, method: string, query: Record<string, string>) =>
    rawHttp(fileUrl(world.url, query), { method, headers: { authorization: `Bearer ${world.tokens[member]}` } });
  for (const [hidden, missing] of PAIRS) {
    const { text: own } = await file('analyst', 'GET', { partition: hidden, path: 'doc.png' });
    expect(own).toMatch(MARKER);
    const hash = hashOf(Buffer.from(own));
    for (const [method, query] of [
      ['GET', { hash }],
      ['GET', { path: 'doc.png' }],
      ['PUT', { path: 'doc.png' }],
    ] as const) {
      const [real, other] = await Promise.all(
        [hidden, missing].map((partition) => file('owner', method, { ...query, partition })),
      );
      expect([real.status, real.text.replaceAll(hidden, missing)], method).toEqual([404, other.text]);
    }
    expect((await file('owner', 'GET', { hash })).status).toBe(404);
  }

  for (const name of Object.keys(REGISTRY_OPERATIONS)) expect((await post(name, {})).status, name).toBe(403);
  for (const path of ['healthz', 'readyz', 'metrics', 'openapi.json']) {
    const response = await fetch(`${world.url}/${path}`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
    expect([response.status, (await response.text()).match(MARKER)]).toEqual([200, null]);
  }
  expect(await secrets()).toEqual(before);
});

test("no prompt shows what is hidden, now or in the past, and nobody gets another's", async () => {
  const { world, revision } = await plantedWorld();
  const build = (caller: string, input: object) =>
    callAs(world, caller)('context.build', { maxTokens: 50_000, ...input }).catch((error) => error.toJSON());
  for (const when of [{ query: 'tide' }, { at: revision }]) {
    for (const [hidden, missing] of PAIRS) {
      for (const aim of [
        (partition: string) => ({ partition, document: 'doc' }),
        (one: string) => ({ state: [one] }),
      ]) {
        const input = { ...when, ...aim(hidden) };
        expect(JSON.stringify(await build('analyst', { ...input, member: 'analyst' }))).toMatch(MARKER);
        expect(await build('owner', { ...input, member: 'analyst' })).toMatchObject({ code: 'forbidden' });
        const [real, other] = [await build('owner', input), await build('owner', { ...when, ...aim(missing) })];
        expect(real).toMatchObject({ code: 'not_found' });
        expect(JSON.stringify(real).replaceAll(hidden, missing)).toBe(JSON.stringify(other));
      }
    }
    expect(JSON.stringify(await build('owner', when)).match(MARKER)).toBeNull();
  }
});

test('the feed and a webhook say that hidden partitions changed, and nothing of what is in them', async () => {
  const world = await startWorld();
  await world.create(['analyst', 'mate'], { teams: { inner: ['analyst', 'mate'] } });
  const receiver = await subscribe(world.admin);
  const analyst = await world.join('analyst');
  await plant(world, analyst, await world.join('mate'));
  // What all members may read is content too.
  const plan = await analyst.shared.documents.create('plan.md', 'tide hiddentext');
  plan.comments.add('hiddencomment', 'hiddentext');
  analyst.shared.map('facts').set('hiddenkey', 'hiddenvalue');
  await analyst.send({ everyone: true, thread: 'hiddenthread', content: 'hiddenmessage' });
  await analyst.call('task.add', { tasks: [{ id: 'a', title: 'hiddentitle', input: 'hiddeninput' }] });

  const { events } = await world.admin.feed.read({ limit: 1000 });
  await eventually(() => expect(receiver.accepted).toEqual(expect.arrayContaining([...events])));
  const partitions = events.map(({ data }) => data.partition);
  expect(partitions).toEqual(expect.arrayContaining([...HIDDEN, 'shared', 'ledger']));
  expect(JSON.stringify([events, receiver.requests, await world.admin.webhooks.list()]).match(MARKER)).toBeNull();
});

test('no MCP tool or resource shows or changes what is hidden', async () => {
  const { world, revision, secrets, before } = await plantedWorld();
  const [owner, analyst] = [await mcpAs(world, 'owner'), await mcpAs(world, 'analyst')];
  const { tools } = await owner.client.listTools();
  const { kind } = tools.find(({ name }) => name === 'read')?.inputSchema.properties ?? {};
  const aimed = (input: object) => [...HIDDEN, 'private', 'shared'].map((partition) => ({ ...input, partition }));
  const section = 'intro';
  const cases: Record<string, object[]> = {
    get_context: [{ query: 'tide', section }, ...aimed({ path: 'doc' })],
    read: (kind as { enum: string[] }).enum.flatMap((kind) => [
      ...aimed({ kind, name: 'doc' }),
      ...aimed({ kind, path: 'doc' }),
      { kind, name: section },
    ]),
    find_documents: [...aimed({}), ...aimed({ deleted: true }), ...aimed({ text: 'e' })],
    changes: [{ since: 0 }, { since: 1 }, { since: 1, waitSeconds: 1 }],
    recall: [{ query: 'tide' }],
    set: aimed({ name: 'doc', value: 'x' }),
    add: [...aimed({ kind: 'list', name: 'doc', value: 'x' }), ...aimed({ kind: 'counter', name: 'doc' })],
    append: [...aimed({ name: 'doc', text: 'x' }), ...aimed({ path: 'doc', text: 'x', suggest: true })],
    edit: aimed({ name: 'doc', quote: 'tide', replacement: '' }),
    rewrite: aimed({ name: 'doc', text: 'x', revision }),
    document: ['move', 'undelete'].flatMap((action) => aimed({ action, path: 'doc', to: 'moved' })),
    plan_tasks: [{ tasks: ['Doc'] }],
    task: [{ action: 'take' }],
    outline: [{ action: 'add', title: 'Doc' }],
    add_research: [{ section, source: 'x', content: 'x' }],
    feedback: [{ action: 'comment', section, text: 'x' }, ...aimed({ action: 'comment', path: 'doc', text: 'x' })],
    transition: [{ section, event: 'submit' }, ...aimed({ path: 'doc', event: 'approve' })],
    claim: [{ action: 'take', section }],
    message: [{ team: 'inner', text: 'x' }],
    remember: [...aimed({ text: 'x' }), ...aimed({ id: 'x', forget: true })],
  };
  expect(Object.keys(cases).sort()).toEqual(tools.map(({ name }) => name).sort());

  for (const [name, inputs] of Object.entries(cases)) {
    const replies = await Promise.all(inputs.map((input) => owner.attempt(name, { ...input })));
    expect(JSON.stringify(replies).match(MARKER), name).toBeNull();
    expect(
      replies.some(({ error }) => error?.code !== 'invalid_input'),
      name,
    ).toBe(true);
    // The same reads do find the markers for the member who may see them.
    if (!['get_context', 'read', 'find_documents', 'changes', 'recall'].includes(name)) continue;
    const own = await Promise.all(inputs.map((input) => analyst.attempt(name, { ...input })));
    expect(JSON.stringify(own), name).toMatch(MARKER);
  }

  const { resources } = await owner.client.listResources();
  const uris = [...resources.map(({ uri }) => uri), ...HIDDEN.map((partition) => `coslate://state/${partition}`)];
  const read = await Promise.all(uris.map((uri) => owner.client.readResource({ uri }).catch(String)));
  expect(JSON.stringify([resources, read]).match(MARKER)).toBeNull();
  expect(JSON.stringify(resources)).not.toMatch(/inner|analyst/);
  expect(await secrets()).toEqual(before);
});
