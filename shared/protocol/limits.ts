import { CoslateError } from './errors.js';

const MiB = 1024 * 1024;

export const DEFAULT_LIMITS = {
  /** One WebSocket frame from a client, or a member's HTTP request body. */
  frameBytes: 16 * MiB,
  /** An HTTP request body sent with the admin key, such as a snapshot to load. */
  adminBodyBytes: 384 * MiB,
  /** One value, map entry or list item, as JSON. */
  valueBytes: 4 * MiB,
  /** How deeply arrays and objects nest inside one value. */
  valueDepth: 64,
  /** One partition, encoded. */
  partitionBytes: 64 * MiB,
  /** Yjs items in one partition, counting the tombstones of deleted content. */
  partitionItems: 2_000_000,
  /** What may wait unsent for a slow reader before it is disconnected. */
  backlogBytes: 32 * MiB,
  /** One client's awareness state. */
  awarenessBytes: 64 * 1024,
  /** Awareness client ids that one connection may hold in a partition. */
  awarenessClients: 16,
};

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
