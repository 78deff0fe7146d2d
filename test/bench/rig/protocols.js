// The least of each wire protocol that a load generator needs. Each function gives one connection's side of it:
//   path, subprotocols   where to connect
//   opening              frames to send first
//   ask(stateVector)     a frame that the server answers with what is missing
//   frame(update)        a frame that writes
//   read(frame)          { updates, synced }
//   client               the Yjs client id to write under
import { randomBytes } from 'node:crypto';
import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import { CoslateError } from '../../../dist/shared/base/errors.js';
import {
  decodeServerFrame,
  encodeMessage,
  PROTOCOL,
  TOKEN_PROTOCOL_PREFIX,
} from '../../../dist/shared/protocol/messages.js';

const [SYNC, AUTH] = [0, 2];
const [STEP_1, STEP_2, UPDATE] = [0, 1, 2];

let lastClient = 3_000_000_000;

const syncFrame = (step, payload, address) =>
  encoding.encode((encoder) => {
    if (address) encoding.writeVarString(encoder, address);
    encoding.writeVarUint(encoder, SYNC);
    encoding.writeVarUint(encoder, step);
    encoding.writeVarUint8Array(encoder, payload);
  });

function readSync(frame, address) {
  const decoder = decoding.createDecoder(frame);
  if (address) decoding.readVarString(decoder);
  const read = { updates: [], synced: false };
  while (decoding.hasContent(decoder) && decoding.readVarUint(decoder) === SYNC) {
    const step = decoding.readVarUint(decoder);
    const payload = decoding.readVarUint8Array(decoder);
    if (step !== STEP_1) read.updates.push(payload);
    read.synced ||= step === STEP_2;
  }
  return read;
}

export const stock = ({ path }, token, address) => ({
  path: token ? `${path}?token=${token}` : path,
  opening: [],
  ask: (stateVector) => syncFrame(STEP_1, stateVector, address),
  frame: (update) => syncFrame(UPDATE, update, address),
  read: (frame) => readSync(frame, address),
  client: ++lastClient,
});

/** The relay answers nothing, but it echoes: so a client sends itself the answer. */
export const relayed = (room) => ({ ...stock(room), ask: () => syncFrame(STEP_2, Uint8Array.of(0, 0)) });

/** The stock protocol with the document's name before each message, after an empty token. */
export function hocuspocus(room) {
  const authentication = encoding.encode((encoder) => {
    encoding.writeVarString(encoder, room.name);
    for (const number of [AUTH, 0]) encoding.writeVarUint(encoder, number);
    encoding.writeVarString(encoder, '');
  });
  return { ...stock(room, undefined, room.name), opening: [authentication] };
}

export function replica({ name }, token) {
  const session = randomBytes(16).toString('hex');
  let seq = 0;
  let generation = 0;
  const part = (bytes) => ({ partition: 'shared', generation, bytes });
  return {
    path: `/replica/${name}`,
    subprotocols: [PROTOCOL, TOKEN_PROTOCOL_PREFIX + token],
    opening: [],
    ask: (stateVector) => encodeMessage({ type: 'hello', session, parts: generation ? [part(stateVector)] : [] }),
    frame: (update) => encodeMessage({ type: 'push', seq: ++seq, parts: [part(update)] }),
    read(frame) {
      const read = { updates: [], synced: false };
      for (const message of decodeServerFrame(frame)) {
        if (message.error) throw CoslateError.from(message.error);
        for (const { partition, bytes } of message.parts ?? []) if (partition === 'shared') read.updates.push(bytes);
        if (message.type !== 'welcome') continue;
        read.synced = true;
        this.client = message.client;
        ({ generation } = message.access.partitions.find((partition) => partition.name === 'shared'));
      }
      return read;
    },
  };
}
