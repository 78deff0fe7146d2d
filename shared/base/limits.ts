import { CoslateError } from './errors.js';

const MiB = 1024 * 1024;

export const DEFAULT_LIMITS = {
  /** One WebSocket frame from a client, or a member's HTTP request body. */
  frameBytes: 16 * MiB,
  /** An HTTP request body sent with the admin key. A snapshot that is sent as a stream has no such bound. */
  adminBodyBytes: 384 * MiB,
  /** The JSON values in one request of a member: its arrays, objects, strings, numbers, booleans and nulls. */
  requestValues: 2_500_000,
  /** One member's operations, by any route, on one server. */
  requestsPerSecond: 20_000,
  /** One member's messages on sockets, such as merging writes and awareness states, on one server. */
  updatesPerSecond: 500_000,
  /** What one member sends, by any route, to one server. */
  bytesPerSecond: 64 * MiB,
  /** One value, map entry or list item, as JSON. */
  valueBytes: 4 * MiB,
  /** How deeply arrays and objects nest inside one value. */
  valueDepth: 64,
  /** One partition, encoded. */
  partitionBytes: 64 * MiB,
  /** Yjs items in one partition, counting the tombstones of deleted content. */
  partitionItems: 2_000_000,
  /** One binary file. */
  fileBytes: 100 * MiB,
  /** What one partition stores outside Yjs, such as binary files, counting the earlier versions that history keeps. */
  storedBytes: 10 * 1024 * MiB,
  /** One sender's messages that are not deleted: those to one member, those to one team, or those to everyone. */
  messageBytes: 16 * MiB,
  /** One commenter's comments and open suggestions in one partition. */
  annotationBytes: 4 * MiB,
  /** What may wait unsent for a slow reader before it is disconnected. */
  backlogBytes: 32 * MiB,
  /** One client's awareness state. */
  awarenessBytes: 64 * 1024,
  /** Awareness client ids that one connection may hold in a partition. */
  awarenessClients: 16,
  /** Members of one workspace. */
  members: 10_000,
  /** Teams in one workspace. */
  teams: 10_000,
  /** Tokens of one member that have not expired. */
  tokens: 10_000,
  /** Claims that one member holds, counting its running `once` steps. */
  claims: 10_000,
  /** One member's sockets and waiting requests in one workspace, on one server. */
  connections: 10_000,
  /** Client ids lent to one member's replicas. Beyond it, the one that has been away longest loses its id. */
  loans: 10_000,
  /** Client ids under which one member has written in one partition. */
  clientIds: 100_000,
  /** TCP connections to one server, with or without a token. */
  sockets: 100_000,
  /** How long a TCP connection may take to send a request's headers, which hold its token. */
  handshakeMs: 30_000,
  /** The revisions that a snapshot's history spans, each of which is a row to store when it is loaded. */
  snapshotCommits: 1_000_000_000,
  /** Events that the feed keeps. */
  feedEvents: 1_000_000,
  /** How long the feed keeps an event. */
  feedMs: 7 * 86_400_000,
  /** Webhooks of one server. */
  webhooks: 100,
  /** How long a webhook's receiver may take to answer. */
  webhookMs: 15_000,
};

/** Bounds on a frame and on an operation's input. They are part of the protocol, so they cannot be set. Lengths are in UTF-16 units. */
export const INPUT_LIMITS = {
  /** Messages in one frame, counting the parts of a push. Each costs far more memory than its few bytes. */
  frameMessages: 50_000,
  nameLength: 128,
  displayNameLength: 128,
  keyLength: 1024,
  requestIdLength: 255,
  batchSteps: 1000,
  /** Items in one push, messages in one append, or paths in one condition. */
  listLength: 10_000,
  pageLength: 1000,
  historyPageLength: 10_000,
  recallResults: 5000,
  patternLength: 256,
  contextLines: 10,
  tags: 64,
  tagLength: 128,
  noteIdLength: 256,
  sourceLength: 4096,
  /** A note's metadata, as JSON text. */
  metadataLength: 4096,
  sessionIdLength: 512,
  failureLength: 2000,
  suggestionNoteLength: 2000,
  waitMs: 120_000,
  presenceMs: 300_000,
  claimMs: 86_400_000,
  /** A century. */
  tokenMs: 100 * 365 * 86_400_000,
  threadLength: 256,
  replyToLength: 200,
  anchorLength: 100,
  promptTokens: 10_000_000,
  machineStates: 256,
  machineRules: 256,
  machineWordLength: 128,
  taskIdLength: 128,
  taskTitleLength: 1000,
  /** A task's description, or one comment on it. */
  taskTextLength: 50_000,
  taskComments: 1000,
  taskLinks: 100,
  sessionReadings: 32,
  sessionRoleLength: 64,
} as const;

/** The arguments of a schema's `max`, so that its refusal names the limit. */
export const atMost = (limit: keyof typeof INPUT_LIMITS): [number, string] => [
  INPUT_LIMITS[limit],
  `it is over the limit of ${INPUT_LIMITS[limit]} (${limit})`,
];

/** The sizes, counts and rates that a server allows. Going over a size or a count gives `too_large`. */
export type Limits = Readonly<typeof DEFAULT_LIMITS>;

export function limitsWith(overrides: Partial<Limits> = {}): Limits {
  for (const [name, value] of Object.entries(overrides)) {
    if (!Object.hasOwn(DEFAULT_LIMITS, name)) {
      const known = Object.keys(DEFAULT_LIMITS).join(', ');
      throw new CoslateError('invalid_input', `There is no limit "${name}". The limits are: ${known}.`);
    }
    if (!Number.isSafeInteger(value) || value < 1) {
      throw new CoslateError('invalid_input', `The limit "${name}" must be a whole number above 0, not ${value}.`);
    }
  }
  return Object.freeze({ ...DEFAULT_LIMITS, ...overrides });
}
