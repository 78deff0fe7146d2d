import { describe, expect, test, vi } from 'vitest';
import { callAs } from '../../support/http-caller.js';
import { toolsOf } from '../../support/tools.js';
import { settle, workspaceWith } from '../../support/world.js';

describe('a format', () => {
  const BASE = 'name: api\nimage: v1\nport: 80\n';
  const THEIRS = `${BASE}timeout: 5\n`;
  const MINE = 'name: web\nimage: v1\nport: 80\nretries: 2\n';
  const REFUSED = { conflicts: [expect.anything()], merged: false, removed: [] };

  test('of code lands nothing on a conflict, on every route', async () => {
    const { world, human, agent } = await workspaceWith('human', 'agent');
    const call = callAs(world, 'agent');
    const input = { name: 'app', format: 'code' } as const;
    human.shared.text('app').append(BASE);
    await settle(human, agent);
    const read = agent.revision;
    const edit = async () => {
      human.shared.text('app').append('timeout: 5\n');
      await human.saved();
      return MINE;
    };
    const scratch = agent.temp.text('app');
    scratch.append(BASE);
    const editScratch = () => {
      scratch.append('timeout: 5\n');
      return MINE;
    };
    const step = { operation: 'text.rewrite', input: { ...input, base: BASE, proposed: MINE } } as const;

    expect([
      await agent.shared.text('app').rewrite(edit, { format: 'code' }),
      await scratch.rewrite(editScratch, { format: 'code' }),
      await call('text.rewrite', { ...input, read, proposed: MINE }),
      await call('text.splice', { ...input, read, index: BASE.length, text: 'retries: 2\n' }),
      (await call('workspace.batch', { steps: [step] })).results[0]?.output,
    ]).toMatchObject(Array(5).fill(REFUSED));
    expect([(await world.workspace.read()).texts.app, scratch.get()]).toEqual([THEIRS, THEIRS]);
  });

  test("is chosen by the name's extension in the tools, and never by a handle", async () => {
    const { world, human, agent } = await workspaceWith('human', 'agent');
    const { use } = toolsOf(world, 'agent');
    async function rewrite(name: string) {
      human.shared.text(name).append(BASE);
      await settle(human, agent);
      const { version } = await use('read', { kind: 'text', name });
      const edit = async () => {
        human.shared.text(name).append('timeout: 5\n');
        await human.saved();
        return MINE;
      };
      return name === 'handle.yaml'
        ? agent.shared.text(name).rewrite(edit)
        : use('rewrite', { name, version, text: await edit() });
    }

    expect(await rewrite('tool.yaml')).toMatchObject({
      ...REFUSED,
      changed: expect.stringMatching(/^nothing/),
      note: expect.stringMatching(/^Nothing landed/),
    });
    await rewrite('tool.md');
    await rewrite('handle.yaml');

    const { texts } = await world.workspace.read();
    expect(texts).toEqual({
      'tool.yaml': THEIRS,
      'tool.md': expect.stringContaining('name: web'),
      'handle.yaml': expect.stringContaining('name: web'),
    });
  });

  test('that is unknown is refused, before the writer is called', async () => {
    const { agent } = await workspaceWith('agent');
    const writer = vi.fn(() => 'New.');
    const format = 'yaml' as never;
    const refusal = { code: 'invalid_input', message: expect.stringContaining('"prose" or "code"') };

    for (const partition of [agent.shared, agent.temp])
      await expect(partition.text('t').rewrite(writer, { format })).rejects.toMatchObject(refusal);
    await expect(agent.call('text.rewrite', { name: 't', base: '', proposed: 'New.', format })).rejects.toMatchObject(
      refusal,
    );
    expect([writer.mock.calls, agent.shared.text('t').get()]).toEqual([[], '']);
  });
});

describe("a rewrite's result", () => {
  const PARAGRAPHS = ['Tides rise twice a day.', 'Boats wait in the harbour.', 'Gulls cry over the pier.'];

  /** A text with one paragraph each by ann, bob and the agent. */
  async function byThree() {
    const { ann, bob, agent } = await workspaceWith('ann', 'bob', 'agent');
    for (const [index, member] of [ann, bob, agent].entries()) {
      member.shared.text('t').append(`${PARAGRAPHS[index]}\n\n`);
      await settle(ann, bob, agent);
    }
    return { ann, agent, text: agent.shared.text('t') };
  }

  test("counts each other member's words that it removed", async () => {
    const { text } = await byThree();
    expect(await text.rewrite(() => 'Tides rise once a day.\n\n')).toMatchObject({
      merged: false,
      removed: [
        { author: 'ann', words: 1 },
        { author: 'bob', words: 5 },
      ],
    });
  });

  test('does not count words that it moved', async () => {
    const { text } = await byThree();
    const { removed } = await text.rewrite(() => `${PARAGRAPHS.toReversed().join('\n\n')}\n\n`);
    expect(removed).toEqual([]);
  });

  test('says that it merged, and does not count words that a conflict kept', async () => {
    const { ann, text } = await byThree();
    const result = await text.rewrite(async (read) => {
      await ann.shared.text('t').replace('twice', 'two times');
      return read.replace('twice', 'thrice').replace('Gulls', 'Terns');
    });
    expect(result).toMatchObject({ merged: true, removed: [], conflicts: [expect.anything()] });
  });

  test('counts what a splice removed, and the characters of a script without spaces', async () => {
    const { ann, agent } = await workspaceWith('ann', 'agent');
    ann.shared.text('t').append('潮が満ちる。船が待つ。');
    const read = await ann.saved();
    expect(await agent.call('text.splice', { name: 't', read, index: 6, deleteCount: 5 })).toMatchObject({
      merged: false,
      removed: [{ author: 'ann', words: 4 }],
    });
  });
});
