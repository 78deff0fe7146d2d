import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { httpCall } from '../../client/http.js';
import { createAdmin } from '../../client/index.js';
import { uploadFile } from '../../shared/features/documents/transfer.js';
import { copyOf, serveFolder } from '../compatibility/fixtures.js';
import { cliFor } from '../support/cli.js';
import { callAs } from '../support/http-caller.js';
import { startIssuer } from '../support/issuer.js';
import { mcpAs } from '../support/mcp.js';
import { ADMIN_KEY, scratchFolder } from '../support/world.js';
import { expectReport, report } from './layout.js';
import { shapeOf } from './samples.js';

// These answers have no schema, so their fields are read from real ones, on a workspace that never changes.
const RELEASE = '0.1.0';

/** A workspace with documents, and with tasks on which the operator can make each move. */
async function prepareBoard(url: string) {
  const admin = createAdmin({ url, adminKey: ADMIN_KEY });
  const { tokens } = await admin.createWorkspace('board', { members: ['ann'] });
  const board = admin.workspace('board');
  const ann = httpCall({ url, workspace: 'board', token: tokens.ann });
  await ann('document.create', { path: 'plan.md', text: '# Plan\nSail.\nRest.' });
  await board.documents.upload('shot.png', Uint8Array.of(0));
  for (const id of ['finish', 'fail', 'release']) {
    await board.tasks.add({ id, title: id });
    await board.call('task.take', { id, ttlMs: 600_000 });
  }
  for (const id of ['approve', 'change']) {
    await board.tasks.add({ id, title: id, review: 'human' });
    await ann('task.take', { id });
    await ann('task.finish', { id, result: 'Done' });
  }
}

test('the fields that commands print with --json are as reported', { timeout: 180_000 }, async () => {
  const world = await serveFolder(RELEASE, (await startIssuer()).options);
  const cwd = scratchFolder();
  const cli = cliFor(world.url, ADMIN_KEY, cwd);
  writeFileSync(join(cwd, 'guide.md'), '# Guide\n\n## One\n\nWords.\n');
  const damaged = copyOf(RELEASE, 'sqlite');
  new Sqlite(join(damaged, 'coslate.db'))
    .exec("UPDATE entries SET bytes = zeroblob(9) WHERE workspace = 1 AND stream = 'shared'")
    .close();
  await prepareBoard(world.url);
  const commands = {
    blame: ['job', 'notes'],
    check: ['--data', damaged],
    'checkpoints list': ['job'],
    // The budget leaves some entries out, and has room for a text, which brings a version.
    context: ['job', 'writer', '--max-tokens', '450'],
    diff: ['job', '1'],
    export: ['job'],
    log: ['job'],
    'members list': ['job'],
    'members enroll': ['board', 'a user', '--display-name', 'A user'],
    'members find': ['board', 'a user'],
    'members removed': ['board'],
    recall: ['job', 'milk moon tides'],
    status: ['job'],
    'teams list': ['job'],
    'tokens list': ['job'],
    'workspaces list': [],
    // Its filter lets nothing through, so nothing is sent.
    'webhooks create': [`${world.url}/hook`, '--type', 'task.ready', '--workspace', 'none', '--prefix', 'n'],
    'webhooks list': [],
    feed: ['--workspace', 'board'],
    fork: ['job', 'forked'],
    import: ['guide', 'guide.md'],
    snapshot: ['job', 'saved'],
    load: ['saved', '--as', 'loaded'],
    token: ['job', 'newcomer', '--ttl', '1h'],
    revert: ['job', 'human', '--since', 'première'],
    restore: ['job', 'première'],
    search: ['board', 'sail png'],
    'notes add': ['board', 'Ebb', '--id', 'ebb', '--ttl', '1d', '--metadata', '{"sea":1}', '--tag', 'x'],
    'notes list': ['board'],
    'notes forget': ['board', 'ebb'],
    'documents put': ['board', 'guide.md', 'guide.md'],
    'documents list': ['board'],
    'documents get': ['board', 'plan.md'],
    'documents grep': ['board', 'Sail', '--context', '1'],
    'documents move': ['board', 'guide.md', 'old.md'],
    'documents delete': ['board', 'old.md'],
    'documents undelete': ['board', 'old.md'],
    'tasks add': ['board', 'New', '--id', 'new', '--after', 'fail', '--label', 'x', '--document', 'plan.md'],
    'tasks update': ['board', 'new', '--assignee', 'ann'],
    'tasks comment': ['board', 'new', 'Why?'],
    'tasks show': ['board', 'new'],
    'tasks list': ['board'],
    'tasks finish': ['board', 'finish', 'Done'],
    'tasks fail': ['board', 'fail', 'No luck'],
    'tasks release': ['board', 'release'],
    'tasks take': ['board', 'release'],
    'tasks hand-over': ['board', 'release', 'ann', 'Yours'],
    'tasks approve': ['board', 'approve'],
    'tasks request-changes': ['board', 'change', 'Again'],
    'tasks retry': ['board', 'fail'],
    'tasks cancel': ['board', 'new'],
    'tasks archive': ['board'],
    'tasks delete': ['board', '--archived'],
  };

  const entries: string[] = [];
  for (const [name, given] of Object.entries(commands)) {
    const { code, stdout, stderr } = await cli(...name.split(' '), ...given, '--json');
    expect(code, stderr).toBe(name === 'check' ? 1 : 0);
    const documents = name === 'log' ? stdout.trimEnd().split('\n') : [stdout];
    entries.push(`coslate ${name} --json ${shapeOf(documents.map((one) => JSON.parse(one)))}`);
  }

  const offered = readFileSync(new URL('reports/commands.txt', import.meta.url), 'utf8')
    .split('\n\n')
    .flatMap((entry) => (/^ {2}--json$/m.test(entry) ? /^coslate ([a-z -]*[a-z])/.exec(entry)?.[1] : []));
  expect(Object.keys(commands).sort()).toEqual(offered.sort());
  await expectReport('command-output', report(entries.sort()));
});

test("the fields of the tools' replies are as reported", async () => {
  const world = await serveFolder(RELEASE);
  const { client, attempt, use } = await mcpAs(world, 'writer');
  const replies = new Map<string, unknown[]>();
  const keep = (name: string, reply: unknown) => replies.set(name, [...(replies.get(name) ?? []), reply]);
  async function sample(tool: string, input: Record<string, unknown>) {
    const reply = await use(tool, input);
    keep(input.kind ? `${tool} ${input.kind}` : tool, reply);
    return reply;
  }

  const named = { value: 'title', counter: 'attempts', list: 'findings', map: 'prefs', machine: 'order' };
  for (const [kind, name] of Object.entries(named)) await sample('read', { kind, name });
  for (const kind of ['names', 'outline', 'inbox', 'members']) await sample('read', { kind });
  const { section } = await sample('outline', { action: 'add', title: 'Moon' });
  await sample('add_research', { section, source: 'moon.md', content: 'It pulls.' });
  await sample('append', { section, text: 'Tides rise.' });
  const { revision } = await sample('read', { kind: 'draft', section });
  await sample('edit', { section, quote: 'rise', replacement: 'fall' });
  await sample('rewrite', { section, revision, text: 'Tides turn.' });
  const present = await use('read', { kind: 'draft', section });
  await sample('rewrite', { section, version: present.version, text: 'Tides turn.' });
  const notes = await use('read', { kind: 'text', name: 'notes' });
  await sample('rewrite', { name: 'notes', version: notes.version, text: 'Ebb.' });
  const { thread } = await sample('feedback', { action: 'comment', section, text: 'When?', quote: 'Tides' });
  await sample('feedback', { action: 'resolve', section, thread, text: 'Daily.' });
  const { claim } = await sample('claim', { action: 'take', section });
  for (const id of [section, 'intro']) await sample('read', { kind: 'section', section: id });
  await sample('transition', { section, event: 'research' });
  await sample('transition', { machine: 'order', event: 'cancel' });
  for (const action of ['renew', 'release']) await sample('claim', { action, claim });
  await sample('outline', { action: 'set_topic', title: 'Tides' });
  await sample('outline', { action: 'remove', section });

  await sample('add', { kind: 'counter', name: 'attempts' });
  await sample('add', { kind: 'list', name: 'findings', value: 'fourth' });
  await sample('set', { name: 'fresh', value: 'new' });
  await sample('changes', { since: 1 });
  await sample('get_context', {});
  await sample('recall', { query: 'milk moon tides' });
  const { id } = await sample('remember', { text: 'Tides turn twice' });
  await sample('remember', { text: 'Tides turn twice daily', metadata: '{"sea":"North"}', expires: '2999-01-01' });
  await sample('remember', { text: 'Tides turn four times', supersedes: [id] });
  await sample('recall', { query: 'turn', superseded: true });
  await callAs(world, 'writer')('conversation.append', { messages: [{ role: 'user', name: 'Ann', content: 'Ebb?' }] });
  await sample('recall', { query: 'ebb' });
  await sample('remember', { id, forget: true });
  await sample('message', { to: ['human'], text: 'Done' });

  await sample('message', { delete: ['sent'] });
  await sample('set', { name: 'attempts', value: 'a second thing' });
  await sample('add', { kind: 'counter', name: 'attempts', amount: 0 });
  await sample('outline', { action: 'restore', section });
  await sample('outline', { action: 'add', titles: ['Sun'] });

  const path = 'plan.md';
  const { version } = await sample('rewrite', { path, text: 'Sail on Friday.\nBring oars.\n' });
  await sample('transition', { path, event: 'approve', version });
  await sample('feedback', { action: 'comment', path, text: 'Which?', quote: 'Friday' });
  const proposals = [
    await sample('edit', { path, quote: 'oars', replacement: 'sails', suggest: true, note: 'Wind.' }),
    await sample('rewrite', { path, version, text: 'Sail on Monday.\nBring oars.\n', suggest: true }),
    await sample('append', { path, text: 'Go.', suggest: true }),
  ];
  await sample('read', { kind: 'feedback', path });
  await sample('read', { kind: 'document', path, lines: 1 });
  for (const [nth, action] of ['accept', 'dismiss'].entries())
    await sample('feedback', { action, path, suggestions: proposals[nth].suggestions });
  await uploadFile(callAs(world, 'writer'), { path: 'a.zip' }, new Uint8Array(3));
  await sample('read', { kind: 'document', path: 'a.zip' });
  await sample('recall', { query: 'Friday' });
  for (const input of [{}, { text: 'Friday' }]) await sample('find_documents', input);
  await sample('document', { action: 'move', path, to: 'done.md' });
  await sample('document', { action: 'delete', path: 'done.md' });
  await sample('find_documents', { deleted: true });
  await sample('document', { action: 'undelete', path: 'done.md', to: path });

  const about = { description: 'By boat.', labels: ['sea'], priority: 1, documents: [path], input: 1, review: 'peer' };
  const tasks = [
    { id: 'a', title: 'Survey' },
    { id: 'b', title: 'Chart', after: ['a'], assignee: 'writer', ...about },
  ];
  await sample('plan_tasks', { tasks });
  await sample('task', { action: 'comment', id: 'b', text: 'In ink.' });
  await sample('task', { action: 'take' });
  await sample('read', { kind: 'tasks' });
  await sample('task', { action: 'finish', id: 'a', text: 'Deep', takeNext: true });
  await sample('task', { action: 'hand_over', id: 'b', to: 'writer', text: 'Tomorrow.' });
  await sample('task', { action: 'take' });
  await sample('task', { action: 'finish', id: 'b', text: 'Drawn' });
  await sample('read', { kind: 'task', name: 'b' });
  for (const action of ['take', 'archive']) await sample('task', { action });

  // Too long for one reply, so these are cut, paged or given in pieces.
  const long = 'word '.repeat(5000);
  await sample('set', { name: 'title', value: long });
  await sample('read', { kind: 'value', name: 'title' });
  await sample('get_context', {});
  await sample('set', { name: 'title', delete: true });
  await callAs(world, 'writer')('list.push', { name: 'a long list', items: Array(1001).fill('The tide turned.') });
  await sample('get_context', {});
  await sample('append', { name: 'notes', text: long });
  const { cursor } = await sample('read', { kind: 'text', name: 'notes' });
  await sample('read', { kind: 'text', name: 'notes', cursor });
  keep('an error', await attempt('edit', { name: 'notes', quote: 'absent', replacement: '' }));

  const { tools } = await client.listTools();
  const offered = tools.flatMap(({ name, inputSchema }) => {
    const { kind } = inputSchema.properties as { kind?: { enum: string[] } };
    return kind?.enum.map((one) => `${name} ${one}`) ?? name;
  });
  expect([...replies.keys()].sort()).toEqual(['an error', ...offered].sort());
  await expectReport('mcp-replies', report([...replies].map(([name, all]) => `${name} ${shapeOf(all)}`).sort()));
});
