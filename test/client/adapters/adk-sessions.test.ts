import {
  type BaseSessionService,
  Context,
  createEvent,
  InMemorySessionService,
  type InvocationContext,
  type Session,
} from '@google/adk';
import { expect, test } from 'vitest';
import { appWorkspace, userWorkspace } from '../../../client/adapters/adk/index.js';
import { createAdmin } from '../../../client/index.js';
import { ANN, adkWorld } from '../../support/adk.js';
import { OPERATIONS } from '../../support/operations.js';

const eventWith = (stateDelta: Record<string, unknown>, more = {}) =>
  createEvent({ author: 'a', actions: { stateDelta }, ...more });

test("filters, lists, pages and deletes give what ADK's own service gives", async () => {
  async function story(service: BaseSessionService) {
    const told: unknown[] = [];
    for (const [index, userId] of ['ann', 'ann', 'bob', 'ann'].entries()) {
      const session = await service.createSession({
        appName: 'shop',
        userId,
        sessionId: `s${index}`,
        state: { own: index, 'temp:x': 1 },
      });
      for (const step of [1, 2, 3]) {
        const delta = { step, 'user:last': index, 'app:last': index, 'temp:y': 1 };
        await service.appendEvent({
          session,
          event: eventWith(delta, { id: `e${step}`, timestamp: step * 100 - index }),
        });
      }
    }
    await service.createSession({ appName: 'other', userId: 'ann' });
    const key = { appName: 'shop', userId: 'ann', sessionId: 's0' };
    for (const config of [
      {},
      { numRecentEvents: 2 },
      { numRecentEvents: 0 },
      { afterTimestamp: 200 },
      { afterTimestamp: 999 },
      { numRecentEvents: 1, afterTimestamp: 100 },
    ])
      told.push(await service.getSession({ ...key, config }));
    for (const userId of ['ann', 'nobody', undefined])
      for (const paging of [
        {},
        { offset: 1 },
        { limit: 2 },
        { limit: 2, page: 2 },
        { limit: 2, offset: 3 },
        { limit: 0 },
      ])
        for (const order of ['asc', 'desc'] as const)
          told.push(await service.listSessions({ appName: 'shop', userId, order, ...paging }));
    await service.deleteSession(key);
    await service.deleteSession({ ...key, userId: 'nobody' });
    told.push(await service.getSession(key), await service.getSession({ ...key, userId: 'nobody' }));
    told.push({ ...(await service.createSession(key)), lastUpdateTime: 0 });
    return JSON.parse(JSON.stringify(told));
  }
  expect(await story((await adkWorld()).service)).toEqual(await story(new InMemorySessionService()));
});

test('any ids work and never collide', async () => {
  const { service, stateOf } = await adkWorld();
  const ids = [
    'ann@example.com',
    'Ann@example.com',
    'ann.example.com',
    'a/b',
    '../x',
    '__proto__',
    '安',
    'x'.repeat(300),
  ];
  const keys = ids.flatMap((id) => [
    { ...ANN, userId: id, sessionId: id },
    { appName: id, userId: 'u', sessionId: id },
  ]);
  for (const [index, key] of keys.entries())
    await service.createSession({ ...key, state: { 'user:n': index, [key.sessionId]: 1 } });
  for (const [index, key] of keys.entries())
    expect(await stateOf(key)).toEqual({ 'user:n': index, [key.sessionId]: 1 });
});

test("a user's token opens their own sessions, and no operation opens another's or the app's", async () => {
  const { world, service } = await adkWorld();
  for (const userId of ['ann', 'bob'])
    await service.createSession({ ...ANN, userId, state: { 'user:name': userId, 'app:x': 1 } });
  const { token } = await world.admin.workspace(userWorkspace('shop', 'ann')).members.add('ann', { role: 'viewer' });
  const asAnn = (name: string) => createAdmin({ url: world.url, adminKey: token }).workspace(name).call;
  const own = asAnn(userWorkspace('shop', 'ann'));
  expect((await own('session.get', { id: 'visit' })).state).toEqual({ 'user:name': 'ann' });
  await expect(own('session.delete', { id: 'visit' })).rejects.toMatchObject({ code: 'forbidden' });
  for (const name of Object.keys(OPERATIONS).filter((name) => name.startsWith('session.')))
    for (const workspace of [userWorkspace('shop', 'bob'), appWorkspace('shop')])
      await expect(asAnn(workspace)(name as 'session.get', { id: 'visit' })).rejects.toMatchObject({
        code: 'unauthorized',
      });
});

test('a direct change to a fetched session is stored or raises an error', async () => {
  const { service, stateOf } = await adkWorld({ counters: ['n'] });
  await service.createSession({ ...ANN, state: { list: [1], gone: 1, n: 0 } });
  const session = (await service.getSession(ANN)) as Session;
  session.state.topic = 'tides';
  session.state['app:open'] = true;
  delete session.state.gone;
  expect(() => (session.state.list as number[]).push(2)).toThrow(TypeError);
  expect(() => Object.assign(session, { state: {} })).toThrow('Set its keys');
  expect(() => Object.assign(session.state, { when: { at: new Date() } })).toThrow('when.at');
  expect({ ...(await service.getSession(ANN))?.state }).toEqual({ list: [1], n: 0, topic: 'tides', 'app:open': true });

  session.state.n = 1;
  await service.saved();
  await service.appendEvent({ session, event: eventWith({ n: 1 }) });
  session.state.n = 2;
  await service.appendEvent({ session, event: eventWith({ n: 2 }) });
  expect((await stateOf()).n).toBe(2);

  await service.deleteSession(ANN);
  session.state.topic = 'too late';
  await expect(service.saved()).rejects.toMatchObject({ code: 'not_found' });
  expect(session.state.topic).toBe('tides');
});

test('an event and its changes land once, however often they are sent, and survive a restart', async () => {
  const { world, service, another, stateOf } = await adkWorld({ counters: ['n', 'app:n'] });
  const session = await service.createSession(ANN);
  const stale = (await service.getSession(ANN)) as Session;
  const event = eventWith({ n: 1, 'app:n': 1 });
  await world.stop();
  await expect(service.appendEvent({ session, event })).rejects.toMatchObject({ code: 'unavailable' });
  expect(session.events).toEqual([]);
  await world.restart();
  await service.appendEvent({ session, event });
  await service.appendEvent({ session, event });
  await world.restart();
  await another().appendEvent({ session: stale, event: { ...event, turnComplete: true } });
  await service.appendEvent({ session, event: eventWith({ n: 9 }, { partial: true }) });
  expect(await stateOf()).toEqual({ n: 1, 'app:n': 1 });
  const { events } = (await service.getSession(ANN)) as Session;
  expect(events).toEqual([{ ...event, turnComplete: true }]);
  expect(session.events).toEqual([event]);
});

test("the app's changes of a process that died are delivered by the next, once", async () => {
  const { world, service, stateOf } = await adkWorld();
  await service.createSession({ ...ANN, state: { 'app:n': 10 } });
  const { call } = world.admin.workspace(userWorkspace(ANN.appName, ANN.userId));
  const changes = [{ key: 'app:n', value: 11, read: [{ value: 10 }] }];
  const append = (id: string) =>
    call('session.append', { id: 'visit', event: { id, timestamp: 1 }, changes, rules: { counters: ['app:n'] } });
  await world.admin
    .workspace(appWorkspace('shop'))
    .call('session.deliver', { outbox: (await append('died after')).outbox });
  await append('died before');
  expect(await Promise.all([stateOf(), stateOf()])).toEqual([{ 'app:n': 12 }, { 'app:n': 12 }]);
  expect((await call('session.get', { id: 'visit' })).outbox).toEqual([]);
});

test('a refused event changes nothing, and the session goes on', async () => {
  const { service, stateOf } = await adkWorld();
  const session = await service.createSession({ ...ANN, state: { a: 1 } });
  const append = (delta: Record<string, unknown>) => service.appendEvent({ session, event: eventWith(delta) });
  await expect(append({ a: 2, big: 'x'.repeat(5 << 20) })).rejects.toMatchObject({ code: 'too_large' });
  await expect(append({ a: 2, b: Number.NaN })).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(service.createSession(ANN)).rejects.toMatchObject({ code: 'already_exists' });
  await append({ big: 'small' });
  expect([await stateOf(), { ...session.state }]).toEqual([
    { a: 1, big: 'small' },
    { a: 1, big: 'small' },
  ]);
  expect((await service.getSession(ANN))?.events).toHaveLength(1);
});

test('ten processes get or create one session of a new user at once', async () => {
  const { service, another } = await adkWorld();
  await Promise.all(Array.from({ length: 10 }, () => another().getOrCreateSession(ANN)));
  expect((await service.listSessions(ANN)).totalItems).toBe(1);
});

test('events appended at once, or to a copy of a session, keep all their changes', async () => {
  const { service, stateOf } = await adkWorld();
  const session = await service.createSession({ ...ANN, state: { list: ['old'] } });
  const copy = JSON.parse(JSON.stringify(session));
  await Promise.all(
    ['a', 'b'].map((item) => service.appendEvent({ session, event: eventWith({ list: ['old', item] }) })),
  );
  await service.appendEvent({ session: copy, event: eventWith({ list: ['c'] }) });
  expect(await stateOf()).toEqual({ list: ['c', 'a', 'b'] });
});

test('the change of an event that failed does not go with another', async () => {
  const { world, service, stateOf } = await adkWorld({ counters: ['n'] });
  const session = await service.createSession({ ...ANN, state: { n: 0 } });
  const { state, actions } = new Context({ invocationContext: { session } as InvocationContext });
  state.set('n', 5);
  const failing = createEvent({ actions });
  await world.stop();
  await expect(service.appendEvent({ session, event: failing })).rejects.toMatchObject({ code: 'unavailable' });
  await world.restart();
  await service.appendEvent({ session, event: eventWith({ n: Number(session.state.n) + 1 }) });
  expect(await stateOf()).toEqual({ n: 1 });
  await service.appendEvent({ session, event: failing });
  expect(await stateOf()).toEqual({ n: 6 });
});
