import fc from 'fast-check';
import * as encoding from 'lib0/encoding';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { encodeAwareness } from '../../server/engine/admission/awareness.js';
import { encodeMessage } from '../../shared/protocol/messages.js';
import { rawStock, stockFrame, until, updateOf } from '../support/stock.js';
import { rawReplica, revisionOf } from '../support/wire.js';
import { startWorld, type World } from '../support/world.js';
import { mangling, reshaping, seeded } from './mutations.js';

/** Updates with every kind of content and reference, each from a client id of its own. */
const EDITS: ((doc: Y.Doc) => void)[] = [
  (doc) => doc.getText('text:notes').insert(0, 'Tides 😀 rise.', { bold: true }),
  (doc) => doc.getText('text:notes').insertEmbed(0, { image: 'a.png' }),
  (doc) => doc.getText('text:notes').delete(1, 3),
  (doc) => doc.getMap('map').set('key', { deep: [1, null, 'two'] }),
  (doc) => doc.getMap('map').set('nested', Y.Array.from([1, 2, Uint8Array.of(3)])),
  (doc) => doc.getMap('map').set('doc', new Y.Doc({ guid: 'sub' })),
  (doc) => doc.getXmlFragment('xml').insert(0, [new Y.XmlElement('p'), new Y.XmlText('x')]),
];

function updateFrom(base: Uint8Array, edit: number, client: number) {
  const doc = new Y.Doc();
  Y.applyUpdate(doc, base);
  doc.clientID = client;
  return updateOf(doc, () => EDITS[edit](doc));
}

async function begin() {
  const world = await startWorld();
  await world.create(['ann', 'bob']);
  const bob = await world.join('bob');
  const errors: unknown[] = [];
  bob.on('error', (error) => errors.push(error));
  bob.shared.text('notes').append('Boats wait for the tide.');
  await bob.saved();

  /** Nothing went wrong inside the server or for the other member, and what is stored loads. */
  async function unharmed() {
    bob.private.value('still').set('here');
    await bob.saved();
    await bob.refresh();
    await world.restart();
    const again = await world.join('bob');
    expect(Y.encodeStateVector(again.shared.doc)).toEqual(Y.encodeStateVector(bob.shared.doc));
    expect(again.private.value('still').get()).toBe('here');
    expect(errors).toEqual([]);
    expect(troubleIn(world)).toEqual([]);
  }
  return { world, bob, base: Y.encodeStateAsUpdate(bob.shared.doc), unharmed };
}

const troubleIn = (world: World) => world.logs.filter((line) => JSON.parse(line).level >= 50);

/** Sends a frame and then a sync request, and gives the close code, or undefined if the request is answered. */
async function offer(world: World, frame: Uint8Array) {
  const ann = await rawStock(world, 'ann');
  const answered = new Promise<undefined>((resolve) =>
    ann.ws.on('message', (reply: Buffer) => reply[0] === 0 && reply[1] === 1 && resolve(undefined)),
  );
  ann.send(frame);
  ann.send(stockFrame.step1());
  const closing = await Promise.race([answered, ann.closed()]);
  ann.ws.terminate();
  return closing?.code;
}

const REFUSALS = [4400, 4403, 4409, 4413];
const edit = fc.nat(EDITS.length - 1);

test('a damaged update is taken whole or refused with no commit', async () => {
  const { world, bob, base, unharmed } = await begin();
  let client = 1000;
  const outcomes = new Set<string>();
  // On Postgres, the first visit of a stock client is a commit of its own.
  await offer(world, stockFrame.step1());
  await fc.assert(
    fc.asyncProperty(edit, mangling, async (which, mangle) => {
      const before = await revisionOf(world);
      const code = await offer(world, stockFrame.step2(mangle(updateFrom(base, which, client++))));
      const commits = (await revisionOf(world)) - before;
      if (code !== undefined) expect([REFUSALS.includes(code), commits], `code ${code}`).toEqual([true, 0]);
      outcomes.add(code === undefined ? `${commits} commits` : 'refused');
      await bob.refresh();
      expect([bob.shared.doc.store.pendingStructs, bob.shared.doc.store.pendingDs]).toEqual([null, null]);
    }),
    seeded(250),
  );
  expect([...outcomes]).toEqual(expect.arrayContaining(['1 commits', 'refused']));
  await unharmed();
});

test('a damaged y-websocket frame ends only its own connection', async () => {
  const { world, bob, base, unharmed } = await begin();
  const frames = [
    stockFrame.step1(bob.shared.doc),
    stockFrame.update(updateFrom(base, 0, 1000)),
    stockFrame.awareness(encodeAwareness([{ client: 9, clock: 1, state: '{"user":{"name":"Ann"},"cursor":null}' }])),
    Uint8Array.of(3),
  ];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...frames), mangling, async (frame, mangle) => {
      expect([undefined, ...REFUSALS]).toContain(await offer(world, mangle(frame)));
      bob.presence.get();
    }),
    seeded(150),
  );
  await unharmed();
});

test("a replica's damaged message ends only its own connection", async () => {
  const { world, bob, base, unharmed } = await begin();
  const presence = { status: 'working', cursor: { anchor: { tname: 'text:notes', assoc: 0 } }, user: { name: 'Ann' } };
  const messages = [
    { type: 'hello', session: 'ab'.repeat(12), known: { epoch: bob.epoch, head: { revision: 1, id: 'x' } }, parts: [] },
    {
      type: 'request',
      seq: 1,
      request: {
        id: 'one',
        name: 'member.list',
        input: {},
        claim: 1,
        ifUnchanged: { revision: 1, reads: ['shared:notes'] },
      },
    },
    { type: 'awareness', partition: 'shared', entries: [{ client: 9, clock: 1, state: JSON.stringify(presence) }] },
    { type: 'close' },
  ];
  const json = (text: string) =>
    encoding.encode((encoder) => {
      encoding.writeVarUint(encoder, 0);
      encoding.writeVarString(encoder, text);
    });
  const binary = [
    { type: 'push', seq: 1, parts: [{ partition: 'shared', generation: 1, bytes: updateFrom(base, 3, 1000) }] },
    {
      ...messages[0],
      known: undefined,
      parts: [{ partition: 'shared', generation: 1, bytes: Y.encodeStateVector(bob.shared.doc) }],
    },
  ];
  const frames = fc.oneof(
    fc.tuple(fc.constantFrom(...messages), reshaping).map(([message, reshape]) => json(reshape(message))),
    reshaping.map((reshape) =>
      json(JSON.stringify({ ...messages[2], entries: [{ client: 9, clock: 1, state: reshape(presence) }] })),
    ),
    fc.tuple(fc.constantFrom(...binary.map(encodeMessage)), mangling).map(([frame, mangle]) => mangle(frame)),
  );
  await fc.assert(
    fc.asyncProperty(frames, async (frame) => {
      const ann = await rawReplica(world, 'ann', 'ab'.repeat(12));
      ann.send(frame);
      ann.say({ type: 'request', seq: 99, request: { name: 'workspace.head', input: {} } });
      await until(() => ann.all('reply').some(({ seq }) => seq === 99) || ann.all('error')[0] || ann.all('refused')[0]);
      expect(ann.all('error').map(({ error }) => error.code)).not.toContain('internal');
      await bob.refresh();
      bob.presence.get();
      ann.ws.terminate();
    }),
    seeded(200),
  );
  await unharmed();
});
