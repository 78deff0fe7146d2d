import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { accessOf, canRead } from '../../../server/engine/admission/access.js';
import { clientIdLoanOf } from '../../../server/engine/admission/client-ids.js';
import { Directory } from '../../../server/engine/contents/directory.js';

const NAMES = ['Ann', 'bob', 'cy'];
const EMPTY = { state: undefined, entries: [] };
const editor = (name: string) => ({ name, role: 'editor', kind: 'agent' }) as const;

const [name, team, client] = [NAMES, ['team/A', 'team/b'], ['1', '2', '3']].map((some) => fc.constantFrom(...some));
const change = fc.oneof(
  name.map((name) => (directory: Directory) => {
    directory.members.set(name, { role: 'editor', kind: 'agent', since: 1 });
    directory.partitions.set(`private/${name}`, { generation: 1 });
  }),
  name.map((name) => (directory: Directory) => {
    directory.members.delete(name);
    directory.partitions.delete(`private/${name}`);
  }),
  fc.tuple(team, fc.subarray(NAMES), fc.nat(3)).map(
    ([team, roster, generation]) =>
      (directory: Directory) =>
        directory.partitions.set(team, { generation, roster }),
  ),
  team.map((team) => (directory: Directory) => directory.partitions.delete(team)),
  fc.tuple(client, name, fc.nat(3)).map(
    ([client, member, seq]) =>
      (directory: Directory) =>
        directory.loans.set(client, { member, session: 's', seq }),
  ),
  client.map((client) => (directory: Directory) => directory.loans.delete(client)),
  fc.constant((directory: Directory) => void directory.seal()),
  fc.constant((directory: Directory) => directory.rollBack()),
);

function expectAsScanned(directory: Directory): void {
  const partitions = [...directory.partitions.entries()];
  const teams = partitions.filter(([, { roster }]) => roster);
  expect(directory.teamsNamed.size).toBe(teams.length);
  for (const row of teams) expect([...directory.teamsNamed.get(row[0].toLowerCase())]).toEqual([row]);
  expect(directory.membersNamed.size).toBe([...directory.members.entries()].length);
  for (const name of NAMES) {
    expect(directory.membersNamed.get(name.toLowerCase()).get(name)).toBe(directory.members.get(name));
    const loans = [...directory.loans.entries()].filter(([, { member }]) => member === name);
    expect(directory.loansOf.get(name)).toEqual(new Map(loans));
    const readable = partitions.filter(([partition]) => canRead(directory, editor(name), partition));
    expect(new Map(accessOf(directory, editor(name)).partitions.map((one) => [one.name, one.generation]))).toEqual(
      new Map(readable.map(([partition, { generation }]) => [partition, generation])),
    );
  }
}

test('what is found by member or by name is what a scan finds, through commits, rollbacks and a reload', () => {
  fc.assert(
    fc.property(fc.array(change, { maxLength: 25, size: 'max' }), (changes) => {
      const directory = new Directory(EMPTY);
      for (const partition of ['shared', 'ledger']) directory.partitions.set(partition, { generation: 1 });
      for (const make of changes) {
        make(directory);
        expectAsScanned(directory);
      }
      const reloaded = new Directory(EMPTY);
      reloaded.replay(directory.encode());
      expectAsScanned(reloaded);
      for (const name of NAMES) expect(accessOf(reloaded, editor(name))).toEqual(accessOf(directory, editor(name)));
    }),
    { seed: 1 },
  );
});

test("a member's access and loan are found without going over those of others", () => {
  const directory = new Directory(EMPTY);
  for (let index = 0; index < 100; index++) {
    directory.partitions.set(`private/m${index}`, { generation: 1 });
    directory.partitions.set(`team/t${index}`, { generation: 1, roster: [`m${index}`] });
    directory.loans.set(`${index}`, { member: `m${index}`, session: 's', seq: 0 });
  }
  const scans = [vi.spyOn(directory.partitions, 'entries'), vi.spyOn(directory.loans, 'entries')];
  expect(accessOf(directory, editor('m7')).partitions.map(({ name }) => name)).toEqual(['private/m7', 'team/t7']);
  expect(clientIdLoanOf(directory, 'm7', 's')).toEqual({ client: 7, seq: 0 });
  for (const scan of scans) expect(scan).not.toHaveBeenCalled();
});
