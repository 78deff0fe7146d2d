import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { errorsOf, offlineTeam } from '../../support/offline-team.js';
import { settle } from '../../support/world.js';

const NAMES = ['a', 'b', 'c'] as const;
const NETWORK = ['cut', 'deafen', 'mend', 'mend', 'sync', 'sync', 'sync'] as const;

type Edit = (me: Replica, n: number, tag: string) => unknown;

/** Makes seeded edits on three real replicas whose connections come and go, then brings them together. */
async function play(seed: number, edits: Record<string, Edit>) {
  const team = await offlineTeam([...NAMES]);
  const replicas = NAMES.map((name) => team[name]);
  const errors = replicas.map(errorsOf);
  const step = fc.tuple(
    fc.constantFrom(...NAMES),
    fc.oneof(fc.constantFrom(...NETWORK), { weight: 3, arbitrary: fc.constantFrom(...Object.keys(edits)) }),
    fc.nat(999),
  );
  const pending: unknown[] = [];
  const troubled = new Set<string>();
  const mend = async (name: (typeof NAMES)[number]) => {
    if (!troubled.delete(name)) return;
    // A connection that has lost bytes cannot go on.
    await team.links[name].offline();
    await team.links[name].online();
  };
  for (const [index, [name, action, n]] of fc.sample(step, { seed, numRuns: 200, unbiased: true }).entries()) {
    const { replica, relay } = team.links[name];
    if (action === 'cut' || action === 'deafen') {
      if (!troubled.has(name)) relay[action]();
      troubled.add(name);
    } else if (action === 'mend') await mend(name);
    else if (action === 'sync') await (troubled.has(name) ? undefined : replica.refresh());
    else pending.push(edits[action]?.(replica, n, `${name}${index}`));
  }
  await Promise.all([...NAMES.map(mend), ...pending]);
  await settle(...replicas);
  // Nothing is refused. A writer only hears of its own words that went into a section which was removed meanwhile.
  for (const [index, name] of NAMES.entries()) {
    const ownWords = expect.stringMatching(new RegExp(String.raw`^(<${name}\d+>\n?)+$`));
    for (const error of errors[index] ?? [])
      expect(error).toMatchObject({ code: 'not_found', details: { deleted: expect.any(String), text: ownWords } });
  }
  await team.world.restart();
  const fresh = await team.world.join('a');
  return { replicas, fresh, stored: await team.world.workspace.read() };
}

test.each([1, 2, 3])('every kind of handle converges and loses nothing (seed %i)', async (seed) => {
  let [sum, updates] = [0, 0];
  const pushed: string[] = [];
  const streamed: string[] = [];
  const { replicas, fresh, stored } = await play(seed, {
    set: (me, n, tag) => (n % 4 ? me.shared.value('v').set(tag) : me.shared.value('v').delete()),
    entry: (me, n, tag) => (n % 9 ? me.shared.map('m').set(`k${n % 3}`, { tag }) : me.shared.map('m').clear()),
    float: (me, n) => (n % 5 ? me.shared.counter('float').add(n / 7 - 50) : me.shared.counter('float').reset()),
    add(me, n, tag) {
      sum += n + 1;
      pushed.push(tag);
      me.transact(() => {
        me.shared.counter('sum').add(n + 1);
        me.shared.list('log').push(tag);
      });
    },
    list(me, n, tag) {
      me.shared.list('l').push(tag, n);
      me.shared.list('l').remove((_, index) => index % 7 === n % 7);
    },
    splice(me, n, tag) {
      const text = me.shared.text('t');
      text.splice(n % (text.get().length + 1), n % 4, `😀${tag}😁. `);
    },
    rewrite: (me, _, tag) => me.shared.text('t').rewrite((read) => `${read.replace('😀', '😂')} And ${tag}.`),
    stream(me, _, tag) {
      streamed.push(`<${tag}😀>`);
      return me.shared.text('streams').stream(`<${tag}😀>`.split(''));
    },
    update(me) {
      updates++;
      return me.shared.value<number>('updates').update((old = 0) => old + 1);
    },
  });

  const conflictsOf = ({ shared }: Replica) => [
    shared.value('v').conflicts(),
    ...['k0', 'k1', 'k2'].map((key) => shared.map('m').conflicts(key)),
    shared.list('log').entries(),
  ];
  for (const me of [...replicas, fresh]) {
    expect(me.shared.toJSON()).toEqual(stored);
    expect(conflictsOf(me)).toEqual(conflictsOf(fresh));
  }
  expect([stored.counters.sum, stored.values.updates]).toEqual([sum, updates]);
  expect(stored.lists.log?.toSorted()).toEqual(pushed.toSorted());
  for (const { value, author } of fresh.shared.list<string>('log').entries()) expect(author).toBe(value[0]);
  expect(stored.texts.streams?.split(/(?<=>)/).sort()).toEqual(streamed.sort());
  expect(stored.texts.t).toMatch(/^[^\p{Surrogate}\ufffd]+$/u);
});

test.each([4, 5, 6])('the outline converges, with each section once (seed %i)', async (seed) => {
  const pick = (me: Replica, n: number) => me.article.sections[n % me.article.sections.length];
  const { replicas, fresh } = await play(seed, {
    add: (me, n) => me.article.add(`Part ${n % 8}`, { before: pick(me, n >> 3)?.id }),
    append: (me, n) => me.article.add(`Part ${n % 8}`),
    move(me, n) {
      const [section, after] = [pick(me, n), pick(me, n >> 4)];
      if (!section || !after || section.id === after.id) return;
      const others = me.article.sections.map(({ id }) => id).filter((id) => id !== section.id);
      section.move({ after: after.id });
      expect(me.article.sections.map(({ id }) => id)).toEqual(
        others.toSpliced(others.indexOf(after.id) + 1, 0, section.id),
      );
    },
    remove: (me, n) => n % 2 && pick(me, n >> 1)?.remove(),
    rename: (me, n, tag) => pick(me, n)?.rename(tag),
    research: (me, n) => pick(me, n)?.addSnippet({ source: 's', content: `${n % 4}` }),
    comment(me, n, tag) {
      pick(me, n)?.draft.append(`<${tag}>`);
      pick(me, n)?.feedback.add(tag, `<${tag}>`);
    },
  });

  const { sections } = fresh.article.toJSON();
  for (const me of replicas) expect(me.article.toJSON()).toEqual(fresh.article.toJSON());
  expect(new Set(sections.map(({ id }) => id)).size).toBe(sections.length);
  expect(sections.length).toBeGreaterThan(0);
  for (const { quote, passage } of sections.flatMap(({ feedback }) => feedback)) expect(passage?.text).toBe(quote);
  expect(fresh.article.problems()).toEqual([]);
});
