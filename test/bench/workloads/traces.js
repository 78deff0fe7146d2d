import assert from 'node:assert/strict';
import { connectThrough } from '../../../dist/client/connect.js';
import { systemDial } from '../../../dist/client/replica/dial.js';
import { systemRuntime } from '../../../dist/client/replica/runtime.js';
import { decodeServerFrame, encodeMessage } from '../../../dist/shared/protocol/messages.js';
import { timed } from '../rig/timing.js';

const type = (me, patches) =>
  me.transact(() => {
    for (const patch of patches) me.shared.text('post').splice(...patch);
  });

/** The author lets the network run after every 100 transactions, and never waits for it. */
async function replaySequential(server, room, { txns }) {
  const [author, reader] = [await server.connect(room), await server.connect(room, 'other')];
  for (const [index, { patches }] of txns.entries()) {
    type(author, patches);
    if (index % 100 === 0) await new Promise(setImmediate);
  }
  await author.saved();
  await reader.refresh();
  return [author, reader];
}

/** A replica whose incoming messages wait until they are let through, as if the network were slow. */
async function delayedReplica(server, room, member) {
  const dial = await systemDial();
  const held = [];
  let holding = false;
  let deliver;
  let onSaved;
  const delayed = (url, protocols, events) => {
    deliver = (message) => events.received(encodeMessage(message));
    const received = (frame) => {
      if (!holding) return events.received(frame);
      for (const message of decodeServerFrame(frame)) {
        held.push(message);
        if (message.type === 'saved') onSaved?.(message);
      }
    };
    return dial(url, protocols, { ...events, received });
  };
  const me = await connectThrough(delayed, systemRuntime, server.optionsFor(room, member));
  holding = true;
  return {
    me,
    /** The revision that holds its first `count` writes, the last of which it has just made. */
    stored: (count) =>
      new Promise((resolve) => {
        onSaved = ({ seq, head }) => seq >= count && resolve(head.revision);
      }),
    async receiveUpTo(revision) {
      while (me.revision < revision) {
        if (held.length > 0) deliver(held.shift());
        else await new Promise(setImmediate);
      }
    },
    release() {
      holding = false;
      for (const message of held.splice(0)) deliver(message);
    },
  };
}

/** Each author types into exactly the state that the trace names, so a commit must end wherever the other merges. */
async function replayConcurrent(server, room, { txns }) {
  const versions = [];
  const merged = [new Set(), new Set()];
  for (const { agent, parents } of txns) {
    const version = [0, 1].map((side) => Math.max(0, ...parents.map((parent) => versions[parent][side])));
    merged[1 - agent].add(version[1 - agent]);
    version[agent]++;
    versions.push(version);
  }
  const authors = [await delayedReplica(server, room, 'agent'), await delayedReplica(server, room, 'other')];
  // Yjs orders concurrent insertions at one place by client id, and a trace's final text orders them by agent.
  authors.sort((a, b) => a.me.shared.doc.clientID - b.me.shared.doc.clientID);
  const revisions = [new Map(), new Map()];
  for (const [index, { agent, patches }] of txns.entries()) {
    const [own, others] = [versions[index][agent], versions[index][1 - agent]];
    await authors[agent].receiveUpTo(revisions[1 - agent].get(others) ?? 0);
    type(authors[agent].me, patches);
    if (merged[agent].has(own)) revisions[agent].set(own, await authors[agent].stored(own));
  }
  for (const author of authors) author.release();
  for (const { me } of authors) await me.saved();
  for (const { me } of authors) await me.refresh();
  return authors.map(({ me }) => me);
}

export default async function traces(bench) {
  for (const trace of Object.values(bench.traces)) {
    const server = await bench.server();
    const room = await server.room('job', ['agent', 'other']);
    const before = await server.usage();
    let replicas;
    const ms = await timed(async () => {
      replicas = await (trace.concurrent ? replayConcurrent : replaySequential)(server, room, trace);
    });
    const cpuMs = (await server.usage()).cpuMs - before.cpuMs;
    await Promise.all(replicas.map((me) => me.close()));
    await server.restart('SIGKILL');
    for (const me of [...replicas, await server.connect(room)])
      assert.ok(me.shared.text('post').get() === trace.endContent, `${trace.name} ends in the wrong text.`);
    bench.record('Transactions', 'count', trace.name, trace.txns.length);
    bench.record('Until both replicas have all', 'ms', trace.name, ms);
    bench.record('Server CPU', 'ms', trace.name, cpuMs);
  }
}
