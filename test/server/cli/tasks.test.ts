import { expect, test } from 'vitest';
import { cliFor, refusal, runCli } from '../../support/cli.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';

async function setUp() {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const cli = cliFor(world.url, ADMIN_KEY);
  const as =
    (member: string, stdin?: string) =>
    (command: string, ...rest: string[]) =>
      runCli(['tasks', command, 'job', ...rest], {
        env: { COSLATE_URL: world.url, COSLATE_TOKEN: world.tokens[member] ?? '' },
        stdin,
      });
  const admin = (command: string, ...rest: string[]) => cli('tasks', command, 'job', ...rest);
  return { tasks: world.workspace.tasks, cli, admin, as, ann: as('ann'), bob: as('bob') };
}

test('two members and the operator work through a board', async () => {
  const { tasks, cli, admin, as, ann, bob } = await setUp();
  const plan =
    '\ufeff[{"id": "find", "title": "Find it"},\r\n{"id": "fix", "title": "Fix it", "after": ["find"], "review": "human"}]';
  expect((await as('ann', plan)('add', '--file', '-', '--label', 'bug')).stdout).toBe('find\nfix\n');
  expect((await admin('list', '--label', 'bug')).stdout).toMatch(/^TASK .*\nfind +ready .*\nfix +blocked .*find.*\n$/);

  const { fence } = JSON.parse((await ann('take', '--json')).stdout);
  expect(await bob('take')).toMatchObject({ code: 2, stdout: '', stderr: 'No task is ready.\n' });
  expect(await bob('finish', 'find')).toEqual(refusal(/ann holds it/));
  expect(await ann('renew', `${fence}`)).toMatchObject({ code: 0 });
  const waiting = bob('take', '--wait', '5m');
  expect((await ann('finish', 'find', '--result', '{"line": 7}', '--fence', `${fence}`)).stdout).toBe(
    'Task "find" is done.\n',
  );
  expect((await waiting).stdout).toMatch(/^Task +fix\n.*^Builds on +find: {"line":7}\n/ms);

  await bob('hand-over', 'fix', 'ann', 'Yours.\nStatus       done');
  expect((await ann('take', 'fix')).stdout).toMatch(/bob: Yours\.\n +Status/);
  await ann('finish', 'fix', 'Patched');
  expect((await cli('status', 'job')).stdout).toMatch(/^Tasks: 1 in review, 1 done\n.*^fix +review +0 +ann +Fix it$/ms);
  expect((await admin('approve', 'fix')).stdout).toBe('Task "fix" is done.\n');
  expect(await tasks.get('fix')).toMatchObject({ status: 'done', result: 'Patched', worker: 'ann' });
  expect((await admin('archive')).stdout).toBe('Archived 2 tasks.\n');
  expect((await admin('delete', '--archived')).stdout).toBe('Deleted 2 tasks.\n');
});

test('flags set and take away fields', async () => {
  const { tasks, admin } = await setUp();
  const flags = '--id a --priority -2 --label x --label y --assignee ann --review peer --input null --max-attempts 5';
  await admin('add', 'First', ...flags.split(' '));
  const fields = { priority: -2, labels: ['x', 'y'], assignee: 'ann', review: 'peer', input: null, maxAttempts: 5 };
  await admin('update', 'a', '--title', 'Second');
  expect(await tasks.get('a')).toMatchObject({ title: 'Second', ...fields });
  await admin('update', 'a', '--no-label', '--no-assignee', '--no-review');
  const { labels, assignee, review, priority } = await tasks.get('a');
  expect([labels, assignee, review, priority]).toEqual([[], undefined, undefined, -2]);
});

test('a task is given back, sent back, failed, retried, commented on and cancelled', async () => {
  const { tasks, admin, ann } = await setUp();
  await tasks.add({ id: 'a', title: 'A', review: 'human' });
  await admin('take');
  await admin('release', 'a');
  await ann('take');
  await ann('finish', 'a');
  await admin('request-changes', 'a', 'Again');
  await ann('take');
  await ann('fail', 'a', 'No luck');
  await admin('retry', 'a');
  await ann('comment', 'a', 'Why?');
  await admin('cancel', 'a', 'Enough');
  const { task, comments } = JSON.parse((await ann('show', 'a', '--json')).stdout);
  expect(task.moves.map(({ event }: { event: string }) => event).join(' ')).toMatch(
    /take release take finish requestChanges take fail retry cancel$/,
  );
  expect(comments).toMatchObject([{ text: 'Again' }, { author: 'ann', text: 'Why?' }]);
});

test('a restore takes tasks back only with --tasks', async () => {
  const { tasks, cli } = await setUp();
  await tasks.add({ id: 'a', title: 'A' });
  await cli('checkpoint', 'job', 'planned');
  await tasks.cancel('a');
  expect((await cli('restore', 'job', 'planned')).stdout).toBe('Nothing differed.\n');
  expect((await cli('restore', 'job', 'planned', '--tasks')).stdout).toMatch(/^Changed the board of tasks/);
  expect((await tasks.get('a')).status).toBe('ready');
});

test('bad input is refused with its cause, and adds nothing', async () => {
  const { tasks, admin, as } = await setUp();
  const circle = '[{"id": "a", "title": "A", "after": ["b"]}, {"id": "b", "title": "B", "after": ["a"]}]';
  expect(await as('ann', circle)('add', '--file', '-')).toEqual(refusal(/circle/));
  expect(await as('ann', 'title: A')('add', '--file', '-')).toEqual(refusal(/Give a JSON list of tasks/));
  expect(await admin('add')).toEqual(refusal(/either a title, or --file/));
  expect(await admin('add', 'A', '--input', 'words')).toEqual(refusal(/Give JSON/));
  expect(await tasks.list()).toEqual([]);
});

test('the log tells of tasks in sentences, and gives their records with --full', async () => {
  const { tasks, cli, admin, ann } = await setUp();
  await tasks.add({ id: 'a', title: 'Two\nlines', assignee: 'ann' });
  await admin('update', 'a', '--priority', '2');
  await ann('take');
  await ann('comment', 'a', 'Why?');
  await ann('finish', 'a', 'Patched');
  await admin('archive');
  const { stdout } = await cli('log', 'job');
  expect(stdout.match(/(?<=\(task\.\w+\) {2}ledger ).*task a.*/g)).toEqual([
    'task a was added: "Two\\nlines", assigned to ann',
    'task a has changed in: priority',
    'task a was taken by ann. It is active',
    'ann commented on task a: "Why?"',
    'task a was finished by ann. It is done, with the result "Patched"',
    'task a left the board',
  ]);
  expect(stdout).not.toMatch(/\(task\..*\{/);
  expect((await cli('log', 'job', '--full')).stdout).toMatch(/map tasks\["a"\].*"priority":2/);
});
