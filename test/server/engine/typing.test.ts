import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Push, Sender } from '../../../server/engine/admission/push.js';
import { joinTyping } from '../../../server/engine/admission/typing.js';
import { Document } from '../../../server/engine/contents/document.js';
import { insertedItem } from '../../../server/engine/contents/insertion.js';
import { applyWhole } from '../../../shared/yjs/apply.js';
import { rawStock, stockFrame, until, updateOf } from '../../support/stock.js';
import { crossed, notesIn, rawReplica, synced } from '../../support/wire.js';
import { startWorld } from '../../support/world.js';

const [ann, bob] = [{}, {}] as [Sender, Sender];
const pushOf = (bytes: Uint8Array, sender = ann, seq = 0, partition = 'shared', generation = 1): Push => ({
  sender,
  seq,
  parts: [{ partition, generation, bytes }],
});

function typist(client: number) {
  const doc = new Y.Doc();
  doc.clientID = client;
  const text = doc.getText('text:notes');
  const type = (more: string, at = text.length) => updateOf(doc, () => text.insert(at, more));
  return { doc, text, type };
}

/** The whole document that these pushes make, with what Yjs has parked. */
function outcomeOf(pushes: readonly Push[]) {
  const doc = new Y.Doc();
  try {
    for (const { parts } of pushes) for (const { bytes } of parts) Y.applyUpdate(doc, bytes);
    return Y.encodeStateAsUpdate(doc);
  } catch {
    return 'unreadable';
  }
}

const emptyDocument = () => new Document('shared', { state: undefined, entries: [] });

const token = fc.constantFrom('a', 'tide ', 'é', '潮', '😀', '\uFEFF', '\0', 'x'.repeat(130));

test('typing makes the same document joined, or applied by the server one by one, however two people interleave, move, delete and sync', () => {
  let joins = 0;
  const step = fc.record({
    who: fc.nat(1),
    action: fc.constantFrom('type', 'type', 'move', 'delete', 'sync'),
    where: fc.nat(),
    tokens: fc.array(token, { minLength: 1, maxLength: 4 }),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const people = [ann, bob].map((sender, index) => ({ ...typist(2 ** 31 + index), sender, cursor: 0 }));
      const pushes: Push[] = [];
      for (const { who, action, where, tokens } of steps) {
        const [me, other] = [people[who], people[1 - who]];
        const send = (update: Uint8Array) => pushes.push(pushOf(update, me.sender, pushes.length));
        if (action === 'sync') Y.applyUpdate(me.doc, Y.encodeStateAsUpdate(other.doc));
        const characters = [...me.text.toString()];
        const index = where % (characters.length + 1);
        if (action !== 'type') me.cursor = characters.slice(0, index).join('').length;
        if (action === 'delete' && characters[index])
          send(updateOf(me.doc, () => me.text.delete(me.cursor, characters[index].length)));
        for (const more of tokens) {
          send(me.type(more, me.cursor));
          me.cursor += more.length;
        }
      }
      const joined = joinTyping(pushes);
      joins += pushes.length - joined.length;
      expect(joined.flatMap((push) => push.pieces ?? push)).toEqual(pushes);
      expect(outcomeOf(joined)).toEqual(outcomeOf(pushes));
      const [document, reader] = [emptyDocument(), new Y.Doc()];
      for (const { parts, seq } of pushes) {
        expect(document.apply([{ author: 'ann', bytes: parts[0].bytes }])).toBe(true);
        applyWhole(reader, document.seal(seq + 1)?.change ?? new Uint8Array());
      }
      for (const doc of [document.doc, reader]) expect(Y.encodeStateAsUpdate(doc)).toEqual(outcomeOf(pushes));
    }),
    { seed: 1, numRuns: 150 },
  );
  expect(joins).toBeGreaterThan(1000);
});

test('a character that is split between two updates is not mended by joining them', () => {
  const [STRING_WITH_ORIGIN, euro] = [0x84, new TextEncoder().encode('€')];
  const piece = (clock: number, bytes: Uint8Array) =>
    pushOf(Uint8Array.of(1, 1, 7, clock, STRING_WITH_ORIGIN, 7, clock - 1, bytes.length, ...bytes, 0));
  expect(joinTyping([piece(1, euro), piece(2, euro)])).toHaveLength(1);
  expect(joinTyping([piece(1, euro.subarray(0, 1)), piece(2, euro.subarray(1))])).toHaveLength(2);
});

test('typing with any one byte changed has the same outcome joined as apart', () => {
  const { type } = typist(7);
  const updates = ['T', 'é', 'ab', '😀', 'c'].map((more) => type(more));
  for (const [index, update] of updates.entries())
    for (const at of update.keys())
      for (const byte of [0, 1, 2, 6, 7, 8, 0x84, 0xa4, 0xc4, 0xf0]) {
        const pushes = updates.with(index, update.with(at, byte)).map((bytes) => pushOf(bytes));
        const answered = joinTyping(pushes).flatMap((push) =>
          push.pieces && outcomeOf([push]) === 'unreadable' ? push.pieces : push,
        );
        const [joined, apart] = [answered, pushes].map(outcomeOf);
        // What Yjs has parked is encoded as it came, so only what it applied can be compared.
        const textOf = (state: Uint8Array | string) => {
          if (typeof state === 'string') return state;
          const doc = new Y.Doc();
          Y.applyUpdate(doc, state);
          return [doc.getText('text:notes').toString(), Y.encodeStateVector(doc)];
        };
        expect(textOf(joined)).toEqual(textOf(apart));
      }
});

test('an insertion with any one byte changed is read as Yjs reads it, or is left to Yjs', () => {
  const { type } = typist(2 ** 31);
  type('Tide');
  let read = 0;
  for (const update of [type('s 😀'), type('é', 2)])
    for (const at of update.keys())
      for (let byte = 0; byte < 256; byte++) {
        const item = insertedItem(update.with(at, byte));
        if (!item) continue;
        read++;
        expect(Y.decodeUpdate(update.with(at, byte))).toEqual({ structs: [item], ds: Y.createDeleteSet() });
      }
  expect(read).toBeGreaterThan(1000);
});

test('an insertion beside something that is missing is not applied', () => {
  const [first, second] = [typist(7), typist(8)];
  Y.applyUpdate(second.doc, first.type('a'));
  expect(emptyDocument().apply([{ author: 'bob', bytes: second.type('b') }])).toBe(false);
});

test('typing is never joined across senders, partitions or generations', () => {
  const { type } = typist(7);
  const [, first, second] = ['a', 'b', 'c'].map((more) => type(more));
  expect(joinTyping([pushOf(first), pushOf(second, ann, 5)])).toMatchObject([{ seq: 5 }]);
  for (const other of [pushOf(second, bob), pushOf(second, ann, 0, 'team/a'), pushOf(second, ann, 0, 'shared', 2)])
    expect(joinTyping([pushOf(first), other])).toHaveLength(2);
});

test('of a run that crosses a limit, every token that fits is stored, and the refusal names the first that does not', async () => {
  const world = await startWorld({ limits: { partitionBytes: 1000 } });
  await world.create(['ann']);
  const socket = await rawReplica(world, 'ann');
  const { type } = typist(socket.welcome.client);
  const tokens = Array.from({ length: 20 }, (_, index) => `${index % 10}`.repeat(100));
  socket.say(...tokens.map((more, index) => socket.push(index + 1, { shared: type(more) })));
  const { seq, error } = await socket.first('refused');
  expect(error.code).toBe('too_large');
  expect(seq).toBeGreaterThan(7);
  expect(socket.all('saved').at(-1)?.seq).toBe(seq - 1);
  expect(await notesIn(world)).toBe(tokens.slice(0, seq - 1).join(''));
});

test('numbers written with more bytes than they need are read as Yjs reads them', () => {
  const [STRING_WITH_ORIGIN, first] = [0x84, pushOf(typist(7).type('a'))];
  const padded = (number: number) => [0x80 | number, 0x80, 0];
  const piece = (clock: number, letter: string) =>
    pushOf(
      Uint8Array.of(
        1,
        1,
        ...[7, clock].flatMap(padded),
        STRING_WITH_ORIGIN,
        ...[7, clock - 1, 1].flatMap(padded),
        letter.charCodeAt(0),
        0,
      ),
    );
  const pushes = [first, piece(1, 'b'), piece(2, 'c')];
  expect(joinTyping(pushes)).toHaveLength(2);
  expect(outcomeOf(joinTyping(pushes))).toEqual(outcomeOf(pushes));
  expect(outcomeOf(pushes)).not.toBe('unreadable');
});

test('of a run that is sent again with more, only the rest is new to the text, the history and a revert', async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const socket = await rawReplica(world, 'ann');
  const { type } = typist(socket.welcome.client);
  const pushes = ['A ', 'high ', 'tide ', 'comes ', 'in'].map((more, index) =>
    socket.push(index + 1, { shared: type(more) }),
  );
  socket.say(...pushes.slice(0, 3));
  await socket.first('saved');
  // Another member edits inside what is about to come again.
  const bob = await world.join('bob');
  const notes = bob.shared.text('notes');
  notes.splice(2, 5);
  notes.splice(2, 0, 'low ');
  const since = await bob.saved();

  socket.say(...pushes.slice(1));
  await bob.waitFor(() => notes.get().endsWith('in'));
  expect(notes.get()).toBe('A low tide comes in');
  expect(notes.blame().map(({ text, author }) => [text, author])).toEqual([
    ['A ', 'ann'],
    ['low ', 'bob'],
    ['tide comes in', 'ann'],
  ]);
  const later = [];
  for await (const entry of bob.history({ since })) later.push(entry);
  expect(JSON.stringify(later)).toContain('"comes in"');
  expect(JSON.stringify(later)).not.toMatch(/high|tide/);
  await world.workspace.revert('ann', since);
  expect(await notesIn(world)).toBe('A low tide ');
});

test("a run under another member's client id is refused from its first new token", async () => {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const [owner, other] = [await rawReplica(world, 'ann'), await rawReplica(world, 'bob')];
  const { type } = typist(owner.welcome.client);
  const updates = ['a', 'b', 'c', 'd'].map((more) => type(more));
  owner.say(...updates.slice(0, 2).map((shared, index) => owner.push(index + 1, { shared })));
  await owner.first('saved');
  other.say(...updates.slice(1).map((shared, index) => other.push(index + 1, { shared })));
  expect(await other.first('refused')).toMatchObject({ seq: 2, error: { code: 'forbidden' } });
  expect(await notesIn(world)).toBe('ab');
});

test('a stock client whose run follows a lost update is asked to sync again, and nothing of the run lands', async () => {
  const world = await startWorld();
  await world.create(['ann']);
  const socket = await synced(await rawStock(world, 'ann'));
  socket.send(stockFrame.step2(Uint8Array.of(0, 0)));
  await crossed(socket);
  const asks = () => socket.frames.filter((frame) => frame[0] === 0 && frame[1] === 0).length;
  const before = asks();
  const { type } = typist(7);
  for (const update of ['a', 'b', 'c', 'd', 'e'].map((more) => type(more)).toSpliced(1, 1))
    socket.send(stockFrame.update(update));
  await until(() => asks() > before);
  expect(await notesIn(world)).toBe('a');
});

test("the tokens of a replica's stream are of the kind that is joined", async () => {
  const world = await startWorld();
  await world.create(['ann']);
  const me = await world.join('ann');
  const pushes: Push[] = [];
  me.shared.doc.on('update', (update: Uint8Array) => pushes.push(pushOf(update)));
  await me.shared.text('notes').stream(['Tides', ' rise', ' and', ' fall']);
  expect(joinTyping(pushes).map(({ pieces }) => pieces?.length)).toEqual([undefined, 3]);
});
