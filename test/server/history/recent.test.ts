import { create, int32, oneOf, type PRNG } from 'lib0/prng';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { Document } from '../../../server/engine/contents/document.js';
import { decodeEntry } from '../../../server/engine/contents/entry.js';
import { ChangeReader } from '../../../server/history/change-reader.js';
import { excerptOf } from '../../../server/history/recent.js';
import { atOnce } from '../../../shared/base/slices.js';
import type { HistoryEntry } from '../../../shared/protocol/operations/history.js';
import { scanList } from '../../../shared/state/elements.js';
import { entriesOf } from '../../../shared/state/entries.js';
import { writeRegister } from '../../../shared/state/register.js';
import { readText } from '../../../shared/yjs/characters.js';
import { createDoc } from '../../../shared/yjs/doc.js';
import { append } from '../../../shared/yjs/insert.js';

const SEEDS = Number(process.env.COSLATE_SEEDS ?? 12);
const SERVER_ID = 1000;

/** One random write of any kind. With `rare`, also those that the journal cannot see behind. */
function scribble(transaction: Y.Transaction, random: PRNG, rare: boolean): void {
  const { doc } = transaction;
  const upTo = (most: number) => int32(random, 0, most);
  const [text, list] = [doc.getText(`text:${upTo(1)}`), doc.getArray('list:l')];
  const value = () => (upTo(4) === 0 ? undefined : `${upTo(3)}`);
  const erase = (sequence: Y.Text | Y.Array<unknown> | Y.XmlFragment) => {
    const index = upTo(sequence.length);
    sequence.delete(index, Math.min(upTo(5), sequence.length - index));
  };
  const page = doc.getXmlFragment('page');
  const paragraph = page.get(upTo(page.length));
  const map = doc.getMap('map:m');
  oneOf(random, [
    () => text.insert(upTo(text.length), rare && upTo(9) === 0 ? '😀' : 'abcdefg'.slice(upTo(6))),
    () => text.insert(text.length, 'xy'),
    () => erase(text),
    () => {
      const [index, bold] = [upTo(text.length), upTo(1) ? true : null];
      // Formatting that changes nothing can still split a pair, in this document only. No handler does that.
      if (doc.clientID !== SERVER_ID || !text.toString().includes('😀'))
        text.format(index, Math.min(1, text.length), { bold });
    },
    () => append(transaction, list, new Y.ContentAny([`${upTo(99)}`, `${upTo(99)}`])),
    () => list.insert(upTo(list.length), [upTo(5) ? `${upTo(99)}` : 'stray']),
    () => erase(list),
    () => writeRegister({ map, key: `k${upTo(4)}` }, doc.clientID, value()),
    () => map.delete(oneOf(random, [...map.keys(), ''])),
    () => writeRegister({ map: doc.getMap('value:v'), key: undefined }, doc.clientID, value()),
    () => doc.getMap('counter:c').set(`${doc.clientID}`, `[1,${upTo(9)}]`),
    () => page.insert(upTo(page.length), [new Y.XmlText('new')]),
    () =>
      paragraph instanceof Y.XmlText && (upTo(1) ? paragraph.insert(upTo(paragraph.length), 'p') : erase(paragraph)),
    () => rare && upTo(5) === 0 && erase(page),
  ])();
}

/** Three clients that are often behind, and the server's own writes, some of which are refused. */
function story(seed: number, rare: boolean, refused?: (document: Document, refuse: () => void) => void) {
  const random = create(seed);
  const upTo = (most: number) => int32(random, 0, most);
  const document = new Document('shared', { state: undefined, entries: [] });
  const entries: { revision: number; bytes: Uint8Array }[] = [];
  const clients = [1, 2, 3].map((clientID) => {
    const client = { doc: Object.assign(createDoc(), { clientID }), unsent: [] as Uint8Array[] };
    client.doc.on('update', (update, origin) => origin || client.unsent.push(update));
    return client;
  });
  const write = (times: number, unusual: boolean) => {
    for (let nth = 0; nth < times; nth++) document.write('server', SERVER_ID, (own) => scribble(own, random, unusual));
  };
  // Every other story has so many client ids that slots are indexed, and transactions list only some clocks.
  for (let id = 1; id <= (seed % 2) * 70; id++)
    document.write('server', SERVER_ID + id, ({ doc }) =>
      writeRegister({ map: doc.getMap('map:m'), key: `k${id}` }, doc.clientID, '0'),
    );
  // The journal keeps about as many bytes as the document has.
  document.write('server', SERVER_ID, ({ doc }) => doc.getText('text:padding').insert(0, ' '.repeat(60_000)));

  for (let step = 0; step < 70; step++) {
    const { doc, unsent } = oneOf(random, clients);
    for (let nth = upTo(3); nth > 0; nth--)
      doc.transact((own) => [0, 1].slice(upTo(1)).map(() => scribble(own, random, rare)));
    if (upTo(3) === 0) write(1 + upTo(1), false);
    else if (upTo(2) > 0) {
      // A stock client may send all that it has, and so repeat what the server knows.
      const updates = upTo(4) === 0 ? [Y.encodeStateAsUpdate(doc)] : unsent.slice();
      unsent.length = 0;
      expect(document.apply(updates.map((bytes) => ({ author: `${doc.clientID}`, bytes })))).toBe(true);
    }
    const sealed = document.seal(entries.length + 1);
    if (sealed) entries.push({ revision: entries.length + 1, bytes: sealed.entry });
    if (upTo(2) === 0) Y.applyUpdate(doc, Y.encodeStateAsUpdate(document.doc), 'server');
    if (upTo(3) === 0) refused?.(document, () => write(1 + upTo(6), false));
  }
  const replayed = (revision: number) =>
    new Document('shared', { state: undefined, entries: entries.slice(0, revision) }).doc;
  return { document, entries, replayed };
}

/** With the indexes of each text and list counted from its first edit. */
function shifted(entries: Pick<HistoryEntry, 'kind' | 'name'>[]) {
  const firsts = new Map<string, number>();
  return JSON.parse(JSON.stringify(entries)).map((entry: HistoryEntry) => {
    if (!('edits' in entry)) return entry;
    const first = firsts.get(entry.name) ?? entry.edits[0]?.index ?? 0;
    firsts.set(entry.name, first);
    return { ...entry, edits: entry.edits.map((edit) => ({ ...edit, index: edit.index - first })) };
  });
}

test.each([false, true])('a recent revision reads as its replay does, or not at all (rare writes: %s)', (rare) => {
  let [asked, answered] = [0, 0];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { document, entries, replayed } = story(seed, rare, (own, refuse) => {
      refuse();
      own.rollBack();
    });
    for (const back of [1, 3, 8, 25]) {
      const revision = entries.length - back;
      const moment = document.at(revision);
      if (!moment) throw new Error(`seed ${seed} forgot revision ${revision}`);
      for (const root of ['text:0', 'text:1']) {
        const text = moment.text(root);
        if (!rare || text !== undefined) expect(text, `seed ${seed}`).toBe(readText(replayed(revision).getText(root)));
      }

      const updates = entries.slice(revision).flatMap(({ bytes }) => decodeEntry(bytes).map((update) => update.bytes));
      // An excerpt is only ever read so that it says of a fragment that it has changed, without the words.
      const whole = new ChangeReader('shared', replayed(revision), undefined, false);
      const expected = updates.flatMap((update) => atOnce(whole.read(update)));
      for (const indexed of [true, false]) {
        asked++;
        const excerpt = excerptOf(moment, indexed);
        if (!excerpt) continue;
        answered++;
        const reader = new ChangeReader('shared', excerpt.doc, undefined, false);
        const told = updates.flatMap((update) => atOnce(reader.read(excerpt.fit(update))));
        expect(indexed ? told : shifted(told), `seed ${seed}`).toEqual(indexed ? expected : shifted(expected));
      }
    }
  }
  expect(answered / asked).toBeGreaterThan(rare ? 0.3 : 0.7);
});

/** Every unit of every item, whichever way Yjs has split and joined them, and what the readers make of it. */
function anatomy(doc: Y.Doc) {
  const chain = (first: Y.Item | null | undefined, step: 'left' | 'right') => {
    const units: string[] = [];
    for (let item = first; item; item = item[step]) {
      const { id, length, deleted, content } = item;
      const own = Array.from(
        { length },
        (_, at) => `${id.client}.${id.clock + at} ${deleted || typeof content.getContent()[at]}`,
      );
      units.push(...(step === 'right' ? own : own.reverse()));
    }
    return units.join();
  };
  const sequences = [doc.getText('text:0'), doc.getText('text:1'), doc.getArray('list:l'), doc.getXmlFragment('page')];
  const maps = ['map:m', 'value:v', 'counter:c'].map((root) => doc.getMap(root));
  return {
    clocks: Y.encodeStateVector(doc).join(),
    sequences: sequences.map((type) => [type.length, JSON.stringify(type.toJSON()), chain(type._start, 'right')]),
    maps: maps.map((map) => [
      map.toJSON(),
      [...map._map].map(([slot, item]) => `${slot} ${chain(item, 'left')}`).sort(),
    ]),
    entries: entriesOf(doc.getMap('map:m')),
    elements: scanList(doc.getArray('list:l')).elements,
  };
}

test('refused writes are undone in place, and leave the document as a replay makes it', () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { document, entries, replayed } = story(seed, false, (own, refuse) => {
      const { doc } = own;
      const before = anatomy(doc);
      refuse();
      anatomy(doc);
      own.rollBack();
      expect(own.doc).toBe(doc);
      expect(anatomy(doc), `seed ${seed}`).toEqual(before);
    });
    const expected = anatomy(replayed(entries.length));
    expect(anatomy(document.doc), `seed ${seed}`).toEqual(expected);
    const joined = createDoc();
    Y.applyUpdate(joined, document.encode());
    expect(anatomy(joined), `seed ${seed}`).toEqual(expected);
  }
});

test.each<[string, (doc: Y.Doc) => void]>([
  ['deletes a nested type', (doc) => doc.getXmlFragment('page').delete(0)],
  ['splits a surrogate pair', (doc) => doc.getText('text:t').insert(1, 'x')],
  ['is very large', (doc) => Array.from({ length: 20_001 }, (_, key) => doc.getMap('map:m').set(`${key}`, ''))],
])('a refused write that %s is undone by building the document again', (_, change) => {
  const document = new Document('shared', { state: undefined, entries: [] });
  document.write('a', 1, ({ doc }) => {
    doc.getXmlFragment('page').insert(0, [new Y.XmlText('kept')]);
    doc.getText('text:t').insert(0, '😀');
  });
  document.seal(1);
  const [first, state] = [document.doc, Y.encodeStateAsUpdate(document.doc)];
  document.write('a', 1, ({ doc }) => change(doc));
  document.rollBack();
  expect(document.doc).not.toBe(first);
  expect(Y.encodeStateAsUpdate(document.doc)).toEqual(state);
});

test('the journal forgets old commits, and large deletions sooner', () => {
  const document = new Document('shared', { state: undefined, entries: [] });
  let revision = 0;
  const commit = (change: (doc: Y.Doc) => void) => {
    document.write('a', 1, ({ doc }) => change(doc));
    document.seal(++revision);
  };
  for (let step = 0; step < 2000; step++) commit((doc) => doc.getMap('value:v').set('1', `[${step},0]`));
  expect([document.at(revision - 30), document.at(revision - 1000)].map(Boolean)).toEqual([true, false]);

  commit((doc) => doc.getText('text:t').insert(0, 'x'.repeat(5_000_000)));
  commit((doc) => doc.getText('text:t').delete(0, 5_000_000));
  expect([document.at(revision), document.at(revision - 1)].map(Boolean)).toEqual([true, false]);
});
