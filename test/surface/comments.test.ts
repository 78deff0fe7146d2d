import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { tooltips } from './types.js';

test('every method and property of a public class or interface has a comment in the built declarations', () => {
  const all = tooltips(fileURLToPath(new URL('../..', import.meta.url)));

  // A member of its own, one from a part, one of a type that is not exported, and one of another entry point.
  expect(all.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['Replica.saved', 'Replica.checkpoint', 'ForkOptions.at', 'ServerOptions.port']),
  );
  expect(all.filter(({ comment }) => comment.trim() === '').map(({ name }) => name)).toEqual([]);
});
