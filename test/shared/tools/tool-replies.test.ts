import { expect, test } from 'vitest';
import { mcpAs } from '../../support/mcp.js';
import { revisionOf } from '../../support/wire.js';
import { startWorld } from '../../support/world.js';

const section = 'intro';

test('every tool that writes answers with structured data: what changed, and the revision of its commit', async () => {
  const world = await startWorld();
  await world.create(['agent', 'human']);
  const { client, use } = await mcpAs(world, 'agent');
  const used: string[] = [];
  async function expectChange(tool: string, input: Record<string, unknown>, changed: string) {
    const before = await revisionOf(world);
    const reply = await use(tool, input);
    expect(reply, tool).toMatchObject({ changed, revision: await revisionOf(world) });
    expect(reply.revision, tool).toBeGreaterThan(before);
    used.push(tool);
    return reply;
  }

  await expectChange('set', { name: 'tone', value: 'dry' }, 'shared:tone');
  await expectChange('add', { kind: 'counter', name: 'tries' }, 'shared:tries');
  await expectChange('append', { name: 'notes', text: 'Tides rise.' }, 'shared:notes');
  const { revision } = await expectChange(
    'edit',
    { name: 'notes', quote: 'rise', replacement: 'fall' },
    'shared:notes',
  );
  await expectChange('rewrite', { name: 'notes', text: 'Tides turn.', revision }, 'shared:notes');
  await expectChange('document', { action: 'move', path: 'notes', to: 'notes.md' }, 'shared:notes.md');
  await expectChange('plan_tasks', { tasks: '[{"id":"a","title":"Survey"}]' }, 'the board');
  await expectChange('task', { action: 'take' }, 'task a');
  await expectChange('outline', { action: 'add', title: 'Intro' }, 'the outline');
  await expectChange(
    'add_research',
    { section, source: 'moon.md', content: 'It pulls.' },
    'the research of section intro',
  );
  await expectChange('feedback', { action: 'comment', section, text: 'Empty.' }, 'the feedback on section intro');
  await expectChange('transition', { section, event: 'research' }, 'section intro');
  await expectChange('claim', { action: 'take', name: 'charts' }, 'the claim on charts');
  await expectChange('message', { to: ['human'], text: 'Done' }, 'the inbox of human');
  await expectChange('remember', { text: 'Tides turn twice' }, 'the notes in private/agent');

  const writing = (await client.listTools()).tools.filter(({ annotations }) => !annotations?.readOnlyHint);
  expect(used.sort()).toEqual(writing.map(({ name }) => name).sort());
});
