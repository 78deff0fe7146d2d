import { expect, expectTypeOf, test } from 'vitest';
import type { MachineDefinition } from '../../../../client/index.js';
import { settle, workspaceWith } from '../../../support/world.js';

const ORDER = {
  initial: 'idle',
  transitions: [
    { event: 'start', from: 'idle', to: 'open' },
    { event: 'confirm', from: 'open', to: 'placed', by: 'human' },
    { event: 'cancel', from: '*', to: 'idle' },
  ],
} as const;

test('a machine keeps its transitions with author, time and payload, across a restart', async () => {
  const { world, agent, human } = await workspaceWith('agent', 'human');
  const order = await agent.machine('order', ORDER);
  expectTypeOf(order.state).toEqualTypeOf<'idle' | 'open' | 'placed'>();
  expectTypeOf(order.can).parameter(0).toEqualTypeOf<'start' | 'confirm' | 'cancel'>();
  expect(await order.send('start', { payload: { items: 2 } })).toMatchObject({ from: 'idle', to: 'open' });
  await (await human.machine('order')).send('confirm');
  await world.restart();

  const again = await (await world.join('agent')).machine('order', ORDER);
  expect(again.state).toBe('placed');
  expect(again.transitions).toEqual([
    { event: 'start', from: 'idle', to: 'open', author: 'agent', time: expect.any(Number), payload: { items: 2 } },
    { event: 'confirm', from: 'open', to: 'placed', author: 'human', time: expect.any(Number) },
  ]);
});

test('a refused event says the present state and what is allowed, and changes nothing', async () => {
  const { agent } = await workspaceWith('agent');
  const order = await agent.machine('order', ORDER);
  await expect(order.send('confirm')).rejects.toMatchObject({
    code: 'invalid_transition',
    message: 'Cannot "confirm" machine "order": it is "idle". From there you can: start, cancel.',
    details: { state: 'idle', allowed: ['start', 'cancel'] },
  });
  const { revision } = await order.send('start');
  await expect(order.send('confirm')).rejects.toThrow('only a human may, and it is "open"');
  await expect(order.send('ship' as never)).rejects.toThrow('there is no such event');
  await expect(order.send('cancel', { from: 'idle' })).rejects.toThrow('you expected "idle", and it is "open"');
  await expect(order.send('cancel', { payload: new Date() as never })).rejects.toThrow(
    'payload is an instance of Date',
  );
  expect(() => order.onEnter('paid' as never, () => {})).toThrow('has no state "paid"');
  await expect(agent.machine('odrer')).rejects.toThrow('use one of: "order"');
  expect(await agent.refresh()).toBe(revision);
});

test('"by" limits an event to a kind, a role or named members', async () => {
  const { owner, human, clerk, viewer } = await workspaceWith('owner', 'human', 'clerk', 'viewer');
  const loop = { from: 'on', to: 'on' } as const;
  const definition: MachineDefinition = {
    initial: 'on',
    transitions: [
      { ...loop, event: 'kind', by: 'agent' },
      { ...loop, event: 'role', by: 'owner' },
      { ...loop, event: 'name', by: { members: ['clerk', 'human', 'viewer'] } },
    ],
  };
  const allowed = [];
  for (const me of [owner, human, clerk, viewer]) {
    const machine = await me.machine('m', definition);
    const sent = await Promise.all(
      ['kind', 'role', 'name'].map((event) =>
        machine.send(event).then(
          () => [event],
          () => [],
        ),
      ),
    );
    expect(machine.allowed).toEqual(sent.flat());
    allowed.push(machine.allowed);
  }
  expect(allowed).toEqual([['kind', 'role'], ['name'], ['kind', 'name'], []]);
  await expect(viewer.machine('mine', definition)).rejects.toMatchObject({ code: 'forbidden' });
});

test('a guard tests shared state, and the first rule that fits applies', async () => {
  const { agent } = await workspaceWith('agent');
  const parcel = await agent.machine('parcel', {
    initial: 'packed',
    transitions: [
      {
        event: 'ship',
        from: 'packed',
        to: 'air',
        guard: [{ value: 'address' }, { map: 'prefs', key: 'speed', equals: { days: 1 } }],
      },
      { event: 'ship', from: 'packed', to: 'road', guard: { value: 'address' } },
      { event: 'recall', from: ['air', 'road'], to: 'packed', guard: { value: 'signature', set: false } },
    ],
  });
  expect(parcel.can('ship')).toBe(false);
  await expect(parcel.send('ship')).rejects.toThrow('it waits until address is set and prefs.speed equals {"days":1}');
  agent.shared.value('address').set('');
  expect((await parcel.send('ship')).to).toBe('road');
  await parcel.send('recall');
  agent.shared.map('prefs').set('speed', { days: 1 });
  expect((await parcel.send('ship')).to).toBe('air');
  agent.shared.value('signature').set(null);
  await expect(parcel.send('recall')).rejects.toThrow('signature is not set');
});

test('a listener hears of each entry into a state, those passed through while it was offline too', async () => {
  const { world, agent } = await workspaceWith('agent', 'watcher');
  const order = await agent.machine('order', ORDER);
  const watcher = await world.joinThroughRelay('watcher');
  const watched = await watcher.replica.machine('order', ORDER);
  const entered: unknown[] = [];
  const states: string[] = [];
  watched.onEnter('open', ({ payload }) => entered.push(payload));
  watched.subscribe((state) => states.push(state));
  await watcher.offline();
  for (const payload of [1, 2]) await Promise.all([order.send('start', { payload }), order.send('cancel')]);
  await watcher.online();
  await (await agent.machine('other', ORDER)).send('start');
  await settle(watcher.replica);
  expect({ entered, states }).toEqual({ entered: [1, 2], states: ['idle'] });
});

test('another definition is refused until it has a higher version and a place for the present state', async () => {
  const { owner, agent } = await workspaceWith('owner', 'agent');
  const old = await agent.machine('order', ORDER);
  await old.send('start');
  const next = { initial: 'idle', transitions: [{ event: 'start', from: 'idle', to: 'cart' }] } as const;
  const second = { ...next, version: 2 };
  const migrate = { open: 'cart' } as const;

  await expect(owner.machine('order', next)).rejects.toThrow('declare yours with version: 2');
  await expect(owner.machine('order', second)).rejects.toThrow('is "open", which this definition lacks');
  await expect(owner.machine('order', second, { migrate: { open: 'x' as never } })).rejects.toThrow('leads to "x"');
  await expect(agent.machine('order', second, { migrate })).rejects.toThrow('Only an owner');
  await agent.refresh();
  expect(old.definition).toEqual(ORDER);

  await owner.machine('order', second, { migrate });
  const order = await agent.machine('order', second, { migrate });
  expect([order.state, old.state]).toEqual(['cart', 'cart']);
  expect(order.transitions.slice(1)).toMatchObject([{ event: '@migrate', from: 'open', to: 'cart', author: 'owner' }]);
  await expect(agent.machine('order', ORDER)).rejects.toThrow('Yours is version 1');
});

test('a definition that cannot be what was meant is refused', async () => {
  const { agent } = await workspaceWith('agent');
  const go = { event: 'go', from: 'a', to: 'b' };
  const before = await agent.refresh();
  for (const [definition, message] of [
    [{ initial: 'x', transitions: [go] }, 'no transition leaves its initial state "x"'],
    [{ initial: 'a', transitions: [go, { event: 'on', from: 'B', to: 'c' }] }, '"B" cannot be reached from "a"'],
    [{ initial: 'a', states: ['a', 'c'], transitions: [go] }, '"b" is not among its states'],
    [
      {
        initial: 'a',
        transitions: [
          { ...go, from: '*' },
          { ...go, to: 'c' },
        ],
      },
      'transitions[1] never applies',
    ],
    [{ initial: 'a', transitions: [{ ...go, to: '*' }] }, 'transitions[0].to'],
    [{ initial: 'a', transitions: [{ ...go, by: 'clerk' }] }, 'list of member names'],
    [{ initial: 'a', transitions: [{ ...go, guard: () => false }] }, 'a guard is data'],
    [{ initial: 'a', transitions: [{ ...go, guard: { value: 'n', equals: Number.NaN } }] }, 'equals is NaN'],
    [{ initial: 'a', transitions: [] }, 'definition.transitions'],
  ] as const) {
    await expect(agent.machine('m', definition as never)).rejects.toThrow(message);
  }
  expect(await agent.refresh()).toBe(before);
});

test('a machine prints as a Mermaid diagram, in which names stay text', async () => {
  const { agent } = await workspaceWith('agent');
  const machine = await agent.machine('article', {
    initial: 'new order',
    transitions: [{ event: 'a;b', from: '*', to: '"<b>', by: 'human', guard: { value: 'paid' } }],
  });
  expect(machine.toMermaid()).toBe(`stateDiagram-v2
  state "new order" as s0
  state "#34;#60;b#62;" as s1
  [*] --> s0
  s0 --> s1: a#59;b by a human if paid is set
  s1 --> s1: a#59;b by a human if paid is set
  classDef present font-weight:bold
  class s0 present
`);
  expect(agent.article.status).toBe('initialized');
});
