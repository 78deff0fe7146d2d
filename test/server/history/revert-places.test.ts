import * as prng from 'lib0/prng';
import { describe, expect, test } from 'vitest';
import { settle, workspaceWith } from '../../support/world.js';

const SAFE = '## Safe\n- Rice\n- Oats\n- Corn';
const NEVER = '## Never eat\n- Peanuts\n- Shrimp';
const FOODS = `${SAFE}\n\n${NEVER}`;
const swap = (text: string) => text.split('\n\n').reverse().join('\n\n');
const adding = (after: string, more: string) => (text: string) => text.replace(after, after + more);

/** A text with a checkpoint, which Bob and an agent change. */
async function starting(content: string) {
  const { owner, bob, agent } = await workspaceWith('owner', 'bob', 'agent');
  const members = { bob, agent };
  const text = owner.shared.text('t');
  text.append(content);
  await settle(owner, bob, agent);
  await owner.checkpoint('start');
  return {
    text,
    async write(name: keyof typeof members, change: (text: string) => string, way = 'rewrite') {
      const own = members[name].shared.text('t');
      const [old, now] = [own.get(), change(own.get())];
      const index = [...old].findIndex((character, at) => character !== now[at]);
      const from = index < 0 ? old.length : index;
      if (way === 'rewrite') await own.rewrite(() => now);
      else own.splice(from, 0, now.slice(from, from + now.length - old.length));
      await settle(owner, bob, agent);
    },
    async revert(name: keyof typeof members = 'agent') {
      await owner.revert(name, 'start');
      return text.get();
    },
  };
}

describe.each(['rewrite', 'typing'])('what another member added by %s stays in its section', (way) => {
  const cases = ['Corn', 'Peanuts', 'Shrimp'].flatMap((after) => ['\n- Sesame', ', raw'].map((more) => [after, more]));

  test.each(cases)('when a swap is reverted (%s, %j)', async (after, more) => {
    const { write, revert } = await starting(FOODS);
    await write('agent', swap);
    await write('bob', adding(after, more), way);
    const wanted = adding(after, more)(FOODS);
    expect([await revert(), await revert()]).toEqual([wanted, wanted]);
  });

  test.each(['\n- Beans', ', boiled'])('when the next section comes back (%j)', async (more) => {
    const { write, revert } = await starting(FOODS);
    await write('agent', () => SAFE);
    await write('bob', adding('Corn', more), way);
    expect(await revert()).toBe(adding('Corn', more)(FOODS));
  });
});

test.each(['\n- Rice', '\n- Corn', '\n- Peanuts', '\n- Shrimp'])(
  'a deleted line comes back to its section, which another member has moved (%j)',
  async (line) => {
    const { write, revert } = await starting(FOODS);
    await write('agent', (text) => text.replace(line, ''));
    await write('bob', swap);
    expect(await revert()).toBe(swap(FOODS));
  },
);

describe("what holds another member's line stays", () => {
  test.each([
    ['a heading', '\n## Never eat\n- Peanuts\n', '- Sesame\n', '\n## Never eat\n- Sesame\n'],
    ['a list item', '- Nuts\n  - Cashews\n', '  - Pecans\n', '- Nuts\n  - Pecans\n'],
    ['the head of a table', '\n| A |\n| - |\n| 1 |\n', '| 2 |\n', '\n| A |\n| - |\n| 2 |\n'],
  ])('if it is %s', async (_name, first, second, kept) => {
    const { text, write, revert } = await starting(`${SAFE}\n`);
    await write('agent', (now) => now + first);
    await write('bob', (now) => now + second);
    expect([await revert(), await revert()]).toEqual([`${SAFE}\n${kept}`, `${SAFE}\n${kept}`]);
    expect(text.blame().map(({ author }) => author)).toEqual(['owner', 'agent', 'bob']);
  });

  test('unless it was put above the line afterwards', async () => {
    const { write, revert } = await starting(SAFE);
    await write('bob', adding('Corn', '\n- Beans'));
    await write('agent', adding('Corn', '\n\n## Never eat'));
    expect(await revert()).toBe(`${SAFE}\n- Beans`);
  });
});

const SEEDS = Array.from({ length: 24 }, (_, seed) => seed);

test.each(SEEDS)('a revert leaves every line of the others in its section (%i)', async (seed) => {
  const random = prng.create(seed + 1);
  const [joint, end] = [prng.oneOf(random, ['\n', '\n\n', '\n- ']), prng.oneOf(random, ['', '\n'])];
  const reverted = prng.oneOf(random, ['agent', 'bob'] as const);
  const line = (words: string) => ({ words, added: false, deleted: false });
  const first = ['Adults', 'Children', 'Cats', 'Dogs'].map((name) => ({
    name,
    lines: [`${name} get one.`, 'Take with food.', 'Keep cold.'].map(line),
  }));
  const order = [...first];
  const print = (sections: typeof first, shows: (one: ReturnType<typeof line>) => boolean) =>
    sections
      .map(({ name, lines }) => [`## ${name}`, ...lines.filter(shows).map(({ words }) => words)].join(joint))
      .join('\n\n') + end;
  const present = () => print(order, ({ deleted }) => !deleted);
  const { write, revert } = await starting(present());

  // The agent moves sections, and Bob adds and deletes lines.
  const changed = new Set<unknown>();
  for (let step = 0; step < 6; step++) {
    const { lines } = prng.oneOf(random, first);
    const moves = prng.bool(random);
    if (moves) order.splice(prng.int32(random, 0, 3), 0, ...order.splice(prng.int32(random, 0, 3), 1));
    else if (prng.bool(random) && !changed.has(lines)) prng.oneOf(random, lines).deleted = true;
    else lines.splice(prng.oneOf(random, [0, 1, 9, 9]), 0, { ...line(`Note ${step} is new.`), added: true });
    if (!moves) changed.add(lines);
    await write(moves ? 'agent' : 'bob', present);
  }

  expect(await revert(reverted)).toBe(
    reverted === 'agent' ? print(first, ({ deleted }) => !deleted) : print(order, ({ added }) => !added),
  );
});
