import * as prng from 'lib0/prng';
import { expect, test } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { settle, workspaceWith } from '../../support/world.js';

/** A section of the text. Every one has the same last sentence, so only its place tells them apart. */
interface Part {
  readonly name: string;
  figure: number;
}

const NAMES = ['Adults', 'Children', 'Infants', 'Dogs', 'Cats'];
const SHARED_LINE = 'Take it with food.';
const print = ({ name, figure }: Part) =>
  `## ${name}\n\nThe dose for ${name.toLowerCase()} is ${figure} mg in the morning. ${SHARED_LINE}`;
const printAll = (parts: readonly Part[]) => parts.map(print).join('\n\n');
const sectionOf = (replica: Replica) => replica.article.section('doses');

function moveOne(random: prng.PRNG, parts: Part[]) {
  const moved = parts.splice(prng.int32(random, 0, parts.length - 1), 1);
  parts.splice(prng.int32(random, 0, parts.length), 0, ...moved);
}

/** Ann writes the text, and comments on each section's last sentence. */
async function annotated() {
  const members = await workspaceWith('owner', 'ann', 'bob', 'agent');
  const { owner, ann, bob, agent } = members;
  const parts: Part[] = NAMES.map((name) => ({ name, figure: 10 }));
  const { draft, feedback } = ann.article.add('Doses');
  draft.append(printAll(parts));
  const rangeIn = (text: string, name: string) => {
    const from = text.indexOf(SHARED_LINE, text.indexOf(`## ${name}`));
    return { from, to: from + SHARED_LINE.length };
  };
  for (const name of NAMES) feedback.add(name, rangeIn(draft.get(), name));
  await settle(owner, ann, bob, agent);
  return {
    ...members,
    parts,
    async write(writer: Replica, wanted: readonly Part[]) {
      await writer.refresh();
      await sectionOf(writer).draft.rewrite(() => printAll(wanted));
    },
    async expectText(wanted: readonly Part[]) {
      await owner.refresh();
      const text = printAll(wanted);
      const { draft, feedback } = sectionOf(owner);
      expect(draft.get()).toBe(text);
      expect(feedback.get()).toMatchObject(
        NAMES.map((name) => ({ comments: [{ author: 'ann', text: name }], passage: rangeIn(text, name) })),
      );
      const byOthers = draft.blame().flatMap((span) => (span.author === 'ann' ? [] : span.text));
      expect(byOthers.join('')).toMatch(/^[\d\s]*$/);
    },
  };
}

test.each([1, 2, 3])(
  'comments and authors stay on their words through moves, restores and purges (%i)',
  async (seed) => {
    const random = prng.create(seed);
    const { owner, agent, write, expectText, ...start } = await annotated();
    let { parts } = start;
    let past: { revision: number; parts: Part[] }[] = [];
    for (let step = 1; step <= 25; step++) {
      const choice = prng.int32(random, 0, 9);
      if (choice === 0) {
        await owner.purge('shared');
        past = [];
      } else if (choice <= 2 && past.length > 0) {
        const then = prng.oneOf(random, past);
        await owner.restore(then.revision);
        parts = structuredClone(then.parts);
      } else {
        if (prng.bool(random)) prng.oneOf(random, parts).figure = 10 + step;
        moveOne(random, parts);
        await write(agent, parts);
      }
      await expectText(parts);
      past.push({ revision: await owner.refresh(), parts: structuredClone(parts) });
    }
  },
);

test.each([1, 2, 3, 4, 5, 6])(
  "a revert undoes one member's moves or edits, and keeps the other's (%i)",
  async (seed) => {
    const random = prng.create(seed);
    const { owner, bob, agent, parts, write, expectText } = await annotated();
    await owner.checkpoint('start');
    for (let step = 1; step <= 10; step++) {
      const moves = prng.bool(random);
      if (moves) moveOne(random, parts);
      else prng.oneOf(random, parts).figure = 10 + step;
      await write(moves ? agent : bob, parts);
    }

    await owner.revert(seed % 2 ? 'agent' : 'bob', 'start');

    await expectText(
      seed % 2
        ? parts.toSorted((a, b) => NAMES.indexOf(a.name) - NAMES.indexOf(b.name))
        : parts.map(({ name }) => ({ name, figure: 10 })),
    );
  },
);
