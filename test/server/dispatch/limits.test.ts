import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as Y from 'yjs';
import { readSources } from '../../../server/cli/sources.js';
import { encodeAwareness } from '../../../server/engine/admission/awareness.js';
import { INPUT_LIMITS, type Limits } from '../../../shared/base/limits.js';
import { decodeClientFrame, encodeMessage, joinMessages, requestSchema } from '../../../shared/protocol/messages.js';
import { Toolbox } from '../../../shared/tools/toolbox.js';
import { sourcesFolder } from '../../support/demo.js';
import { OPERATIONS } from '../../support/operations.js';
import { joinStock, rawStock, stockFrame, until, updateOf } from '../../support/stock.js';
import { callAs, notesIn, post, rawReplica, serverClock, synced } from '../../support/wire.js';
import { startWorld, WORKSPACE, type World } from '../../support/world.js';

// Each limit takes exactly its number and refuses one more. A reader that stalls is in admission.test.ts.

async function pair(limits: Partial<Limits>) {
  const world = await startWorld({ limits });
  await world.create(['ann', 'bob']);
  return world;
}

const over = (limit: string) => ({ code: 'too_large', message: expect.stringContaining(`(${limit})`) });
const closedBy = (limit: string, code = 4413) => ({ code, reason: expect.stringContaining(`(${limit})`) });
const asAdmin = (world: World, operation: string, input: unknown) =>
  post(world, `workspaces/${WORKSPACE}/${operation}`, input);

/** An update from a new client id. */
function typed(text: string, doc = new Y.Doc()) {
  return stockFrame.update(updateOf(doc, () => doc.getText('text:notes').insert(0, text)));
}

describe('sizes', () => {
  test('frameBytes, on a socket', async () => {
    const [fits, longer] = [1000, 1001].map((length) =>
      typed('x'.repeat(length), Object.assign(new Y.Doc(), { clientID: 7 })),
    );
    const world = await pair({ frameBytes: fits.length });
    const ann = await rawStock(world, 'ann');
    ann.send(fits);
    await synced(ann);
    ann.send(longer);
    expect(await ann.closed()).toEqual(closedBy('frameBytes'));
    expect(await notesIn(world)).toHaveLength(1000);
  });

  test('frameBytes and adminBodyBytes, over HTTP', async () => {
    const world = await pair({ frameBytes: 500, adminBodyBytes: 900 });
    const body = (bytes: number) => Buffer.from('{}'.padEnd(bytes));
    const answers = [
      await callAs(world, 'ann', 'member.list', body(500)),
      await callAs(world, 'ann', 'member.list', body(501)),
      await asAdmin(world, 'member.list', body(900)),
      await asAdmin(world, 'member.list', body(901)),
    ];
    expect(answers.map(({ status }) => status)).toEqual([200, 413, 200, 413]);
  });

  test('valueBytes and valueDepth', async () => {
    const ann = await (await pair({ valueBytes: 100, valueDepth: 3 })).join('ann');
    const value = ann.shared.value('v');
    value.set('x'.repeat(98));
    value.set([[[1]]]);
    await ann.saved();
    expect(() => value.set('x'.repeat(99))).toThrow(/valueBytes/);
    expect(() => value.set([[[[1]]]])).toThrow(/valueDepth/);
  });

  test.each(['partitionBytes', 'partitionItems'] as const)('%s', async (limit) => {
    const world = await pair({ [limit]: limit === 'partitionBytes' ? 5000 : 50 });
    const doc = new Y.Doc();
    // Each character is put before the last, so it is an item of its own.
    const frames =
      limit === 'partitionBytes' ? [typed('x'.repeat(4950), doc)] : Array.from({ length: 50 }, () => typed('x', doc));
    const ann = await rawStock(world, 'ann');
    for (const frame of frames) ann.send(frame);
    await synced(ann);
    const full = doc.getText('text:notes').toString();
    ann.send(typed(limit === 'partitionBytes' ? 'y'.repeat(50) : 'y', doc));
    expect(await ann.closed()).toEqual(closedBy(limit));
    expect(await notesIn(world)).toBe(full);
  });

  test('backlogBytes, of answers beside the largest', async () => {
    const world = await startWorld({ limits: { backlogBytes: 50_000 } });
    // An answer is a little longer than its text.
    await world.create(['ann'], { state: { texts: { notes: text(49_800) } } });
    const ann = await rawReplica(world, 'ann');
    const request = { name: 'state.read', input: {} };
    const ask = (...seqs: number[]) => ann.say(...seqs.map((seq) => ({ type: 'request' as const, seq, request })));
    ask(1, 2, 3);
    await until(() => ann.all('reply').length === 3);
    await world.workspace.call('text.append', { name: 'notes', text: text(200) });
    ask(4, 5, 6);
    expect(await ann.closed()).toEqual(closedBy('backlogBytes', 1013));
    expect(ann.all('reply')).toHaveLength(5);
  });

  test.each([
    ['awarenessBytes', 1, 101],
    ['awarenessClients', 3, 2],
  ])('%s', async (limit, client, length) => {
    const world = await pair({ awarenessBytes: 100, awarenessClients: 2 });
    const announce = (id: number, bytes: number, clock = 1) =>
      stockFrame.awareness(encodeAwareness([{ client: id, clock, state: `"${'x'.repeat(bytes - 2)}"` }]));
    const bob = await joinStock(world, 'bob');
    const ann = await rawStock(world, 'ann');
    for (const id of [1, 2]) ann.send(announce(id, 100));
    await until(() => bob.awareness.getStates().has(2));
    ann.send(announce(client, length, 2));
    expect(await ann.closed()).toEqual(closedBy(limit));
  });
});

describe('counts', () => {
  test('members and teams, where removing one makes room', async () => {
    const { workspace } = await pair({ members: 3, teams: 1 });
    await workspace.members.add('cy');
    await expect(workspace.members.add('di')).rejects.toMatchObject(over('members'));
    await workspace.call('member.remove', { name: 'cy' });
    await workspace.members.add('di');

    for (const member of ['ann', 'bob']) await workspace.call('team.add', { team: 'one', members: [member] });
    await expect(workspace.call('team.add', { team: 'two', members: [] })).rejects.toMatchObject(over('teams'));
  });

  test('tokens, where expired ones give way', async () => {
    const clock = serverClock();
    const { workspace } = await pair({ tokens: 2 });
    const mint = (member: string) => workspace.call('token.create', { member, ttlMs: 1000 });
    await mint('ann');
    await expect(mint('ann')).rejects.toMatchObject(over('tokens'));
    await mint('bob');
    clock.advance(1000);
    await mint('ann');
    expect((await workspace.call('token.list', { member: 'ann' })).tokens).toHaveLength(2);
  });

  test("claims, which a viewer's running steps count against too", async () => {
    const world = await pair({ claims: 2 });
    await world.workspace.members.setRole('bob', 'viewer');
    const begin = (key: string) => callAs(world, 'bob', 'once.begin', { partition: 'private/bob', key });
    const [first, second, third] = [await begin('a'), await begin('b'), await begin('c')];
    expect([first.status, second.status, third.body.detail]).toEqual([200, 200, expect.stringContaining('(claims)')]);
    expect((await callAs(world, 'ann', 'claim.take', { name: 'task' })).status).toBe(200);
    await callAs(world, 'bob', 'claim.release', { fence: first.body.fence });
    expect((await begin('c')).status).toBe(200);
  });

  test('connections, which long polls count against too', async () => {
    const world = await pair({ connections: 2 });
    const first = await synced(await rawStock(world, 'ann'));
    await world.join('ann');
    expect(await (await rawStock(world, 'ann')).closed()).toEqual(closedBy('connections', 1013));
    expect((await callAs(world, 'ann', 'workspace.wait')).body.detail).toContain('(connections)');
    await world.join('bob');
    first.ws.close();
    expect((await world.join('ann', { timeoutMs: 30_000 })).status).toBe('connected');
  });

  test('loans: crashed replicas give way, the longest idle first, and one that returns keeps its work', async () => {
    const world = await pair({ loans: 2 });
    const [busy, idle] = [await world.joinThroughRelay('ann'), await world.joinThroughRelay('ann')];
    busy.replica.shared.counter('n').add(1);
    await busy.replica.saved();
    await expect(world.join('ann')).rejects.toMatchObject(over('loans'));

    await Promise.all([busy.offline(), idle.offline()]);
    await world.restart();
    for (const { replica } of [busy, idle]) replica.shared.counter('n').add(10);
    await rawReplica(world, 'ann');
    for (const { relay } of [busy, idle]) relay.mend();
    await expect(idle.replica.saved()).rejects.toMatchObject({
      ...over('loans'),
      code: 'stale',
      unsaved: [{ content: 10 }],
    });
    await busy.replica.saved();
    expect((await world.workspace.read()).counters.n).toBe(11);
  });

  test("clientIds, which leaves the member's earlier ids and other members alone", async () => {
    const world = await pair({ clientIds: 3 });
    const [ann, kept] = [await rawStock(world, 'ann'), new Y.Doc()];
    for (const frame of [typed('a', kept), typed('a'), typed('a'), typed('!')]) ann.send(frame);
    expect(await ann.closed()).toEqual(closedBy('clientIds'));

    for (const [member, frame] of [
      ['ann', typed('a', kept)],
      ['bob', typed('a')],
    ] as const) {
      const socket = await rawStock(world, member);
      socket.send(frame);
      await synced(socket);
    }
    expect(await notesIn(world)).toBe('aaaaa');
  });

  test('snapshotCommits', async () => {
    const world = await pair({ snapshotCommits: 2 });
    const reload = async (as: string) =>
      world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as });
    await world.workspace.members.add('cy');
    await reload('two');
    await world.workspace.members.add('di');
    await expect(reload('three')).rejects.toMatchObject(over('snapshotCommits'));
  });
});

describe('sockets that never show a token', () => {
  async function tcp({ url }: World) {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    const closed = new Promise((resolve) => socket.on('close', resolve));
    await once(socket, 'connect');
    return { socket: socket.resume(), closed };
  }

  test('handshakeMs ends a silent one and a dawdling one, but no quiet member', async () => {
    const world = await pair({ handshakeMs: 1500 });
    const ann = await synced(await rawStock(world, 'ann'));
    const [silent, dawdling] = [await tcp(world), await tcp(world)];
    dawdling.socket.write('GET /replica/job HTTP/1.1\r\n');
    const drip = setInterval(() => dawdling.socket.write('X-More: soon\r\n'), 100);
    onTestFinished(() => clearInterval(drip));
    await Promise.all([silent.closed, dawdling.closed]);
    expect((await synced(ann)).ws.readyState).toBe(ann.ws.OPEN);
  });

  test('sockets', async () => {
    const world = await startWorld({ limits: { sockets: 2 } });
    const within = [await tcp(world), await tcp(world)];
    await (await tcp(world)).closed;
    for (const { socket } of within) {
      socket.write('GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n');
      expect(String(await once(socket, 'data'))).toContain('200 OK');
    }
  });
});

const text = (length: number) => 'x'.repeat(length);
const many = <T>(length: number, one: T) => Array.from({ length }, () => one);

const RULE = { event: 'start', from: 'idle', to: 'open' };
const machine = (part: object) => ({ name: 'order', definition: { initial: 'idle', transitions: [RULE], ...part } });

/** For each fixed limit, an operation and an input of a given size. */
const INPUTS: Record<Exclude<keyof typeof INPUT_LIMITS, 'frameMessages'>, [string, (size: number) => object]> = {
  nameLength: ['member.add', (n) => ({ name: text(n) })],
  keyLength: ['events.get', (n) => ({ name: text(n) })],
  requestIdLength: ['request', (n) => ({ name: 'member.list', input: {}, id: text(n) })],
  batchSteps: ['workspace.batch', (n) => ({ steps: many(n, { operation: 'events.get', input: { name: 'log' } }) })],
  listLength: ['list.push', (n) => ({ name: 'list', items: many(n, 0) })],
  pageLength: ['events.get', (limit) => ({ name: 'log', limit })],
  historyPageLength: ['history.list', (limit) => ({ limit })],
  recallResults: ['memory.recall', (limit) => ({ query: 'tides', limit })],
  tags: ['memory.remember', (n) => ({ text: 'Tides', tags: many(n, 'tag') })],
  tagLength: ['memory.remember', (n) => ({ text: 'Tides', tags: [text(n)] })],
  noteIdLength: ['memory.remember', (n) => ({ text: 'Tides', id: text(n) })],
  sourceLength: ['memory.remember', (n) => ({ text: 'Tides', source: text(n) })],
  sessionIdLength: ['session.delete', (n) => ({ id: text(n) })],
  failureLength: ['section.fail', (n) => ({ section: 'intro', status: 'drafting', message: text(n) })],
  waitMs: ['workspace.wait', (timeoutMs) => ({ timeoutMs })],
  presenceMs: ['presence.set', (ttlMs) => ({ status: 'working', ttlMs })],
  claimMs: ['claim.take', (ttlMs) => ({ name: 'task', ttlMs })],
  tokenMs: ['token.create', (ttlMs) => ({ member: 'ann', ttlMs })],
  threadLength: ['message.send', (n) => ({ to: 'ann', content: 'Hi', thread: text(n) })],
  replyToLength: ['message.send', (n) => ({ to: 'ann', content: 'Hi', replyTo: text(n) })],
  anchorLength: ['text.stream', (n) => ({ name: 'notes', text: 'Hi', anchor: text(n) })],
  promptTokens: ['context.build', (maxTokens) => ({ maxTokens })],
  machineStates: ['machine.declare', (n) => machine({ states: many(n, 'idle') })],
  machineRules: ['machine.declare', (n) => machine({ transitions: many(n, RULE) })],
  machineWordLength: ['machine.declare', (n) => machine({ initial: text(n) })],
  sessionReadings: ['session.append', (n) => ({ id: 's', changes: [{ key: 'k', read: many(n, {}) }] })],
  sessionRoleLength: [
    'session.remember',
    (n) => ({ id: 's', events: [{ id: 'e', timestamp: 0, text: 'Hi', role: text(n) }] }),
  ],
};

test('the fixed limit frameMessages', () => {
  const frame = (count: number) => joinMessages(many(count, encodeMessage({ type: 'push', seq: 1, parts: [] })));
  expect(decodeClientFrame(frame(INPUT_LIMITS.frameMessages))).toHaveLength(INPUT_LIMITS.frameMessages);
  expect(() => decodeClientFrame(frame(INPUT_LIMITS.frameMessages + 1))).toThrow('(frameMessages)');
});

test.each(Object.entries(INPUTS))('the fixed limit %s', (limit, [operation, inputOf]) => {
  const schema = operation === 'request' ? requestSchema : OPERATIONS[operation].input;
  expect(schema.safeParse(inputOf(INPUT_LIMITS[limit])).error).toBeUndefined();
  expect(schema.safeParse(inputOf(INPUT_LIMITS[limit] + 1)).error?.message).toContain(`(${limit})`);
});

describe('the limits without a name', () => {
  test('wakings of one listener by one change', async () => {
    const ann = await (await pair({})).join('ann');
    const codes: string[] = [];
    ann.on('error', ({ code }) => codes.push(code));
    function wake(times: number) {
      const counter = ann.temp.counter(`${times}`);
      counter.subscribe((total) => void (total < times && counter.add(1)));
      counter.add(1);
      return [...codes];
    }
    expect([wake(1000), wake(1001)]).toEqual([[], ['listener_failed']]);
  });

  test("the characters and terms of a recall's query", async () => {
    const ann = await (await pair({})).join('ann');
    ann.private.remember('tides');
    const found = async (before: string) => (await ann.recall(`${before} tides`)).length;
    const terms = (length: number) => Array.from({ length }, (_, n) => `w${n}`).join(' ');
    expect([await found(text(1994)), await found(text(1997))]).toEqual([1, 0]);
    expect([await found(terms(127)), await found(terms(128))]).toEqual([1, 0]);
  });

  test("the least budget of a tool's reply", () => {
    const withBudget = (bytes: number) => () => new Toolbox(() => expect.unreachable(), bytes);
    expect(withBudget(4000)).not.toThrow();
    expect(withBudget(3999)).toThrow('at least 4000 bytes');
  });

  test("the demo's sources", async () => {
    const source = (path: string, bytes: number) => ({ path, text: text(bytes) });
    const full = Array.from({ length: 16 }, (_, n) => source(`${n}.md`, 2 * 2 ** 20));
    const folder = sourcesFolder([...full, source('long.md', 2 * 2 ** 20 + 1)]);
    const warnings: string[] = [];
    const read = () => readSources(folder, { warn: (line) => warnings.push(line) });
    expect((await read()).length).toBe(16);
    expect(warnings).toEqual([expect.stringMatching(/long\.md.*larger than 2 MiB/)]);
    writeFileSync(join(folder, 'more.md'), 'x');
    await expect(read()).rejects.toMatchObject({ code: 'too_large' });
  });
});
