import { expect, test } from 'vitest';
import { z } from 'zod';
import { settle, workspaceWith } from '../../support/world.js';

type Store = [subscribe: (changed: () => void) => () => void, read: () => unknown, change: () => unknown];

test('subscribe and the reading work unbound, and a reading is the same object until it changes', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const { shared, presence, inbox, usage } = a;
  const point = z.object({ x: z.number(), at: z.coerce.date().default(new Date(0)) });
  const [value, list, map] = [shared.value('v', point), shared.list('l', point), shared.map('m', point)];
  const [plain, counter, text] = [shared.list('plain'), shared.counter('c'), shared.text('t')];
  const [plan, { documents }, log] = [shared.document('plan.md'), shared, shared.events('orders')];
  const [fold, { goals, observations }, chat] = [log.fold((all) => [...all, 1], [0]), a, a.conversation()];
  const machine = await a.machine('door', { initial: 'a', transitions: [{ event: 'go', from: 'a', to: 'b' }] });
  const stores: Record<string, Store> = {
    value: [value.subscribe, value.get, () => value.set({ x: 1 } as never)],
    list: [list.subscribe, list.get, () => list.push({ x: 1 } as never)],
    plain: [plain.subscribe, plain.get, () => plain.push({ x: 1 })],
    map: [map.subscribe, map.toJSON, () => map.set('k', { x: 1 } as never)],
    counter: [counter.subscribe, counter.get, () => counter.add()],
    text: [text.subscribe, text.get, () => text.append('Sail.')],
    document: [plan.subscribe, plan.get, () => plan.append('Ship on Friday.')],
    documents: [documents.subscribe, documents.list, () => shared.document('b.md').append('b')],
    comments: [plan.subscribe, () => plan.comments.get(), () => plan.comments.add('Which?', 'Friday')],
    unresolved: [plan.subscribe, plan.comments.unresolved, () => plan.splice(0, 0, 'We ')],
    suggestions: [plan.subscribe, plan.suggestions.get, () => plan.suggestions.add('Friday', 'Monday')],
    events: [log.subscribe, log.get, () => log.append({ price: 1 })],
    fold: [fold.subscribe, fold.get, () => log.append({ price: 2 })],
    machine: [machine.subscribe, () => machine.state, () => machine.send('go')],
    presence: [presence.subscribe, presence.get, () => presence.set({ status: 'here' })],
    inbox: [inbox.subscribe, inbox.get, () => b.send({ to: 'a', content: 'Hello.' })],
    usage: [usage.subscribe, usage.get, () => usage.record({ inputTokens: 1 })],
    goals: [goals.subscribe, goals.get, () => goals.add('Ship.')],
    observations: [observations.subscribe, observations.get, () => observations.add('Low tide.')],
    conversation: [chat.subscribe, chat.get, () => chat.append({ role: 'user', content: 'Hi.' })],
  };

  for (const [name, [subscribe, read, change]] of Object.entries(stores)) {
    const before = read();
    expect(read(), name).toBe(before);
    // StrictMode subscribes, unsubscribes and subscribes again, with the same listener.
    let calls = 0;
    const listener = () => calls++;
    subscribe(listener)();
    const stop = subscribe(listener);
    await change();
    await settle(a, b);
    const after = read();
    shared.counter('unrelated').add();

    expect(calls, name).toBeGreaterThan(0);
    expect(after, name).not.toEqual(before);
    expect(read(), name).toBe(after);
    stop();
  }
});

test('without a schema, a handle that is made anew for each reading gives the same object', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const read = () => [a.shared.value('v').get(), a.shared.list('l').get(), a.shared.map('m').toJSON()];
  for (const n of [1, 2]) {
    const before = read();
    for (const [index, one] of read().entries()) expect(one).toBe(before[index]);
    b.shared.value('v').set({ n });
    b.shared.list('l').push(n);
    b.shared.map('m').set('k', n);
    await settle(b, a);
    expect(before[1]).toHaveLength(n - 1);
  }
  expect(read()).toEqual([{ n: 2 }, [1, 2], { k: 2 }]);
});

test('a reading is new when only the order of its keys or a date in it has changed', async () => {
  const { a } = await workspaceWith('a');
  const [order, day] = [a.shared.value('order'), a.shared.value<unknown>('day', z.coerce.date())];
  order.set({ x: 1, y: 2 });
  day.set(0);
  order.get();
  (day.get() as Date).setTime(5);

  order.set({ y: 2, x: 1 });

  expect(JSON.stringify(order.get())).toBe('{"y":2,"x":1}');
  expect(day.get()).toEqual(new Date(0));
});

test('a map gives the same object after a write of equal content, and another after any other', async () => {
  const { a } = await workspaceWith('a');
  const map = a.shared.map('m');
  const changes = (write: () => void) => {
    const before = map.toJSON();
    write();
    return map.toJSON() !== before;
  };
  expect(changes(() => map.set('k', { x: [1] }))).toBe(true);
  expect(changes(() => map.set('k', { x: [1] }))).toBe(false);
  expect(changes(() => map.set('k', { x: [2] }))).toBe(true);
  expect(changes(() => [map.delete('k'), map.set('other', { x: [2] })])).toBe(true);
  expect(changes(() => [map.set('passing', 1), map.delete('passing')])).toBe(false);
  expect(map.toJSON()).toEqual({ other: { x: [2] } });
});
