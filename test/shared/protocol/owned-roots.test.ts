import { expect, test } from 'vitest';
import { ANNOTATION_KINDS } from '../../../shared/annotations/kinds.js';
import { addressOf } from '../../../shared/base/roots.js';
import { OWNED_ROOTS } from '../../../shared/features/index.js';
import { OwnedRoots } from '../../../shared/protocol/owned-roots.js';

test('a root is owned only under its exact kind and name, and in its own partitions', () => {
  const roots = new OwnedRoots([
    {},
    { roots: [{ in: 'private', root: 'map:plans', bookkeeping: true }] },
    { roots: [{ in: 'any', root: /^text:page\/\w+$/, ownView: true }] },
  ]);
  const treatment = (partition: string, root: string) => [
    roots.isBuiltIn(partition, addressOf(root)),
    roots.isBookkeeping(partition, addressOf(root)),
  ];
  expect(treatment('private/ann', 'map:plans')).toEqual([true, true]);
  expect(treatment('team/red', 'text:page/one')).toEqual([true, false]);
  expect(treatment('private/ann', 'value:plans')).toEqual([false, false]);
  expect(treatment('team/private', 'map:plans')).toEqual([false, false]);
  expect(treatment('shared', 'text:page/one/more')).toEqual([false, false]);
});

test('the article declares every kind of annotation of a draft, a removed one too', () => {
  const declared = [
    ['shared', 'list:article/intro~2/comments'],
    ['shared', 'map:article/intro~2/resolved'],
    ['shared', 'map:article/intro~2/suggestions'],
    ['ledger', 'list:versions/intro~2'],
    ['ledger', 'list:approvals/intro~2'],
  ].map(([partition = '', root = '']) => OWNED_ROOTS.annotationsIn(partition, root));
  expect(declared).toEqual(Object.keys(ANNOTATION_KINDS).map((kind) => ({ kind, text: 'article/intro~2/draft' })));
  expect(OWNED_ROOTS.annotationsIn('shared', 'list:versions/intro')).toBeUndefined();
  expect(OWNED_ROOTS.annotationsIn('shared', 'map:article/intro/comments')).toBeUndefined();
});

test('no feature declares a kind of annotation that a purge would not know', () => {
  const kinds = OWNED_ROOTS.all.flatMap(({ annotations }) => annotations?.kind ?? []);
  expect(Object.keys(ANNOTATION_KINDS)).toEqual(expect.arrayContaining(kinds));
});
