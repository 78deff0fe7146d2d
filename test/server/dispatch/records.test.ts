import { expect, test } from 'vitest';
import { z } from 'zod';
import { recordsOf } from '../../../server/dispatch/records.js';
import { storedBytes } from '../../../server/engine/contents/records.js';
import { SERVER_FEATURES } from '../../../server/features/index.js';
import { CoslateError } from '../../../shared/base/errors.js';
import { memberWrites } from '../../../shared/protocol/operation.js';
import { startWorld } from '../../support/world.js';

/** A feature whose one operation writes records, and then says what it reads. */
const probe = {
  operations: { probe: { summary: '', ...memberWrites, input: z.any(), output: z.any() } },
  handlers: {
    async probe(context, { partition = 'ledger', write = {}, erase, refuse = false, ...range }) {
      const records = recordsOf(context, partition);
      if (erase) await records.erase(erase);
      for (const [key, text] of Object.entries(write))
        if (text === null) records.delete(key);
        else records.put(key, Buffer.from(text));
      if (refuse) throw new CoslateError('conflict', 'Refused.');
      const listed = [];
      for await (const { key, content } of records.list(range)) {
        expect(await records.get(key, range.at)).toEqual(content);
        listed.push(`${key}=${Buffer.from(content)}`);
      }
      return { listed, bytes: storedBytes(context.directory).get(partition) };
    },
  },
};

async function begin() {
  const world = await startWorld({ features: [...SERVER_FEATURES, probe] });
  await world.create(['owner']);
  const listed = async (name = 'job', input = {}) => (await world.admin.workspace(name).call('probe', input)).listed;
  return { world, owner: await world.join('owner'), listed };
}

test('an erased prefix is gone within its tick, and its bytes are freed once', async () => {
  const { owner, listed } = await begin();
  await owner.call('probe', { write: { 'a/1': 'xx', 'a/2': 'xx', b: 'x' } });
  const answers = await Promise.allSettled([
    owner.call('probe', { write: { 'a/1': 'yyy' } }),
    owner.call('probe', { erase: 'b', refuse: true }),
    owner.call('probe', { erase: 'a/', write: { 'a/3': 'zzzz' } }),
    owner.call('probe', { erase: 'a/', write: { 'a/2': 'w' } }),
  ]);
  expect(answers.slice(2).map(({ value }) => value)).toMatchObject([
    { listed: ['a/3=zzzz', 'b=x'], bytes: 5 },
    { listed: ['a/2=w', 'b=x'], bytes: 2 },
  ]);
  expect([await listed(), await listed('job', { at: (await owner.refresh()) - 3 })]).toEqual([
    ['a/2=w', 'b=x'],
    ['b=x'],
  ]);
});

test('a handler reads its own writes and those of the same tick, and a refused one writes nothing', async () => {
  const { owner, listed } = await begin();
  await owner.call('probe', { write: { b: '1', d: '1', f: '1' } });
  const answers = await Promise.allSettled([
    owner.call('probe', { write: { a: '2', d: null, e: '2' } }),
    owner.call('probe', { write: { b: 'never', c: 'never' }, refuse: true }),
    owner.call('probe', { write: { f: '3', g: '3' }, after: 'a' }),
  ]);
  expect(answers.map(({ value }) => value?.listed.join())).toEqual(['a=2,b=1,e=2,f=1', undefined, 'b=1,e=2,f=3,g=3']);
  expect(await listed()).toEqual(['a=2', 'b=1', 'e=2', 'f=3', 'g=3']);
  await expect(owner.call('probe', { write: { ['k'.repeat(2001)]: '' } })).rejects.toMatchObject({
    code: 'invalid_input',
  });
});

test('records go with a fork and a snapshot, and their past with its history', async () => {
  const { world, owner, listed } = await begin();
  const long = 'x'.repeat(400_000);
  const { revision: at } = await owner.call('probe', { write: { a: 'old', b: 'gone' } });
  await owner.call('probe', { write: { a: 'new', b: null, 'é\n"': long } });
  await world.admin.forkWorkspace('job', 'fork', { at });
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'plain' });
  await world.admin.loadWorkspace(await world.workspace.snapshot({ history: true }), { as: 'full' });

  const [then, now] = [
    ['a=old', 'b=gone'],
    ['a=new', `é\n"=${long}`],
  ];
  expect([await listed('fork'), await listed('plain'), await listed('full')]).toEqual([then, now, now]);
  expect([await listed('plain', { at }), await listed('full', { at })]).toEqual([[], then]);
});

test.each(['prune', 'purge'])('a %s keeps the current versions, and erases the earlier ones', async (how) => {
  const { world, owner, listed } = await begin();
  const partition = 'shared';
  await owner.call('probe', { partition, write: { a: '<replaced>', b: '<deleted>' } });
  const { revision } = await owner.call('probe', { partition, write: { a: '<kept>', b: null } });
  await world.restart();
  await (how === 'prune' ? world.workspace.prune(revision) : owner.purge(partition));
  expect(await listed('job', { partition })).toEqual(['a=<kept>']);
  expect(await listed('job', { partition, at: revision - 1 })).toEqual([]);
});
