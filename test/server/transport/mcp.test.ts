import { describe, expect, test } from 'vitest';
import { defaultTokenizer } from '../../../shared/features/prompt/tokenizer.js';
import { refusal, runCli } from '../../support/cli.js';
import { mcpAs } from '../../support/mcp.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

describe.each(['http', 'stdio'] as const)('over %s', (transport) => {
  test('tools alone take a section from research to approval, while a person edits the draft', async () => {
    const { world, human } = await workspaceWith('human', 'agent');
    const { use, attempt, client } = await mcpAs(world, 'agent', transport);

    const { section } = await use('outline', { action: 'add', title: 'Intro' });
    const { claim } = await use('claim', { action: 'take', section });
    await use('transition', { section, event: 'research', claim });
    await use('add_research', { section, source: 'almanac', content: 'Boats leave at high water.', claim });
    await use('transition', { section, event: 'draft', claim });
    await use('append', { section, text: 'Tides rise. Boats wait.', claim });
    const { revision, context } = await use('get_context', { section });
    expect(context).toContain('Tides rise. Boats wait.');

    await human.refresh();
    const intro = human.article.section(section);
    expect(intro.holder?.member).toBe('agent');
    intro.draft.splice(10, 0, ' twice');
    const thread = intro.feedback.add('Say when.', 'Boats');
    await human.saved();
    expect(await use('rewrite', { section, revision, text: 'Tides rise. Boats leave.', claim })).toMatchObject({
      changed: 'the draft of section intro',
      conflicts: [],
    });
    expect((await use('changes', { since: revision })).changes).toContain('twice');
    await use('edit', { section, quote: 'leave', replacement: 'leave at dawn' });
    await use('feedback', { action: 'resolve', section, thread, text: 'At dawn.' });
    await use('transition', { section, event: 'submit', claim });
    await use('claim', { action: 'release', claim });
    expect((await attempt('append', { section, text: 'Late.', claim })).error.code).toBe('claim_lost');

    const read = await use('read', { kind: 'section', name: section });
    await human.refresh();
    intro.draft.append(' Gulls cry.');
    await human.saved();
    const stale = await attempt('transition', { section, event: 'approve', revision: read.revision });
    expect(stale.error).toMatchObject({ code: 'conflict', recovery: expect.stringContaining('"read"') });
    const again = await use('read', { kind: 'draft', name: section });
    await use('transition', { section, event: 'approve', revision: again.revision });

    await settle(human);
    expect(intro.toJSON()).toMatchObject({
      status: 'complete',
      draft: 'Tides rise twice. Boats leave at dawn. Gulls cry.',
      snippets: [{ author: 'agent' }],
      feedback: [{ resolvedBy: 'agent' }],
    });
    const { resources } = await client.listResources();
    expect(resources.map(({ uri }) => uri).sort()).toEqual([
      'coslate://article',
      'coslate://sections/intro',
      'coslate://state/private/agent',
      'coslate://state/shared',
    ]);
    for (const { uri } of resources) {
      const { contents } = await client.readResource({ uri });
      expect(JSON.stringify(contents).includes('Gulls cry.'), uri).toBe(!uri.includes('private'));
    }
    await expect(client.readResource({ uri: 'coslate://state/private/human' })).rejects.toThrow(/no partition/);
  });

  test('a binary file is described and cannot be edited, and only a small real image is shown', async () => {
    const { world, human } = await workspaceWith('human', 'agent');
    const png = (size: number) => Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), Buffer.alloc(size, 'SECRET')]);
    const files = { 'a.png': png(100), 'large.png': png(700_000), 'false.png': Buffer.from('SECRET'), 'a.zip': png(9) };
    for (const [path, bytes] of Object.entries(files)) await human.shared.documents.upload(path, bytes);
    const { client, attempt, use } = await mcpAs(world, 'agent', transport);

    for (const [path, bytes] of Object.entries(files)) {
      const { content, structuredContent } = await client.callTool({ name: 'read', arguments: { path } });
      expect(structuredContent).toMatchObject({ binary: true, bytes: bytes.length });
      const image = { type: 'image', mimeType: 'image/png', data: bytes.toString('base64') };
      expect(content.slice(1), path).toEqual(path === 'a.png' ? [image] : []);
    }
    for (const tool of ['append', 'rewrite'])
      expect((await attempt(tool, { path: 'a.png', text: 'Words.' })).error.message).toMatch(/binary/);
    const shown = [
      await use('get_context', { path: 'false.png' }),
      await use('find_documents'),
      await client.readResource({ uri: 'coslate://documents/false.png' }),
    ];
    for (const reply of shown) expect(JSON.stringify(reply)).toMatch(/^(?!.*SECRET).*false\.png/);
  });

  test('a client of the newest protocol is served too, and goes on after a restart', async () => {
    const world = await startWorld();
    await world.create(['agent']);
    const { use, client } = await mcpAs(world, 'agent', transport, { versionNegotiation: { mode: 'auto' } });
    expect(client.getNegotiatedProtocolVersion()).toMatch(/^202[6-9]/);
    await use('add', { kind: 'counter', name: 'n' });
    await world.restart();
    // This client does not retry, so it must first have noticed that its kept-alive connections are gone.
    await expect.poll(() => client.listTools()).toBeDefined();
    expect(await use('add', { kind: 'counter', name: 'n' })).toMatchObject({ changed: 'shared:n', total: 2 });
  });
});

test('four stdio processes that make 50 parallel writes each store 200', { timeout: 120_000 }, async () => {
  const world = await startWorld();
  await world.create(['agent']);
  await Promise.all(
    [0, 1, 2, 3].map(async (process) => {
      const { use } = await mcpAs(world, 'agent', 'stdio');
      await Promise.all(
        Array.from({ length: 50 }, (_, write) => use('add', { kind: 'list', name: 'l', value: `${process}.${write}` })),
      );
    }),
  );
  const items = (await world.workspace.read()).lists.l;
  expect([items?.length, new Set(items).size]).toEqual([200, 200]);
});

test('there are at most 20 tools in under 4,500 tokens, with no offsets and only schemas that every provider takes', async () => {
  const world = await startWorld();
  await world.create(['agent']);
  const { tools } = await (await mcpAs(world, 'agent')).client.listTools();

  expect(tools.length).toBeLessThanOrEqual(20);
  expect((await defaultTokenizer())(JSON.stringify(tools))).toBeLessThan(4500);
  expect(tools.filter(({ annotations }) => annotations?.readOnlyHint).map(({ name }) => name)).toEqual([
    'get_context',
    'read',
    'find_documents',
    'changes',
    'recall',
  ]);
  for (const { name, description, inputSchema } of tools) {
    expect(name).toMatch(/^[a-z_]{1,64}$/);
    expect(description?.length).toBeLessThan(1024);
    expect(['type', 'properties', 'required']).toEqual(expect.arrayContaining(Object.keys(inputSchema)));
    for (const [field, schema] of Object.entries(inputSchema.properties ?? {})) {
      expect(field).not.toMatch(/offset|index|position/i);
      const { type, description: _, enum: choices = [], items, ...rest } = schema as Record<string, unknown>;
      expect([rest, items]).toEqual([{}, type === 'array' ? { type: 'string' } : undefined]);
      expect(['string', 'integer', 'number', 'boolean', 'array']).toContain(type);
      for (const choice of choices as unknown[]) expect(choice).toBeTypeOf('string');
    }
  }
});

test('documents and open tasks are resources, whatever their names', async () => {
  const { world } = await workspaceWith('agent');
  const { use, client } = await mcpAs(world, 'agent');
  await use('append', { path: 'notes/50% off #1, café.md', text: 'Tides rise.' });
  await use('plan_tasks', { tasks: [{ id: 'a/b?', title: 'Survey' }] });

  const listed = (await client.listResources()).resources.filter(({ uri }) => /\/\/(documents|tasks)/.test(uri));
  const texts = await Promise.all(listed.map(async ({ uri }) => (await client.readResource({ uri })).contents[0]));

  expect(texts).toMatchObject([{ text: 'Tides rise.' }, { text: expect.stringContaining('Survey') }]);
  for (const uri of ['coslate://documents/other.md', 'coslate://documents/50%', 'coslate://tasks/other'])
    await expect(client.readResource({ uri })).rejects.toThrow(/no document|no escape|no task/);
});

test('a revoked token ends an MCP client over HTTP', async () => {
  const world = await startWorld();
  await world.create(['agent']);
  const { use } = await mcpAs(world, 'agent');
  await world.workspace.call('member.remove', { name: 'agent' });
  await expect(use('get_context')).rejects.toThrow(/not valid|unauthorized/i);
});

test('coslate mcp says at once what is wrong with its token, and ends with its input', async () => {
  const world = await startWorld();
  await world.create(['agent']);
  const run = (token: string) => runCli(['mcp'], { env: { COSLATE_URL: world.url, COSLATE_TOKEN: token } });
  expect(await Promise.all([run(''), run(`cos_${'0'.repeat(48)}_job`), run(world.tokens.agent ?? '')])).toEqual([
    refusal(/COSLATE_TOKEN is not set/),
    refusal(/token is not valid/),
    { code: 0, signal: null, stdout: '', stderr: '' },
  ]);
});
