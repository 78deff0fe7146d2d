import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import { atOnce } from '../../../shared/base/slices.js';
import { scanCounter, totalOf } from '../../../shared/state/counter.js';
import { deleteElements, scanList } from '../../../shared/state/elements.js';
import { entriesOf } from '../../../shared/state/entries.js';
import { candidatesOf, scanningRegisters, writeRegister } from '../../../shared/state/register.js';
import { createDoc } from '../../../shared/yjs/doc.js';
import { transact } from '../../../shared/yjs/transact.js';

const sync = (to: Y.Doc, from: Y.Doc) => Y.applyUpdate(to, Y.encodeStateAsUpdate(from, Y.encodeStateVector(to)));

/** A document in which each of many client ids has written a key of its own, and one that all write. */
function crowded(clients: number) {
  const doc = createDoc();
  const map = doc.getMap('map:m');
  doc.transact(() => {
    for (let client = 1; client <= clients; client++) {
      doc.clientID = client;
      for (const key of [`own ${client}`, 'common']) writeRegister({ map, key }, client, `${client}`);
    }
  });
  return { doc, map };
}

test('among 3,000 client ids, a key is found in as few steps as among 300', () => {
  const [few, many] = [300, 3000].map((clients) => {
    const { doc, map } = crowded(clients);
    entriesOf(map);
    candidatesOf({ map, key: 'common' });
    const lookups = vi.spyOn(map._map, 'get');
    const walks = vi.spyOn(map._map, Symbol.iterator as never);
    for (const key of ['common', 'own 7', 'new']) {
      writeRegister({ map, key }, doc.clientID, '"mine"');
      expect(candidatesOf({ map, key }).map(({ value }) => value)).toEqual(['mine']);
      expect(entriesOf(map).find((entry) => entry.key === key)?.value).toBe('mine');
    }
    expect(walks).not.toHaveBeenCalled();
    return lookups.mock.calls.length;
  });
  expect(many).toBe(few);
});

test('among many client ids, each key has the winner that a full scan finds, also inside a transaction', () => {
  const keys = ['common', 'own 1', 'a:b', ':', ''];
  const action = fc.constantFrom('set', 'set', 'delete', 'merge', 'foreign', 'erase');
  const step = fc.record({ who: fc.nat(2), from: fc.nat(2), action, key: fc.constantFrom(...keys), value: fc.nat(3) });
  const start = Y.encodeStateAsUpdate(crowded(40).doc);
  fc.assert(
    fc.property(fc.array(step, { minLength: 40, maxLength: 60 }), (steps) => {
      const docs = [101, 102, 103].map((clientID) => Object.assign(createDoc(), { clientID }));
      for (const doc of docs) Y.applyUpdate(doc, start);
      for (const { who, from, action, key, value } of steps) {
        const [doc, other] = [docs[who], docs[from]] as [Y.Doc, Y.Doc];
        const map = doc.getMap('map:m');
        doc.transact(() => {
          if (action === 'merge') sync(doc, other);
          else if (action === 'foreign') map.set(`${other.clientID}:${key}`, `[99,${value}]`);
          else if (action === 'erase') map.delete(`${other.clientID}:${key}`);
          else writeRegister({ map, key }, doc.clientID, action === 'set' ? `${value}` : undefined);
          const { winners } = atOnce(scanningRegisters(map, true));
          expect(keys.map((key) => candidatesOf({ map, key })[0])).toEqual(keys.map((key) => winners.get(key)));
        });
      }
    }),
    { seed: 14, numRuns: 25 },
  );
});

test('a list reads as Yjs has it, after pushes, insertions, removals and merges', () => {
  const action = fc.constantFrom('push', 'push', 'push', 'insert', 'swap', 'remove', 'stray', 'merge', 'elsewhere');
  const step = fc.record({ who: fc.nat(1), action, place: fc.nat(), read: fc.nat(3) });
  fc.assert(
    fc.property(fc.array(step, { minLength: 60, maxLength: 100 }), (steps) => {
      const docs = [1, 2].map((clientID) => Object.assign(createDoc(), { clientID }));
      for (const [nth, { who, action, place, read }] of steps.entries()) {
        const [doc, other] = [docs[who], docs[1 - who]] as [Y.Doc, Y.Doc];
        const list = doc.getArray('list:l');
        const stored = () =>
          list.toArray().flatMap((item, offset) => (item === 'stray' ? [] : { offset, stored: item }));
        const compare = () => expect(scanList(list).elements).toMatchObject(stored());
        doc.transact((transaction) => {
          const index = place % (list.length + 1);
          if (action === 'push') list.push([`${nth}`, `${-nth}`]);
          if (action === 'stray') list.push(['stray']);
          if (action === 'swap' && index < list.length) list.delete(index);
          if (action === 'insert' || action === 'swap') list.insert(Math.min(index, list.length), [`${nth}`]);
          if (action === 'merge') sync(doc, other);
          if (action === 'elsewhere') doc.getMap('value:v').set('slot', nth);
          if (action === 'remove') {
            const doomed = scanList(list).elements.filter((_, at) => (place >> (at % 20)) % 4 === 0);
            const left = list.toArray().filter((_, at) => !doomed.some(({ offset }) => offset === at));
            deleteElements(transaction, list, doomed);
            expect(list.toArray()).toEqual(left);
          }
          if (read === 0) compare();
        });
        if (read < 2) compare();
      }
    }),
    { seed: 14, numRuns: 40 },
  );
});

test('reading a list after a push looks only at its end, whatever was overwritten beside it', () => {
  const doc = createDoc();
  const list = doc.getArray('list:l');
  for (let item = 0; item < 500; item++) list.insert(0, [`${item}`]);
  scanList(list);
  const first = vi.spyOn((list._start as Y.Item).content, 'getContent');
  for (let step = 0; step < 3; step++) {
    doc.transact(() => {
      doc.getMap('value:v').set('slot', step);
      list.push(['"more"']);
    });
    expect(scanList(list).elements).toHaveLength(501 + step);
  }
  expect(first).not.toHaveBeenCalled();
});

test('among many client ids, a transaction reads the clocks of only those that it touches', () => {
  const [{ doc, map }, other] = [crowded(200), crowded(200).doc];
  other.clientID = 500;
  other.on('update', (update) => transact(doc, () => Y.applyUpdate(doc, update)));
  doc.on('update', () => {});
  const [idle] = (doc.store.clients.get(77) ?? []).slice(-1);
  const length = vi.fn(() => 1);
  Object.defineProperty(idle, 'length', { get: length });
  transact(doc, () => writeRegister({ map, key: 'own 3' }, doc.clientID, '0'));
  other.getText('text:t').insert(0, 'from elsewhere');
  expect(doc.getText('text:t').toString()).toBe('from elsewhere');
  expect(length).not.toHaveBeenCalled();
});

test('such a transaction gives the same updates, events and document as one of Yjs', () => {
  const action = fc.constantFrom('type', 'erase', 'nest', 'set', 'merge', 'merge', 'nothing', 'throw', 'undo');
  const step = fc.record({ who: fc.nat(2), from: fc.nat(2), action, place: fc.nat() });
  const start = Y.encodeStateAsUpdate(crowded(80).doc);
  fc.assert(
    fc.property(fc.array(step, { minLength: 30, maxLength: 50 }), (steps) => {
      const [ours, theirs] = [transact, Y.transact].map((run) => {
        const seen: unknown[] = [];
        const members = [3, 501, 502].map((clientID) => {
          const doc = createDoc();
          Y.applyUpdate(doc, start);
          doc.clientID = clientID;
          const text = doc.getText('text:t');
          doc.on('update', (update) => seen.push(update.join()));
          text.observe(({ delta }) =>
            seen.push(delta, Y.encodeStateVector(doc).join(), Y.encodeStateAsUpdate(doc).length),
          );
          doc
            .getArray('nested')
            .observeDeep((events) => seen.push(events.map(({ path, delta }) => [path, delta.length])));
          return { doc, text, undo: new Y.UndoManager(text, { captureTimeout: 0 }) };
        });
        for (const { who, from, action, place } of steps) {
          const [{ doc, text, undo }, other] = [members[who], members[from]] as [
            (typeof members)[0],
            (typeof members)[0],
          ];
          const nested = doc.getArray<Y.Text>('nested');
          const change = () => {
            if (action === 'type' || action === 'throw') text.insert(place % (text.length + 1), 'ab');
            if (action === 'erase' && text.length > 0) text.delete(place % text.length, 1);
            if (action === 'nest' && nested.length > 1) nested.get(place % nested.length).insert(0, 'x');
            else if (action === 'nest') nested.push([new Y.Text()]);
            if (action === 'set')
              writeRegister({ map: doc.getMap('map:m'), key: `own ${place % 80}` }, doc.clientID, '1');
            if (action === 'merge') sync(doc, other.doc);
            if (action === 'throw') throw new Error('half done');
          };
          if (action === 'undo') undo.undo();
          else if (action === 'throw') expect(() => run(doc, change)).toThrow('half done');
          else run(doc, change);
          seen.push(doc.clientID);
        }
        return [seen, members.map(({ doc }) => Y.encodeStateAsUpdate(doc).join())];
      });
      expect(ours).toEqual(theirs);
    }),
    { seed: 14, numRuns: 25 },
  );
});

test('a counter of many client ids has the total of a full scan, and parses only the tally that changed', () => {
  const doc = createDoc();
  const map = doc.getMap('counter:c');
  const write = (client: number, slot: string, text?: string) => {
    doc.clientID = client;
    if (text === undefined) map.delete(slot);
    else map.set(slot, text);
  };
  for (let client = 1; client <= 40; client++) write(client, `${client}`, `[1,${client / 10}]`);
  const step = fc.record({ client: fc.integer({ min: 1, max: 45 }), kind: fc.nat(9), amount: fc.nat(99) });
  for (const { client, kind, amount } of fc.sample(step, { seed: 14, numRuns: 300 })) {
    doc.transact(() => {
      if (kind === 0) write(client, `reset:${client}`, `{"${amount % 45}":[${amount},0.3]}`);
      else if (kind === 1) write(client, `${amount % 45}`, amount % 2 ? '[1,1]' : undefined);
      else write(client, `${client}`, `[${amount},${amount / 10}]`);
      if (amount % 3 === 0) expect(totalOf(map)).toBe(scanCounter(map).total);
    });
    expect(totalOf(map)).toBe(scanCounter(map).total);
  }

  write(7, '7', '[1,1]');
  totalOf(map);
  write(7, '7', '[2,2]');
  const parses = vi.spyOn(JSON, 'parse');
  totalOf(map);
  expect(parses.mock.calls).toEqual([['[2,2]']]);
  parses.mockRestore();
});
