import fc from 'fast-check';

/** `COSLATE_FUZZ_SEED` and `COSLATE_FUZZ_SCALE` give other and longer runs. */
export const seeded = (runs: number) => ({
  seed: Number(process.env.COSLATE_FUZZ_SEED ?? 1),
  numRuns: runs * Number(process.env.COSLATE_FUZZ_SCALE ?? 1),
  // The server keeps its state between runs, so a shrunk case would meet another one.
  endOnFailure: true,
});

/** Bytes that mean something as lengths and tags: the edges of a varint, and numbers beyond 32 and 53 bits. */
const SPLINTERS = [
  [0],
  [1],
  [0x7f],
  [0x80],
  [0xff],
  [0xff, 0xff, 0xff, 0xff, 0x0f],
  [...Array(7).fill(0xff), 0x0f],
  Array(12).fill(0xff),
];

const splice = fc.record({
  at: fc.noBias(fc.nat()),
  remove: fc.constantFrom(0, 1, 1, 1, 1, 2, 8, Infinity),
  insert: fc.oneof(
    fc.constantFrom([], ...SPLINTERS),
    fc.nat(255).map((byte) => [byte]),
    fc.nat(12).map((byte) => [byte]),
  ),
});

/** A function that damages bytes in a few places. */
export const mangling = fc.array(splice, { minLength: 1, maxLength: 3 }).map((splices) =>
  Object.assign(
    (valid: Uint8Array) => {
      const bytes = [...valid];
      for (const { at, remove, insert } of splices) bytes.splice(at % (bytes.length + 1), remove, ...insert);
      return Uint8Array.from(bytes);
    },
    { toString: () => JSON.stringify(splices) },
  ),
);

export const AWKWARD_TEXTS = [
  '',
  ' ',
  '__proto__',
  'constructor',
  'toString',
  '\0',
  '\ud83d',
  '😀',
  '../..',
  '"\'\\',
  '*',
  '@admin',
  'a/b',
  '0',
  'x'.repeat(1025),
];
const AWKWARD_NUMBERS = [0, -1, 1, 2, 0.5, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 1e308];

export const awkwardJson = fc.oneof(
  fc.constantFrom<unknown>(
    null,
    true,
    [],
    {},
    [[]],
    [null],
    JSON.parse('{"__proto__":{"x":1}}'),
    { toString: 0 },
    ...AWKWARD_TEXTS,
    ...AWKWARD_NUMBERS,
  ),
  fc.jsonValue({ maxDepth: 2 }),
);

/** A function that replaces or removes one part of a JSON value, at any depth. */
export const reshaping = fc.tuple(fc.noBias(fc.nat()), fc.option(awkwardJson, { nil: undefined })).map(([at, part]) =>
  Object.assign(
    (valid: unknown) => {
      let count = 0;
      JSON.stringify(valid, (_key, value) => (count++ < 0 ? undefined : value));
      let index = 0;
      return JSON.stringify(valid, (_key, value) => (index++ === at % count ? part : value)) ?? '';
    },
    { toString: () => JSON.stringify([at, part]) },
  ),
);
