import { describe, expect, test, vi } from 'vitest';
import type { Message } from '../../../../client/index.js';
import { ReadMarks } from '../../../../shared/features/messages/read-marks.js';
import { callAs } from '../../../support/http-caller.js';
import { mcpAs } from '../../../support/mcp.js';
import { settle, startWorld, workspaceWith } from '../../../support/world.js';

const contents = (messages: readonly Message[]) => messages.map(({ content }) => content);
const refusal = (promise: Promise<unknown>) =>
  promise.then(
    () => 'taken',
    (error) => `${error.code}: ${error.message}`,
  );

async function untilRefused(send: () => Promise<unknown>) {
  for (;;) {
    const outcome = await refusal(send());
    if (outcome !== 'taken') return outcome;
  }
}

describe('a quota of messages', () => {
  test('refuses a viewer who floods everyone, while drafts are still submitted and others still send', async () => {
    const world = await startWorld({ limits: { partitionBytes: 100_000 } });
    await world.create(['owner', 'viewer']);
    await world.workspace.importMarkdown(`## Intro\n\n${'x'.repeat(20_000)}\n`);
    const [owner, viewer] = [await world.join('owner'), await world.join('viewer')];
    const flood = () => viewer.send({ everyone: true, content: 'x'.repeat(4000) });

    expect(await untilRefused(flood)).toMatch(/^too_large.*to everyone.*\(partitionBytes\).*message\.delete/);
    await owner.call('section.send', { section: 'intro', event: 'submit' });
    await owner.send({ everyone: true, content: 'Please stop' });

    expect(await world.workspace.deleteMessages({ from: 'viewer' })).toBe(6);
    await flood();
    await settle(owner);
    expect(owner.inbox.get({ sent: true }).map(({ from }) => from)).toEqual(['owner', 'viewer']);
  });

  test('refuses the one who fills an inbox, after a restart too, until the reader deletes', async () => {
    const world = await startWorld({ limits: { messageBytes: 10_000 } });
    await world.create(['ann', 'bob', 'viewer']);
    const [ann, bob, viewer] = [await world.join('ann'), await world.join('bob'), await world.join('viewer')];
    const flood = () => viewer.send({ to: 'ann', content: 'é'.repeat(1500) });

    expect(await untilRefused(flood)).toMatch(/^too_large.*to "ann".*\(messageBytes\).*inbox\.delete/);
    await world.restart();
    expect(await refusal(flood())).toMatch(/messageBytes/);
    await viewer.send({ to: 'bob', content: 'x'.repeat(9000) });
    await bob.send({ to: 'ann', content: 'x'.repeat(9000) });
    await settle(ann);
    expect(ann.inbox.markRead()).toBe(4);
    expect(await ann.inbox.delete({ from: 'viewer' })).toBe(3);
    await flood();
  });

  test('refuses a sender before its own copies fill its partition, though its reader deletes all', async () => {
    const world = await startWorld({ limits: { partitionBytes: 100_000 } });
    await world.create(['ann', 'bob']);
    const [ann, bob] = [await world.join('ann'), await world.join('bob')];
    const content = 'x'.repeat(4000);
    const report = () => ann.send({ to: 'bob', content }).then(() => bob.inbox.delete({ all: true }));

    expect(await untilRefused(report)).toMatch(/^too_large: Your own copies.*inbox\.delete/);
    await bob.send({ to: 'ann', content });
    await ann.call('conversation.append', { messages: [{ role: 'user', content }] });
    expect(await ann.inbox.delete({ from: 'ann' })).toBe(12);
    await report();
  });

  test('leaves room for the quiet and for the reader when many flood together', async () => {
    const world = await startWorld({ limits: { partitionBytes: 100_000 } });
    const flooders = ['a', 'b', 'c', 'd', 'e'];
    await world.create(['ann', 'quiet', ...flooders]);
    for (const name of flooders)
      await untilRefused(() => callAs(world, name)('message.send', { to: 'ann', content: 'x'.repeat(3000) }));

    await callAs(world, 'quiet')('message.send', { to: 'ann', content: 'Still here?' });
    const { marked } = await callAs(world, 'ann')('inbox.markRead', {});
    expect(marked).toBeGreaterThan(14);
  });
});

describe('deleting messages', () => {
  test("a reader deletes its own copies, and only hides a team's", async () => {
    const { world, lead, ann, bob } = await workspaceWith('lead', 'ann', 'bob');
    await world.workspace.teams.add('desk', ['lead', 'ann', 'bob']);
    for (const content of [1, 2, 3]) await lead.send({ to: ['ann', 'bob'], content });
    await lead.send({ team: 'desk', content: 4 });
    await settle(ann, bob);
    const [first, second, , fourth] = ann.inbox.get();

    expect(await ann.inbox.delete(second)).toBe(1);
    ann.inbox.markRead([first, fourth]);
    expect(await ann.inbox.delete({ read: true })).toBe(2);
    expect(await ann.inbox.delete([first.id])).toBe(0);
    expect(await refusal(ann.inbox.delete({}))).toMatch(/invalid_input.*"all": true/);
    expect(await refusal(ann.inbox.delete({ unread: false } as never))).toMatch(/invalid_input.*unread/);

    await settle(bob);
    expect([contents(ann.inbox.get()), contents(bob.inbox.get())]).toEqual([[3], [1, 2, 3, 4]]);
    expect(Object.keys(ann.private.toJSON().maps['context/marks'])).toEqual([fourth.id]);
  });

  test('a sender deletes every copy, and an owner only what it can read', async () => {
    const { owner, viewer, ann } = await workspaceWith('owner', 'viewer', 'ann');
    const early = await viewer.send({ to: 'ann', content: 'early' });
    const late = await viewer.send({ to: 'ann', content: 'late' });
    const common = await viewer.send({ everyone: true, content: 'common' });

    expect(await refusal(ann.deleteMessages(common))).toMatch(/forbidden.*inbox\.delete/);
    expect(await ann.deleteMessages({ all: true })).toBe(0);
    expect(await owner.deleteMessages([early, common])).toBe(1);
    expect(await viewer.deleteMessages({ before: late.revision })).toBe(1);

    await settle(ann, viewer);
    expect([contents(ann.inbox.get()), contents(viewer.inbox.get({ sent: true }))]).toEqual([['late'], ['late']]);
  });

  test('the marks of messages that their sender deleted do not pile up', async () => {
    const { lead, ann } = await workspaceWith('lead', 'ann');
    for (let round = 0; round < 3; round++) {
      await Promise.all(Array.from({ length: 100 }, (_, content) => lead.send({ everyone: true, content })));
      await settle(ann);
      expect(ann.inbox.markRead()).toBe(100);
      await lead.deleteMessages({ all: true });
    }
    expect(ann.private.map('context/marks').keys()).toHaveLength(100);
  });
});

describe('polling an inbox', () => {
  test('looks at the unread messages only, on the server and on a replica', async () => {
    const { world, lead, ann } = await workspaceWith('lead', 'ann');
    const poll = callAs(world, 'ann');
    await Promise.all(Array.from({ length: 300 }, (_, content) => lead.send({ to: 'ann', content })));
    await poll('inbox.markRead', {});
    await settle(ann);
    const polls = async () => [
      contents((await poll('inbox.list', { unread: true })).messages),
      contents(ann.inbox.get({ unread: true })),
    ];
    expect(await polls()).toEqual([[], []]);

    await ann.inbox.delete(ann.inbox.get()[7]);
    const { revision } = await lead.send({ to: 'ann', content: 'new' });
    await settle(ann);
    const lookUps = vi.spyOn(ReadMarks.prototype, 'markOf');
    expect(await polls()).toEqual([['new'], ['new']]);
    expect(contents((await poll('inbox.list', { after: revision - 1 })).messages)).toEqual(['new']);
    expect(lookUps.mock.calls.length).toBeLessThan(10);
    lookUps.mockRestore();
  });

  test('shows a message again when a restore takes its mark away', async () => {
    const { lead, ann } = await workspaceWith('lead', 'ann');
    const { revision } = await lead.send({ to: 'ann', content: 'again' });
    await ann.inbox.next();
    expect(ann.inbox.get({ unread: true })).toEqual([]);
    await ann.private.restore(revision);
    expect(contents(ann.inbox.get({ unread: true }))).toEqual(['again']);
  });
});

describe('deleting machines', () => {
  const order = (by?: 'owner') => ({ initial: 'open', transitions: [{ event: 'ship', from: 'open', to: 'sent', by }] });

  test('takes the finished ones, and leaves to an owner those that limit who may send', async () => {
    const { owner, ann, viewer } = await workspaceWith('owner', 'ann', 'viewer');
    const done = await ann.machine('done', order());
    await ann.machine('running', order());
    await done.send('ship');
    await (await owner.machine('guarded', order('owner'))).send('ship');

    expect(await refusal(viewer.deleteMachines({ finished: true }))).toMatch(/^forbidden/);
    expect(await refusal(ann.deleteMachines('guarded'))).toMatch(/^forbidden: Only an owner/);
    expect(await ann.deleteMachines({ finished: true })).toEqual(['done']);
    expect(() => done.state).toThrow(/no machine "done"/);
    expect(await owner.deleteMachines({ finished: true })).toEqual(['guarded']);
    expect(JSON.stringify(owner.ledger.toJSON())).not.toMatch(/done|guarded/);
    expect((await owner.context()).text).toContain('running');
  });

  test('a name that is declared again starts afresh, for listeners and for a restore', async () => {
    const { owner } = await workspaceWith('owner');
    const errors: unknown[] = [];
    owner.on('error', (error) => errors.push(error));
    const machine = await owner.machine('order', order());
    const entered: unknown[] = [];
    machine.onEnter('sent', ({ payload }) => entered.push(payload));
    machine.subscribe(() => {});
    await machine.send('ship', { payload: 1 });
    const earlier = owner.revision;

    await machine.delete();
    await owner.machine('order', order());
    expect([machine.state, machine.transitions]).toEqual(['open', []]);
    await machine.send('ship', { payload: 2 });
    await owner.shared.restore(earlier);
    expect([entered, machine.state, errors]).toEqual([[1, 2], 'open', []]);
  });
});

test('a step whose result is deleted runs again', async () => {
  const { ann, viewer } = await workspaceWith('ann', 'viewer');
  for (const key of ['day1/a', 'day1/b', 'day2/a']) await ann.once(key, () => 'first');
  await viewer.once('mine', () => 'first', { partition: viewer.private });

  expect(await refusal(viewer.deleteOnce({ all: true }))).toMatch(/^forbidden/);
  expect(await refusal(ann.deleteOnce({}))).toMatch(/^invalid_input/);
  expect(await viewer.deleteOnce({ all: true, partition: viewer.private })).toBe(1);
  expect([await ann.deleteOnce({ prefix: 'day1/' }), await ann.deleteOnce('day1/a')]).toEqual([2, 0]);
  expect([await ann.once('day1/a', () => 'second'), await ann.once('day2/a', () => 'second')]).toEqual([
    'second',
    'first',
  ]);
});

describe('deleting versions', () => {
  async function redrafted(times: number, limits = {}) {
    const world = await startWorld({ limits });
    await world.create(['owner']);
    const owner = await world.join('owner');
    const section = owner.article.add('Intro');
    for (const event of ['research', 'draft'] as const) await section.send(event);
    const submit = async (text: string) => {
      section.draft.append(text);
      await section.send('submit');
    };
    for (let round = 1; round <= times; round++) {
      if (round > 1) await section.send('request_changes');
      await submit(`${round}`);
    }
    return { world, owner, section, submit, numbers: () => section.versions.map(({ number }) => number) };
  }

  test('keeps the numbers and the approved version, through a purge and until a restore', async () => {
    const { owner, section, submit, numbers } = await redrafted(3);
    await section.approve('123');
    const before = owner.revision;
    expect(await section.deleteVersions({ keep: 0 })).toBe(2);
    expect([numbers(), section.approvedVersion, section.approval?.changed]).toEqual([[3], 3, false]);
    await owner.restore(before);
    expect(numbers()).toEqual([1, 2, 3]);

    await section.send('reopen');
    for (const text of '456') {
      await submit(text);
      await section.send('request_changes');
    }
    expect(await section.deleteVersions({ keep: 1 })).toBe(4);
    expect(await section.deleteVersions({ keep: 0 })).toBe(1);
    await owner.purge('shared');
    await submit('7');
    await section.approve('1234567');
    expect(section.versions).toMatchObject([
      { number: 3, author: 'owner' },
      { number: 7, text: '1234567' },
    ]);
    expect(section.approvedVersion).toBe(7);
  });

  test('makes room in a full ledger, as its error says, and takes those of removed sections', async () => {
    const { owner, section, submit, numbers } = await redrafted(1, { partitionBytes: 30_000 });
    const again = async () => {
      if (section.status === 'awaiting_feedback') await section.send('request_changes');
      await submit('x'.repeat(2000));
    };
    expect(await untilRefused(again)).toMatch(/^too_large.*section\.deleteVersions/);
    const last = numbers().length;
    await owner.article.deleteVersions({ keep: 1 });
    await again();
    expect(numbers()).toEqual([last, last + 1]);

    section.remove();
    expect(await owner.article.deleteVersions({ keep: 5 })).toBe(2);
    expect(JSON.stringify(owner.ledger.toJSON())).not.toContain('xxx');
  });
});

test('a model is not told to split a write that has no room, nor to look for history that is pruned', async () => {
  const world = await startWorld({ limits: { messageBytes: 1000, partitionBytes: 20_000, valueBytes: 15_000 } });
  await world.create(['ann', 'bob']);
  const ann = await mcpAs(world, 'ann');
  const recovery = async (tool: string, input: Record<string, unknown>) =>
    (await ann.attempt(tool, input)).error.recovery;
  const { revision } = await ann.use('set', { name: 'a', value: 'x'.repeat(14_000) });

  expect(await recovery('set', { name: 'b', value: 'x'.repeat(14_000) })).toMatch(/Delete what/);
  expect(await recovery('message', { to: ['bob'], text: 'x'.repeat(2000) })).toMatch(/Delete what/);
  expect(await recovery('set', { name: 'b', value: 'x'.repeat(16_000) })).toMatch(/Split/);
  await world.workspace.prune(revision);
  expect(await recovery('changes', { since: 1 })).toMatch(/get_context/);
});
