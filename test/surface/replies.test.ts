import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { copyOf, serveFolder } from '../compatibility/fixtures.js';
import { cliFor } from '../support/cli.js';
import { mcpAs } from '../support/mcp.js';
import { ADMIN_KEY, scratchFolder } from '../support/world.js';
import { expectReport, report } from './layout.js';
import { shapeOf } from './samples.js';

// These answers have no schema, so their fields are read from real ones, on a workspace that never changes.
const RELEASE = '0.1.0';

test('the fields that commands print with --json are as reported', { timeout: 180_000 }, async () => {
  const world = await serveFolder(RELEASE);
  const cwd = scratchFolder();
  const cli = cliFor(world.url, ADMIN_KEY, cwd);
  writeFileSync(join(cwd, 'guide.md'), '# Guide\n\n## One\n\nWords.\n');
  const damaged = copyOf(RELEASE, 'sqlite');
  new Sqlite(join(damaged, 'coslate.db'))
    .exec("UPDATE entries SET bytes = zeroblob(9) WHERE workspace = 1 AND stream = 'shared'")
    .close();
  const commands = {
    blame: ['job', 'notes'],
    check: ['--data', damaged],
    'checkpoints list': ['job'],
    context: ['job', 'writer', '--max-tokens', '300'],
    diff: ['job', '1'],
    export: ['job'],
    log: ['job'],
    'members list': ['job'],
    recall: ['job', 'milk moon tides'],
    status: ['job'],
    'teams list': ['job'],
    'tokens list': ['job'],
    'workspaces list': [],
    fork: ['job', 'forked'],
    import: ['guide', 'guide.md'],
    snapshot: ['job', 'saved'],
    load: ['saved', '--as', 'loaded'],
    token: ['job', 'newcomer', '--ttl', '1h'],
    revert: ['job', 'human', '--since', 'première'],
    restore: ['job', 'première'],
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
    .flatMap((entry) => (/^ {2}--json$/m.test(entry) ? /^coslate ([a-z ]*[a-z])/.exec(entry)?.[1] : []));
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
  await sample('rewrite', { section, revision: present.revision, text: 'Tides turn.' });
  const { thread } = await sample('feedback', { action: 'comment', section, text: 'When?', quote: 'Tides' });
  await sample('feedback', { action: 'resolve', section, thread, text: 'Daily.' });
  const { claim } = await sample('claim', { action: 'take', section });
  await sample('read', { kind: 'section', section });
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
  await sample('remember', { id, forget: true });
  await sample('message', { to: ['human'], text: 'Done' });

  // Too long for one reply, so these are cut, paged or given in pieces.
  const long = 'word '.repeat(5000);
  await sample('set', { name: 'title', value: long });
  await sample('read', { kind: 'value', name: 'title' });
  await sample('get_context', {});
  await sample('set', { name: 'title', delete: true });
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
