import * as prng from 'lib0/prng';
import { describe, expect, test } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { settle, workspaceWith } from '../../support/world.js';

const PLAN = 'Ship on Friday. Test the ferry first.\n\nTell the harbour master.\n';

async function team(text = PLAN, path = 'plan.md') {
  const members = await workspaceWith('owner', 'ann', 'commenter');
  const { owner, ann, commenter } = members;
  const planOf = (me: Replica) => me.shared.document(path);
  await owner.shared.documents.create(path, text);
  const sync = () => settle(owner, ann, commenter);
  await sync();
  return { ...members, sync, plan: planOf(owner), anns: planOf(ann), theirs: planOf(commenter) };
}

const changes = ({ suggestions }: Pick<ReturnType<Replica['shared']['document']>, 'suggestions'>) =>
  suggestions.get().map(({ current, proposed }) => [current, proposed]);

describe('suggest', () => {
  test('leaves the text alone, and makes a small change with the note of each difference', async () => {
    const { plan, theirs, sync } = await team();
    const made = await theirs.suggest(
      (read) => read.replace('Friday', 'Monday').replace(' first', '').replace('master', 'master today'),
      { note: 'Friday is a holiday.' },
    );
    await sync();

    expect(plan.get()).toBe(PLAN);
    expect(changes(plan)).toEqual([
      ['Friday', 'Monday'],
      [' first', ''],
      ['', ' today'],
    ]);
    expect(plan.suggestions.get().map(({ id }) => id)).toEqual(made.ids);
    expect(plan.suggestions.get()[0]).toMatchObject({
      author: 'commenter',
      note: 'Friday is a holiday.',
      group: made.group,
      passage: { from: 8, to: 14, text: 'Friday' },
      stale: false,
      conflict: false,
    });
  });

  test("accepted words are their suggester's, and the rest of a group can be dismissed", async () => {
    const { plan, theirs } = await team();
    const made = await theirs.suggest((read) => read.replace('Friday', 'Monday').replace('ferry', 'tug'));
    await plan.suggestions.accept(made.ids[0] ?? '');
    plan.suggestions.dismiss(made);

    expect(plan.get()).toBe(PLAN.replace('Friday', 'Monday'));
    expect(plan.blame().filter(({ author }) => author !== 'owner')).toMatchObject([
      { author: 'commenter', text: 'Monday' },
    ]);
    expect(plan.suggestions.get()).toEqual([]);
  });

  test('a suggestion that is passed whole stands for itself, and not for its group', async () => {
    const { plan, theirs, sync } = await team();
    await theirs.suggest((read) => read.replace('Friday', 'Monday').replace('ferry', 'tug').replace('Tell', 'Ask'));
    await sync();
    const [day, boat] = plan.suggestions.get();
    await plan.suggestions.accept(day);
    expect(plan.get()).toBe(PLAN.replace('Friday', 'Monday'));
    plan.suggestions.dismiss(boat);
    expect(changes(plan)).toEqual([['Tell', 'Ask']]);
    await plan.suggestions.accept(plan.suggestions.get());
    expect(plan.get()).toBe(PLAN.replace('Friday', 'Monday').replace('Tell', 'Ask'));
  });

  test('works on a section and on its draft', async () => {
    const { owner, commenter, sync } = await team();
    const intro = owner.article.add('Intro');
    intro.draft.append(PLAN);
    await sync();
    const theirs = commenter.article.section('intro');
    const first = await theirs.suggest((read) => read.replace('Friday', 'Monday'), { note: 'Later.' });
    const second = await theirs.draft.suggest((read) => `${read}\nThen rest.\n`);
    await intro.suggestions.accept([...second.ids, ...first.ids]);
    expect(intro.draft.get()).toBe(`${PLAN.replace('Friday', 'Monday')}\nThen rest.\n`);
  });

  test('never proposes to undo what others wrote since the read, and marks a clash', async () => {
    const { plan, theirs, sync } = await team();
    const made = await theirs.suggest(async (read) => {
      await plan.rewrite((now) => `Pack.\n\n${now.replace('harbour', 'dock')}`);
      return read.replace('on Friday', 'by next Monday').replace('master', 'pilot');
    });
    await sync();

    expect(made.conflicts).toHaveLength(1);
    expect(plan.suggestions.get().filter(({ conflict }) => conflict)).toMatchObject([
      { passage: { text: 'Tell the dock master.' }, proposed: 'Tell the harbour pilot.' },
    ]);
    await plan.suggestions.accept(made);
    expect(plan.get()).toBe('Pack.\n\nShip by next Monday. Test the ferry first.\n\nTell the harbour pilot.\n');
  });

  test('cuts code into runs of lines, and keeps the hunks beside a conflict', async () => {
    const code = 'def a():\n    return 1\n\ndef b():\n    return 2\n\ndef c():\n    return 3\n';
    const { plan, theirs, sync } = await team(code, 'tides.py');
    const made = await theirs.suggest(async (read) => {
      await plan.rewrite((now) => `import os\n\n${now.replace('return 2', 'return 22')}`);
      return read.replace('return 2', 'return 20').replace('    return 3', '    log()\n    return 30');
    });
    await sync();

    expect(changes(plan)).toContainEqual(['    return 3\n', '    log()\n    return 30\n']);
    await plan.suggestions.accept(made);
    expect(plan.get()).toBe(
      `import os\n\n${code.replace('2', '20').replace('    return 3', '    log()\n    return 30')}`,
    );
  });

  test('the same rewrite twice is suggested once', async () => {
    const { theirs } = await team();
    for (const note of ['First.', 'Again.']) await theirs.suggest((read) => read.replace('Friday', 'Monday'), { note });
    expect(theirs.suggestions.get()).toMatchObject([{ note: 'Again.' }]);
  });

  test('a move that is accepted whole keeps its author and its comments', async () => {
    const [a, b, c] = ['Tides rise twice a day.', 'Boats wait for the flood.', 'Gulls follow every ferry home.'];
    const { plan, theirs } = await team(`${a}\n\n${b}\n\n${c}\n`);
    for (const sentence of [a, c]) plan.comments.add('Really?', sentence);
    await plan.suggestions.accept(await theirs.suggest(() => `${b}\n\n${c}\n\n${a}\n`));

    expect(plan.get()).toBe(`${b}\n\n${c}\n\n${a}\n`);
    expect(plan.blame().filter(({ author, text }) => author !== 'owner' && text.trim())).toEqual([]);
    expect(plan.comments.get().map(({ passage }) => passage?.text)).toEqual([a, c]);
  });

  test('accepting every change, one by one in any order, gives exactly the rewrite', async () => {
    const { owner, commenter } = await team();
    const random = prng.create(16);
    const pieces = ['tide', 'boat ', ' ', ' ', '. ', '\n', '\n\n', '- ', '# ', '🌊', '潮', 'the ', 'Gulls cry. '];
    const some = (most: number) =>
      Array.from({ length: prng.int32(random, 0, most) }, () => prng.oneOf(random, pieces));
    for (let round = 0; round < 60; round++) {
      const before = some(30);
      const after = before.flatMap((piece) => (prng.real53(random) < 0.2 ? some(3) : piece)).join('') + some(1);
      const path = round % 3 ? `${round}.md` : `${round}.ts`;
      await owner.shared.documents.create(path, before.join(''));
      await commenter.refresh();
      const ids = [...(await commenter.shared.document(path).suggest(() => after)).ids];
      const document = owner.shared.document(path);
      while (ids.length > 0) await document.suggestions.accept(ids.splice(prng.int32(random, 0, ids.length - 1), 1));
      expect(document.get(), `round ${round}`).toBe(after);
    }
  });

  test('a rewrite of thousands of words is cut into no more changes than anyone could read', async () => {
    const text = Array.from({ length: 1500 }, (_, nth) => `Boat ${nth} waits at the pier.`).join('\n');
    const { plan, theirs } = await team(text);
    const made = await theirs.suggest((read) => read.replaceAll('waits', 'rests'));
    expect(made.ids).toHaveLength(500);
    await plan.suggestions.accept(made);
    expect(plan.get()).toBe(text.replaceAll('waits', 'rests'));
  });

  test('needs a document that exists, and creates none', async () => {
    const { commenter, owner } = await team();
    for (const me of [commenter, owner]) {
      await expect(me.shared.document('new.md').suggest(() => 'Hi.')).rejects.toMatchObject({ code: 'not_found' });
      const input = { path: 'new.md', base: '', proposed: 'Hi.' };
      await expect(me.call('text.suggest', input)).rejects.toMatchObject({ code: 'not_found' });
    }
    expect(owner.shared.documents.list()).toHaveLength(1);
  });
});

describe('accept', () => {
  test('lands once when two members accept at the same time, or two suggested the same', async () => {
    const { plan, anns, theirs, sync } = await team();
    const id = theirs.suggestions.add({ from: 14, to: 14 }, ' at noon');
    anns.suggestions.add({ from: 14, to: 14 }, ' at noon');
    await sync();
    await Promise.all([plan.suggestions.accept(id), anns.suggestions.accept(id)]);

    expect([plan.get(), plan.suggestions.get()]).toEqual([PLAN.replace('Friday', 'Friday at noon'), []]);
    await expect(plan.suggestions.accept(id)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('is refused for one that was dismissed or replaced meanwhile', async () => {
    const { plan, anns, theirs, sync } = await team();
    const [first, second] = [theirs.suggestions.add('Friday', 'Monday'), theirs.suggestions.add('ferry', 'tug')];
    await sync();
    anns.suggestions.dismiss(first);
    theirs.suggestions.add('ferry', 'raft', { replaces: second });
    await sync();
    for (const id of [first, second])
      await expect(plan.suggestions.accept(id)).rejects.toMatchObject({ code: 'not_found' });
    expect([plan.get(), changes(plan)]).toEqual([PLAN, [['ferry', 'raft']]]);
  });

  test('lands nothing if one passage has changed, unless it is forced', async () => {
    const { plan, theirs, sync } = await team();
    const made = await theirs.suggest((read) => read.replace('Friday', 'Monday').replace('ferry', 'tug'));
    await plan.replace('Friday', 'Sunday');
    await sync();

    expect(plan.suggestions.get().map(({ stale }) => stale)).toEqual([true, false]);
    const refusal = { code: 'conflict', details: { stale: [made.ids[0]] } };
    await expect(plan.suggestions.accept(made)).rejects.toMatchObject(refusal);
    expect(plan.get()).toBe(PLAN.replace('Friday', 'Sunday'));
    await plan.suggestions.accept(made, { force: true });
    expect(plan.get()).toBe(PLAN.replace('Friday', 'Monday').replace('ferry', 'tug'));
  });

  test('an insertion into a sentence that was deleted is stale', async () => {
    const { plan, theirs } = await team();
    const made = await theirs.suggest((read) => read.replace('the ferry', 'the old ferry'));
    await plan.replace(' Test the ferry first.', '');
    await expect(plan.suggestions.accept(made)).rejects.toMatchObject({ code: 'conflict' });
  });

  test('an insertion does not split the word or the line that another went on with', async () => {
    const { plan, anns, sync } = await team('Feed the cat');
    const ids = [' daily', '\n\nThen rest.'].map((words) => anns.suggestions.add({ from: 12, to: 12 }, words));
    await sync();
    plan.append('s, too.');
    await plan.suggestions.accept(ids);
    expect(plan.get()).toBe('Feed the cats daily, too.\n\nThen rest.');
  });

  test('of two that overlap, only one can land', async () => {
    const { plan, anns, theirs, sync } = await team();
    const ids = [theirs.suggestions.add('Friday', 'Monday'), anns.suggestions.add('on Friday', 'today')];
    await sync();
    await expect(plan.suggestions.accept(ids)).rejects.toMatchObject({ code: 'conflict' });
    await plan.suggestions.accept(ids.slice(0, 1));
    await expect(plan.suggestions.accept(ids.slice(1))).rejects.toMatchObject({ code: 'conflict' });
    expect(plan.get()).toBe(PLAN.replace('Friday', 'Monday'));
  });

  test("an editor who alters a suggestion becomes its author, and cannot speak in another's name", async () => {
    const { owner, plan, theirs, sync } = await team();
    const id = theirs.suggestions.add('Friday', 'Monday');
    await sync();
    const name = Object.keys(owner.shared.toJSON().maps).find((map) => map.includes('suggestions')) ?? '';
    const map = owner.shared.map<object>(name);
    map.set(id, { ...map.get(id), proposed: 'Doomsday', author: 'commenter' });
    await plan.suggestions.accept(id);
    expect(plan.blame()).toMatchObject([{ author: 'owner', text: PLAN.replace('Friday', 'Doomsday') }]);
  });
});

describe('history', () => {
  test.each(['commenter', 'ann'])(
    'a revert of %s takes back what one suggested and the other accepted',
    async (who) => {
      const { owner, plan, anns, theirs, sync } = await team();
      const since = owner.revision;
      const made = await theirs.suggest((read) => read.replace('Friday', 'Monday').replace(' first', ''));
      const own = plan.suggestions.add('harbour', 'dock');
      await sync();
      await anns.suggestions.accept([...made.ids, own]);
      await owner.revert(who, since);

      expect(plan.get()).toBe(who === 'ann' ? PLAN : PLAN.replace('harbour', 'dock'));
      expect(plan.suggestions.get().map(({ stale }) => stale)).toEqual(who === 'ann' ? [false, false, false] : []);
    },
  );

  test('a purge erases what suggestions and their notes copied, and keeps the rest acceptable', async () => {
    const { owner, plan, theirs, sync } = await team('The key is hunter2 for now. Ship on Friday.\n');
    await theirs.suggest((read) => read.replace('hunter2', 'hidden').replace('Ship on', 'Ship late on'), {
      note: 'Never print hunter2 here.',
    });
    theirs.suggestions.add('for now', 'hunter2 always');
    await sync();
    await plan.replace('hunter2 ', '');
    await owner.purge('shared');
    await sync();

    expect(JSON.stringify(owner.shared.toJSON())).not.toContain('hunter2');
    expect(plan.suggestions.get()).toMatchObject([
      { note: 'Never print […] here.', author: 'commenter', stale: true },
      { stale: false },
      { proposed: '[…] always', stale: true },
    ]);
    await plan.suggestions.accept(plan.suggestions.get()[1]?.id ?? '');
    expect(plan.get()).toBe('The key is for now. Ship late on Friday.\n');
  });
});
