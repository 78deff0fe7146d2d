import fc from 'fast-check';
import { expect, test } from 'vitest';
import { INPUT_LIMITS } from '../../../shared/base/limits.js';
import { conditionInHeader, conditionSchema } from '../../../shared/protocol/condition.js';
import { conditionHeader, conditionOf } from '../../../shared/protocol/given-condition.js';
import { within } from '../../../shared/protocol/paths.js';

test('a client sends exactly the conditions that the server takes', () => {
  const revision = fc.oneof({ weight: 3, arbitrary: fc.nat() }, fc.constantFrom(-1, 0.5, 2 ** 53, NaN, '1', null));
  const path = fc.constantFrom('shared', 'shared:a,b/c', 'team/x:y', 'private/me', 'team/', 'notes', '', 7, undefined);
  const long = fc.nat(1).map((more) => Array(INPUT_LIMITS.listLength + more).fill('shared'));
  const reads = fc.oneof(fc.array(path, { maxLength: 2 }), long, fc.constantFrom(undefined, null, 'shared'));
  const given = fc.oneof(revision, fc.record({ revision, reads, text: fc.string() }), fc.array(fc.nat()));

  fc.assert(
    fc.property(given, (value) => {
      const { data } = conditionSchema.safeParse(typeof value === 'number' ? { revision: value } : value);
      if (!data) return void expect(() => conditionOf(value)).toThrow(/Cannot tell what was read/);
      expect(conditionOf(value)).toEqual(data);
      expect(conditionInHeader(conditionHeader(data))).toEqual(data);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test('a path lies under its partition and its name, and not under a name that only begins like them', () => {
  const paths = ['team/a', 'team/a:x', 'team/ab', 'team/ab:x', 'shared:prefs/tone', 'shared:prefs2', 'shared'];
  expect(paths.filter(within(['team/a', 'shared:prefs']))).toEqual(['team/a', 'team/a:x', 'shared:prefs/tone']);
});
