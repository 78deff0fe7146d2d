import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { declareSchema } from '../../client/index.js';
import { editorOn, node, p, starterKit, text } from '../support/editors.js';
import { callAs } from '../support/http-caller.js';
import { mcpAs } from '../support/mcp.js';
import { settle, startWorld } from '../support/world.js';

async function harbour() {
  const world = await startWorld();
  await world.create(['owner', 'human', 'agent', 'commenter']);
  const [owner, human, agent] = await Promise.all([world.join('owner'), world.join('human'), world.join('agent')]);
  return { world, owner, human, agent, all: () => settle(owner, human, agent) };
}

const DRAFT = '# Plan\n\nWe sail at **dawn**.';

describe('what an agent wrote before any editor did', () => {
  test('moves into the fragment once when people begin to type, and keeps its author', async () => {
    const { world, owner, human, agent, all } = await harbour();
    await callAs(world, 'agent')('text.append', { name: 'default', text: DRAFT });
    await all();
    const since = owner.revision;
    const editor = editorOn(human.shared.doc, starterKit);
    editor.set(p('Mine.'));
    await all();
    const plan = agent.shared.document('default');
    expect([plan.rich, plan.get(), editor.read().childCount]).toEqual([true, `${DRAFT}\n\nMine.`, 3]);
    expect(plan.blame().map(({ author }) => author)).toEqual(['agent', 'human']);
    expect(await agent.search('Mine')).toMatchObject([{ path: 'default' }]);
    expect(JSON.stringify(await agent.diff(since))).toContain('Mine.');
    await owner.revert('human', since);
    await all();
    expect(plan.get()).toBe(DRAFT);
    await owner.restore(since);
    await all();
    expect([plan.rich, plan.get()]).toEqual([false, DRAFT]);
    editor.set(p('Again.'));
    await all();
    await world.restart();
    expect((await callAs(world, 'agent')('text.get', { name: 'default' })).text).toBe(`${DRAFT}\n\nAgain.`);
  });

  test.each(['default', 'notes'])('moves into the declared fragment %s when it arrives late', async (name) => {
    const { world, human, all } = await harbour();
    const { replica, offline, online } = await world.joinThroughRelay('agent');
    await offline();
    replica.shared.text(name).append(DRAFT);
    declareSchema(human.shared, name, starterKit);
    editorOn(human.shared.doc, starterKit, name).set(p('Mine.'));
    await all();
    await online();
    await settle(replica, human);
    expect([replica, human].map(({ shared }) => shared.text(name).get())).toEqual(Array(2).fill(`${DRAFT}\n\nMine.`));
  });

  test('is not confused with a plain copy that a replica of 0.1.0 keeps of its editor, under the same name', async () => {
    const { human, agent, all } = await harbour();
    const editor = editorOn(human.shared.doc, starterKit);
    for (const words of ['One.', 'One and two.']) {
      editor.set(p(words));
      await all();
      const copy = agent.shared.doc.getText('text:default');
      copy.insert(copy.length, `[${words}]`);
      await all();
    }
    expect(String(editor.read())).toBe('doc(paragraph("One and two."))');
    expect(human.shared.text('default').get()).toBe('[One.][One and two.]');
  });

  test('moves when two people declare the schema, with what the editor lacks as it was typed', async () => {
    const { owner, human, agent, all } = await harbour();
    agent.shared.text('notes').append(`${DRAFT}\n\n| a |\n| --- |\n\n\`\`\`\nb\n\nc\n\`\`\``);
    await all();
    for (const { shared } of [owner, human]) declareSchema(shared, 'notes', starterKit);
    await all();
    expect(String(editorOn(human.shared.doc, starterKit, 'notes').read())).toBe(
      'doc(heading("Plan"), paragraph("We sail at ", bold("dawn"), "."), paragraph("| a |"), paragraph("| --- |"), codeBlock("b\\n\\nc"))',
    );
  });

  test('stays a plain text without an editor, or with a schema of the wrong shape', async () => {
    const { agent, all } = await harbour();
    const notes = agent.shared.text('default');
    for (const piece of ['a', '*b*']) notes.append(piece);
    await all();
    expect(notes.get()).toBe('a*b*');
    agent.shared.map('@rich/schemas').set('default', 5);
    await all();
    expect(agent.shared.doc.getText('text:default').toString()).toBe('a*b*');
  });
});

describe('a fragment that is made by hand', () => {
  const inParagraph = (words: Y.XmlText) => {
    const paragraph = new Y.XmlElement('paragraph');
    paragraph.insert(0, [words]);
    return paragraph;
  };

  test.each([
    ['paragraphs', inParagraph],
    ['bare texts', (words: Y.XmlText) => words],
  ])('of %s is read and edited while a person types offline', async (_, wrap) => {
    const { world, agent } = await harbour();
    const { replica, offline, online } = await world.joinThroughRelay('human');
    const [first, second] = [
      new Y.XmlText('We sail at dawn 👩‍👩‍👧 from Dover.'),
      new Y.XmlText('שלום עולם, the charts.'),
    ];
    const empty = replica.revision;
    replica.shared.doc.getXmlFragment('body').push([wrap(first), wrap(second)]);
    first.format(11, 4, { bold: true });
    await settle(replica, agent);
    const markdown = 'We sail at **dawn** 👩‍👩‍👧 from Dover.\n\nשלום עולם, the charts.';
    const [{ use, attempt }, critic] = [await mcpAs(world, 'agent'), await mcpAs(world, 'commenter')];
    expect((await use('read', { kind: 'text', name: 'body' })).text).toBe(markdown);
    expect((await agent.context()).text).toContain('at **dawn**');
    expect(await agent.search('Dover')).toMatchObject([{ path: 'body' }]);
    expect(await agent.diff(empty)).toMatchObject([{ name: 'body', edits: [{ after: markdown }] }]);
    const { files } = await world.workspace.snapshot();
    expect([...files.values()].map((file) => Buffer.from(file).toString())).toContain(markdown);

    await offline();
    first.insert(3, 'all ');
    await use('edit', { name: 'body', quote: 'at dawn 👩‍👩‍👧 from', replacement: 'at noon ⛵ from' });
    await use('append', { name: 'body', text: 'Last.' });
    await critic.use('feedback', { action: 'comment', path: 'body', quote: 'Dover. שלום', text: 'Both?' });
    const { suggestions } = await critic.use('edit', {
      name: 'body',
      quote: 'עולם',
      replacement: 'חברים',
      suggest: true,
    });
    await use('feedback', { action: 'accept', path: 'body', suggestions });
    expect((await attempt('append', { name: 'body', text: 'A.\n\n| a |\n| - |' })).error.code).toBe('invalid_input');
    await agent.refresh();
    await agent.shared.text('body').rewrite((read) => read.replace('the charts', 'a map'));
    await online();
    await settle(replica, agent);
    const body = replica.shared.document('body');
    expect(body.get()).toBe('We all sail at **noon** ⛵ from Dover.\n\nשלום חברים, a map.\n\nLast.');
    expect(body.comments.get()[0]?.passage?.text).toBe('Dover.\n\nשלום');
  });

  test("is not mistaken for the root of Slate's editor", async () => {
    const { human, agent, all } = await harbour();
    const block = new Y.XmlText('Words.');
    block.setAttribute('type', 'paragraph');
    human.shared.doc.get('content', Y.XmlText).insertEmbed(0, block);
    await all();
    expect(agent.shared.names('text')).toEqual([]);
  });
});

test('plain words are found across marks, blocks and white space, and never where they stand twice', async () => {
  const { human, all } = await harbour();
  editorOn(human.shared.doc).set(p('  one  ', text('two', 'bold'), ' '), p(), p(' three ', text('two', 'italic')));
  await all();
  const plan = human.shared.document('default');
  for (const quote of ['one two', 'two three', 'three two']) plan.comments.add('Hm.', quote);
  expect(plan.comments.get().map(({ passage }) => passage?.text)).toEqual([
    'one  **two',
    'two** \n\n three',
    'three *two',
  ]);
  await expect(plan.replace('two', '2')).rejects.toMatchObject({ code: 'ambiguous_match' });
});

test('one edit changes words in an unknown node and adds blocks around it', async () => {
  const { human, all } = await harbour();
  const editor = editorOn(human.shared.doc);
  editor.set(node('callout', { tone: 'warm' }, p('Please mind the gap.')));
  await all();
  const plan = human.shared.document('default');
  await plan.rewrite((read) => `# Top\n\n${read.replace('gap', 'step')}\n\n* one\n* two\n`);
  await plan.replace('step.', 'stair.\n\nThen go.');
  expect(plan.get()).toBe('# Top\n\nPlease mind the stair.\n\nThen go.\n\n- one\n- two');
  expect(editor.read().child(1)).toMatchObject({ attrs: { tone: 'warm' }, textContent: 'Please mind the stair.' });
});
