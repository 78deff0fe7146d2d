import { describe, expect, test } from 'vitest';
import type { Replica, Section } from '../../../client/index.js';
import { settle, WORKSPACE, workspaceWith } from '../../support/world.js';

const TIDES = 'Tides rise twice a day. The moon pulls the sea.';
const BOATS = 'Boats wait in the harbour for deep water. Their crews mend 10 nets and tell long stories of storms.';
const GULLS = 'Gulls cry over the mud. They hunt for crabs between the stones, and fight for each one that they find.';
const paragraphs = (...all: string[]) => all.join('\n\n');

/** Ann wrote on tides, Bob on boats and gulls. */
async function threeParagraphs() {
  const members = await workspaceWith('owner', 'ann', 'bob', 'agent');
  const { owner, ann, bob, agent } = members;
  const all = () => settle(owner, ann, bob, agent);
  ann.article.add('Intro').draft.append(TIDES);
  await all();
  intro(bob).draft.append(`\n\n${BOATS}\n\n${GULLS}`);
  await all();
  const write = async (text: string, writer = agent) => {
    await all();
    await intro(writer).draft.rewrite(() => text);
    await all();
  };
  return { ...members, all, write };
}

const intro = (replica: Replica): Section => replica.article.section('intro');
const passages = (replica: Replica) =>
  intro(replica)
    .feedback.get()
    .map(({ passage }) => passage?.text);
function authorsOf(replica: Replica, words: string) {
  const { draft } = intro(replica);
  const from = draft.get().indexOf(words);
  expect(from).not.toBe(-1);
  return draft.blame().flatMap((span) => (span.from < from + words.length && span.to > from ? span.author : []));
}

describe('a moved passage', () => {
  test('keeps its author and its comments, which keep theirs and their order', async () => {
    const { ann, bob, write, all } = await threeParagraphs();
    const thread = intro(bob).feedback.add('Always?', 'twice a day');
    await all();
    intro(ann).feedback.add('Good.', TIDES);
    intro(ann).feedback.reply(thread, 'Nearly.');
    await all();
    const before = intro(ann).feedback.get();

    for (const order of [
      [BOATS, GULLS, TIDES],
      [TIDES, BOATS, GULLS],
      [BOATS, TIDES, GULLS],
    ]) {
      await write(paragraphs(...order));
      expect(passages(ann)).toEqual(['twice a day', TIDES]);
      expect(intro(ann).feedback.get()).toMatchObject(before.map(({ passage, ...rest }) => rest));
      expect([TIDES, BOATS, GULLS].map((words) => authorsOf(ann, words))).toEqual([['ann'], ['bob'], ['bob']]);
    }
  });

  test('keeps them through a replace', async () => {
    const { ann, agent, all } = await threeParagraphs();
    intro(ann).feedback.add('Always?', 'twice a day');
    await all();
    await intro(agent).draft.replace(paragraphs(TIDES, BOATS, GULLS), paragraphs(BOATS, GULLS, TIDES));
    expect([passages(agent), authorsOf(agent, TIDES)]).toEqual([['twice a day'], ['ann']]);
  });

  test('takes along a comment that an offline member made on its old place', async () => {
    const { world, agent, write } = await threeParagraphs();
    const { replica: ann, offline, online } = await world.joinThroughRelay('ann');
    await offline();
    intro(ann).feedback.add('Which one?', 'The moon');
    await write(paragraphs(BOATS, GULLS, TIDES));
    await online();
    await settle(ann, agent);
    expect([passages(ann), passages(agent)]).toEqual([['The moon'], ['The moon']]);
  });

  test.each([
    ['a changed word', 'twice', 'once'],
    ['a first word', 'Tides', 'Seas'],
    ['a removal', ' a day', ''],
    ['a sentence at its end', 'the sea.', 'the sea. So they say.'],
    ['a line after it', 'the sea.\n\n', 'the sea.\n\nSo they say.\n\n'],
  ])('takes along %s that an offline member wrote in its old place', async (_, old, now) => {
    const { world, agent, write } = await threeParagraphs();
    const { replica: bob, offline, online } = await world.joinThroughRelay('bob');
    await offline();
    const { draft } = intro(bob);
    const [from, kept] = [draft.get().indexOf(old), now.startsWith(old) ? old.length : 0];
    draft.splice(from + kept, old.length - kept, now.slice(kept));
    draft.splice(draft.get().indexOf('wait'), 0, 'must ');
    await write(paragraphs(BOATS, TIDES, GULLS));
    await write(paragraphs(BOATS, GULLS, TIDES));

    await online();
    await settle(bob, agent);

    const tides = `${TIDES}\n\n`.replace(old, now).trim();
    expect([draft.get(), intro(agent).draft.get()]).toEqual(
      Array(2).fill(paragraphs(BOATS.replace('wait', 'must wait'), GULLS, tides)),
    );
  });

  test('takes along an edit that was on its way to the server', async () => {
    const { ann, agent } = await threeParagraphs();
    const { draft } = intro(ann);
    const moving = draft.rewrite(() => paragraphs(BOATS, GULLS, TIDES));
    // The rewrite is queued once its writer has answered.
    await Promise.resolve();
    draft.splice(draft.get().indexOf('twice'), 'twice'.length, 'once');
    await moving;
    await settle(ann, agent);
    expect(intro(agent).draft.get()).toBe(paragraphs(BOATS, GULLS, TIDES.replace('twice', 'once')));
  });

  test('leaves a comment that it shared with another passage on the longer part', async () => {
    const { ann, write } = await threeParagraphs();
    intro(ann).feedback.add('Mostly on tides.', 'The moon pulls the sea.\n\nBoats');
    intro(ann).feedback.add('Mostly on boats.', 'sea.\n\nBoats wait in the harbour');
    await write(paragraphs(BOATS, GULLS, TIDES));
    expect(passages(ann).map((text) => text?.trim())).toEqual(['The moon pulls the sea.', 'Boats wait in the harbour']);
  });

  test('does not take a comment that was made after it had left', async () => {
    const { ann, write } = await threeParagraphs();
    await write(paragraphs(BOATS, TIDES, GULLS));
    await write(paragraphs(BOATS, GULLS, TIDES));
    intro(ann).feedback.add('Abrupt.', 'storms.\n\nGulls');
    await write(paragraphs(BOATS.replace('storms.', 'calms!'), GULLS, TIDES));
    expect(passages(ann)).toEqual([expect.stringMatching(/\n\nGulls$/)]);
  });

  test.each(['restore', 'revert'] as const)('keeps them when a %s moves it back', async (way) => {
    const { owner, ann, write, all } = await threeParagraphs();
    intro(ann).feedback.add('Always?', 'twice a day');
    await all();
    await owner.checkpoint('before');
    await write(paragraphs(BOATS, GULLS, TIDES));
    intro(ann).feedback.add('Which one?', 'The moon');
    await all();

    await (way === 'restore' ? owner.restore('before') : owner.revert('agent', 'before'));

    expect(intro(owner).draft.get()).toBe(paragraphs(TIDES, BOATS, GULLS));
    expect(passages(owner)).toEqual(way === 'restore' ? ['twice a day'] : ['twice a day', 'The moon']);
    expect([TIDES, BOATS].map((words) => authorsOf(owner, words))).toEqual([['ann'], ['bob']]);
  });

  test('loses the words of a reverted member, and gets back those that the member replaced', async () => {
    const { owner, ann, bob, write } = await threeParagraphs();
    await owner.checkpoint('before');
    await intro(bob).draft.replace('twice a day', 'once a week');
    await intro(bob).draft.replace('the sea.', 'the sea. So they say.');
    await write(paragraphs(BOATS, GULLS, intro(bob).draft.get().split('\n\n')[0] ?? ''));

    await owner.revert('bob', 'before');

    await settle(ann);
    expect([intro(ann).draft.get(), authorsOf(ann, TIDES)]).toEqual([paragraphs(BOATS, GULLS, TIDES), ['ann']]);
  });

  test("takes others' later edits along when its move is reverted, once or twice", async () => {
    const { owner, ann, write } = await threeParagraphs();
    await owner.checkpoint('before');
    await write(paragraphs(BOATS, GULLS, TIDES.replace('rise', 'fall')));
    await intro(ann).draft.replace('The moon pulls the sea.', 'The sun pulls the sea. So they say.');

    for (let round = 0; round < 2; round++) {
      await owner.revert('agent', 'before');
      const tides = 'Tides rise twice a day. The sun pulls the sea. So they say.';
      expect(intro(owner).draft.get()).toBe(paragraphs(tides, BOATS, GULLS));
    }
  });

  test('stands once, where another member put it since, when its first move is reverted', async () => {
    const { owner, bob, write } = await threeParagraphs();
    const nets = 'Nets dry on the quay in the afternoon sun. Children run between them until it is dark.';
    await write(paragraphs(TIDES, BOATS, GULLS, nets), bob);
    await owner.checkpoint('before');
    await write(paragraphs(BOATS, GULLS, nets, TIDES));
    await write(paragraphs(BOATS, TIDES, GULLS, nets), bob);
    await owner.revert('agent', 'before');
    expect(intro(owner).draft.get()).toBe(paragraphs(BOATS, TIDES, GULLS, nets));
  });

  test('keeps a comment on a word that was changed on the way', async () => {
    const { ann, write } = await threeParagraphs();
    intro(ann).feedback.add('Sure?', 'twice');
    await write(paragraphs(BOATS, GULLS, TIDES.replace('twice', 'once')));
    expect(passages(ann)).toEqual([expect.stringContaining('once')]);
  });

  test('keeps them through a purge and a fork, and through the moves that follow', async () => {
    const { world, owner, ann, write, all } = await threeParagraphs();
    await write(paragraphs(BOATS, TIDES, GULLS));
    intro(ann).feedback.add('Always?', 'twice a day');
    await write(paragraphs(BOATS, GULLS, TIDES));
    const { tokens } = await world.admin.forkWorkspace(WORKSPACE, 'copy');
    const forked = await world.join('ann', { workspace: 'copy', token: tokens.ann ?? '' });
    await owner.purge('shared');
    await all();

    for (const replica of [forked, ann]) {
      await intro(replica).draft.rewrite(() => paragraphs(TIDES, BOATS, GULLS));
      expect(intro(replica).feedback.get()).toMatchObject([{ quote: 'twice a day', passage: { text: 'twice a day' } }]);
    }
  });

  test('moves in temp too', async () => {
    const { ann } = await workspaceWith('ann');
    const text = ann.temp.text('scratch');
    text.append(paragraphs(TIDES, BOATS, GULLS));
    await text.rewrite(() => paragraphs(BOATS, GULLS, TIDES));
    expect(text.blame()).toMatchObject([{ text: paragraphs(BOATS, GULLS, TIDES), author: 'ann' }]);
  });
});
