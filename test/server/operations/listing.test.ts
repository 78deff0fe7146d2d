import { expect, test } from 'vitest';
import type { Store } from '../../../server/storage/store.js';
import { cliFor } from '../../support/cli.js';
import { commitOf } from '../../support/rows.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';

const NAMES = Array.from({ length: 1100 }, (_, index) => `job-${`${index}`.padStart(4, '0')}`);
const namesOf = (rows: readonly { name: string }[]) => rows.map(({ name }) => name);

async function crowdedWorld(names: readonly string[]) {
  const stores: Store[] = [];
  const world = await startWorld({ wrapStore: (store) => stores[stores.push(store) - 1] });
  for (const name of names)
    await stores[0].create({ name, epoch: name, createdAt: 0, commits: [commitOf(1, {})], states: [] });
  const post = async (input: object) => {
    const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };
    return (
      await fetch(`${world.url}/v1/workspace.list`, { method: 'POST', headers, body: JSON.stringify(input) })
    ).json();
  };
  return { ...world, post };
}

test('a list with no limit gives every workspace, however many pages that is', async () => {
  const { admin, post } = await crowdedWorld(NAMES);
  expect(namesOf(await admin.listWorkspaces())).toEqual(NAMES);
  expect(namesOf(await admin.listWorkspaces({ limit: 1001, after: NAMES[9] }))).toEqual(NAMES.slice(10, 1011));
  const whole = await post({});
  expect([namesOf(whole.workspaces), whole.next]).toEqual([NAMES, null]);
}, 60_000);

test('pages go on from a name, even one that was deleted meanwhile', async () => {
  const { admin, post, url } = await crowdedWorld([...NAMES.slice(0, 4), 'other']);
  const first = await post({ limit: 2, prefix: 'JOB' });
  await admin.deleteWorkspace(first.next);
  const second = await post({ limit: 2, prefix: 'JOB', after: first.next });
  expect([namesOf([...first.workspaces, ...second.workspaces]), second.next]).toEqual([NAMES.slice(0, 4), null]);

  const listed = await cliFor(url, ADMIN_KEY)('workspaces', 'list', '--prefix', 'job', '--limit', '2', '--json');
  expect(namesOf(JSON.parse(listed.stdout))).toEqual([NAMES[0], NAMES[2]]);
  expect(listed.stderr).toContain(`--after ${NAMES[2]}`);
});

test('a bad page is refused', async () => {
  const { admin, post } = await crowdedWorld([]);
  for (const input of [{ limit: 0 }, { limit: 1001 }, { after: 'a\u0000' }, { prefix: 'é' }])
    expect(await post(input)).toMatchObject({ code: 'invalid_input' });
  for (const limit of [0, -1, 1.5, Number.NaN])
    await expect(admin.listWorkspaces({ limit })).rejects.toMatchObject({ code: 'invalid_input' });
});
