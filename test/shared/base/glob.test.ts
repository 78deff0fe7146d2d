import { expect, test } from 'vitest';
import { globMatcher } from '../../../shared/base/glob.js';

const PATHS = [
  'plan.md',
  '.env',
  'notes',
  'notes/a.md',
  'notes/b1.txt',
  'notes/old/c.md',
  'app/[id]/x.ts',
  'café/😀.md',
];

test.each([
  ['*.md', ['plan.md']],
  ['*', ['plan.md', '.env', 'notes']],
  ['**', PATHS],
  ['**/*.md', ['plan.md', 'notes/a.md', 'notes/old/c.md', 'café/😀.md']],
  ['./notes/*', ['notes/a.md', 'notes/b1.txt']],
  ['notes/', ['notes/a.md', 'notes/b1.txt', 'notes/old/c.md']],
  ['notes/**', ['notes/a.md', 'notes/b1.txt', 'notes/old/c.md']],
  ['**/old/**', ['notes/old/c.md']],
  ['*/?.md', ['notes/a.md', 'café/😀.md']],
  ['notes/[a-b][0-9].*', ['notes/b1.txt']],
  ['notes/[!a]*', ['notes/b1.txt']],
  ['**/*.{txt,t{s,sx}}', ['notes/b1.txt', 'app/[id]/x.ts']],
  ['app/[id]/x.ts', ['app/[id]/x.ts']],
  ['app/\\[id]/*', ['app/[id]/x.ts']],
  ['cafe\u0301/*', ['café/😀.md']],
  ['plan.md{', []],
  ['[', []],
  ['plan_md', []],
])('%s', (glob, expected) => {
  expect(PATHS.filter(globMatcher(glob))).toEqual(expected);
});

test('patterns that make a regular expression backtrack for hours are simply matched', () => {
  expect(globMatcher(`${'*a'.repeat(100)}b`)('a'.repeat(250))).toBe(false);
  expect(globMatcher(`${'**/a/'.repeat(100)}b`)(`${'a/'.repeat(400)}a`)).toBe(false);
});

test('braces that stand for millions of patterns are refused', () => {
  expect(() => globMatcher('{a,b}'.repeat(30))).toThrow('with its braces written out, it may have 1024 characters');
  expect(() => globMatcher('{,}'.repeat(30))).toThrow('too long');
});
