import {
  absolutePositionToRelativePosition,
  initProseMirrorDoc,
  relativePositionToAbsolutePosition,
} from '@tiptap/y-tiptap';
import { describe, expect, test } from 'vitest';
import { declareSchema, fromEditorRange, type Replica, toEditorRange } from '../../client/index.js';
import { churn, compactionsIn } from '../support/compaction.js';
import { editorOn, node, p, starterKit, text, tiptap } from '../support/editors.js';
import { callAs } from '../support/http-caller.js';
import { mcpAs } from '../support/mcp.js';
import { settle, startWorld, WORKSPACE, type WorldOptions } from '../support/world.js';

const MARKDOWN = '# Plan\n\nWe sail at **dawn** from Dover.\n\nBring the charts.';

async function harbour(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['owner', 'human', 'agent', 'commenter']);
  const [owner, human, agent] = await Promise.all([world.join('owner'), world.join('human'), world.join('agent')]);
  const editor = editorOn(human.shared.doc);
  const empty = human.revision;
  editor.set(
    node('heading', { level: 1 }, 'Plan'),
    p('We sail at ', text('dawn', 'bold'), ' from Dover.'),
    p('Bring the charts.'),
  );
  const all = () => settle(owner, human, agent);
  await all();
  return { world, owner, human, agent, editor, empty, all, plan: agent.shared.document('default') };
}

describe('a fragment reads as Markdown', () => {
  test('on a replica, over HTTP, and in prompts, search, grep, history and snapshots', async () => {
    const { world, agent, empty, plan } = await harbour();
    expect([agent.shared.text('default').get(), plan.get(), plan.rich]).toEqual([MARKDOWN, MARKDOWN, true]);
    expect([agent.shared.toJSON().texts, agent.shared.names('text')]).toEqual([{ default: MARKDOWN }, ['default']]);
    expect(agent.shared.documents.list()).toEqual([{ path: 'default', bytes: MARKDOWN.length, binary: false }]);
    expect(plan.blame()).toMatchObject([{ author: 'human', text: MARKDOWN }]);
    const call = callAs(world, 'agent');
    expect(await call('text.get', { name: 'default' })).toMatchObject({ text: MARKDOWN, rich: true });
    expect((await call('text.get', { name: 'default', at: empty })).text).toBe('');
    expect((await agent.context()).text).toContain('We sail at **dawn** from Dover.');
    expect(await agent.search('charts')).toMatchObject([{ kind: 'document', path: 'default', author: 'human' }]);
    expect((await call('document.grep', { pattern: 'Dover' })).matches).toMatchObject([{ path: 'default', line: 3 }]);
    expect(await agent.diff(empty)).toMatchObject([{ kind: 'text', name: 'default', edits: [{ after: MARKDOWN }] }]);
    const { files } = await world.workspace.snapshot();
    expect([...files.values()].map((file) => Buffer.from(file).toString())).toContain(MARKDOWN);
  });

  test('and typing shows in subscriptions, changes, history, conditions and search', async () => {
    const { world, agent, editor, all, plan } = await harbour();
    const [context, heard] = [await agent.context(), [] as string[]];
    agent.shared.text('default').subscribe((now) => heard.push(now));
    plan.subscribe((now) => heard.push(now));
    for (const piece of ['tid', 'al ']) {
      editor.type(piece, 'charts');
      await all();
    }
    expect(heard.slice(2)).toEqual([plan.get(), plan.get()]);
    expect((await agent.changes(context.revision)).text).toContain('inserted "tidal "');
    const { entries } = await callAs(world, 'agent')('history.list', { path: 'default', since: context.revision });
    expect(entries.at(-1)).toMatchObject({
      author: 'human',
      edits: [{ index: MARKDOWN.indexOf('charts') + 3, after: 'al ' }],
    });
    await expect(plan.replace('Dover', 'Hull', { ifUnchanged: context })).rejects.toMatchObject({ code: 'changed' });
    expect(await agent.search('tidal')).toHaveLength(1);
  });

  test('unless a plain text has its name, and no schema is declared', async () => {
    const { human } = await harbour();
    human.shared.text('notes').append('Plain.');
    editorOn(human.shared.doc, tiptap, 'notes').set(p('Rich.'));
    human.shared.doc.getArray('own').push([1]);
    expect(human.shared.toJSON().texts).toEqual({ default: MARKDOWN, notes: 'Plain.' });
    declareSchema(human.shared, 'notes', tiptap);
    expect(human.shared.document('notes').get()).toBe('Rich.');
  });
});

describe('an agent', () => {
  test('replaces, appends and rewrites while a person types offline', async () => {
    const { world, agent, plan } = await harbour();
    const { replica, offline, online } = await world.joinThroughRelay('human');
    const editor = editorOn(replica.shared.doc);
    await offline();
    editor.type('sunny ', 'Dover');
    editor.type('old ', 'charts');
    await plan.replace('at dawn from', 'at dusk out of');
    plan.append('- one');
    await agent.saved();
    await callAs(world, 'agent')('text.append', { name: 'default', text: 'Last *words*.' });
    await agent.refresh();
    await plan.rewrite((read) => read.replace('Bring', 'Pack').replace('- one', '- one\n- two'));
    await online();
    await settle(replica, agent);
    expect(plan.get()).toBe(
      '# Plan\n\nWe sail at **dusk** out of sunny Dover.\n\nPack the old charts.\n\n- one\n- two\n\nLast *words*.',
    );
    expect(editor.read().childCount).toBe(5);
    expect(plan.blame().find((span) => span.text.includes('dusk'))?.author).toBe('agent');
  });

  test("keeps a rewrite's conflict as a suggestion", async () => {
    const { editor, all, plan } = await harbour();
    const { conflicts } = await plan.rewrite(async (read) => {
      editor.type('old ', 'charts');
      await all();
      return read.replace('# Plan', '# Plan\n\n*   new').replace('the charts', 'the maps');
    });
    expect(conflicts).toHaveLength(1);
    const [suggestion] = plan.suggestions.get();
    expect(suggestion?.passage?.text).toBe('Bring the old charts.');
    await plan.suggestions.accept(suggestion?.id ?? '');
    expect(plan.get()).toBe('# Plan\n\n- new\n\nWe sail at **dawn** from Dover.\n\nBring the maps.');
  });

  test('works through the tools of MCP', async () => {
    const { world, editor, all, plan } = await harbour();
    const [{ use }, critic] = [await mcpAs(world, 'agent'), await mcpAs(world, 'commenter')];
    expect((await use('read', { kind: 'text', name: 'default' })).text).toBe(MARKDOWN);
    await use('edit', { name: 'default', quote: '**dawn** from', replacement: '**noon** from' });
    await use('append', { path: 'default', text: '\n\nAppended.' });
    await critic.use('feedback', { action: 'comment', path: 'default', quote: 'at noon', text: 'Late?' });
    const first = await critic.use('edit', {
      name: 'default',
      quote: 'noon from Dover',
      replacement: 'six from Hull',
      suggest: true,
    });
    const second = await critic.use('append', { name: 'default', text: '## Risks\n\nFog.', suggest: true });
    expect((await critic.attempt('append', { name: 'default', text: 'No.' })).error.code).toBe('forbidden');
    await use('feedback', {
      action: 'accept',
      path: 'default',
      suggestions: [...first.suggestions, ...second.suggestions],
    });
    const { text: read, version } = await use('read', { kind: 'document', path: 'default' });
    await use('rewrite', { path: 'default', version, text: read.replace('# Plan', '# Route') });
    await all();
    expect(plan.get()).toBe(
      '# Route\n\nWe sail at **six** from Hull.\n\nBring the charts.\n\nAppended.\n\n## Risks\n\nFog.',
    );
    expect(plan.comments.get()[0]?.passage?.text).toBe('at **six');
    expect(plan.blame().find((span) => span.text.includes('Fog'))?.author).toBe('commenter');
    editor.read();
  });

  test('is refused whole what the editor may not have, until its schema is declared', async () => {
    const { world, human, editor, all, plan } = await harbour();
    const call = callAs(world, 'agent');
    const added = 'Ports:\n\n| a |\n| --- |\n| b |\n\n- [x] c\n\n![d](/e)';
    const refused = { code: 'invalid_input', message: expect.stringContaining('not known to have tables') };
    await expect(call('text.append', { name: 'default', text: added })).rejects.toMatchObject(refused);
    await expect(plan.suggest((read) => `${read}\n\n${added}`)).rejects.toMatchObject(refused);
    await expect(
      call('suggestion.add', { name: 'default', quote: 'charts.', proposed: `charts.\n\n${added}` }),
    ).rejects.toMatchObject(refused);
    await expect(call('text.stream', { name: 'default', text: 'a' })).rejects.toThrow('which is rich text');
    await expect(plan.stream(['a'])).rejects.toThrow('which is rich text');
    expect(() => plan.splice(0, 1)).toThrow('which is rich text');
    expect([plan.get(), plan.suggestions.get()]).toEqual([MARKDOWN, []]);

    declareSchema(human.shared, 'default', tiptap);
    declareSchema(human.shared, 'empty', starterKit);
    await all();
    await call('text.append', { name: 'default', text: added });
    await call('text.rewrite', { name: 'empty', base: '', proposed: '**Begun.**' });
    await expect(call('text.append', { name: 'empty', text: added })).rejects.toThrow('its editor has no tables');
    await all();
    expect([plan.get(), editor.read().lastChild?.type.name]).toEqual([`${MARKDOWN}\n\n${added}`, 'image']);
    expect(String(editorOn(human.shared.doc, starterKit, 'empty').read())).toBe('doc(paragraph(bold("Begun.")))');
  });

  test('appends and edits a long document', async () => {
    const { world, agent, plan } = await harbour();
    const call = callAs(world, 'agent');
    const long = Array.from({ length: 1500 }, (_, nth) => `Line **${nth}** of the log.`).join('\n\n');
    await call('text.append', { name: 'default', text: long });
    await world.restart();
    await call('text.replace', { name: 'default', quote: 'Line 1499 of', replacement: 'Line last of' });
    await agent.refresh();
    expect(plan.get()).toBe(`${MARKDOWN}\n\n${long.replace('1499', 'last')}`);
  });
});

describe('comments and suggestions', () => {
  function highlighted(me: Replica, passage) {
    const fragment = me.shared.doc.getXmlFragment('default');
    const { doc, mapping } = initProseMirrorDoc(fragment, tiptap);
    const range = toEditorRange(me.shared, 'default', passage);
    const [from, to] = [range?.from, range?.to].map((end) =>
      relativePositionToAbsolutePosition(me.shared.doc, fragment, end, mapping),
    );
    return doc.textBetween(from, to, '|');
  }

  test("follow typing and a paragraph's split, and give the editor their positions", async () => {
    const { world, human, editor, all } = await harbour();
    const critic = await world.join('commenter');
    const plan = critic.shared.document('default');
    const thread = plan.comments.add('When?', 'dawn from Dover');
    plan.comments.add('All of it.', 'Plan We sail');
    const id = plan.suggestions.add('the charts', 'a **map**');
    await critic.saved();
    await all();
    editor.type('really ', 'sail');
    editor.at('at ', (transform, position) => transform.split(position));
    editor.at('Bring', (transform, position) =>
      transform.setBlockType(position, position, tiptap.nodes.heading, { level: 2 }),
    );
    const seen = human.shared.document('default');
    const passages = [...seen.comments.get(), ...seen.suggestions.get()].map(({ passage }) =>
      highlighted(human, passage),
    );
    expect(passages).toEqual(['dawn from Dover', 'Plan|We really sail', 'the charts']);
    await seen.suggestions.accept(id);
    plan.comments.resolve(thread);
    await settle(critic, human);
    expect(seen.get()).toContain('## Bring a **map**.');
    expect(seen.comments.unresolved()).toHaveLength(1);
  });

  test("are made from a person's selection", async () => {
    const { human } = await harbour();
    const fragment = human.shared.doc.getXmlFragment('default');
    const { doc, mapping } = initProseMirrorDoc(fragment, tiptap);
    const selected = (start: number, end: number) => {
      const [from, to] = [start, end].map((at) => absolutePositionToRelativePosition(at, fragment, mapping));
      return fromEditorRange(human.shared, 'default', { from, to });
    };
    for (const [from, to] of [
      [1, 5],
      [3, 20],
      [18, 22],
      [0, doc.content.size],
    ])
      expect(highlighted(human, selected(from, to))).toBe(doc.textBetween(from, to, '|'));
    expect(selected(3, 3)).toBeUndefined();
    const plan = human.shared.document('default');
    await plan.suggestions.accept(plan.suggestions.add(selected(15, 27) ?? '', 'by dusk from'));
    expect(plan.get()).toContain('We sail by **dusk** from Dover.');
  });

  test('of a rewrite keep the two ends of a mark together, and go stale', async () => {
    const { editor, all, plan } = await harbour();
    const { ids } = await plan.suggest((read) =>
      read.replace('Bring the charts', '*Bring the charts*').replace('Dover', 'Hull'),
    );
    expect(ids).toHaveLength(2);
    editor.type('x', 'over');
    await all();
    expect(plan.suggestions.get().map(({ stale }) => stale)).toEqual([true, false]);
    plan.suggestions.dismiss(ids[0]);
    await plan.suggestions.accept(ids[1]);
    expect(plan.get()).toContain('from Dxover.\n\n*Bring the charts*.');
  });

  test.each(['restore', 'revert', 'fork', 'purge', 'compaction'])('survive a %s', async (what) => {
    const { world, owner, human, agent, editor, all, plan } = await harbour({ limits: { partitionItems: 1000 } });
    editor.at('Bring', (transform, position) => transform.insert(position, tiptap.text('a a secret ')));
    await all();
    plan.comments.add('When?', '**dawn**');
    plan.comments.add('One letter.', { from: MARKDOWN.indexOf('We'), to: MARKDOWN.indexOf('We') + 1 });
    plan.comments.add('Hush.', 'secret Bring');
    const id = plan.suggestions.add('Dover', 'Hull');
    await all();
    editor.at('a a secret', (transform, position) => transform.delete(position, position + 11));
    await all();
    const since = owner.revision;
    let [reader, workspace] = [() => world.join('owner'), world.workspace];
    if (what === 'restore' || what === 'revert') {
      editor.at('We', (transform, position) => transform.delete(position - 1, position + 28));
      await all();
      expect(plan.comments.get()[0]?.passage).toBeUndefined();
      await (what === 'restore' ? owner.restore(since) : owner.revert('human', since));
    } else if (what === 'fork') {
      await world.admin.forkWorkspace(WORKSPACE, 'copy');
      workspace = world.admin.workspace('copy');
      const { token } = await workspace.tokens.create('owner');
      reader = () => world.join('owner', { workspace: 'copy', token });
    } else if (what === 'purge') await owner.purge('shared');
    else {
      await churn(agent, 600);
      expect(compactionsIn(world)).toContain('shared');
    }
    const me = await reader();
    const after = me.shared.document('default');
    expect(after.comments.get().map(({ passage }) => passage?.text)).toEqual(['**dawn**', 'W', 'Bring']);
    if (what === 'purge') expect(JSON.stringify(await workspace.read())).not.toContain('secret');
    await after.suggestions.accept(id);
    expect(after.get()).toBe(MARKDOWN.replace('Dover', 'Hull'));
    editorOn(me.shared.doc).read();
    expect(human.status).not.toBe('closed');
  });

  test('go with a deleted fragment when it is purged', async () => {
    const { world, owner, plan } = await harbour();
    await plan.rename('plan.md');
    await owner.purge('shared', { oldPaths: true });
    const me = await world.join('agent');
    expect([me.shared.document('plan.md').name, me.shared.document('plan.md').get()]).toEqual(['default', MARKDOWN]);
    await me.shared.document('plan.md').delete();
    await owner.purge('shared');
    expect((await world.join('human')).shared.doc.getXmlFragment('default').length).toBe(0);
  });
});
