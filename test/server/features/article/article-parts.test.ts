import { describe, expect, test } from 'vitest';
import type { Replica, Section } from '../../../../client/index.js';
import { failureOf, offlineTeam, unfrozen } from '../../../support/offline-team.js';
import { joinStock } from '../../../support/stock.js';
import { settle, workspaceWith } from '../../../support/world.js';

const outlineOf = (me: Replica) => me.article.sections.map(({ id }) => id);

async function submitted(me: Replica, title: string, draft: string): Promise<Section> {
  const section = me.article.add(title);
  section.draft.append(draft);
  for (const event of ['research', 'draft', 'submit'] as const) await section.send(event);
  return section;
}

describe('the outline', () => {
  test('an id comes from the first title and never changes', async () => {
    const { a } = await workspaceWith('a');
    const titles = [
      'Intro',
      'intro',
      'C++',
      'C#',
      'C',
      '潮',
      '波',
      '../..',
      `${'Long '.repeat(50)}a`,
      'Long '.repeat(50),
    ];
    expect(new Set(titles.map((title) => a.article.add(title).id)).size).toBe(titles.length);
    a.article.section('intro').rename('Opening');
    expect(a.article.add('Intro', { level: 4 }).toJSON()).toMatchObject({ id: 'intro', title: 'Opening', level: 2 });
    expect(a.article.add('Intro', { id: 'second' }).id).toBe('second');
    await a.saved();
  });

  test('sections go where they are put', async () => {
    const { a } = await workspaceWith('a');
    a.article.add('B');
    a.article.add('A', { before: 'b' });
    a.article.add('D');
    a.article.add('C', { after: 'b' });
    expect(outlineOf(a)).toEqual(['a', 'b', 'c', 'd']);
    a.article.section('d').move({ before: 'a' });
    a.article.section('a').move({});
    a.article.section('b').move({ after: 'b' });
    expect(outlineOf(a)).toEqual(['d', 'b', 'c', 'a']);
  });

  test('a bad title, id, level, plan or place adds nothing', async () => {
    const { a } = await offlineTeam(['a'], { limits: { valueBytes: 200 } });
    for (const title of ['', ' ', 'Two\nlines', 7 as never]) expect(() => a.article.add(title)).toThrow('valid title');
    for (const options of [
      { id: 'a/b' },
      { level: 7 },
      { plan: [1] as never },
      { after: 'missing' },
      { level: 3, description: 'x'.repeat(300) },
    ])
      expect(await failureOf(() => a.article.add('Intro', options))).toMatchObject({ name: 'CoslateError' });
    expect(a.shared.toJSON().maps).toEqual({});
    expect(a.article.has('x'.repeat(5000))).toBe(false);
    expect(() => a.article.section('intro')).toThrow('The outline is empty');
  });

  test('two offline agents that add "Intro" get one section with the research of both, each snippet once', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    await apart(() => {
      for (const me of [a, b]) {
        const intro = me.article.add('Intro', me === a ? { description: 'Why tides' } : { level: 3 });
        intro.addSnippet({ source: 'moon.md', content: `Found by ${me.member.name}` });
        intro.addSnippet({ source: 'moon.md', content: 'Found by both' });
        intro.addSnippet({ source: 'moon.md', content: 'Found by both' });
      }
    });
    expect(a.article.toJSON()).toEqual(b.article.toJSON());
    const { sections } = a.article.toJSON();
    expect(sections).toMatchObject([{ id: 'intro', description: 'Why tides', level: 3 }]);
    expect(sections[0]?.snippets.map(({ content }) => content).sort()).toEqual([
      'Found by a',
      'Found by b',
      'Found by both',
    ]);
  });

  test('a section that two members move while a third edits it stays one section, with the edit', async () => {
    const { a, b, c, apart } = await offlineTeam(['a', 'b', 'c']);
    for (const title of ['One', 'Two', 'Three']) a.article.add(title);
    await apart(() => {
      a.article.section('two').move({ before: 'one' });
      b.article.section('two').move({ after: 'three' });
      c.article.section('two').draft.append('Edited.');
      c.article.section('two').rename('Second');
    });
    expect(['two one three', 'one three two']).toContain(outlineOf(a).join(' '));
    expect(a.article.section('two').toJSON()).toMatchObject({ title: 'Second', draft: 'Edited.' });
    for (const me of [b, c]) expect(me.article.toJSON()).toEqual(a.article.toJSON());
  });

  test('a section fits between two that were added at the same place', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    await apart(() => [a.article.add('One'), b.article.add('Two')]);
    a.article.add('Between', { after: 'one' });
    expect(outlineOf(a)).toEqual(['one', 'between', 'two']);
  });

  test('a removed section that is added again starts empty, whatever late writes arrive', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    const old = await submitted(a, 'Intro', 'Old.');
    old.feedback.add('Hm.');
    await apart(() => {
      old.remove();
      const late = b.article.section('intro');
      late.rename('Late');
      late.draft.append('Late.');
      late.addSnippet({ source: 's', content: 'Late.' });
    });
    expect([outlineOf(a), outlineOf(b)]).toEqual([[], []]);
    expect(b.article.add('Intro').toJSON()).toMatchObject({
      title: 'Intro',
      status: 'pending_research',
      draft: '',
      snippets: [],
      feedback: [],
      versions: [],
    });
    await settle(a, b);
    expect([old.removed, old.allowed]).toEqual([true, []]);
    for (const write of [
      () => old.draft.append('x'),
      () => old.draft.rewrite(() => 'x'),
      () => old.rename('x'),
      () => old.move({}),
      () => old.send('request_changes'),
    ])
      expect(await failureOf(write)).toMatchObject({ code: 'not_found' });
  });

  test('a rewrite of a draft whose section was removed unseen is an error', async () => {
    const { a, b, links } = await offlineTeam(['a', 'b']);
    const intro = a.article.add('Intro');
    await settle(a, b);
    await links.a.offline();
    const rewritten = failureOf(intro.draft.rewrite(() => 'An hour of work.'));
    b.article.section('intro').remove();
    await b.saved();
    links.a.relay.mend();
    expect(await rewritten).toMatchObject({ code: 'not_found' });
  });
});

describe('feedback', () => {
  test('a thread follows its passage through edits, and outlives it', async () => {
    const { writer, human } = await workspaceWith('writer', 'human');
    const { draft, feedback } = writer.article.add('Intro');
    draft.append('Tides rise. Boats wait here.');
    await settle(writer, human);
    human.article.section('intro').feedback.add('Which boats?', 'Boats wait');
    await settle(writer, human);
    const passage = () => feedback.get()[0]?.passage;

    draft.splice(22, 0, ' long');
    draft.splice(12, 0, 'So ');
    expect(passage()).toEqual({ from: 15, to: 25, text: 'Boats wait' });
    await draft.rewrite((read) => read.replace('Boats wait', 'Ships idle'));
    expect(passage()?.text).toBe('Ships idle');
    await draft.replace(' So Ships idle long here.', '');
    expect(feedback.get()).toMatchObject([{ quote: 'Boats wait', passage: undefined }]);
  });

  test('replies and resolutions carry their true authors', async () => {
    const { writer, human, apart } = await offlineTeam(['writer', 'human']);
    const { feedback } = human.article.add('Intro');
    const thread = feedback.add('Too short.');
    await apart(() => {
      writer.article.section('intro').feedback.reply(thread, 'Lengthened.');
      feedback.resolve(thread);
    });
    expect(feedback.get()).toMatchObject([
      { resolved: true, resolvedBy: 'human', comments: [{ author: 'human' }, { author: 'writer' }] },
    ]);
    expect(feedback.unresolved()).toEqual([]);
    feedback.reopen(thread);
    expect(feedback.unresolved()).toHaveLength(1);
  });

  test('a passage must be in the draft once, and takes whole characters', async () => {
    const { a } = await workspaceWith('a');
    const { draft, feedback } = a.article.add('Intro');
    draft.append('😀 go go');
    expect(() => feedback.add('x', 'stop')).toThrow('is not in');
    expect(() => feedback.add('x', 'go')).toThrow('more than once');
    expect(() => feedback.add('x', { from: 3, to: 99 })).toThrow('from 0 to 8');
    expect(() => feedback.add(' ')).toThrow('needs some text');
    expect(() => feedback.reply('none', 'x')).toThrow('no feedback thread');
    feedback.add('x', { from: 1, to: 2 });
    expect(feedback.get()).toMatchObject([{ quote: '😀', passage: { from: 0, to: 2 } }]);
  });
});

describe('the machines', () => {
  test('a wrong event says what is possible, and of two members that send one event only one succeeds', async () => {
    const { a, b, viewer } = await workspaceWith('a', 'b', 'viewer');
    await a.article.importMarkdown('## Intro\n\nText.\n');
    await settle(a, b, viewer);
    await expect(a.article.section('intro').approve('')).rejects.toThrow(
      'Cannot "approve" section "intro": it is "drafting". From there you can: submit.',
    );
    expect(viewer.article.section('intro').can('submit')).toBe(false);
    expect(await failureOf(viewer.article.section('intro').send('submit'))).toMatchObject({ code: 'forbidden' });

    const outcomes = await Promise.allSettled([a, b].map((me) => me.article.section('intro').send('submit')));
    expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'invalid_transition' } },
    ]);
    expect(a.article.section('intro').versions).toHaveLength(1);
  });

  test('approving a draft that changed after it was read is refused, and what is approved is a version', async () => {
    const { writer, human } = await workspaceWith('writer', 'human');
    const intro = await submitted(writer, 'Intro', 'Tides rise.');
    await human.refresh();
    const seen = human.article.section('intro');
    const read = seen.draft.get();
    await intro.draft.replace('rise', 'fall');

    await expect(seen.approve(read)).rejects.toThrow('changed since you read it');
    await expect(seen.send('approve' as never)).rejects.toThrow('name the draft');
    await seen.approve(seen.draft.get());
    expect(seen.versions).toMatchObject([
      { number: 1, text: 'Tides rise.', author: 'writer' },
      { number: 2, text: 'Tides fall.', author: 'human' },
    ]);
  });

  test('a workspace can require that a human approves', async () => {
    const { owner, human } = await workspaceWith('owner', 'human');
    expect(await failureOf(human.configure({ humanApproval: true }))).toMatchObject({ code: 'forbidden' });
    await owner.configure({ humanApproval: true });
    const intro = await submitted(owner, 'Intro', 'Text.');
    expect(intro.allowed).toEqual(['request_changes']);
    await expect(intro.approve('Text.')).rejects.toThrow('only a human may');
    await human.refresh();
    expect(await human.article.section('intro').approve('Text.')).toMatchObject({ to: 'complete' });
  });

  test('the article is complete exactly while all its sections are', async () => {
    const { a } = await workspaceWith('a');
    const statuses = [a.article.status];
    a.article.subscribe(({ status }) => status !== statuses.at(-1) && statuses.push(status));
    expect(await failureOf(a.article.send('write'))).toMatchObject({ code: 'invalid_transition' });
    await a.article.send('plan');
    await a.article.send('write');
    const intro = await submitted(a, 'Intro', 'Text.');
    await intro.approve('Text.');
    await intro.send('reopen');
    await intro.approve('Text.');
    const more = a.article.add('More');
    await a.saved();
    more.remove();
    await a.saved();
    expect(statuses.join(' ')).toBe('initialized planning_outline writing complete writing complete writing complete');
  });
});

test("all of the article's readings are frozen, and its writes copied", async () => {
  const { a } = await workspaceWith('a');
  const intro = await submitted(a, 'Intro', 'Text.');
  const plan = ['moon'];
  intro.setPlan(plan);
  plan.push('later');
  intro.addSnippet({ source: 's', content: 'c' });
  intro.feedback.add('Hm.', 'Text');
  const { snippets, versions, transitions, allowed, feedback } = intro;
  const readings = [a.article.toJSON(), intro.plan, snippets, versions, transitions, allowed, feedback.unresolved()];
  expect(readings.flatMap((reading) => unfrozen(reading))).toEqual([]);
  expect([Object.isFrozen(a.article.sections), intro.plan]).toEqual([true, ['moon']]);
});

test('what a stock client writes where a section should be is skipped and reported', async () => {
  const { world, a } = await workspaceWith('a', 'stock');
  const intro = await submitted(a, 'Intro', 'Text.');
  const { doc } = await joinStock(world, 'stock');
  const put = (root: string, key: string, value: unknown) =>
    doc.getMap(`map:article/${root}`).set(`${doc.clientID}:${key}`, JSON.stringify([9, value]));
  doc.transact(() => {
    doc.getMap('map:article/titles').set('raw', 42);
    doc.getMap('value:article/topic').set(`${doc.clientID}`, '[9,42]');
    put('titles', 'number', 42);
    put('titles', '../not an id', 'Title');
    put('titles', 'x'.repeat(5000), 'Title');
    put('levels', 'intro', 99);
    put('positions', 'intro', '!');
    put('plans', 'intro', 'not a list');
    put('layouts', 'intro', 42);
    put('removals', 'intro', -1);
    put('intro/snippets', 'id', 42);
    put('intro/snippets', 'x'.repeat(5000), 42);
    const nowhere = { client: 1, clock: 1 };
    const lost = { thread: 't', text: 'Lost', time: 1, anchor: { quote: 'q', first: nowhere, last: nowhere } };
    doc.getArray('list:article/intro/comments').push([42, '{', '42', JSON.stringify(lost)]);
    put('intro/resolved', 't', 'yes');
    doc.getText('text:article/intro/draft').format(0, 2, { bold: true });
  });
  await a.waitFor(() => a.article.problems().length > 0);

  expect(a.article.toJSON()).toMatchObject({
    topic: undefined,
    sections: [{ id: 'intro', level: 2, plan: [], snippets: [], feedback: [{ passage: undefined, resolved: false }] }],
  });
  expect(new Set(a.article.problems().map(({ author }) => author))).toEqual(new Set(['stock']));
  const paths = a.article.problems().map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining(['article/titles.number', 'map:article/titles["raw"]']));
  a.article.add('More');
  await intro.approve('Text.');
  expect(await world.workspace.exportMarkdown()).toBe('## Intro\n\nText.\n\n## More\n');
  expect(await world.workspace.read()).toEqual(a.shared.toJSON());
});
