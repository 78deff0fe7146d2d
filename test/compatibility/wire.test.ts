import * as decoding from 'lib0/decoding';
import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import type { Dial } from '../../client/replica/dial.js';
import { decodeClientFrame, decodeServerFrame } from '../../shared/protocol/messages.js';
import { rawSocket, until } from '../support/stock.js';
import { notesIn, synced } from '../support/wire.js';
import { bytesOf, converse, type Recording } from './exchange.js';
import { OPENED, readJson, releases, serveFolder, stopClocks } from './fixtures.js';

/** These may come at any time, or not at all. */
const isChatter = ({ type }: { type: string }) => type === 'awareness' || type === 'ping';
const fromServer = (frame: Uint8Array) => decodeServerFrame(frame).filter((message) => !isChatter(message));
const fromClient = (frame: Uint8Array) => decodeClientFrame(frame).filter((message) => !isChatter(message));

/** A message without what may differ: random ids, wording, the limits' values and the encoding of updates. */
const essence = (message: object) =>
  JSON.parse(JSON.stringify(message), (key, value) => {
    if (key === 'limits') return Object.fromEntries(Object.keys(value).map((name) => [name, expect.any(Number)]));
    return ['id', 'session', 'message'].includes(key)
      ? expect.any(String)
      : key === 'bytes'
        ? expect.anything()
        : value;
  });

describe.each(releases())('the frames of %s', (release) => {
  const recordings = (): Recording[] => readJson(release, 'replica.wire.json');

  test("its replica's get the same answers from this server", async () => {
    const world = await serveFolder(release);
    const shared = new Y.Doc();
    /** A replica quotes the random id of its last commit, so the recorded ones are swapped for this run's. */
    const commitIds = new Map<string, string>();

    for (const { path, protocols, frames, closed } of recordings()) {
      const socket = await rawSocket(world, path, protocols);
      const heard = () => socket.frames.flatMap(fromServer);
      let answered = 0;
      for (const frame of frames) {
        if (frame.from === 'client') {
          const text = Buffer.from(bytesOf(frame)).toString('latin1');
          socket.send(
            Buffer.from(
              [...commitIds].reduce((all, [old, now]) => all.replace(old, now), text),
              'latin1',
            ),
          );
          continue;
        }
        for (const recorded of fromServer(bytesOf(frame))) {
          const message = await until(() => heard()[answered]);
          answered++;
          expect(message).toMatchObject(essence(recorded));
          if ('head' in recorded) commitIds.set(recorded.head.id, message.head.id);
          for (const { partition, bytes } of message.parts ?? [])
            if (partition === 'shared') Y.applyUpdate(shared, bytes);
        }
      }
      if (closed) expect((await socket.closed()).code).toBe(closed.code);
      socket.ws.terminate();
    }

    const notes = 'Tides rise. Boats leave 🚤. Möwen cry. Night falls.';
    expect([shared.getText('text:notes').toString(), await notesIn(world)]).toEqual([notes, notes]);
    expect((await world.workspace.read('private/writer')).values.plan).toBe('Stay in port.');
  });

  test("its server's serve this replica, which says what the old one said", async () => {
    stopClocks(OPENED);
    const sockets = recordings();
    const said: object[] = [];
    const playback: Dial = (url, protocols, events) => {
      const { frames, closed } = sockets.shift() as Recording;
      said.push({ path: new URL(url).pathname, protocols });
      /** The replica's messages that have yet to be matched with recorded ones. */
      let ahead = 0;
      const play = () => {
        for (; frames[0]; frames.shift()) {
          const owed = frames[0].from === 'client' ? fromClient(bytesOf(frames[0])).length : 0;
          if (owed > ahead) return;
          ahead -= owed;
          if (frames[0].from === 'server') events.received(bytesOf(frames[0]));
        }
        if (closed) events.closed(closed.code, closed.reason);
      };
      setImmediate(() => events.opened());
      return {
        send(frame) {
          said.push(...fromClient(frame));
          ahead += fromClient(frame).length;
          setImmediate(play);
        },
        close() {},
      };
    };

    await converse(playback, 'http://127.0.0.1', readJson(release, 'sqlite.tokens.json'));

    expect(said).toMatchObject(
      recordings().flatMap(({ path, protocols, frames }) => [
        { path, protocols: expect.arrayContaining(protocols) },
        ...frames.flatMap((frame) => (frame.from === 'client' ? fromClient(bytesOf(frame)).map(essence) : [])),
      ]),
    );
  });

  test("a stock client's sync with this server, with its offline edits and awareness", async () => {
    const world = await serveFolder(release);
    const { path, frames }: Recording = readJson(release, 'stock.wire.json');
    const socket = await rawSocket(world, path);
    for (const frame of frames) if (frame.from === 'client') socket.send(bytesOf(frame));
    await synced(socket);

    const doc = new Y.Doc();
    const [firstAnswer] = socket.frames.filter(([type, step]) => type === 0 && step === 1);
    Y.applyUpdate(doc, decoding.readVarUint8Array(decoding.createDecoder(firstAnswer.subarray(2))));
    expect(doc.getText('text:notes').toString()).toContain('Tides rise. Boats leave 🚤.');
    const writer = await world.join('writer');
    await writer.waitFor(() => writer.shared.text('notes').get().startsWith('Früh'));
    expect(writer.shared.text('notes').blame()[0]).toMatchObject({ text: 'Früh: ', author: 'human' });
    expect(writer.shared.text('scratch').get()).toBe('Typed offline');
    await writer.waitFor(() =>
      writer.presence.get().some(({ name, status }) => name === 'human' && status === 'typing'),
    );
  });
});

test('a commenter is a viewer to a replica of 0.1.0, which would take an unknown role for an editor', async () => {
  const world = await serveFolder('0.1.0');
  await world.workspace.members.setRole('writer', 'commenter');
  const [{ path, protocols, frames }]: Recording[] = readJson('0.1.0', 'replica.wire.json');
  const socket = await rawSocket(world, path, protocols);
  const told = () => socket.frames.flatMap(fromServer).flatMap((message) => message.access?.member.role ?? []);
  socket.send(bytesOf(frames.find(({ from }) => from === 'client')));
  await until(() => told().length === 1);
  for (const role of ['editor', 'commenter'] as const) await world.workspace.members.setRole('writer', role);
  await until(() => told().length === 3);

  expect(told()).toEqual(['viewer', 'editor', 'viewer']);
  expect((await world.join('writer')).member.role).toBe('commenter');
});
