import { create, uint8Array, uint32 } from 'lib0/prng';
import { expect, test } from 'vitest';
import { atOnce } from '../../../../shared/base/slices.js';
import { apply, compose, diff, fromSent, newBytesIn, toSent } from '../../../../shared/features/langgraph/delta.js';

test('a chain of differences gives every version back, joined or not, and holds little but what is new', () => {
  for (let seed = 1; seed <= 40; seed++) {
    const random = create(seed);
    const repetitive = seed % 4 === 0;
    const some = (length) => (repetitive ? Buffer.alloc(length, uint32(random, 0, 1)) : uint8Array(random, length));
    const first = Buffer.from(some(uint32(random, 0, 30_000)));
    const chain = [];
    let last = first;
    for (let step = 0; step < 20; step++) {
      const [at, cut, added] = [uint32(random, 0, last.length), uint32(random, 0, 500), uint32(random, 0, 500)];
      const next = Buffer.concat([Buffer.of(step), last.subarray(1, at), some(added), last.subarray(at + cut)]);
      const delta = atOnce(fromSent(atOnce(toSent(atOnce(diff(last, next))))));
      expect(next.equals(apply(delta, last)), `seed ${seed}`).toBe(true);
      if (!repetitive) expect(newBytesIn(delta), `seed ${seed}`).toBeLessThan(added + 800);
      chain.push(delta);
      expect(next.equals(apply(atOnce(compose(chain)), first)), `seed ${seed}`).toBe(true);
      last = next;
    }
  }
});
