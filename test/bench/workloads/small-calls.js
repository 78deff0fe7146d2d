import assert from 'node:assert/strict';
import { createAdmin } from 'coslate';
import * as Y from 'yjs';
import { finding } from '../rig/prose.js';
import { inParallel, median, timed } from '../rig/timing.js';

const COLUMNS = ['Usual', '10 times'];

/** Each step keeps a finding, a key and a turn of its conversation, and overwrites a status and a counter. */
async function takeSteps({ me }, count) {
  for (let step = 0; step < count; step++) {
    me.shared.list('findings').push(finding(step));
    me.shared.map('seen').set(`key ${step}`, step);
    me.shared.value('status').set(`step ${step}`);
    me.shared.counter('steps').add();
    me.conversation().recordTool({ name: 'search', input: step, result: 'Nothing new.' });
    if (step % 250 === 0) await me.saved();
  }
}

/** What a crash loop leaves: each run has written one key under a client id of its own. */
function crashOften({ me }, runs) {
  const crashed = new Y.Doc();
  crashed.transact(() => {
    for (let run = 1; run <= runs; run++) {
      crashed.clientID = 1_000_000 + run;
      crashed.getMap('map:seen').set(`${crashed.clientID}:key ${run}`, '[1,true]');
    }
  });
  Y.applyUpdate(me.shared.doc, Y.encodeStateAsUpdate(crashed));
}

const holdClaims = ({ call }, count) =>
  inParallel(count, 32, (nth) => call('claim.take', { name: `held ${nth}`, ttlMs: 3_600_000 }));

async function readMessages({ me, other, call }, count) {
  await inParallel(count, 256, (nth) => other.send({ to: 'me', content: `Step ${nth} is done.` }));
  await call('inbox.markRead', {});
  await other.send({ to: 'me', content: 'The one that is unread.' });
  await me.refresh();
}

/** Gives a revision that another member has since made small changes to. */
async function fallBehind({ me, other }, run) {
  await me.shared.text('note').rewrite(() => `hello ${run}`);
  const read = me.revision;
  other.shared.list('findings').push('one more');
  other.shared.map('seen').set('key 1', run);
  await other.saved();
  return read;
}

const FAILING = [
  { operation: 'map.set', input: { name: 'seen', entries: { 'key 2': 'lost' } } },
  { operation: 'text.replace', input: { name: 'note', quote: 'absent', replacement: '' } },
];
const MANY_KEYS = Object.fromEntries(Array.from({ length: 2000 }, (_, key) => [`key ${key}`, key]));

/** Rows are `[name, action, side]`. An action gets the job and a revision that is a little behind. */
const CASES = [
  {
    what: 'steps',
    size: [5000, 20],
    fill: takeSteps,
    rows: [
      [
        'rewrite by revision',
        ({ call }, read) => call('text.rewrite', { name: 'note', read, proposed: 'hello world' }),
      ],
      [
        '`ifUnchanged`',
        ({ call }, revision) =>
          call('value.set', { name: 'v', value: 1 }, { ifUnchanged: { revision, reads: ['shared:note'] } }),
      ],
      ['`context.changes`', ({ call }, since) => call('context.changes', { since })],
      ['`workspace.wait`', ({ call }, since) => call('workspace.wait', { since, timeoutMs: 0 })],
      ['`context.build`', ({ call }) => call('context.build', { maxTokens: 2000 })],
      [
        'a refused batch and the next write',
        async ({ call }) => {
          await assert.rejects(call('workspace.batch', { steps: FAILING }), { code: 'no_match' });
          await call('value.set', { name: 'seen', key: 'key 2', value: 'kept' });
        },
      ],
      ['`list.push`', ({ call }) => call('list.push', { name: 'findings', items: ['more'] })],
      ['a page of a list', ({ call }) => call('list.get', { name: 'findings', limit: 10 })],
      ['a page of a map', ({ call }) => call('map.get', { name: 'seen', limit: 10 })],
      ['`context()`', ({ me }) => me.context({ maxTokens: 2000 }), 'replica'],
    ],
  },
  {
    what: 'client ids',
    size: [300, 40],
    fill: crashOften,
    rows: [
      ['set one key', ({ call }) => call('value.set', { name: 'seen', key: 'key 2', value: 1 })],
      ['`map.set` of 2,000 keys', ({ call }) => call('map.set', { name: 'seen', entries: MANY_KEYS })],
      ['get 2,000 keys', ({ me }) => Object.keys(MANY_KEYS).map((key) => me.shared.map('seen').get(key)), 'replica'],
      [
        'set 100 keys',
        ({ me }) => Array.from({ length: 100 }, (_, key) => me.shared.map('seen').set(`key ${key}`, key)),
        'replica',
      ],
    ],
  },
  {
    what: 'read messages',
    size: [2000, 5],
    fill: readMessages,
    rows: [
      ['poll for unread ones', ({ call }) => call('inbox.list', { unread: true })],
      ['poll for unread ones', ({ me }) => me.inbox.get({ unread: true }), 'replica'],
      ['send one and delete it', async ({ me, other }) => me.inbox.delete(await other.send({ to: 'me', content: 1 }))],
    ],
  },
  {
    what: 'claims',
    size: [900, 5],
    fill: holdClaims,
    rows: [
      [
        'take, renew and release one',
        async ({ call }) => {
          const { fence } = await call('claim.take', { name: 'mine' });
          await call('claim.renew', { fence });
          await call('claim.release', { fence });
        },
      ],
    ],
  },
];

async function open(server, name) {
  const room = await server.room(name, ['me', 'other']);
  const { call } = createAdmin({ url: server.url, adminKey: room.tokens.me }).workspace(name);
  return { me: await server.connect(room, 'me'), other: await server.connect(room, 'other'), call };
}

/** The server's CPU time for a call, or the time that the replica takes. */
async function costOf(server, side, action) {
  if (side === 'replica') return timed(action);
  const before = await server.usage();
  await action();
  return (await server.usage()).cpuMs - before.cpuMs;
}

export default async function smallCalls(bench) {
  for (const [nth, { what, size, fill, rows }] of CASES.entries()) {
    const server = await bench.server();
    const usual = bench.size(...size);
    const jobs = [];
    for (const count of [usual, 10 * usual]) {
      const job = await open(server, `job-${nth}-${count}`);
      await fill(job, count);
      await job.me.saved();
      jobs.push(job);
    }
    await server.idle();
    for (const [name, action, side] of rows) {
      const costs = jobs.map(() => []);
      // The sizes take turns, so that neither has the warmer code.
      for (let run = 0; run < bench.size(31, 1); run++) {
        for (const [column, job] of jobs.entries()) {
          const read = await fallBehind(job, run);
          costs[column].push(await costOf(server, side, () => action(job, read)));
        }
      }
      const row = `${usual.toLocaleString('en')} ${what}: ${name}${side ? ', in a replica' : ''}`;
      for (const [column, samples] of costs.entries()) bench.record(row, 'ms', COLUMNS[column], ...samples);
      bench.record('Ten times the size costs', 'times', COLUMNS[1], median(costs[1]) / median(costs[0]));
    }
    await server.dispose();
  }
}
