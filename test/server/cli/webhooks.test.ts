import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { createAdmin } from '../../../client/index.js';
import { refusal, serveCli, spawnCli } from '../../support/cli.js';
import { eventually, startReceiver, told } from '../../support/receiver.js';
import { ADMIN_KEY, workspaceWith } from '../../support/world.js';

test('a webhook from the command line gets what a killed server had committed and not delivered', async () => {
  const env = { COSLATE_ADMIN_KEY: ADMIN_KEY };
  const first = await serveCli([], { env });
  const receiver = await startReceiver();
  const { stdout: secret } = await first.run('webhooks', 'create', receiver.url, '--type', 'content.changed');
  const admin = createAdmin({ url: first.url, adminKey: ADMIN_KEY });
  await admin.createWorkspace('job');
  // One event is under way and never answered. The other is not yet in the feed, and its second commit is only joined.
  receiver.answer = () => {};
  await admin.workspace('job').call('counter.add', { name: 'sent' });
  await eventually(() => expect(receiver.requests).toHaveLength(1));
  await admin.workspace('job').call('counter.add', { name: 'unsent' });
  const { revision } = await admin.workspace('job').call('counter.add', { name: 'unsent' });
  await first.stop('SIGKILL');

  receiver.answer = (response) => response.end();
  const second = await serveCli([], { env, cwd: first.cwd });
  await eventually(() =>
    expect(new Set(receiver.accepted.map(told))).toEqual(
      new Set(['sent', 'unsent'].map((name) => `content.changed shared @admin kind=counter name=${name}`)),
    ),
  );
  expect(receiver.accepted).toContainEqual(receiver.requests[0].event);
  await eventually(() => expect(Math.max(...receiver.accepted.map(({ data }) => data.revision))).toBe(revision));
  for (const { body, headers } of receiver.requests) new Webhook(secret).verify(body, headers);

  const [id] = /^wh_\w+(?= +http:\S+ +ok )/m.exec((await second.run('webhooks', 'list')).stdout) ?? [''];
  expect(await second.run('webhooks', 'delete', id)).toMatchObject({ code: 0 });
  expect(await second.run('webhooks', 'create', 'ftp://127.0.0.1/')).toEqual(refusal(/must be http or https/));
  expect(await second.run('feed', '--limit', '1')).toMatchObject({
    stdout: expect.stringMatching(/^\S+Z {2}job {2}2 {2}@admin {2}content.changed {2}shared:sent\n$/),
    stderr: expect.stringMatching(/There are more. To go on, add: --cursor \w+-1\n/),
  });
  const following = spawnCli(['feed', '--follow', '--json'], { env, cwd: first.cwd });
  await following.printed(/"unsent"/);
  await createAdmin({ url: second.url, adminKey: ADMIN_KEY }).workspace('job').call('counter.add', { name: 'later' });
  await following.printed(/"later"/);
}, 120_000);

test('following the feed ends once its reader has left', async () => {
  const { world, writer } = await workspaceWith('writer');
  const following = spawnCli(['feed', '--follow'], { env: { COSLATE_URL: world.url, COSLATE_ADMIN_KEY: ADMIN_KEY } });
  writer.shared.value('first').set(1);
  await following.printed(/first/);
  following.child.stdout.destroy();
  writer.shared.value('second').set(2);
  expect(await following.exited).toMatchObject({ code: 0, stderr: '' });
});
