import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as encoding from 'lib0/encoding';
import * as Y from 'yjs';
import { inParallel, until } from './timing.js';

export const TOKEN_LENGTH = 4;
const token = (index) => `${(index % 46_656).toString(36).padStart(3, '.')} `;
const textName = (client) => `text:draft ${client}`;

/** Heartbeats reach listeners at slightly different times, so their byte counts may differ by this much. */
const HEARTBEAT_BYTES = 64;

/**
 * The bytes that Yjs emits when a client adds a token to a text of its own, made without a Y.Doc's cost. `backwards`
 * puts each before the last, so that no server can make one item of two.
 */
function tokenUpdate(client, index, backwards) {
  const [STRING, AFTER, BEFORE] = [4, 128, 64];
  const clock = index * TOKEN_LENGTH;
  const [side, neighbour] = backwards ? [BEFORE, clock - TOKEN_LENGTH] : [AFTER, clock - 1];
  return encoding.encode((encoder) => {
    for (const number of [1, 1, client, clock]) encoding.writeVarUint(encoder, number);
    encoding.writeUint8(encoder, index === 0 ? STRING : STRING | side);
    for (const number of index === 0 ? [1] : [client, neighbour]) encoding.writeVarUint(encoder, number);
    if (index === 0) encoding.writeVarString(encoder, textName(client));
    encoding.writeVarString(encoder, token(index));
    encoding.writeVarUint(encoder, 0);
  });
}

export const applyAll = (doc, updates) =>
  doc.transact(() => {
    for (const update of updates) Y.applyUpdate(doc, update);
  });

/** Writers that stream tokens into one document, and its listeners. The last listener applies what it hears. */
export class Crowd {
  doc = new Y.Doc();
  #writers;
  #listeners;
  #backwards;
  #heard = () => {};

  static async gather(server, name, { writers, listeners, backwards = false }) {
    const crowd = new Crowd();
    crowd.#backwards = backwards;
    const names = Array.from({ length: writers }, (_, index) => `writer${index}`);
    const room = await server.room(name, [...names, 'agent']);
    const join = async (member) => (await server.join(room, { member })).deafen();
    crowd.room = room;
    crowd.#writers = await inParallel(writers, 8, async (index) => ({ client: await join(names[index]), sent: 0 }));
    crowd.#listeners = await inParallel(listeners - 1, 32, () => join('agent'));
    const onUpdates = (updates) => {
      applyAll(crowd.doc, updates);
      crowd.#heard();
    };
    crowd.witness = await server.join(room, { onUpdates });
    return crowd;
  }

  /** How many of the writers' updates a document holds. */
  countIn(doc) {
    return this.#writers.reduce((sum, { client }) => sum + Y.getState(doc.store, client.id) / TOKEN_LENGTH, 0);
  }

  /** Frames about `count` updates ahead. The function that it gives sends them, and resolves with how many there were. */
  prepareFlood(count, inFlight) {
    const each = Math.ceil(count / this.#writers.length);
    const feeds = this.#writers.map((writer) => {
      const first = writer.sent;
      const frames = Array.from({ length: each }, (_, index) => this.#frame(writer, first + index));
      const offsets = [0];
      for (const frame of frames) offsets.push(offsets.at(-1) + frame.length);
      return { writer, first, offsets, bytes: Buffer.concat(frames) };
    });
    const feed = ({ writer, first, offsets, bytes }) => {
      const heard = this.#heardFrom(writer) - first;
      const [from, to] = [writer.sent - first, Math.min(each, heard + inFlight)];
      if (to > from) writer.client.send(bytes.subarray(offsets[from], offsets[to]));
      writer.sent = first + to;
      return heard === each;
    };
    return async () => {
      await this.#deliver(() => feeds.map(feed).every(Boolean));
      return each * feeds.length;
    };
  }

  /** Sends updates at a steady rate while `more(sent)` holds. Gives the milliseconds that each took to be applied. */
  async trickle(perSecond, more) {
    const waiting = new Set();
    const times = [];
    let sending = true;
    const settle = () => {
      for (const update of waiting) {
        if (this.#heardFrom(update.writer) < update.count) continue;
        times.push(performance.now() - update.start);
        waiting.delete(update);
      }
      return !sending && waiting.size === 0;
    };
    const delivered = this.#deliver(settle);
    // It is awaited last, and a failure before then must not end the process with its servers' folders left.
    delivered.catch(() => {});
    const began = performance.now();
    for (let index = 0; more(index); index++) {
      await sleep(Math.max(0, began + (index * 1000) / perSecond - performance.now()));
      const writer = this.#writers[index % this.#writers.length];
      const frame = this.#frame(writer, writer.sent++);
      waiting.add({ writer, count: writer.sent, start: performance.now() });
      writer.client.send(frame);
    }
    sending = false;
    this.#heard();
    await delivered;
    return times;
  }

  /** Throws unless the applying listener has every token, in order. */
  verify() {
    for (const { client, sent } of this.#writers) {
      const tokens = Array.from({ length: sent }, (_, index) => token(index));
      if (this.#backwards) tokens.reverse();
      assert.ok(this.doc.getText(textName(client.id)).toString() === tokens.join(''), 'A listener has the wrong text.');
    }
  }

  #frame({ client }, index) {
    return client.frame(tokenUpdate(client.id, index, this.#backwards));
  }

  #heardFrom({ client }) {
    return Y.getState(this.doc.store, client.id) / TOKEN_LENGTH;
  }

  /** Calls `step` now and after each frame, until it gives true. Then waits for the other listeners to catch up. */
  async #deliver(step) {
    const all = [this.witness, ...this.#listeners];
    const before = all.map(({ bytesRead }) => bytesRead);
    await new Promise((resolve, reject) => {
      this.#heard = () => step() && resolve();
      void this.witness.closed.then((reason) => reject(new Error(`A listener was cut off: ${reason}`)));
      this.#heard();
    });
    const due = this.witness.bytesRead - before[0] - HEARTBEAT_BYTES;
    await until(() => all.every(({ bytesRead }, index) => bytesRead - before[index] >= due));
  }
}

/** Floods a server for about this long, so that its code is compiled before anything is measured. */
export async function warmUp(server, seconds) {
  if (seconds === 0) return;
  const crowd = await Crowd.gather(server, 'warm-up', { writers: 8, listeners: 32 });
  await crowd.prepareFlood(server.pace * seconds, 64)();
  crowd.verify();
  server.hangUp();
  await server.idle();
}
