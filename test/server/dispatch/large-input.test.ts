import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { largeArgument } from '../../../server/dispatch/large-input.js';
import { readJson } from '../../../shared/base/large-json.js';
import { argument } from '../../../shared/base/schema.js';
import { atOnce, sorting, type Work } from '../../../shared/base/slices.js';
import type { Operation } from '../../../shared/protocol/operation.js';
import { REGISTRY_OPERATIONS } from '../../../shared/protocol/operations/table.js';
import { entriesOf, readingEntries } from '../../../shared/state/entries.js';
import { readRuns, TextRuns } from '../../../shared/yjs/character-ids.js';
import { OPERATIONS } from '../../support/operations.js';

const COUNT = 9000;
const many = <T>(make: (nth: number) => T, length = COUNT) => Array.from({ length }, (_, nth) => make(nth));
const keyed = <T>(make: (nth: number) => T) => Object.fromEntries(many((nth) => [`key${nth}`, make(nth)]));
const turn = (nth: number) => ({ role: 'user', content: `${nth}`, extra: nth });
const TABLE: Record<string, Operation> = { ...OPERATIONS, ...REGISTRY_OPERATIONS };

/** What some work gives or throws, and how often it could have paused. `between` runs in each pause. */
function follow<T>(work: Work<T>, between = () => {}) {
  for (let pauses = 0; ; pauses++, between()) {
    try {
      const step = work.next();
      if (step.done) return { value: step.value, pauses };
    } catch (error) {
      return { error, pauses };
    }
  }
}

function check(name: string, input: object) {
  const { input: schema } = TABLE[name] as Operation;
  const sliced = follow(largeArgument(schema, atOnce(readJson(JSON.stringify(input))), 'run'));
  return { sliced, whole: () => argument(schema, input, 'run') };
}

test.each<[string, object]>([
  ['map.set', { name: 'm', entries: keyed((nth) => ({ nth })) }],
  ['conversation.append', { messages: many(turn) }],
  ['conversation.append', { messages: [{ role: 'user', content: many((nth) => ({ type: 'text', text: `${nth}` })) }] }],
  ['message.send', { to: many((nth) => `member${nth}`), content: 1 }],
  ['workspace.batch', { steps: [{ operation: 'map.set', input: { name: 'm', entries: keyed(Number) } }] }],
  ['workspace.create', { name: 'w', state: { maps: { m: keyed(Number) }, lists: { l: many(Number) } } }],
])('a wide input of %s is checked member by member, with the same result', (name, input) => {
  const { sliced, whole } = check(name, input);
  expect(sliced.value).toEqual(whole());
  expect(sliced.pauses).toBeGreaterThan(COUNT);
});

test.each<[string, object, string]>([
  ['inbox.markRead', { ids: many((nth) => (nth < 3 ? 'id' : nth)) }, 'ids[3]'],
  ['conversation.append', { messages: many((nth) => (nth < 3 ? turn(nth) : { role: 'user' })) }, 'messages[3].content'],
  ['conversation.append', { messages: many(turn, 10_001) }, 'listLength'],
  ['map.set', { name: 'm', entries: { ['k'.repeat(2000)]: 1, ...keyed(Number) } }, 'keyLength'],
  ['map.set', { name: 'm', entries: keyed(Number), partiton: 'shared' }, 'Unrecognized key'],
  ['map.set', { name: 'm', entries: many(Number) }, 'expected an object'],
  ['workspace.create', { name: 'w', state: { counters: keyed(String) } }, 'state.counters.key0'],
])('a wide input of %s is refused at its first fault, in the same words', (name, input, words) => {
  const { sliced, whole } = check(name, input);
  expect(sliced.error).toMatchObject({ code: 'invalid_input', message: expect.stringContaining(words) });
  expect(whole).toThrow((sliced.error as Error).message);
  expect(sliced.pauses).toBeLessThan(10);
});

test('a rule about a whole input still holds when the input is wide', () => {
  const { sliced, whole } = check('message.send', { to: many((nth) => `member${nth}`), everyone: true, content: 1 });
  expect(sliced.error).toMatchObject({ code: 'invalid_input' });
  expect(whole).toThrow((sliced.error as Error).message);
});

test('sorting in slices is stable, like sorting at once', () => {
  fc.assert(
    fc.property(fc.nat(20_000), fc.integer({ min: 1, max: 5000 }), (length, kinds) => {
      const items = many((nth) => ({ nth, key: (nth * 7919) % kinds }), length);
      const compare = (a: { key: number }, b: { key: number }) => a.key - b.key;
      const order = (sorted: typeof items) => sorted.map(({ nth }) => nth).join();
      expect(order(atOnce(sorting(items, compare)))).toBe(order(items.toSorted(compare)));
    }),
    { seed: 1, numRuns: 10 },
  );
});

test('a map that is read at once during the pauses of another reading gives both the same entries', () => {
  const doc = Object.assign(new Y.Doc(), { clientID: 1 });
  const map = doc.getMap('map:m');
  for (const value of [1, 2]) {
    doc.transact(() => many((nth) => map.set(`1:${nth}`, `[${value},${value}]`), 2000));
    const isWhole = (entries = entriesOf(map)) => entries.filter((entry) => entry.value === value).length === 2000;
    const { value: entries = [], pauses } = follow(readingEntries(map), () => expect(isWhole()).toBe(true));
    expect([isWhole(entries), pauses > 1]).toEqual([true, true]);
  }
});

test('the runs of a text are right even if Yjs joins its items during a pause', () => {
  const doc = Object.assign(new Y.Doc(), { clientID: 1 });
  const root = doc.getText('text');
  const text = many(String, 400).join('');
  root.insert(0, text);
  const splitting = new Y.Transaction(doc, null, true);
  for (let clock = 1; clock < text.length; clock++) Y.getItemCleanStart(splitting, Y.createID(1, clock));
  const { value, pauses } = follow(readRuns(root), () =>
    doc.transact((joining) => joining._mergeStructs.push(...splitting._mergeStructs.splice(0))),
  );
  expect([pauses, doc.store.clients.get(1)?.length]).toEqual([1, 1]);
  const runs = value && new TextRuns(value);
  expect(runs?.text).toBe(text);
  expect(many((index) => runs?.idAt(index)?.clock, text.length)).toEqual(many(Number, text.length));
});
