import { expect, test } from 'vitest';
import { cliFor, refusal } from '../../support/cli.js';
import { ADMIN_KEY, workspaceWith } from '../../support/world.js';

test("coslate context prints a member's prompt as it is and as it was", async () => {
  const { world, writer } = await workspaceWith('writer');
  const run = cliFor(world.url, ADMIN_KEY);
  writer.private.value('mood').set('calm');
  const revision = await writer.saved();
  await writer.checkpoint('1h');
  const then = await writer.context();
  writer.private.value('mood').set('stormy');
  await writer.saved();

  const [now, past, named, unknown] = await Promise.all([
    run('context', 'job', 'writer'),
    run('context', 'job', 'writer', '--at', `${revision}`),
    run('context', 'job', 'writer', '--at', 'checkpoint:1h'),
    run('context', 'job', 'nobody'),
  ]);
  expect(now).toMatchObject({ code: 0, stdout: `${(await writer.context()).text}\n` });
  expect(past).toMatchObject({ stdout: `${then.text}\n`, stderr: `Revision ${revision}, ${then.tokens} tokens.\n` });
  expect(named).toMatchObject({ code: 0, stdout: past.stdout });
  expect(unknown).toEqual(refusal(/no member "nobody"/));
});

test('a prompt that the server builds for a commenter gives it that role', async () => {
  const { world } = await workspaceWith('writer');
  const { token } = await world.workspace.members.add('critic', { role: 'commenter' });
  const critic = await world.join('critic', { token });
  const { text } = await critic.context();
  expect(text).toContain('with the role commenter');
  expect((await critic.call('context.build', {})).text).toBe(text);
  expect((await world.workspace.call('context.build', { member: 'critic' })).text).toBe(text);
});
