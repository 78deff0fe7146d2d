import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica } from '../../../client/index.js';
import { settle, workspaceWith } from '../../support/world.js';

const pageOf = (replica: Replica) => replica.shared.doc.getXmlFragment('page');
const elementOf = (replica: Replica, nth: number) => pageOf(replica).get(nth) as Y.XmlElement;
const textOf = (replica: Replica, nth: number) => elementOf(replica, nth).get(0) as Y.XmlText;

function element(name: string, text: string, attributes: Record<string, string> = {}) {
  const made = new Y.XmlElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.insert(0, [new Y.XmlText(text)]);
  return made;
}

test("reverting the member who made a paragraph keeps another's words in it", async () => {
  const { owner, rogue, ann } = await workspaceWith('owner', 'rogue', 'ann');
  const since = await owner.refresh();
  pageOf(rogue).push([element('h', 'Junk. ', { level: '2' }), element('p', 'More junk.', { align: 'left' })]);
  elementOf(rogue, 0).setAttribute('colour', 'red');
  await settle(rogue, ann);
  textOf(ann, 0).insert(6, 'Mine.');
  await ann.saved();

  await owner.revert('rogue', since);
  expect(pageOf(owner).toString()).toBe('<h level="2">Mine.</h>');
  expect((await owner.revert('rogue', since)).changed).toEqual([]);
});

test.each(['revert', 'restore'])('unsent typing lands after a %s, in any paragraph that stays', async (how) => {
  const { world, owner, rogue } = await workspaceWith('owner', 'rogue', 'ann');
  pageOf(owner).push([element('p', 'One.'), element('p', 'Two.')]);
  await settle(owner, rogue);
  const since = owner.revision;
  textOf(rogue, 0).insert(3, 'x');
  await rogue.saved();
  const ann = await world.joinThroughRelay('ann');
  await ann.offline();
  textOf(ann.replica, 1).insert(4, ' Typed.');
  textOf(ann.replica, 0).insert(0, 'Also. ');

  await (how === 'revert' ? owner.revert('rogue', since) : owner.restore(since));
  await ann.online();
  await settle(ann.replica, owner);
  expect(pageOf(owner).toString()).toBe('<p>Also. One.</p><p>Two. Typed.</p>');
});

test('a second restore keeps the paragraphs that the first brought back', async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  pageOf(owner).push([element('p', 'Tides rise at dusk.'), element('p', 'Boats wait.')]);
  await owner.checkpoint('good');
  pageOf(owner).delete(0, 2);
  await owner.restore('good');
  await rogue.refresh();
  const kept = [textOf(owner, 0), textOf(owner, 1)];
  textOf(rogue, 0).insert(6, 'never ');
  pageOf(rogue).insert(0, [element('p', 'Junk.')]);
  await rogue.saved();

  await owner.restore('good');
  expect(kept.map(String)).toEqual(['Tides rise at dusk.', 'Boats wait.']);
  expect([pageOf(owner).length, (await owner.restore('good')).changed]).toEqual([2, []]);
});

test('reverting the deletion of a paragraph brings back what was being typed into it', async () => {
  const { world, owner, rogue } = await workspaceWith('owner', 'rogue', 'ann');
  pageOf(owner).push([element('p', 'One.')]);
  await settle(owner, rogue);
  const since = owner.revision;
  const ann = await world.joinThroughRelay('ann');
  await ann.offline();
  textOf(ann.replica, 0).insert(4, ' Typed.', { b: {} });
  elementOf(ann.replica, 0).push([element('i', 'Nested.')]);
  pageOf(rogue).delete(0);
  await rogue.saved();
  await ann.online();
  await ann.replica.saved();

  await owner.revert('rogue', since);
  expect(pageOf(owner).toString()).toBe('<p>One.<b> Typed.</b><i>Nested.</i></p>');
});

test.each(['text:notes', 'quill'])("a revert undoes formats in %s, and keeps others' that touch them", async (root) => {
  const { owner, rogue, ann } = await workspaceWith('owner', 'rogue', 'ann');
  const text = (replica: Replica) => replica.shared.doc.getText(root);
  text(owner).insert(0, 'aa bb cc dd ee');
  text(owner).format(12, 2, { italic: true });
  await settle(owner, rogue);
  const since = owner.revision;
  text(rogue).format(3, 2, { bold: true });
  text(rogue).delete(12, 2);
  text(rogue).insertEmbed(9, { image: 'junk.png' });
  await settle(rogue, ann);
  text(ann).format(0, 3, { bold: true });
  text(ann).format(5, 3, { bold: true });
  await ann.saved();

  await owner.revert('rogue', since);
  expect(text(owner).toDelta()).toEqual([
    { insert: 'aa ', attributes: { bold: true } },
    { insert: 'bb' },
    { insert: ' cc', attributes: { bold: true } },
    { insert: ' dd ' },
    { insert: 'ee', attributes: { italic: true } },
  ]);
});

test("a revert keeps nested maps and arrays that hold others' entries, and leaves the rest in place", async () => {
  const { owner, rogue, ann } = await workspaceWith('owner', 'rogue', 'ann');
  const board = (replica: Replica) => replica.shared.doc.getMap<Y.Map<unknown>>('board');
  board(owner).set('old', new Y.Map([['title', 'Kept']]));
  board(owner).set('replaced', new Y.Map([['title', 'Back']]));
  await settle(owner, rogue);
  const [since, old] = [owner.revision, board(owner).get('old')];
  board(rogue).get('old')?.set('title', 'Junk');
  board(rogue).set('replaced', new Y.Map([['title', 'Junk']]));
  board(rogue).set('alone', new Y.Map([['tags', Y.Array.from(['junk'])]]));
  board(rogue).set('joined', new Y.Map(Object.entries({ title: 'Junk', tags: Y.Array.from(['junk']) })));
  await settle(rogue, ann);
  const tags = board(ann).get('joined')?.get('tags') as Y.Array<string>;
  tags.push(['mine']);
  await ann.saved();

  await owner.revert('rogue', since);
  expect(board(owner).toJSON()).toEqual({
    old: { title: 'Kept' },
    replaced: { title: 'Back' },
    joined: { tags: ['mine'] },
  });
  expect(board(owner).get('old')).toBe(old);
});

test('elements that are nested thousands deep do not stand in the way of a purge', async () => {
  const { owner } = await workspaceWith('owner');
  owner.transact(() => {
    for (let parent = pageOf(owner), depth = 0; depth < 5000; depth++) {
      const child = new Y.XmlElement('p');
      parent.insert(0, [child]);
      parent = child;
    }
  });
  await owner.purge('shared');
  expect([...pageOf(owner).createTreeWalker(() => true)]).toHaveLength(5000);
});

type Step = [kind: number, where: number, at: number, length: number];

/** One edit somewhere in the page. What it inserts is made of `letter`. */
function edit(replica: Replica, [kind, where, at, length]: Step, letter: string, onlyAdds = false) {
  const nodes = [...pageOf(replica).createTreeWalker(() => true)];
  const texts = nodes.filter((node) => node instanceof Y.XmlText);
  const parents = [pageOf(replica), ...nodes.filter((node) => node instanceof Y.XmlElement)];
  const [text, parent] = [texts[where % texts.length], parents[where % parents.length] ?? pageOf(replica)];
  const index = at % ((text?.length ?? 0) + 1);
  const span = Math.min(length, (text?.length ?? 0) - index);
  if (!text || kind === 0) parent.insert(at % (parent.length + 1), [element('p', letter, { n: `${at % 2}` })]);
  else if (kind < 4 || onlyAdds) text.insert(index, `${letter} `.repeat(length), kind === 1 ? { b: {} } : undefined);
  else if (kind === 4) text.delete(index, span);
  else if (kind < 7) text.format(index, span, { [at % 2 ? 'b' : 'i']: length % 2 ? {} : null });
  else if (kind === 7 && parent instanceof Y.XmlElement) parent.setAttribute('n', `${at % 3}`);
  else if (parent.length > 0) parent.delete(at % parent.length);
}

/** The page with each character in its own formats, since equal neighbours may or may not be one run. */
function shown(node: Y.XmlFragment | Y.XmlText | Y.XmlHook): unknown {
  if (node instanceof Y.XmlFragment)
    return [node instanceof Y.XmlElement && node.getAttributes(), ...node.toArray().map(shown)];
  const delta: { insert: string; attributes?: object }[] = node instanceof Y.XmlText ? node.toDelta() : [];
  return delta.flatMap(({ insert, attributes }) =>
    [...insert].map((one) => one + Object.keys(attributes ?? {}).sort()),
  );
}

const steps = fc.array(fc.tuple(fc.nat(8), fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 5 })), {
  minLength: 4,
  maxLength: 12,
});

test('whatever one member does to rich text, a revert and a restore give it back, and a purge keeps it', async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  for (const [round, [good, bad]] of fc.sample(fc.tuple(steps, steps), { seed: 6, numRuns: 40 }).entries()) {
    for (const step of good) edit(owner, step, 'o');
    await settle(owner, rogue);
    const [since, before] = [owner.revision, shown(pageOf(owner))];
    for (const step of bad) edit(rogue, step, 'r');
    await rogue.saved();
    const goBack = () => (round % 2 ? owner.restore(since) : owner.revert('rogue', since));
    await goBack();
    await settle(owner, rogue);
    expect([shown(pageOf(rogue)), (await goBack()).changed]).toEqual([before, []]);
    if (round % 10 < 9) continue;
    await owner.purge('shared');
    await rogue.refresh();
    expect(shown(pageOf(rogue))).toEqual(before);
  }
});

test("however two members take turns, reverting one leaves all the other's words and none of its own", async () => {
  const { owner, rogue } = await workspaceWith('owner', 'rogue');
  const count = (letter: string) => pageOf(owner).toString().split(letter).length - 1;
  for (const turns of fc.sample(fc.tuple(steps, steps, steps), { seed: 7, numRuns: 15 })) {
    const since = await owner.refresh();
    let written = count('O');
    for (const turn of turns) {
      await rogue.refresh();
      for (const step of turn) edit(rogue, step, 'R');
      await settle(rogue, owner);
      const before = count('O');
      for (const step of turn) edit(owner, step, 'O', true);
      written += count('O') - before;
      await owner.saved();
    }
    await owner.revert('rogue', since);
    expect([count('O'), count('R')]).toEqual([written, 0]);
  }
});
