import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Replica, Section } from '../../../client/index.js';
import { settle, WORKSPACE, workspaceWith } from '../../support/world.js';

const intro = (replica: Replica): Section => replica.article.section('intro');

/** The agent rewrites `base` as `proposed`, while the owner makes it `current`. */
async function clash(base: string, current: string, proposed: string) {
  const { world, owner, agent } = await workspaceWith('owner', 'agent');
  agent.article.add('Intro').draft.append(base);
  await settle(agent, owner);
  await intro(agent).draft.rewrite(async () => {
    await intro(owner).draft.rewrite(() => current);
    return proposed;
  });
  await settle(owner);
  expect(intro(owner).suggestions.get()).not.toEqual([]);
  return { world, owner, agent };
}

async function accepted(replica: Replica) {
  const { suggestions, draft } = intro(replica);
  for (const { id } of suggestions.get()) await suggestions.accept(id);
  return draft.get();
}

describe('a suggestion whose sentence stands twice replaces its own', () => {
  const text = (second: string) =>
    `In the north it is cold. Boats rest.\n\nIn the south it is warm. ${second} Gulls cry.`;
  const twice = () => clash(text('Boats wait.'), text('Boats rest.'), text('Boats leave.'));

  test('after a purge', async () => {
    const { owner } = await twice();
    await owner.purge('shared');
    expect(intro(owner).suggestions.get()).toMatchObject([{ author: 'agent', proposed: 'Boats leave.' }]);
    expect(await accepted(owner)).toBe(text('Boats leave.'));
  });

  test.each(['restore', 'revert'] as const)('after it is deleted and a %s brings it back', async (way) => {
    const { owner } = await twice();
    await owner.checkpoint('before');
    intro(owner).draft.splice(0, intro(owner).draft.get().length);
    await (way === 'restore' ? owner.restore('before') : owner.revert('owner', 'before'));
    expect(intro(owner).suggestions.get()).toMatchObject([{ author: 'agent' }]);
    expect(await accepted(owner)).toBe(text('Boats leave.'));
  });

  test('after its section is removed and restored', async () => {
    const { owner } = await twice();
    await owner.checkpoint('before');
    intro(owner).remove();
    await owner.restore('before');
    expect(await accepted(owner)).toBe(text('Boats leave.'));
  });

  test('in a fork', async () => {
    const { world } = await twice();
    const { tokens } = await world.admin.forkWorkspace(WORKSPACE, 'copy');
    const forked = await world.join('owner', { workspace: 'copy', token: tokens.owner ?? '' });
    expect(await accepted(forked)).toBe(text('Boats leave.'));
  });

  test('and never the other, when its own is deleted', async () => {
    const { owner } = await twice();
    await intro(owner).draft.replace('warm. Boats rest.', 'warm.');
    expect(intro(owner).suggestions.get()).toMatchObject([{ passage: undefined }]);
    expect(await accepted(owner)).toBe(text('Boats leave.'));
  });

  test('if release 0.1.0 stored it, and then purged', async () => {
    const { owner } = await workspaceWith('owner');
    owner.article.add('Intro').draft.append(text('Boats rest.'));
    const stale = { client: 1, clock: 1 };
    owner.shared.map('article/intro/suggestions').set('old', {
      base: 'Boats wait.',
      current: 'Boats rest.',
      proposed: 'Boats leave.',
      lead: 'Boats rest.\n\nIn the south it is warm. ',
      time: 1,
      anchor: { quote: '', first: stale, last: stale },
    });
    await owner.purge('shared');
    expect(await accepted(owner)).toBe(text('Boats leave.'));
  });
});

const [COLD, WARM] = [
  'In the north it is cold all year, and the harbour freezes.',
  'In the south it is warm. Gulls cry.',
];

test.each([
  ['a passage', 'Boats rest. '],
  ['no passage', ''],
])('a suggestion with %s follows its paragraph when that moves', async (_, sentence) => {
  const short = (middle: string) => `Tides rise. ${middle}Nets dry.`;
  const text = (middle: string) => [short(middle), COLD, WARM].join('\n\n');
  const { owner } = await clash(text('Boats wait. '), text(sentence), text('Boats leave. '));
  await intro(owner).draft.rewrite(() => [COLD, WARM, short(sentence)].join('\n\n'));
  expect(await accepted(owner)).toBe([COLD, WARM, short('Boats leave. ')].join('\n\n'));
});

test('a suggestion finds its sentence again after a person cuts and pastes it', async () => {
  const { owner } = await clash(`Boats wait.\n\n${COLD}`, `Boats rest.\n\n${COLD}`, `Boats leave.\n\n${COLD}`);
  intro(owner).draft.splice(0, 'Boats rest.\n\n'.length);
  intro(owner).draft.append('\n\nBoats rest.');
  expect(await accepted(owner)).toBe(`${COLD}\n\nBoats leave.`);
});

describe('accepting gives the text that the rewrite wanted', () => {
  // In each text, X marks the part that one side changes and the other removes.
  const cases: [string, string, string, string][] = [
    ['a first sentence', `${COLD}\n\nXGulls cry.`, 'Boats wait here. ', 'Boats leave here. '],
    ['a last sentence', `Gulls cry.X\n\n${COLD}`, ' Boats wait here.', ' Boats leave here.'],
    ['a first paragraph', `X${COLD}\n`, 'Boats wait here.\n\n', 'Boats leave here.\n\n'],
    ['a paragraph', `${COLD}\n\nX${WARM}`, 'Boats wait here.\n\n', 'Boats leave here.\n\n'],
    ['a last paragraph', `${COLD}X\n`, '\n\nBoats wait here.', '\n\nBoats leave here.'],
    ['a last item', `- Rice\n- OatsX\n\n${COLD}`, '\n- Corn from the hills', '\n- Corn from the coast'],
    ['a nested item', '- Rice\nX- Oats', '  - Long and brown\n', '  - Long and white\n'],
    ['a row', '| a | b |\n| - | - |\nX| 3 | 4 |', '| one | two |\n', '| one | six |\n'],
    ['a sentence without spaces', '潮水上涨。X海鸥在叫。', '船只在港口等待。', '船只在港口离开。'],
  ];
  const texts = (text: string, ...parts: string[]) => parts.map((part) => text.replace('X', part));

  test.each(cases)('for %s that was removed meanwhile', async (_, text, was, wanted) => {
    const [base = '', current = '', proposed = ''] = texts(text, was, '', wanted);
    expect(await accepted((await clash(base, current, proposed)).owner)).toBe(proposed);
  });

  test.each(cases)('for the removal of %s that was changed meanwhile', async (_, text, was, changed) => {
    const [base = '', current = '', proposed = ''] = texts(text, was, changed, '');
    expect(await accepted((await clash(base, current, proposed)).owner)).toBe(proposed);
  });
});

describe('a purge takes a deleted secret out of every byte that a member gets', () => {
  const SECRET = 'zq7secretmarker';
  async function purged(owner: Replica, agent: Replica) {
    await owner.purge('shared');
    await settle(owner, agent);
    for (const { doc } of [agent.shared, agent.ledger])
      expect(Buffer.from(Y.encodeStateAsUpdate(doc)).toString()).not.toContain(SECRET);
  }

  test.each(['Boats rest here. ', ''])('when it stood before a suggestion for "%s"', async (sentence) => {
    const text = (middle: string, key = SECRET) => `Boats come here. The key is ${key}. ${middle}Gulls cry.`;
    const { owner, agent } = await clash(text('Boats wait here. '), text(sentence), text('Boats leave here. '));
    await intro(owner).draft.replace(SECRET, 'gone');
    await purged(owner, agent);
    expect(await accepted(agent)).toBe(text('Boats leave here. ', 'gone'));
  });

  test('when it stood inside the passage, and keeps the words that the suggestion added', async () => {
    const text = (verb: string, key = SECRET) => `Tides rise. The boats ${verb} for the key ${key} every day.`;
    const { owner, agent } = await clash(text('wait'), text('rest'), text('leave in the evening'));
    await intro(owner).draft.replace(SECRET, 'gone');
    await purged(owner, agent);
    expect(intro(agent).suggestions.get()).toMatchObject([{ proposed: text('leave in the evening', '[…]').slice(12) }]);
  });

  test('when its deletion was the conflict', async () => {
    const text = (verb: string) => `Tides rise. The key ${verb} ${SECRET} today.`;
    const { owner, agent } = await clash(text('is'), 'Tides rise.', text('was'));
    await purged(owner, agent);
  });

  test('when the suggestion had copied it from elsewhere in the draft', async () => {
    const text = (last: string) => `The key is ${SECRET} today.\n\n${COLD}\n\n${last}`;
    const { owner, agent } = await clash(text('Boats wait.'), text('Boats rest.'), text(`Boats use ${SECRET}.`));
    await intro(owner).draft.replace(SECRET, 'gone');
    await purged(owner, agent);
  });

  test('when release 0.1.0 stored the suggestion', async () => {
    const { owner, agent } = await workspaceWith('owner', 'agent');
    owner.article.add('Intro').draft.append('Boats come. The key is gone, they say. Gulls cry.');
    const lead = `Boats come. The key is ${SECRET}, they say. `;
    owner.shared
      .map('article/intro/suggestions')
      .set('old', { base: 'Boats wait.', current: '', proposed: 'Boats leave.', lead, time: 1 });
    await purged(owner, agent);
    expect(await accepted(agent)).toBe('Boats come. The key is gone, they say. Boats leave. Gulls cry.');
  });

  test('when it was approved, but keeps a paragraph of that version that only moved', async () => {
    const { owner, agent } = await workspaceWith('owner', 'agent');
    const draft = `Tides rise.\n\n${COLD}\n\n${WARM} ${SECRET}`;
    await owner.article.importMarkdown(`# Sea\n\n## Intro\n\n${draft}`);
    await intro(owner).send('submit');
    await intro(owner).approve(intro(owner).draft.get());
    await intro(owner).draft.rewrite(() => `${COLD}\n\n${WARM}\n\nTides rise.`);
    await purged(owner, agent);
    expect(intro(agent).versions.map(({ text }) => text.trim())).toEqual([draft.replace(SECRET, '[…]')]);
  });

  test('when it was written into a section that had been removed meanwhile', async () => {
    const { world, owner, agent } = await workspaceWith('owner', 'agent');
    owner.article.add('Intro').draft.append('Tides rise.');
    await owner.saved();
    const { replica: late, offline, online } = await world.joinThroughRelay('agent');
    await offline();
    intro(late).draft.append(` The key is ${SECRET}.`);
    intro(late).feedback.add(`Is ${SECRET} right?`, SECRET);
    intro(owner).remove();
    owner.article.add('Intro').draft.append('Boats wait.');
    await online();
    await settle(late, owner);
    await purged(owner, agent);
    expect(intro(agent).draft.get()).toBe('Boats wait.');
  });
});
