import { describe, expect, test } from 'vitest';
import { settle, workspaceWith } from '../../support/world.js';

const SHORT = '## Adults\nTake with food.';
const LONG = '## Children\nAsk a doctor first.\nHalve the dose.\nKeep it cold.\nShake it well.\nUse the spoon.';
const TOKENS = ['\n', 'Never ', 'at', ' ', 'ni', 'ght.\n', 'Ever.'];
const CUTS = [1, 2, 3, 4, 5, 6];

// Of two sections that change places, the shorter is the one that is written again.
describe.each([
  ['is moved', LONG, SHORT],
  ['has another moved behind it', SHORT, LONG],
])('a stream goes on in one piece when its section %s', (_name, first, last) => {
  const wanted = `${last}${TOKENS.join('')}\n\n${first}`;
  const swap = (text: string) => `${text.slice(first.length).trim()}\n\n${first}`;
  async function begin() {
    const { world, ann } = await workspaceWith('ann', 'bob');
    const { replica: bob, offline, online } = await world.joinThroughRelay('bob');
    const text = ann.shared.text('t');
    text.append(`${first}\n\n${last}`);
    await settle(ann, bob);
    return { ann, bob, text, offline, online };
  }

  test.each(CUTS)('in the library, after %i tokens', async (cut) => {
    const { ann, bob, text } = await begin();
    async function* tokens() {
      yield* TOKENS.slice(0, cut);
      await settle(ann, bob);
      await text.rewrite(swap);
      await settle(ann, bob);
      yield* TOKENS.slice(cut);
    }
    await bob.shared.text('t').stream(tokens());
    await settle(ann, bob);
    expect(text.get()).toBe(wanted);
  });

  test.each(CUTS)('with a token on its way, after %i', async (cut) => {
    const { ann, bob, text, offline, online } = await begin();
    async function* tokens() {
      yield* TOKENS.slice(0, cut);
      await settle(ann, bob);
      await offline();
      yield* TOKENS.slice(cut, cut + 1);
      await text.rewrite(swap);
      await online();
      await settle(ann, bob);
      yield* TOKENS.slice(cut + 1);
    }
    await bob.shared.text('t').stream(tokens());
    await settle(ann, bob);
    expect(text.get().replace(/\n{3}/, '\n\n')).toBe(wanted);
  });

  test.each(CUTS)('through text.stream, after %i tokens', async (cut) => {
    const { ann, bob, text } = await begin();
    let anchor: string | undefined;
    for (const [nth, token] of TOKENS.entries()) {
      await settle(ann, bob);
      if (nth === cut) await text.rewrite(swap);
      ({ anchor } = await bob.call('text.stream', { name: 't', text: token, anchor }));
    }
    await settle(ann, bob);
    expect(text.get()).toBe(wanted);
  });
});
