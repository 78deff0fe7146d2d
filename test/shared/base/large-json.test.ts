import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, writeJson } from '../../../shared/base/large-json.js';
import { atOnce } from '../../../shared/base/slices.js';

const written = (value: unknown) => {
  const pieces: string[] = [];
  atOnce(writeJson(value, (piece) => pieces.push(piece)));
  return pieces;
};

/** Small values, repeated and nested until arrays, objects and strings each take several steps. */
const large = fc
  .tuple(fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: 'binary' }), fc.nat(3))
  .map(([one, text, n]) => {
    const long = `${'x'.repeat(n)}${`${text}😀"\\`.repeat(30_000 / (1 + text.length))}${'😀'.repeat(70_000)}`;
    const wide = Object.fromEntries(
      Array.from({ length: 3000 }, (_, nth) => [`${text},${nth}]`, nth % 50 ? nth : one]),
    );
    return [{ one, wide, none: {}, [long]: [long, [], wide] }, Array.from({ length: 9000 }, (_, nth) => [nth]), one];
  });

test('large JSON is parsed and written as the built-in functions do', () => {
  fc.assert(
    fc.property(large, fc.boolean(), (value, spaced) => {
      const json = JSON.stringify(value);
      expect(written(value).join('') === json).toBe(true);
      expect(JSON.stringify(atOnce(parseJson(spaced ? ` ${JSON.stringify(value, null, 1)}\n` : json))) === json).toBe(
        true,
      );
    }),
    { seed: 1, numRuns: 8 },
  );
});

test('a key named __proto__ stays a key', () => {
  const long = JSON.stringify('x'.repeat(40_000));
  for (const json of [`{"__proto__":{"a":1},"b":${long}}`, `{"__proto__":[${long}]}`]) {
    const parsed = atOnce(parseJson(json));
    expect(Object.getPrototypeOf(parsed)).toBe(Object.prototype);
    expect(JSON.stringify(parsed) === json).toBe(true);
  }
});

test.each([
  '[L,]',
  '[L,,1]',
  '[,L]',
  '[L 1]',
  '[L}',
  '[1,L',
  '{"a":L,}',
  '{"a"L}',
  '{1:L}',
  '{"a":L]',
  '[L]]',
  'L,',
  '[L,"]',
  '[L, ]',
  '{"a":L,"b"}',
])('%s is refused when L is long', (shape) =>
  expect(() => atOnce(parseJson(shape.replace('L', `"${'x'.repeat(40_000)}"`)))).toThrow(SyntaxError),
);
