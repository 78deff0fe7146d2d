import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { CoslateError, messageOf } from '../../../shared/base/errors.js';
import type { Labels } from '../../../shared/features/langgraph/operations.js';

export interface Dumped {
  readonly type: string;
  readonly bytes: Buffer;
}

/** LangGraph's serializer never throws. It writes the first in place of a whole value, and the second for a cycle. */
const [GAVE_UP, CYCLE] = ['"[unable to serialize', '"[Circular]"'];
/** Longer strings of the metadata are filtered by the saver, not the server. */
const LABEL_LENGTH = 256;

/** Serializes a value, and throws if that lost it. `what` names it for the error. */
export async function dump(serde: SerializerProtocol, value: unknown, what: string): Promise<Dumped> {
  try {
    const [type, data] = await serde.dumpsTyped(value);
    // Of any other type, these may be the caller's own bytes, which it may change.
    const bytes = type === 'json' ? Buffer.from(data.buffer, data.byteOffset, data.length) : Buffer.from(data);
    const gaveUp = type === 'json' && typeof value !== 'string' && bytes.subarray(0, GAVE_UP.length).includes(GAVE_UP);
    // The engine's own error says where the fault is.
    if (gaveUp || (type === 'json' && bytes.includes(CYCLE))) JSON.stringify(value);
    if (gaveUp) throw new Error('the serializer gave up on it');
    return { type, bytes };
  } catch (cause) {
    throw new CoslateError(
      'invalid_input',
      `Cannot serialize ${what} (${messageOf(cause)}). Keep plain data in the state, or give the saver a "serde" for it.`,
      { cause },
    );
  }
}

/** The pairs of some metadata, or of a filter, that the server can compare. */
export const labelsOf = (metadata: object): Labels =>
  Object.entries(metadata).filter(
    ([name, value]) =>
      name.isWellFormed() &&
      (typeof value === 'string'
        ? value.length <= LABEL_LENGTH && value.isWellFormed()
        : typeof value === 'boolean' || Number.isFinite(value)),
  );

/** A thread's id as the inside of a JSON string, which can carry even half a character. */
export const escapeThread = (id: unknown): string => JSON.stringify(String(id)).slice(1, -1);

export const unescapeThread = (thread: string): string => JSON.parse(`"${thread}"`);
