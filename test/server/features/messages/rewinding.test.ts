import { expect, test } from 'vitest';
import type { Replica } from '../../../../client/index.js';
import { settle, workspaceWith } from '../../../support/world.js';

const letters = (reader: Replica) => reader.inbox.get().map(({ from, content }) => `${from}: ${content}`);

async function correspondents() {
  const members = await workspaceWith('lead', 'analyst');
  const { world, lead, analyst } = members;
  await world.workspace.call('team.add', { team: 't', members: ['lead', 'analyst'] });
  await lead.send({ to: 'analyst', thread: 'old', content: 'direct' });
  await lead.send({ team: 't', content: 'team' });
  await lead.send({ everyone: true, content: 'all' });
  await settle(analyst);
  return members;
}

test('restoring a private partition neither loses a message nor changes who sent one', async () => {
  const { lead, analyst } = await correspondents();
  await analyst.checkpoint('before');
  await analyst.reset({ thread: 'old' });
  await lead.send({ to: 'analyst', content: 'later' });
  await analyst.private.restore('before');

  expect(letters(analyst)).toEqual(['lead: team', 'lead: all', 'lead: later']);
});

test('a purge and a fork keep the senders of messages, and later messages still arrive', async () => {
  const { world, lead, analyst } = await correspondents();
  await analyst.purge('private/analyst');
  await world.workspace.call('partition.purge', { partition: 'team/t' });
  await settle(analyst, lead);
  expect(letters(analyst)).toEqual(['lead: direct', 'lead: team', 'lead: all']);

  await lead.reset();
  const { tokens } = await world.admin.forkWorkspace('job', 'copy');
  const [leadCopy, analystCopy] = await Promise.all(
    ['lead', 'analyst'].map((name) => world.join(name, { workspace: 'copy', token: tokens[name] })),
  );
  await analystCopy?.send({ to: ['lead', 'analyst'], content: 'anew' });
  await leadCopy?.refresh();
  expect([leadCopy, analystCopy].map((reader) => reader && letters(reader))).toEqual([
    ['analyst: anew'],
    ['lead: direct', 'lead: team', 'lead: all', 'analyst: anew'],
  ]);
});
