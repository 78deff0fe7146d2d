import { expect, test } from 'vitest';
import { cliFor, refusal, runCli } from '../../support/cli.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';

async function worldWithCli() {
  const world = await startWorld();
  const cli = cliFor(world.url, ADMIN_KEY);
  return { world, cli, json: async (...args: string[]) => JSON.parse((await cli(...args, '--json')).stdout) };
}

test('token prints only a token, even when several race to create the workspace and the member', async () => {
  const { world, cli } = await worldWithCli();
  const mint = () => cli('token', 'job', 'ada', '--role', 'viewer', '--kind', 'human');
  for (const result of await Promise.all([mint(), mint(), mint()])) {
    expect(result).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(/^\S+\n$/) });
    await world.join('ada', { token: result.stdout.trim() });
  }
  expect(await world.workspace.members.list()).toEqual([{ name: 'ada', role: 'viewer', kind: 'human' }]);
  expect(await cli('token', 'job', 'ada', '--role', 'owner')).toEqual(
    refusal(/already a member, with the role viewer/),
  );
  expect(await cli('token', 'job', 'Ada')).toEqual(refusal(/only by case/));
  expect(await cli('token', 'other', 'no\nname')).toEqual(refusal(/not a valid member name/));
  expect(await world.admin.listWorkspaces()).toHaveLength(1);
});

test('tokens are listed by id and revoked', async () => {
  const { world, cli, json } = await worldWithCli();
  const { token, ...info } = await json('token', 'job', 'ada', '--ttl', '2h');
  expect(info.expiresAt - info.createdAt).toBe(2 * 3600 * 1000);
  expect(await json('tokens', 'list', 'job', 'ada')).toEqual([info]);
  expect(await cli('tokens', 'revoke', 'job', info.id)).toMatchObject({ code: 0, stdout: '' });
  await expect(world.join('ada', { token })).rejects.toMatchObject({ code: 'unauthorized' });
});

test('members and teams are managed', async () => {
  const { world, cli, json } = await worldWithCli();
  await world.create(['a', 'b', 'c']);
  await cli('teams', 'add', 'job', 'editors', 'a', 'b', 'c');
  await cli('teams', 'remove', 'job', 'editors', 'b');
  await cli('members', 'remove', 'job', 'c');
  await cli('members', 'role', 'job', 'b', 'owner');
  expect(await json('teams', 'list', 'job')).toEqual([{ name: 'editors', members: ['a'] }]);
  expect((await cli('members', 'list', 'job')).stdout).toBe(
    'NAME  ROLE    KIND\na     editor  agent\nb     owner   agent\n',
  );
  await cli('teams', 'delete', 'job', 'editors');
  expect(await world.workspace.teams.list()).toEqual([]);
});

test('workspaces are listed, made to need human approval, and deleted', async () => {
  const { world, cli, json } = await worldWithCli();
  await world.create(['agent']);
  const [id = ''] = await world.workspace.importMarkdown('# Tides\n\n## Moon\n\nIt pulls.\n');
  expect(await json('workspaces', 'list')).toMatchObject([{ name: 'job', revision: 2 }]);

  await cli('workspaces', 'configure', 'job', '--human-approval', 'on');
  const section = (await world.join('agent')).article.section(id);
  await section.send('submit');
  await expect(section.approve(section.draft.get())).rejects.toThrow(/human/);

  expect(await cli('workspaces', 'delete', 'job')).toMatchObject({ code: 0 });
  expect(await cli('workspaces', 'delete', 'job')).toEqual(refusal(/no workspace "job"/));
});

test('a wrong key, address or command is one line and a failure', async () => {
  const world = await startWorld();
  expect(await cliFor(world.url, 'wrong')('workspaces', 'list')).toEqual(refusal(/admin key/));
  expect(await cliFor('nowhere', ADMIN_KEY)('workspaces', 'list')).toEqual(refusal(/not a server's address/));
  expect(await runCli(['workspaces', 'list'], { env: { COSLATE_URL: world.url } })).toEqual(refusal(/no admin key/));
  expect(await runCli(['snapshoot'])).toEqual(refusal(/Did you mean snapshot/));
  expect(await runCli(['--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('COSLATE_URL') });
});
