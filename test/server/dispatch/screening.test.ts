import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { outline, parseExactly } from '../../../shared/base/json-text.js';
import { atOnce } from '../../../shared/base/slices.js';
import { pack } from '../../../shared/protocol/pack.js';
import { mcpAs } from '../../support/mcp.js';
import { rawStock } from '../../support/stock.js';
import { callAs, post, rawReplica } from '../../support/wire.js';
import { startWorld, WORKSPACE, type WorldOptions } from '../../support/world.js';

async function team(limits: WorldOptions['limits'] = {}) {
  const world = await startWorld({ limits });
  await world.create(['ann', 'viewer']);
  return world;
}

const wide = Object.fromEntries(Array.from({ length: 10_000 }, (_, key) => [`key${key}`, [key]]));

/** Gives a function that says whether this process has since parsed a long text. */
function watchParsing() {
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  return () => parse.mock.calls.some(([text]) => text.length > 20_000);
}

describe('a large request that must be refused is never parsed', () => {
  const step = (partition: string) => ({ operation: 'value.set', input: { name: 'v', value: wide, partition } });

  test.each([
    ['value.set', { name: 'v', value: wide }, 403],
    ['map.set', { name: 'm', entries: { ...wide, partition: 'private/viewer' }, partition: 'shared' }, 403],
    ['value.set', { name: 'v', value: wide, partition: 'private/ann' }, 404],
    ['article.import', { markdown: 'x'.repeat(100_000) }, 403],
    ['workspace.batch', { steps: [step('private/viewer'), step('shared')] }, 403],
  ])("a viewer's %s over HTTP", async (operation, input, status) => {
    const world = await team({ requestValues: 1000 });
    const parsed = watchParsing();
    expect([(await callAs(world, 'viewer', operation, input)).status, parsed()]).toEqual([status, false]);
  });

  test("a viewer's request on a socket, which stays open", async () => {
    const viewer = await (await team()).join('viewer');
    const parsed = watchParsing();
    const set = (partition: string) => viewer.call('value.set', { name: 'v', value: wide, partition });
    await expect(set('shared')).rejects.toMatchObject({ code: 'forbidden' });
    expect(parsed()).toBe(false);
    await set('private/viewer');
    expect(viewer.private.value('v').get()).toEqual(wide);
  });

  test("a viewer's tool call, whose reply says so", async () => {
    const viewer = await mcpAs(await team(), 'viewer');
    const parsed = watchParsing();
    const { error } = await viewer.attempt('set', { name: 'v', value: wide });
    expect([error.code, parsed()]).toEqual(['forbidden', false]);
    await viewer.use('set', { name: 'v', value: wide, partition: 'private' });
    await viewer.use('remember', { text: 'x '.repeat(40_000) });
  });

  test.each([
    ['requestValues', 'map.set', { name: 'm', entries: { a: Array(40_000).fill(0) } }],
    ['valueBytes', 'value.set', { name: 'v', value: wide }],
    ['valueDepth', 'value.set', { name: 'x'.repeat(70_000), value: JSON.parse('['.repeat(80) + ']'.repeat(80)) }],
    ['listLength', 'list.push', { name: 'l', items: Array(10_001).fill('tide table') }],
    ['batchSteps', 'workspace.batch', { steps: Array(2000).fill({ operation: 'state.read', input: {} }) }],
  ])('one past %s', async (limit, operation, input) => {
    const world = await team({ requestValues: 30_000, valueBytes: 100_000 });
    const parsed = watchParsing();
    const { body } = await callAs(world, 'ann', operation, input);
    expect([body.detail, parsed()]).toEqual([expect.stringContaining(`(${limit})`), false]);
  });
});

describe('any other large message that must be refused is never parsed', () => {
  const padding = JSON.stringify(Array(500_000).fill([]));
  const hello = (extra: string) => `{"type":"hello","session":"${'a'.repeat(16)}","parts":[],"extra":${extra}}`;
  const entries = [{ client: 1, clock: 1, state: padding }];

  test.each([
    ['a hello', hello(padding), 'malformed'],
    ['a close', `{"type":"close","extra":${padding}}`, 'malformed'],
    ['a request whose type is escaped', `{"type":"\\u0072equest","seq":1,"request":{"input":${padding}}}`, 'malformed'],
    ['an awareness state', JSON.stringify({ type: 'awareness', partition: 'shared', entries }), 'too_large'],
  ])('%s', async (_, json, code) => {
    const socket = await rawReplica(await team(), 'viewer');
    const parse = vi.spyOn(JSON, 'parse');
    onTestFinished(() => parse.mockRestore());
    socket.send(pack([0, json]));
    expect((await socket.first('error')).error.code).toBe(code);
    expect(
      parse.mock.results.some(({ value }) => JSON.stringify(value).includes('[],[]') && !value.entries?.[0]?.state),
    ).toBe(false);
  });

  test("a stock client's awareness state", async () => {
    const socket = await rawStock(await team(), 'viewer');
    const parsed = watchParsing();
    socket.send(pack([1, pack([1, 1, 1, padding])]));
    expect([(await socket.closed()).code, parsed()]).toEqual([4413, false]);
  });
});

test('requests that are large only together are all taken, in order', async () => {
  const ann = await (await team()).join('ann');
  const numbers = [...Array(40).keys()];
  await Promise.all(numbers.map((nth) => ann.call('list.push', { name: 'l', items: [`${nth}`.padEnd(50_000)] })));
  expect(ann.shared.list('l').get().map(Number)).toEqual(numbers);
});

test('a large request is taken from whoever may make it, however it is padded or escaped', async () => {
  const world = await team({ valueBytes: 170_000 });
  const padded = JSON.stringify({ value: wide, name: 'v', partition: 'private/viewer' }, null, 4)
    .replace('"partition": "private/', '"p\\u0061rtition": "private\\/')
    .replaceAll('key', '\\u006bey');
  expect((await callAs(world, 'viewer', 'value.set', Buffer.from(padded))).status).toBe(200);
  expect((await world.workspace.read('private/viewer')).values.v).toEqual(wide);
});

test('the retry of a large request gets its answer, though its sender is a viewer by now', async () => {
  const world = await team();
  const set = () => callAs(world, 'ann', 'value.set', { name: 'v', value: wide }, 'once');
  const first = await set();
  await world.workspace.members.setRole('ann', 'viewer');
  expect(await set()).toEqual({ ...first, status: 200 });
});

test('an outline agrees with the parser', () => {
  const count = (value: unknown): number =>
    1 + (typeof value === 'object' && value ? Object.values(value).reduce((sum, one) => sum + count(one), 0) : 0);
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(3), (object, indent) => {
      const json = JSON.stringify(object, null, indent);
      const { root, values, inexact } = atOnce(outline(json));
      const fields = [...(root?.children ?? [])].map(([key, { start, end }]) => [
        key,
        JSON.parse(json.slice(start, end)),
      ]);
      expect([fields, values, inexact]).toEqual([Object.entries(JSON.parse(json)), count(object), undefined]);
      expect(root?.leastBytes).toBeLessThanOrEqual(Buffer.byteLength(JSON.stringify(object)));
    }),
    { seed: 1, numRuns: 300 },
  );
});

describe('a number that JSON would change', () => {
  const ID = '1234567890123456789';
  const asText = expect.stringMatching(/Send it as text/);

  test.each([ID, `-${ID}`, '9007199254740993', `${ID}.0`, '1.234567890123456789e18', '1e-400'])(
    '%s is one',
    (literal) => expect(() => parseExactly(`{"a":[${literal}]}`)).toThrow(/Send it as text/),
  );

  test.each([
    ...['9007199254740992', '1234567890123456800', '100000000000000000000000', '6.02214076e23', '0e5', '-0.0'],
    ...['0.10000000000000001', '3.14159265358979323846', '9.9999999999999992e22', '5e-324', `"${ID}"`],
  ])('%s is not', (literal) => expect(parseExactly(literal)).toBe(JSON.parse(literal)));

  test('is refused over HTTP, from members and from the admin key', async () => {
    const world = await team();
    const set = Buffer.from(`{"name":"v","value":{"id":${ID}}}`);
    const answers = [
      await callAs(world, 'ann', 'value.set', set),
      await callAs(world, 'ann', 'value.set', Buffer.concat([set, Buffer.alloc(70_000, ' ')])),
      await post(world, `workspaces/${WORKSPACE}/value.set`, set),
      await post(world, 'workspace.create', Buffer.from(`{"name":"other","state":{"values":{"id":${ID}}}}`)),
    ];
    for (const { body } of answers) expect(body).toMatchObject({ code: 'invalid_input', detail: asText });
    expect((await world.workspace.read()).values).toEqual({});
  });

  test('is refused on a socket', async () => {
    const ann = await rawReplica(await team(), 'ann');
    ann.send(pack([0, `{"type":"request","seq":1,"request":{"name":"value.set","input":{"name":"v","value":${ID}}}}`]));
    expect(await ann.first('reply')).toMatchObject({ seq: 1, answer: { error: { message: asText } } });
  });

  test("is refused by the tools, even after the model's host has rounded it", async () => {
    const ann = await mcpAs(await team(), 'ann');
    for (const content of [{ json: `{"id":${ID}}` }, { value: { id: Number(ID) } }])
      expect((await ann.attempt('set', { name: 'v', ...content })).error.message).toEqual(asText);
    expect((await ann.use('set', { name: 'v', value: ID })).value).toBe(ID);
  });
});
