import * as decoding from 'lib0/decoding';
import { z } from 'zod';
import { CoslateError, type ErrorCode, type ErrorJson, messageOf } from '../base/errors.js';
import { encodeJson, readJson } from '../base/large-json.js';
import { INPUT_LIMITS, type Limits } from '../base/limits.js';
import type { Member } from '../base/names.js';
import type { Work } from '../base/slices.js';
import { conditionSchema } from './condition.js';
import { textUpTo } from './operation.js';
import { pack, pooled, readText } from './pack.js';

// The replica's protocol. A frame is any number of messages, one after another.

export const PROTOCOL = 'coslate.v1';
/** The token travels as a second subprotocol, which keeps it out of URLs and access logs. */
export const TOKEN_PROTOCOL_PREFIX = 'token.';

/** The server sends something at least this often, so a replica can tell a dead connection from a quiet one. */
export const HEARTBEAT_MS = 15_000;

const FINAL_CLOSE_CODES: Partial<Record<ErrorCode, number>> = {
  malformed: 4400,
  invalid_input: 4400,
  unauthorized: 4401,
  forbidden: 4403,
  not_found: 4404,
  stale: 4409,
  too_large: 4413,
};

/** Codes from 4400 to 4499 stop a client's retries. Passing trouble gets 1013, "try again later". */
export const closeCodeOf = (code: ErrorCode): number => FINAL_CLOSE_CODES[code] ?? 1013;
export const isFinalClose = (closeCode: number): boolean => closeCode >= 4400 && closeCode < 4500;

const count = z.int().nonnegative();
const bytes = z.instanceof(Uint8Array<ArrayBufferLike>);
const headSchema = z.object({ revision: count, id: z.string() });

/** A commit, by number and by its random id, which tells it from one that a restored backup numbered the same. */
export type Head = z.infer<typeof headSchema>;

export const requestSchema = z.object({
  id: textUpTo('requestIdLength').min(1).optional(),
  name: z.string(),
  input: z.unknown(),
  /** The fencing number of a claim that the sender must hold. */
  claim: z.int().positive().optional(),
  ifUnchanged: conditionSchema.optional(),
});
export type Request = z.infer<typeof requestSchema>;

export type Answer = { readonly output: object; readonly error?: undefined } | { readonly error: ErrorJson };

/** One client's awareness state as JSON text, which is `null` for a client that has left. */
const awarenessSchema = z.object({ client: count, clock: count, state: z.string() });
export type AwarenessEntry = Readonly<z.infer<typeof awarenessSchema>>;

/** Throws unless a state is JSON, or it would throw in every client. One longer than `longest` is left to be refused. */
export const checkedState = <T extends { state: string }>(entry: T, longest: number): T =>
  entry.state.length <= longest && JSON.parse(entry.state) === null ? { ...entry, state: 'null' } : entry;

/** A state, and the member whose connection sent it. */
export type StampedAwareness = AwarenessEntry & { readonly member: Member };

const requestMessageSchema = z.object({ type: z.literal('request'), seq: count, request: requestSchema });

const controlSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('hello'),
    /** Random, and the same for every connection of one replica. The client id is lent to it. */
    session: z.string().regex(/^[0-9a-f]{16,64}$/),
    /** Absent until the replica has been welcomed once. */
    known: z.object({ epoch: z.string(), head: headSchema }).optional(),
    /** The replica can carry its unsaved writes over a compaction. */
    carries: z.boolean().optional(),
    /**
     * The replica has no loan, and is this member if it has been welcomed. Unless it asks to `borrow`, it gets none,
     * which takes no commit, and then it may not push.
     */
    unlent: z.object({ member: z.string().optional(), borrow: z.boolean() }).optional(),
    /** State vectors. A partition that is not listed is sent whole. */
    parts: z.array(z.object({ partition: z.string(), generation: count, bytes })),
  }),
  requestMessageSchema,
  z.object({ type: z.literal('awareness'), partition: z.string(), entries: z.array(awarenessSchema) }),
  z.object({ type: z.literal('close') }),
]);

export interface PushPart {
  readonly partition: string;
  readonly generation: number;
  readonly bytes: Uint8Array;
}

export type ClientMessage = z.infer<typeof controlSchema> | { type: 'push'; seq: number; parts: readonly PushPart[] };

export interface PartitionAccess {
  readonly name: string;
  /** It changes when the partition starts anew under the same name, and when it is compacted. */
  readonly generation: number;
  /** Once it has been compacted, its generation before that. Only a replica that `carries` is told. */
  readonly began?: number | undefined;
  readonly writable: boolean;
}

/** What a member is and may read. */
export interface Access {
  readonly member: Member;
  readonly partitions: readonly PartitionAccess[];
}

/** The generation in which a partition last started anew. A compaction does not change it. */
export const firstGeneration = ({ began, generation }: Omit<PartitionAccess, 'name' | 'writable'>): number =>
  began ?? generation;

/** Whether a partition is what it was in a generation, but for later writes and compactions. */
export const continues = (partition: PartitionAccess, generation: number): boolean =>
  firstGeneration(partition) <= generation && generation <= partition.generation;

/** A Yjs update for one partition, with the member behind each client id that the reader may not know yet. */
export interface Change {
  readonly partition: string;
  readonly authors: readonly (readonly [client: number, member: string])[];
  readonly bytes: Uint8Array;
}

export const NO_LOAN = -1;

export interface Welcome {
  readonly type: 'welcome';
  readonly head: Head;
  readonly epoch: string;
  /** The client id that is lent to the replica, or `NO_LOAN`. */
  readonly client: number;
  /** The last push of this session that is on disk. */
  readonly saved: number;
  readonly limits: Limits;
  readonly access: Access;
  readonly parts: readonly Change[];
}

export type ServerMessage =
  | Welcome
  | { type: 'commit'; head: Head; access?: Access; parts: readonly Change[] }
  | { type: 'saved'; seq: number; head: Head }
  | { type: 'reply'; seq: number; head: Head; answer: Answer }
  /** The server ignores the connection from this push until the next `hello`. */
  | { type: 'refused'; seq: number; error: ErrorJson }
  /** Why the connection is about to close. */
  | { type: 'error'; error: ErrorJson }
  | { type: 'awareness'; partition: string; entries: readonly StampedAwareness[] }
  | { type: 'ping' };

/** JSON text, followed by the `bytes` of each of its `parts`. */
const JSON_MESSAGE = 0;
/** Pushes are by far the most frequent message, so they skip JSON. */
const PUSH_MESSAGE = 1;

export function encodeMessage(message: ClientMessage | ServerMessage): Uint8Array {
  if (message.type === 'push') {
    const fields: (number | string | Uint8Array)[] = [PUSH_MESSAGE, message.seq, message.parts.length];
    for (const { partition, generation, bytes } of message.parts) fields.push(partition, generation, bytes);
    return pack(fields);
  }
  // Every write makes these two. V8 copies named fields several times faster than it spreads an object.
  if (message.type === 'saved') return pack([JSON_MESSAGE, JSON.stringify(message)], pooled);
  if (message.type === 'commit' && !message.access) {
    const parts = message.parts.map(({ partition, authors }) => ({ partition, authors }));
    const fields: (number | string | Uint8Array)[] = [
      JSON_MESSAGE,
      JSON.stringify({ type: 'commit', head: message.head, parts }),
    ];
    for (const { bytes } of message.parts) fields.push(bytes);
    return pack(fields, pooled);
  }
  if (!('parts' in message)) return pack([JSON_MESSAGE, JSON.stringify(message)]);
  const json = JSON.stringify({ ...message, parts: message.parts.map(({ bytes: _, ...rest }) => rest) });
  return pack([JSON_MESSAGE, json, ...message.parts.map(({ bytes }) => bytes)]);
}

/** `encodeMessage` as work, for a reply that may be large. */
export function* encodeReply(reply: Extract<ServerMessage, { type: 'reply' }>): Work<Uint8Array> {
  const pieces = yield* encodeJson(reply);
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  return joinMessages([pack([JSON_MESSAGE, length]), ...pieces]);
}

export function joinMessages(messages: readonly Uint8Array[]): Uint8Array {
  if (messages.length === 1 && messages[0]) return messages[0];
  const frame = pooled(messages.reduce((sum, message) => sum + message.length, 0));
  let offset = 0;
  for (const message of messages) {
    frame.set(message, offset);
    offset += message.length;
  }
  return frame;
}

function unreadable(what: string, error: unknown): CoslateError {
  const reason = error instanceof z.ZodError ? error.issues[0]?.message : messageOf(error);
  return new CoslateError('malformed', `Cannot read the ${what}: ${reason}.`);
}

/** Runs a decoder over all of `frame`. lib0 lets a length reach past the end, so the position is checked afterwards. */
export function decodeWhole<T>(frame: Uint8Array, what: string, read: (decoder: decoding.Decoder) => T): T {
  try {
    const decoder = decoding.createDecoder(frame);
    const result = read(decoder);
    if (decoder.pos !== frame.length)
      throw new Error(decoder.pos > frame.length ? 'it is cut short' : 'it has bytes left over');
    return result;
  } catch (error) {
    throw unreadable(what, error);
  }
}

function decodeFrame<T>(frame: Uint8Array, readMessage: (type: number, decoder: decoding.Decoder) => T): T[] {
  return decodeWhole(frame, 'frame', (decoder) => {
    const messages: T[] = [];
    do messages.push(readMessage(decoding.readVarUint(decoder), decoder));
    while (decoder.pos < frame.length);
    return messages;
  });
}

function readJsonText(type: number, decoder: decoding.Decoder): string {
  if (type !== JSON_MESSAGE) throw new Error(`unknown message type ${type}`);
  return decoding.readVarString(decoder);
}

function withParts(json: string, decoder: decoding.Decoder): unknown {
  const message = JSON.parse(json);
  for (const part of message.parts ?? []) part.bytes = decoding.readVarUint8Array(decoder);
  return message;
}

export function assertFewMessages(count: number): void {
  if (count > INPUT_LIMITS.frameMessages)
    throw new Error(`it has over ${INPUT_LIMITS.frameMessages} messages (frameMessages)`);
}

/** A request whose JSON text the reader of a frame has asked to parse by itself, later. */
export interface UnparsedRequest {
  readonly type: 'unparsed';
  readonly json: string;
}

export function* parseRequestMessage(json: string): Work<z.infer<typeof requestMessageSchema>> {
  try {
    return requestMessageSchema.parse(yield* readJson(json));
  } catch (error) {
    throw unreadable('frame', error);
  }
}

/** A request for which `leave` gives true is not parsed. */
export function decodeClientFrame(
  frame: Uint8Array,
  leave?: (json: string) => boolean,
  longestState = Infinity,
): (ClientMessage | UnparsedRequest)[] {
  let messages = 0;
  return decodeFrame(frame, (type, decoder): ClientMessage | UnparsedRequest => {
    assertFewMessages(++messages);
    if (type !== PUSH_MESSAGE) {
      const json = readJsonText(type, decoder);
      if (leave?.(json)) return { type: 'unparsed', json };
      const message = controlSchema.parse(withParts(json, decoder));
      if (message.type !== 'awareness') return message;
      return { ...message, entries: message.entries.map((entry) => checkedState(entry, longestState)) };
    }
    const seq = decoding.readVarUint(decoder);
    const parts: PushPart[] = [];
    for (let left = decoding.readVarUint(decoder); left > 0; left--) {
      if (parts.length > 0) assertFewMessages(++messages);
      parts.push({
        partition: readText(decoder),
        generation: decoding.readVarUint(decoder),
        bytes: decoding.readVarUint8Array(decoder),
      });
    }
    return { type: 'push', seq, parts };
  });
}

export function decodeServerFrame(frame: Uint8Array): ServerMessage[] {
  // A replica trusts its server, which has agreed to this version of the protocol.
  return decodeFrame(frame, (type, decoder) => withParts(readJsonText(type, decoder), decoder)) as ServerMessage[];
}
