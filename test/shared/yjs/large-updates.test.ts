import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as Y from 'yjs';
import { atOnce } from '../../../shared/base/slices.js';
import { applyAll, applyWhole, asFullState } from '../../../shared/yjs/apply.js';
import { CHUNK_VALUES } from '../../../shared/yjs/chunks.js';
import { createDoc } from '../../../shared/yjs/doc.js';
import { encodeUpdate } from '../../../shared/yjs/encode-update.js';
import { splitUpdate } from '../../../shared/yjs/split-update.js';
import { mergeUpdates } from '../../../shared/yjs/updates.js';

const structsOf = (doc: Y.Doc) => [...doc.store.clients.values()].flat();

const shown = (doc: Y.Doc) => ({
  list: doc.getArray('list').toJSON(),
  text: doc.getText('text').toDelta(),
  map: Object.entries(doc.getMap('map').toJSON()).sort(),
  xml: doc.getXmlFragment('xml').toString(),
  clocks: Y.encodeStateVector(doc),
  deleted: Y.encodeSnapshot(Y.snapshot(doc)),
});

/** Three stock clients that write every kind of content and now and then hear of each other. */
function story(steps: readonly (readonly [number, number, number])[]) {
  const docs = [1, 2, 3].map((clientID) => Object.assign(new Y.Doc(), { clientID }));
  const updates: Uint8Array[] = [];
  for (const doc of docs) doc.on('update', (update, origin) => origin !== 'heard' && updates.push(update));
  const hear = (doc: Y.Doc) => doc.transact(() => updates.map((update) => Y.applyUpdate(doc, update)), 'heard');
  for (const [who, what, n] of steps) {
    const doc = docs[who] as Y.Doc;
    const [list, text, map] = [doc.getArray('list'), doc.getText('text'), doc.getMap('map')];
    const at = (length: number) => n % (length + 1);
    [
      () =>
        list.insert(
          at(list.length),
          Array.from({ length: n }, (_, nth) => (nth % 7 ? `v${nth}` : { nth })),
        ),
      () => list.delete(at(list.length), Math.min(n, list.length - at(list.length))),
      () => text.insert(at(text.length), 'é word '.repeat(1 + (n % 9)), n % 2 ? { bold: true } : {}),
      () => text.delete(at(text.length), Math.min(n % 20, text.length - at(text.length))),
      () => text.insertEmbed(at(text.length), { image: n }),
      () => map.set(`${n % 5}`, n % 2 ? Uint8Array.of(n % 256) : Y.Array.from([n, 'x'])),
      () => doc.getXmlFragment('xml').push([new Y.XmlElement('p'), new Y.XmlText('x')]),
      () => Array.from({ length: n % 300 }, (_, nth) => map.set(`k${nth % 50}`, nth)),
      () => hear(doc),
      () => hear(doc),
    ][what]?.();
  }
  const all = new Y.Doc();
  // Left alone, a stock client tidies format marks, which is a write of its own.
  all.on('afterTransaction', (transaction) => Object.assign(transaction, { _needFormattingCleanup: false }));
  hear(all);
  return { all, updates };
}

const stories = fc.array(fc.tuple(fc.nat(2), fc.nat(9), fc.nat(1500)), { minLength: 10, maxLength: 40 });

describe('an update of any size', () => {
  test('does in pieces what it does whole, also over content that is there already', () => {
    fc.assert(
      fc.property(stories, fc.nat(40), (steps, known) => {
        const { all, updates } = story(steps);
        for (const update of [Y.encodeStateAsUpdate(all), mergeUpdates(updates)]) {
          const doc = createDoc();
          atOnce(applyAll(doc, updates.slice(0, known)));
          expect(atOnce(splitUpdate(update, doc, (piece) => applyWhole(doc, piece)))).toBe('whole');
          expect(shown(doc)).toEqual(shown(all));
        }
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  test('is encoded so that a stock client reads it, whole or from where it stands', () => {
    fc.assert(
      fc.property(stories, fc.nat(40), (steps, known) => {
        const { all, updates } = story(steps);
        const [doc, reader] = [createDoc(), createDoc()];
        atOnce(applyAll(doc, updates));
        atOnce(applyAll(reader, updates.slice(0, known)));
        applyWhole(reader, atOnce(encodeUpdate(doc, Y.decodeStateVector(Y.encodeStateVector(reader)))));
        expect(shown(reader)).toEqual(shown(all));
      }),
      { seed: 2, numRuns: 25 },
    );
  });

  test('that is a full state loads the same, and takes later updates the same', () => {
    fc.assert(
      fc.property(stories, fc.nat(40), (steps, known) => {
        const { all, updates } = story(steps);
        const [earlier, doc] = [createDoc(), createDoc()];
        atOnce(applyAll(earlier, updates.slice(0, known)));
        atOnce(asFullState(doc, applyAll(doc, [atOnce(encodeUpdate(earlier))], 0)));
        expect(shown(doc)).toEqual(shown(earlier));
        atOnce(applyAll(doc, updates.slice(known)));
        expect(shown(doc)).toEqual(shown(all));
      }),
      { seed: 2, numRuns: 25 },
    );
  });

  /** One client's text, followed by many more items of its own, and another's insertions all through it. */
  function muchEdited() {
    const doc = Object.assign(new Y.Doc(), { clientID: 9 });
    doc.getText('text').insert(0, 'x'.repeat(5000));
    doc.transact(() => Array.from({ length: 20_000 }, (_, nth) => doc.getMap('map').set(`${nth}`, nth)));
    const before = Y.encodeStateAsUpdate(doc);
    const clocks = Y.encodeStateVector(doc);
    doc.clientID = 5;
    doc.transact(() => Array.from({ length: 500 }, (_, nth) => doc.getText('text').insert(4990 - 9 * nth, 'y')));
    return { before, edits: Y.encodeStateAsUpdate(doc, clocks), state: Y.encodeStateAsUpdate(doc) };
  }

  test('that is a full state splits no item of a much edited text', () => {
    const { state } = muchEdited();
    const splits = vi.spyOn(Y.ContentString.prototype, 'splice');
    onTestFinished(() => splits.mockRestore());
    const doc = createDoc();
    atOnce(asFullState(doc, applyAll(doc, [state])));
    expect([doc.getText('text').length, splits.mock.calls.length]).toEqual([5500, 0]);
  });

  test('is cut more finely where each of its items splits one in a long row', () => {
    const { before, edits } = muchEdited();
    const doc = createDoc();
    applyWhole(doc, before);
    const pieces: Uint8Array[] = [];
    atOnce(splitUpdate(edits, doc, (piece) => pieces.push(piece)));
    expect(Math.max(...pieces.map((piece) => Y.decodeUpdate(piece).structs.length))).toBeLessThan(64);
  });

  test('is never cut inside a character', () => {
    for (const lead of ['', 'x', 'xx', 'xxx']) {
      const text = `${lead}${'😀'.repeat(70_000)}${'\uFEFFé'.repeat(70_000)}`;
      const [doc, copy] = [createDoc(), createDoc()];
      doc.getText('text').insert(0, '[]');
      doc.getText('text').insert(1, text);
      const update = atOnce(encodeUpdate(doc));
      expect(Buffer.from(update).equals(Y.encodeStateAsUpdate(doc))).toBe(true);
      atOnce(applyAll(copy, [update]));
      expect(copy.getText('text').toString() === `[${text}]`).toBe(true);
    }
  });

  test('that is cut short is refused', () => {
    const update = Y.encodeStateAsUpdate(
      story([
        [0, 0, 1400],
        [0, 1, 3],
      ]).all,
    );
    for (const length of [1, 5, 700, update.length - 1])
      expect(() => atOnce(splitUpdate(update.subarray(0, length), createDoc(), () => {}))).toThrow();
  });
});

describe('a long list', () => {
  const COUNT = 5 * CHUNK_VALUES + 7;
  const values = Array.from({ length: COUNT }, (_, nth) => `${nth}`);
  const pushEach = (doc: Y.Doc) => values.map((value) => doc.getArray('list').push([value]));

  test.each<[string, (doc: Y.Doc) => unknown]>([
    ['one at a time', pushEach],
    ['in one transaction', (doc) => doc.transact(() => pushEach(doc))],
    ['in one call', (doc) => doc.getArray('list').push(values)],
  ])('pushed %s is held in short items, and sent as one', (_how, push) => {
    const doc = createDoc();
    push(doc);
    expect(doc.getArray('list').toJSON()).toEqual(values);
    expect(Math.max(...structsOf(doc).map(({ length }) => length))).toBeLessThanOrEqual(CHUNK_VALUES);
    expect(structsOf(doc).length).toBeLessThan(20);

    const update = atOnce(encodeUpdate(doc));
    expect(Y.decodeUpdate(update).structs).toHaveLength(1);
    const stock = new Y.Doc();
    Y.applyUpdate(stock, update);
    expect(stock.getArray('list').toJSON()).toEqual(values);
  });
});
