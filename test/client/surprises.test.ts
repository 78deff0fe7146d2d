import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { coslateTools } from '../../client/adapters/ai.js';
import { createServer } from '../../server/index.js';
import { callAs } from '../support/wire.js';
import { settle, WORKSPACE, workspaceWith } from '../support/world.js';

describe('a misspelt option that would grant more', () => {
  test('is refused with the name that was meant, and nothing is done', async () => {
    const { world, owner } = await workspaceWith('owner');
    const machine = await owner.machine('m', { initial: 'a', transitions: [{ event: 'go', from: 'a', to: 'b' }] });
    const slips: [meant: string, options: unknown, call: (options: never) => unknown][] = [
      ['ttlMs', { ttl: 60_000 }, (options) => owner.tokens.create('owner', options)],
      ['ttlMs', { expiresIn: 60 }, (options) => world.workspace.tokens.create('owner', options)],
      ['role', { roles: 'viewer' }, (options) => owner.members.add('ann', options)],
      ['role', { permission: 'read' }, (options) => owner.members.add('ann', options)],
      ['role', 'viewer', (options) => owner.members.add('ann', options)],
      ['role', { name: 'ann', Role: 'viewer' }, (one) => world.admin.createWorkspace('other', { members: [one] })],
      ['private', { privat: false }, (options) => world.admin.forkWorkspace(WORKSPACE, 'fork', options)],
      ['private', { includePrivate: false }, (options) => world.workspace.snapshot(options)],
      ['partition', { partiton: 'private/owner' }, (options) => owner.restore(1, options)],
      ['partition', { team: 'desk' }, (options) => owner.revert('owner', 1, options)],
      ['partition', { partitions: 'private/owner' }, (options) => owner.once('step', () => 'secret', options)],
      ['ifUnchanged', { if_unchanged: 1 }, (options) => owner.shared.value('v').update(() => 1, options)],
      ['claim', { fence: 7 }, (options) => owner.send({ everyone: true, content: 1 }, options)],
      ['ifLength', { ifLenght: 3 }, (options) => owner.shared.events('log').append(1, options)],
      ['from', { form: 'b' }, (options) => machine.send('go', options)],
      ['ttlMs', { ttl: 500 }, (options) => owner.claim('task', options)],
      ['only', { tools: ['read'] }, (options) => coslateTools(owner, options)],
      ['limits', { limit: { members: 2 } }, (options) => createServer(options)],
    ];
    const before = await owner.refresh();
    for (const [meant, options, call] of slips) {
      const attempt = async () => call(options as never);
      const refusal = { code: 'invalid_input', message: expect.stringMatching(new RegExp(`("|: |, |{ )${meant}`)) };
      await expect(attempt(), JSON.stringify(options)).rejects.toMatchObject(refusal);
    }
    expect([await owner.refresh(), (await world.admin.listWorkspaces()).length]).toEqual([before, 1]);
  });

  test('is refused over HTTP, in the body and among the headers', async () => {
    const { world } = await workspaceWith('owner');
    const { body } = await callAs(world, 'owner', 'token.create', { member: 'owner', ttl: 60_000 });
    expect(body.detail).toContain('Use "ttlMs"');
    const response = await fetch(`${world.url}/v1/workspaces/${WORKSPACE}/member.self`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.owner}`, 'coslate-ifunchanged': '1' },
    });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('Coslate-If-Unchanged')]);
  });

  test('is not seen in a wider object that a caller hands on', async () => {
    const { owner } = await workspaceWith('owner');
    const claim = await owner.claim('task');
    for (const options of [{ attempt: 1, label: 'x', abortSignal: 1, claim }, claim])
      expect(await owner.send({ everyone: true, content: 1 }, options as never)).toHaveProperty('id');
  });
});

test("a partition's handle works wherever its name does", async () => {
  const { world, owner } = await workspaceWith('owner');
  const own = owner.private;
  own.value('plan').set('secret');
  own.remember('tide tables');
  const revision = await owner.saved();
  own.value('plan').set('later');
  await owner.saved();

  expect(owner.presence.awareness(own)).toBe(owner.presence.awareness('private/owner'));
  expect(owner.partition(own).name).toBe('private/owner');
  expect((await owner.at(revision, { partitions: [own] })).partition(own).value('plan').get()).toBe('secret');
  expect(await owner.diff(revision, undefined, { partition: own })).toMatchObject([{ name: 'plan' }]);
  expect((await owner.history({ since: revision, partition: own }).next()).value).toMatchObject({ name: 'plan' });
  expect(await owner.recall('tide', { partitions: [own] })).toHaveLength(1);
  expect((await owner.context({ state: [own] })).text).toContain('later');
  expect((await world.workspace.read(own)).values.plan).toBe('later');
  expect(await owner.call('value.get', { partition: own as never, name: 'plan' })).toMatchObject({ value: 'later' });
  await owner.revert('owner', revision, { partition: own });
  await owner.restore(revision, { partition: own });
  await owner.share({ kind: 'value', name: 'plan', to: owner.shared });
  expect([owner.shared.value('plan').get(), await owner.purge(own)]).toMatchObject(['secret', {}]);

  for (const other of [own.value('plan'), owner.temp, { content: 'secret' }, null])
    expect(() => owner.presence.awareness(other as never)).toThrow(/^(?!.*secret).*partition/);
});

describe('a counter', () => {
  test('counts after a reset exactly as a new one does, whoever reset it', async () => {
    const { ann, bob } = await workspaceWith('ann', 'bob');
    const [mine, theirs] = [ann.shared.counter('cost'), bob.shared.counter('cost')];
    for (const resetter of [mine, theirs]) {
      mine.add(1e6 + 0.1);
      await settle(ann, bob);
      resetter.reset();
      await settle(ann, bob);
      mine.add(0.1);
      await settle(ann, bob);
      expect([mine.get(), theirs.get(), ann.shared.problems()]).toEqual([0.1, 0.1, []]);
    }

    const amounts = fc.array(fc.oneof(fc.integer(), fc.double({ min: -1e300, max: 1e300, noNaN: true })));
    fc.assert(
      fc.property(fc.array(amounts), (rounds) => {
        ann.temp.clear();
        const counter = ann.temp.counter('n');
        for (const round of rounds) {
          counter.reset();
          for (const amount of round) counter.add(amount);
          expect(counter.get()).toBe(round.reduce((sum, amount) => sum + amount, 0));
        }
      }),
      { seed: 1, numRuns: 100 },
    );
  });

  test('is restored exactly', async () => {
    const { owner } = await workspaceWith('owner');
    const counter = owner.shared.counter('cost');
    counter.add(0.1);
    const revision = await owner.saved();
    counter.add(1e17);
    await owner.restore(revision);
    expect(counter.get()).toBe(0.1);
  });
});

test("a name that only looks like one of Coslate's own is shown in prompts, and counts as a change", async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const names = ['article/url', 'memory/limit', 'context/summary', 'once', 'memory/notes', 'article/intro/draft'];
  ann.article.add('Intro').draft.append('Tides.');
  const read = await ann.saved();
  for (const name of names) bob.shared.value(name).set('mine');
  ann.private.value('article/topic').set('mine');
  ann.goals.add('Chart the tides');
  await settle(ann, bob);

  const { text } = await ann.context();
  for (const name of [...names, 'article/topic']) expect(text).toContain(`${name} = "mine"`);
  expect(text).not.toMatch(/article\/titles|context\/goals/);
  expect((await ann.changes(read)).changed.toSorted()).toEqual(names.map((name) => `shared:${name}`).toSorted());
});
