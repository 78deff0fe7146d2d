import { expect, test } from 'vitest';
import { callAs } from '../../support/http-caller.js';
import { settle, workspaceWith } from '../../support/world.js';

const ARTICLE = '# Tides\n\n## Intro\n\nTides rise. Boats wait.\n\n## Causes\n\nThe moon pulls.\n';

test('a conditional write is refused once another member has changed what the context showed', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  await writer.article.importMarkdown(ARTICLE);
  const context = await writer.context({ section: 'intro' });
  await human.refresh();
  human.article.section('intro').feedback.add('Too short');
  await human.saved();

  const intro = writer.article.section('intro');
  await expect(intro.send('submit', { ifUnchanged: context, id: 'submit' })).rejects.toMatchObject({
    code: 'changed',
    details: { author: 'human', path: 'shared:article/intro/comments' },
  });
  expect(intro.status).toBe('drafting');
  await intro.send('submit', { ifUnchanged: await writer.context({ section: 'intro' }), id: 'submit' });
  expect(intro.status).toBe('awaiting_feedback');
});

test('its own writes, connects, claims, usage, messages and work on other sections do not trip it', async () => {
  const { world, writer, other } = await workspaceWith('writer', 'other');
  await writer.article.importMarkdown(ARTICLE);
  const context = await writer.context({ section: 'intro' });
  writer.article.section('intro').draft.append('More.');
  await (await world.join('other')).close();
  await (await other.claim('research/tides'))?.release();
  await other.usage.record({ cost: 1 });
  await other.send({ everyone: true, content: 'Hello' });
  await other.send({ to: 'writer', content: 'Hello' });
  other.private.value('mine').set(1);
  await other.saved();
  await writer.usage.record({}, { ifUnchanged: context.revision });

  other.article.section('causes').draft.append('Hard.');
  await other.article.section('causes').send('submit');
  await writer.article.section('intro').send('submit', { ifUnchanged: context });
  await expect(writer.usage.record({}, { ifUnchanged: context.revision })).rejects.toMatchObject({ code: 'changed' });
});

test('of ten members who decide from one reading at once, exactly one wins', async () => {
  const names = Array.from({ length: 10 }, (_, index) => `m${index}`);
  const { world } = await workspaceWith();
  for (const name of names) world.tokens[name] = (await world.workspace.call('member.add', { name })).token ?? '';
  const members = await Promise.all(names.map((name) => world.join(name)));
  await settle(...members);

  const outcomes = await Promise.allSettled(
    members.map((me) =>
      me.shared
        .map('seats')
        .update(me.member.name, () => true, { ifUnchanged: { revision: me.revision, reads: ['shared:seats'] } }),
    ),
  );
  expect(outcomes.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  expect(Object.keys((await world.workspace.read()).maps.seats ?? {})).toHaveLength(1);
});

test('changes are told briefly, with each value once, and then not again', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  await writer.article.importMarkdown(ARTICLE);
  const context = await writer.context();
  await human.refresh();
  for (const tone of ['warm', 'cold', 'dry']) await human.shared.value('tone').update(() => tone);
  await human.article.section('intro').draft.replace('wait', 'leave');
  await human.shared.text('notes').stream(['One', ' two', '\nthree']);
  await human.article.section('intro').send('submit');
  const { id } = await human.send({ to: 'writer', content: 'Look' });
  writer.shared.value('mine').set(1);

  const changes = await writer.changes(context);
  expect(changes.text).toBe(`## Unread messages
[message ${id} to writer, by human]
> Look

## Changes by others
[change, by human]
> shared:tone is now "dry"
[change, by human]
> the draft of section intro:
> - replaced "wait" with "leave"
[change, by human]
> shared:notes:
> - inserted "One two\\nthree"
[change, by human]
> the status of section intro is now "awaiting_feedback"`);
  expect((await writer.changes(context, { paths: ['shared:tone'] })).changed).toEqual(['shared:tone']);
  expect((await writer.changes(context, { maxTokens: 50 })).omitted).not.toEqual([]);
  expect((await writer.changes(changes)).text).toBe('Nothing has changed.');
  await expect(writer.changes(10_000)).rejects.toThrow(/no revision 10000 yet/);
});

test('over HTTP a member gets the same prompt as on its replica, and the same condition', async () => {
  const { world, writer, other } = await workspaceWith('writer', 'other');
  await writer.article.importMarkdown(ARTICLE);
  await writer.machine('order', { initial: 'idle', transitions: [{ event: 'start', from: 'idle', to: 'open' }] });
  writer.shared.value('näme, ;%').set(1);
  writer.private.remember('Semicolons are banned');
  await settle(writer, other);
  const call = callAs(world, 'writer');
  const options = { section: 'intro', query: 'semicolons' };

  const context = await call('context.build', options);
  expect(context).toMatchObject(await writer.context(options));
  expect(context.text).toMatch(/> order is idle. You may send: start\..*are banned/s);
  await call('usage.record', {}, { ifUnchanged: context });
  await other.shared.value('näme, ;%').update(() => 2);
  await expect(call('usage.record', {}, { ifUnchanged: context })).rejects.toMatchObject({ code: 'changed' });
  await expect(call('usage.record', {}, { ifUnchanged: 'now' as never })).rejects.toThrow(/Give a context/);
  await expect(call('context.build', { member: 'other' })).rejects.toMatchObject({ code: 'forbidden' });
});

test('the operator sees a context as it was, with the teams that the member was in then', async () => {
  const { world, a } = await workspaceWith('a', 'b');
  await world.workspace.call('team.add', { team: 'early', members: ['a'] });
  await world.workspace.call('team.add', { team: 'late', members: ['b'] });
  await world.workspace.call('value.swap', { partition: 'team/late', name: 'x', version: '', value: 'unseen' });
  await a.refresh();
  a.team('early').value('plan').set('first');
  await a.saved();
  const then = await a.context();
  await world.workspace.call('team.remove', { team: 'early', members: ['a'] });
  await world.workspace.call('team.add', { team: 'late', members: ['a'] });

  const build = (at?: number) => world.workspace.call('context.build', { member: 'a', at });
  expect(await build(then.revision)).toMatchObject({ text: then.text, at: then.revision });
  expect((await build()).text).toContain('unseen');
  expect((await callAs(world, 'a')('context.build', { at: then.revision })).text).not.toContain('first');
  await a.reset();
  await expect(build(then.revision)).rejects.toThrow(/has been reset or removed since/);
});
