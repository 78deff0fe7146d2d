import { expect, onTestFinished, test, vi } from 'vitest';
import type { NoteOptions } from '../../../client/index.js';
import { systemRuntime } from '../../../client/replica/runtime.js';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { cliFor, refusal } from '../../support/cli.js';
import { mcpAs } from '../../support/mcp.js';
import { ADMIN_KEY, settle, WORKSPACE, workspaceWith } from '../../support/world.js';

const texts = (found: readonly { text: string }[]) => found.map(({ text }) => text);
const [LEEDS, YORK] = ['Lives in Leeds', 'Lives in York now, after a move'];

test('a corrected fact is dated in prompts, and the old one is recalled only on request', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const old = ann.shared.remember(LEEDS);
  await settle(ann, bob);
  expect(texts(await bob.recall('lives'))).toEqual([LEEDS]);
  const id = bob.shared.remember(YORK, { supersedes: old });

  expect(texts(await bob.recall('lives'))).toEqual([YORK]);
  const outdated = { text: LEEDS, author: 'ann', supersededBy: id };
  expect(await bob.recall('lives', { superseded: true })).toMatchObject([outdated, { text: YORK }]);
  expect(bob.shared.notes()).toContainEqual(expect.objectContaining(outdated));
  const { text } = await bob.context({ query: 'lives' });
  expect(text).toMatch(/> Noted: \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\n> Lives in York/);
  expect(text).not.toContain('Leeds');

  bob.shared.remember(LEEDS, { supersedes: [id] });
  expect(texts(await bob.recall('lives'))).toEqual([LEEDS]);
  expect(texts(bob.shared.notes().filter((note) => note.supersededBy))).toEqual([YORK]);
  bob.shared.forget(id);
  expect(bob.shared.map('memory/notes').keys()).toEqual([old]);
});

test('reverting the member who corrected a fact brings the old one back', async () => {
  const { owner, bob } = await workspaceWith('owner', 'bob');
  const old = owner.shared.remember(LEEDS);
  await settle(owner, bob);
  const since = owner.revision;
  bob.shared.remember(YORK, { supersedes: old });
  expect(texts(await bob.recall('lives'))).toEqual([YORK]);
  await owner.revert('bob', since);
  expect(texts(await owner.recall('lives'))).toEqual([LEEDS]);
});

test('a note that has expired is neither recalled nor listed, and can be cleared away', async () => {
  let ahead = 0;
  const clocks = [vi.spyOn(nodeRuntime, 'now'), vi.spyOn(systemRuntime, 'now')];
  for (const clock of clocks) clock.mockImplementation(() => Date.now() + ahead);
  onTestFinished(() => void vi.restoreAllMocks());
  const { ann } = await workspaceWith('ann');
  const expiresAt = new Date(Date.now() + 600_000);
  ann.private.remember('Away in Paris', { expiresAt });
  ann.private.remember('Born in Paris');
  expect(await ann.recall('away')).toMatchObject([{ expiresAt: +expiresAt }]);
  expect((await ann.context({ query: 'away' })).text).toContain('Holds until: ');

  ahead = 600_000;
  expect(texts(await ann.recall('away in Paris', { limit: 1, superseded: true }))).toEqual(['Born in Paris']);
  expect(texts(ann.private.notes())).toEqual(['Born in Paris']);
  expect(await ann.call('memory.forget', { expired: true })).toMatchObject({ forgotten: 1 });
  expect(ann.private.map('memory/notes').keys()).toHaveLength(1);
});

test('metadata filters before the limit, by equal values, and goes with a note that is shared', async () => {
  const { ann } = await workspaceWith('ann');
  for (let user = 0; user < 80; user++) ann.private.remember('Likes tea', { id: `n${user}`, metadata: { user } });
  const metadata = { user: '7', place: { town: 'York', floor: 2 } };
  const id = ann.private.remember('Likes tea on long and rainy afternoons', { metadata });
  const ids = async (metadata: NoteOptions['metadata']) => (await ann.recall('tea', { metadata })).map(({ id }) => id);

  expect(await ids({ user: 7 })).toEqual(['n7']);
  expect(await ids({ user: '7', place: { floor: 2, town: 'York' } })).toEqual([id]);
  expect(await ids({ user: 7, place: null })).toEqual([]);
  expect(await ann.recall('York')).toEqual([]);
  await ann.call('context.share', { kind: 'note', name: id, to: 'shared' });
  expect(ann.shared.notes()).toMatchObject([{ metadata }]);
});

test.each([
  [{ expiresAt: 1_900_000 }, 'invalid_input', /in the past.*milliseconds/],
  [{ expiresAt: new Date('soon') }, 'invalid_input', /expiresAt/],
  [{ supersedes: ['old', 'nothing'] }, 'not_found', /no note "nothing" in "private\/ann"/],
  [{ supersedes: 'old', id: 'old' }, 'invalid_input', /supersede itself/],
  [{ supersedes: 'old', metadata: { long: 'x'.repeat(5000) } }, 'invalid_input', /metadataLength/],
  [{ supersedes: 'old', metadata: ['list'] }, 'invalid_input', /metadata/],
])('bad options are refused, and nothing changes (%#)', async (given, code, message) => {
  const { ann } = await workspaceWith('ann');
  ann.private.remember(LEEDS, { id: 'old' });
  const [notes, revision] = [ann.private.notes(), await ann.saved()];
  const options = given as Omit<NoteOptions, 'expiresAt'>;
  const error = expect.objectContaining({ code, message: expect.stringMatching(message) });
  expect(() => ann.private.remember(YORK, options)).toThrow(error);
  await expect(ann.call('memory.remember', { text: YORK, ...options })).rejects.toMatchObject({ code });
  expect([ann.private.notes(), await ann.refresh()]).toEqual([notes, revision]);
});

test('results do not repeat one another, however many repeats there are', async () => {
  const { ann } = await workspaceWith('ann');
  for (let at = 0; at < 120; at++)
    ann.private.remember(at % 2 ? 'The user likes tea.' : 'user likes TEA', { source: `chat ${at}` });
  ann.shared.remember('User likes tea');
  ann.private.remember('Buys loose tea at the market on most Saturdays');
  expect(texts(await ann.recall('tea', { limit: 2 })).at(-1)).toMatch(/market/);
  expect(await ann.recall('tea')).toHaveLength(2);
  // A correction must be able to supersede each of them.
  expect((await ann.call('memory.similar', { text: 'The user likes coffee' })).notes).toHaveLength(5);
});

test('facts that differ in little are all given, but after those that differ more', async () => {
  const { ann } = await workspaceWith('ann');
  const pairs = ['Ann owes Bob', 'Bob owes Ann', 'owes -5', 'owes 5', 'owes $5', 'owes plan A', 'owes plan'];
  for (const text of pairs) ann.private.remember(text);
  expect(texts(await ann.recall('owes')).sort()).toEqual(pairs.sort());

  for (const day of ['Monday', 'Tuesday', 'Friday'])
    ann.private.remember(`The team meets in the blue room on ${day} at nine`);
  ann.private.remember('The team has six members, of whom two work from home on most days');
  expect(texts(await ann.recall('team'))[1]).toMatch(/six members/);
});

test('over the tools, remember names the notes that it may correct, and the model can supersede them', async () => {
  const { ann, world } = await workspaceWith('ann');
  const { use, attempt } = await mcpAs(world, 'ann');
  await use('remember', { text: 'The user owns a dog' });
  const old = await use('remember', { text: 'The user lives in Leeds' });
  expect(old.similar).toBeUndefined();

  const note = { text: 'The user lives in York', metadata: '{"user":"u1"}', expires: '2999-01-01T12:00' };
  const { similar, id } = await use('remember', note);
  expect(similar).toEqual([{ id: old.id, text: 'The user lives in Leeds', date: expect.any(String) }]);
  expect((await use('remember', { ...note, supersedes: [old.id] })).similar).toBeUndefined();

  const current = { id, metadata: { user: 'u1' }, expires: '2999-01-01T12:00:00Z' };
  expect((await use('recall', { query: 'lives' })).results).toMatchObject([current]);
  expect((await use('recall', { query: 'user', metadata: { user: 'u1' } })).results).toMatchObject([current]);
  expect((await use('recall', { query: 'Leeds', superseded: true })).results).toMatchObject([{ supersededBy: id }]);
  expect((await use('remember', { text: 'The user lives in Hull', metadata: { user: 'u2' } })).similar).toMatchObject([
    { id, metadata: { user: 'u1' } },
  ]);
  for (const bad of [{ expires: 'Friday 1' }, { expires: '2001-01-01' }, { supersedes: ['none'] }, { metadata: '5' }])
    expect(await attempt('remember', { text: 'Lost', ...bad })).toHaveProperty('error');
  await ann.refresh();
  expect(ann.private.notes()).toHaveLength(4);
});

test('the command line keeps, corrects, filters and forgets notes', async () => {
  const { world } = await workspaceWith('ann');
  const cli = cliFor(world.url, ADMIN_KEY);
  const old = (await cli('notes', 'add', WORKSPACE, LEEDS)).stdout.trim();
  await cli('notes', 'add', WORKSPACE, YORK, '--supersedes', old, '--ttl', '7d', '--metadata', '{"user":1}');
  const recall = async (...flags: string[]) =>
    texts(JSON.parse((await cli('recall', WORKSPACE, 'lives', '--json', ...flags)).stdout).results);

  expect(await recall('--superseded')).toEqual([LEEDS, YORK]);
  expect(await recall('--superseded', '--metadata', '{"user":1}')).toEqual([YORK]);
  expect(await cli('notes', 'add', WORKSPACE, 'x', '--supersedes', 'none')).toEqual(refusal(/no note "none"/));
  expect((await cli('notes', 'forget', WORKSPACE, old)).stdout).toBe('Forgot 1 note.\n');
  expect(JSON.parse((await cli('notes', 'list', WORKSPACE, '--json')).stdout)).toMatchObject([
    { expiresAt: expect.any(Number) },
  ]);
});

test('an accent or a symbol can make another fact', async () => {
  const { ann } = await workspaceWith('ann');
  const facts = ['thích dưa', 'thích dừa', '✓', '✗', '🇫🇷', '🇩🇪', 'C', 'C#', '1/2', '1:2'].map((end) => `Ann ${end}`);
  for (const text of facts) ann.private.remember(text);
  expect(texts(await ann.recall('ann')).sort()).toEqual(facts.sort());
});

test('a superseded note does not hide the current one that repeats it', async () => {
  const { ann } = await workspaceWith('ann');
  ann.private.remember('The user likes tea.', { supersedes: ann.private.remember('User likes tea') });
  expect(await ann.recall('tea', { superseded: true })).toHaveLength(2);
});

test('notes that supersede each other on two replicas at once both stay current', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const [leeds, york] = [ann.shared.remember(LEEDS), ann.shared.remember(YORK)];
  await settle(ann, bob);
  ann.shared.remember(LEEDS, { supersedes: york });
  bob.shared.remember(YORK, { supersedes: leeds });
  await settle(ann, bob);
  expect(texts(await ann.recall('lives'))).toEqual([LEEDS, YORK]);
});
