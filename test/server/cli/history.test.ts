import { expect, test } from 'vitest';
import { cliFor, refusal, spawnCli } from '../../support/cli.js';
import { ADMIN_KEY, WORKSPACE, workspaceWith } from '../../support/world.js';

test('the log shows a stream as one line, and diff, blame and status show where things stand', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  const run = cliFor(world.url, ADMIN_KEY);
  const since = `${await ann.refresh()}`;
  for (const token of ['Tides ', 'rise. ', 'Boats ', 'wait.']) {
    ann.shared.text('notes').append(token);
    await ann.saved();
    bob.shared.text('other').append('x');
    await bob.saved();
  }
  await ann.checkpoint('drafted');
  await bob.shared.text('notes').replace('wait', 'leave');
  bob.shared.value('a\nb').set('\u001b[2J');
  bob.article.add('Intro');
  await bob.claim('job');

  const [log, json, diff, blame, status] = await Promise.all([
    run('log', WORKSPACE, '--since', since, '--partition', 'shared'),
    run('log', WORKSPACE, '--member', 'ann', '--name', 'notes', '--json'),
    run('diff', WORKSPACE, 'drafted', '--name', 'notes'),
    run('blame', WORKSPACE, 'notes'),
    run('status', WORKSPACE),
  ]);
  expect(log.stdout).toMatch(/^\d+-\d+ +\S+Z {2}ann {2}shared text notes at 0: \+"Tides rise. Boats wait."$/m);
  expect(log.stdout).toContain('bob (text.replace)  shared text notes at 18: -"wait" +"leave"');
  expect(log.stdout).toContain('shared value "a\\nb": (nothing) -> "\\u001b[2J"');
  expect(
    json.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).edits[0].index),
  ).toEqual([0, 6, 12, 18]);
  expect(diff.stdout).toBe('shared text notes\n    at 18: "Tides rise. Boats " -"wait" +"leave" "."\n');
  expect(blame.stdout).toMatch(/^18 +bob +"leave"$/m);
  for (const row of [/^intro +pending_research/m, /^job +bob/m, /^drafted +\d+/m, /^ann +editor +agent/m])
    expect(status.stdout).toMatch(row);
});

test('log --follow prints changes as they come', async () => {
  const { world, ann } = await workspaceWith('ann');
  const log = spawnCli(['log', WORKSPACE, '--follow'], {
    env: { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY },
  });
  await log.printed(/ledger map members/);
  ann.shared.counter('tries').add(2);
  expect((await log.printed(/ann {2}shared.*\n/))[0]).toBe('ann  shared counter tries: 0 -> 2\n');
});

test('the commands go back, fork and forget, and refuse bad points', async () => {
  const { world, ann } = await workspaceWith('ann');
  const run = cliFor(world.url, ADMIN_KEY);
  const valueAfter = async (...args: string[]) => {
    ann.shared.value('v').set('bad');
    await ann.saved();
    expect(await run(...args)).toMatchObject({ code: 0, stdout: expect.stringContaining('Changed 1 name') });
    return (await world.workspace.read()).values.v;
  };
  ann.shared.value('v').set('good');
  const revision = await ann.saved();
  expect((await run('checkpoint', WORKSPACE, '1h')).stdout).toBe(`${revision}\n`);
  expect(await valueAfter('revert', WORKSPACE, 'ann', '--since', `${revision}`)).toBe('good');
  expect(await valueAfter('restore', WORKSPACE, 'checkpoint:1h')).toBe('good');
  expect((await run('fork', WORKSPACE, 'copy')).stdout).toMatch(/^ann +cos_/m);
  expect((await run('prune', WORKSPACE, '--before', '30d')).stdout).toBe('No history is that old.\n');
  expect((await run('prune', WORKSPACE, '--before', `${revision + 2}`)).stdout).toContain(`revision ${revision + 2}`);
  expect((await run('purge', WORKSPACE, 'private/ann')).stdout).toContain('Purged private/ann');

  expect(
    await Promise.all([
      run('diff', WORKSPACE, '1'),
      run('log', WORKSPACE, '--since', '2030-02-30'),
      run('restore', WORKSPACE, 'nope'),
      run('purge', WORKSPACE, 'team/none'),
    ]),
  ).toEqual([
    refusal(/was pruned/),
    refusal(/not a real date/),
    refusal(/no checkpoint "nope"/),
    refusal(/no partition/),
  ]);
});
