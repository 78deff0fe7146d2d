import { expect, onTestFinished, test } from 'vitest';
import { systemDial } from '../../../client/replica/dial.js';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { Session } from '../../../client/replica/session.js';
import { Claims } from '../../../client/work/claims.js';
import { SourceWorker, type WorkSource } from '../../../client/work/worker.js';
import { Handles } from '../../../shared/state/handles.js';
import { holdings } from '../../../shared/state/holdings.js';
import { unsubscribeAll } from '../../../shared/state/source.js';
import { WORKSPACE, workspaceWith } from '../../support/world.js';

test('a worker serves a source that is not the article: the keys of a map', async () => {
  const { a, world } = await workspaceWith('a', 'b');
  const url = `${world.url.replace('http', 'ws')}/replica/${WORKSPACE}`;
  const session = new Session({ url, token: world.tokens.b, dial: await systemDial(), runtime: systemRuntime });
  await session.start(undefined, undefined);
  onTestFinished(() => session.close(1000));
  const claims = new Claims(session);
  const orders = new Handles(session.mirrors.get('shared')).map<string>('orders');
  const held = holdings(new Handles(session.mirrors.get('ledger')));
  const source: WorkSource<string> = {
    items: () => orders.keys().filter((key) => orders.get(key) === 'open' && !held.has(key)),
    watch: (listener) => unsubscribeAll([orders.subscribe(listener), held.subscribe(listener)]),
    keyOf: (key) => key,
    async take(key, options) {
      const claim = await claims.take(key, options);
      return (
        claim && {
          item: key,
          claim,
          extra: {},
          needsWork: () => orders.get(key) === 'open',
          perform: async (run) => void (await run()),
          fail: async (message, attempts) => orders.set(key, `${message} after ${attempts}`),
        }
      );
    },
  };
  const runs: string[] = [];
  const handler = (key: string) => {
    runs.push(key);
    if (key === 'cake') throw new Error('sold out');
    orders.set(key, 'served');
  };
  const worker = new SourceWorker(session, source, handler, { attempts: 2, backoffMs: 0 });

  const taken = await a.claim('soup');
  const seen = a.shared.map<string>('orders');
  for (const key of ['soup', 'cake', 'tea']) seen.set(key, 'open');
  await a.waitFor(() => seen.get('cake') !== 'open' && seen.get('tea') !== 'open');
  expect(seen.toJSON()).toEqual({ soup: 'open', cake: 'sold out after 2', tea: 'served' });

  await taken?.release();
  await a.waitFor(() => seen.get('soup') === 'served');
  await worker.stop({ drain: true });
  expect(runs.toSorted()).toEqual(['cake', 'cake', 'soup', 'tea']);
});
