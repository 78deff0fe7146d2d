import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { z } from 'zod';
import type { ChatMessage, Replica } from '../../../client/index.js';
import { atOnce, type Work } from '../../../shared/base/slices.js';
import { scanningList, type Use } from '../../../shared/state/elements.js';
import { entriesOf, readingEntries } from '../../../shared/state/entries.js';
import { scanningRegisters, writeRegister } from '../../../shared/state/register.js';
import { settle, workspaceWith } from '../../support/world.js';

const KEYS = ['__proto__', 'constructor', '1', '10', 'a:b', ...'abcdefghijklmnopqrstuvwxyz'];
const key = fc.constantFrom(...KEYS);

test('the entries of a map are those of a full scan, after any writes, merges and foreign slots', () => {
  const action = fc.constantFrom('set', 'set', 'delete', 'merge', 'foreign', 'erase');
  const step = fc.record({ who: fc.nat(2), from: fc.nat(2), action, key, value: fc.nat(3), read: fc.boolean() });
  const scanned = (map: Y.Map<unknown>) =>
    [...atOnce(scanningRegisters(map, true)).winners]
      .flatMap(([key, { value, id }]) => (value === undefined ? [] : { key, value, client: id.client }))
      .sort((a, b) => (a.key < b.key ? -1 : 1));

  fc.assert(
    fc.property(fc.array(step, { minLength: 60, maxLength: 120 }), (steps) => {
      const docs = [1, 2, 3].map((clientID) => Object.assign(new Y.Doc({ guid: 'test' }), { clientID }));
      for (const { who, from, action, key, value, read } of steps) {
        const [doc, other] = [docs[who], docs[from]] as [Y.Doc, Y.Doc];
        const map = doc.getMap('map:m');
        const compare = () => read && expect(entriesOf(map)).toEqual(scanned(map));
        doc.transact(() => {
          if (action === 'merge') Y.applyUpdate(doc, Y.encodeStateAsUpdate(other, Y.encodeStateVector(doc)));
          else if (action === 'foreign') map.set(`${other.clientID}:${key}`, value ? `[9,${value}]` : 'no JSON');
          else if (action === 'erase') map.delete([...map.keys()].at(-value) ?? '');
          else writeRegister({ map, key }, doc.clientID, action === 'set' ? `${value}` : undefined);
          compare();
        });
        compare();
      }
    }),
    { seed: 9, numRuns: 100 },
  );
});

describe.each([
  {
    kind: 'list',
    write: (doc: Y.Doc, nth: number) => doc.getArray('list:l').push([`${nth}`]),
    *read(doc: Y.Doc, use: Use): Work<readonly { value: unknown }[]> {
      return (yield* scanningList(doc.getArray('list:l'), use)).elements;
    },
  },
  {
    kind: 'map',
    write: (doc: Y.Doc, nth: number) =>
      writeRegister({ map: doc.getMap('map:m'), key: `${nth}`.padStart(6, '0') }, doc.clientID, `${nth}`),
    read: (doc: Y.Doc, use: Use): Work<readonly { value: unknown }[]> => readingEntries(doc.getMap('map:m'), use),
  },
])('the reading of a $kind', ({ write, read }) => {
  const values = (items: readonly { value: unknown }[]) => items.map(({ value }) => value);
  const upTo = (count: number) => [...Array(count).keys()];

  test('is updated in place while it is only borrowed', () => {
    const doc = new Y.Doc();
    write(doc, 0);
    atOnce(read(doc, 'keep'));
    write(doc, 1);
    const borrowed = atOnce(read(doc, 'borrow'));
    write(doc, 2);
    expect(atOnce(read(doc, 'borrow'))).toBe(borrowed);
    expect(values(borrowed)).toEqual([0, 1, 2]);
  });

  test('never changes once it is kept, though other readings run during its pauses', () => {
    const use = fc.constantFrom<Use>('keep', 'borrow');
    const round = fc.record({ writes: fc.constantFrom(0, 1, 2, 40, 300), outer: use, inner: fc.option(use) });
    fc.assert(
      fc.property(fc.array(round, { minLength: 4, maxLength: 8 }), (rounds) => {
        const doc = new Y.Doc({ guid: 'test' });
        const kept: [items: readonly { value: unknown }[], count: number][] = [];
        let count = 0;
        const check = (use: Use, items: readonly { value: unknown }[]) => {
          expect(values(items)).toEqual(upTo(count));
          if (use === 'keep') kept.push([items, count]);
        };
        for (const { writes, outer, inner } of rounds) {
          // Writing the last keys again makes a map's reading pause, though few of them change.
          if (doc.share.has('map:m')) for (const nth of upTo(count).slice(-300)) write(doc, nth);
          for (const _ of upTo(writes)) write(doc, count++);
          const paused = read(doc, outer);
          const first = paused.next();
          if (inner) check(inner, atOnce(read(doc, inner)));
          check(outer, first.done ? first.value : atOnce(paused));
        }
        for (const [items, length] of kept) expect(values(items)).toEqual(upTo(length));
      }),
      { seed: 9, numRuns: 60 },
    );
  });
});

test('whole readings agree with single ones: in a transaction, after a restore and on the server', async () => {
  const { a, b, world } = await workspaceWith('a', 'b');
  await world.admin.workspace('job').members.setRole('a', 'owner');
  const schema = z.object({ value: z.number(), seen: z.boolean().default(true) });
  const reader = (me: Replica) => {
    const [plain, typed, list] = [me.shared.map('m'), me.shared.map('m', schema), me.shared.list('l', schema)];
    return () => {
      const keys = KEYS.filter((key) => plain.has(key)).sort();
      expect(plain.keys()).toEqual(keys);
      for (const map of [plain, typed]) {
        const whole = map.toJSON();
        expect(Object.entries(whole)).toEqual(Object.entries(Object.fromEntries(keys.map((k) => [k, map.get(k)]))));
        expect(Object.getPrototypeOf(whole)).toBe(Object.prototype);
        expect([whole, ...Object.values(whole)].every(Object.isFrozen)).toBe(true);
      }
      expect(list.get()).toEqual(z.array(schema).parse(me.shared.list('l').get()));
    };
  };
  const [readA, readB] = [reader(a), reader(b)];
  const step = fc.record({ own: fc.boolean(), key, value: fc.nat(5), after: fc.nat(9) });
  let earlier = await a.saved();

  for (const { own, key, value, after } of fc.sample(step, { seed: 9, numRuns: 150 })) {
    const [me, read] = own ? [a, readA] : [b, readB];
    me.transact(() => {
      if (value === 0) me.shared.map('m').delete(key);
      else me.shared.map('m').set(key, { value });
      if (value < 2) me.shared.list('l').remove((_, index) => index === after);
      else me.shared.list('l').push({ value });
      read();
    });
    if (after > 3) continue;
    await settle(a, b);
    if (after === 0) await a.restore(earlier);
    if (after === 1) earlier = a.revision;
    await settle(a, b);
    readA();
    readB();
    expect(JSON.stringify(await world.admin.workspace('job').read())).toBe(JSON.stringify(a.shared.toJSON()));
  }
});

test('handles forget their readings when the document is replaced', async () => {
  const { a } = await workspaceWith('a');
  const maps = [a.temp.map('m'), a.temp.map('m', z.number())];
  for (const value of [1, 2]) {
    a.temp.map('m').set('k', value);
    expect(maps.map((map) => map.toJSON())).toEqual([{ k: value }, { k: value }]);
    a.temp.clear();
  }
  expect(maps.map((map) => map.toJSON())).toEqual([{}, {}]);
});

test('a handle checks an entry once, unless its output could be changed by a reader', async () => {
  const { a } = await workspaceWith('a');
  const checked: number[] = [];
  const counted = a.temp.map(
    'm',
    z.number().refine((value) => checked.push(value)),
  );
  const dated = a.temp.map(
    'm',
    z.number().transform((time) => ({ at: new Date(time) })),
  );
  for (const value of [1, 2, 3]) {
    a.temp.map('m').set(`key ${value}`, value);
    counted.toJSON();
    for (const { at } of Object.values(dated.toJSON())) (at as Date).setTime(99);
  }

  expect(checked).toEqual([1, 2, 3]);
  expect(dated.toJSON()['key 1']).toEqual({ at: new Date(1) });
});

/** Reads a thread from its start: a result goes to the latest call with its id that has none. */
function paired(messages: readonly ChatMessage[]) {
  const turns: { messages: ChatMessage[]; open: string[] }[] = [];
  let orphans = 0;
  for (const message of messages) {
    if (message.role === 'tool') {
      const turn = turns.findLast(({ open }) => open.includes(message.tool_call_id));
      turn?.open.splice(turn.open.indexOf(message.tool_call_id), 1);
      turn?.messages.push(message);
      if (!turn) orphans++;
    } else {
      const calls = message.role === 'assistant' ? (message.tool_calls ?? []) : [];
      turns.push({ messages: [message], open: calls.map(({ id }) => id) });
    }
  }
  return { messages: turns.flatMap(({ messages }) => messages), open: turns.flatMap(({ open }) => open), orphans };
}

test('a conversation reads as if paired from its start, while two replicas append and remove', async () => {
  const { a, world } = await workspaceWith('a');
  const twin = await world.join('a');
  const id = fc.constantFrom('0', '1', '2');
  const call = id.map((id) => ({ id, type: 'function' as const, function: { name: 'look', arguments: '{}' } }));
  const message: fc.Arbitrary<ChatMessage> = fc.oneof(
    fc.nat().map((text) => ({ role: 'user' as const, content: `${text}` })),
    fc.array(call, { maxLength: 2 }).map((tool_calls) => ({ role: 'assistant' as const, tool_calls })),
    fc.tuple(id, fc.nat()).map(([id, text]) => ({ role: 'tool' as const, tool_call_id: id, content: `${text}` })),
  );
  const step = fc.record({ own: fc.boolean(), added: fc.array(message, { maxLength: 3 }), after: fc.nat(29) });
  const stored = (me: Replica) => me.private.list<ChatMessage>('context/conversation/main');
  const read = (me: Replica) => stored(me).get() as ChatMessage[];
  let refusals = 0;

  for (const { own, added, after } of fc.sample(step, { seed: 9, numRuns: 300 })) {
    const me = own ? a : twin;
    const append = () => me.conversation().append(...added);
    if (paired([...read(me), ...added]).orphans === paired(read(me)).orphans) append();
    else {
      expect(append).toThrow(/No tool call/);
      refusals++;
    }
    if (after === 0) me.conversation().clear();
    else if (after < 5) stored(me).remove((_, index) => index === after);
    else if (after < 12) await settle(a, twin);
    for (const each of [a, twin]) {
      const { messages, open } = paired(read(each));
      expect(each.conversation().get()).toEqual(messages);
      expect(
        each
          .conversation()
          .pending()
          .map(({ id }) => id),
      ).toEqual(open);
    }
  }
  expect(refusals).toBeGreaterThan(10);
});
