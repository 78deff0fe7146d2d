import pLimit from 'p-limit';
import { fieldOf, type Json } from '../../../shared/base/json.js';
import { SHARED } from '../../../shared/base/names.js';
import type { SessionEvent } from '../../../shared/features/adk/operations.js';
import { downloadByHash, stageFile } from '../../../shared/features/documents/transfer.js';
import type { Call } from '../../../shared/protocol/operations/table.js';

// A long string in an event's content, such as a photo, is kept as a binary file. The Python package does the same.

const INLINE_LENGTH = 64_000;
/** The only key of an object that stands for such a string. Its value is the file's hash. */
const FILE = 'coslate:file';
/** How many files are fetched at a time. */
const DOWNLOADS = 4;

const isLong = (value: unknown): value is string => typeof value === 'string' && value.length > INLINE_LENGTH;

/** The event as it is stored. Its files are staged. */
export async function packEvent(call: Call, event: SessionEvent): Promise<SessionEvent> {
  const long = new Set<string>();
  JSON.stringify(event.content, (_key, value: unknown) => {
    if (!isLong(value)) return value;
    long.add(value);
    return '';
  });
  if (long.size === 0) return event;
  const hashes = new Map<string, string>();
  for (const text of long) hashes.set(text, await stageFile(call, SHARED, new Blob([text])));
  const content = JSON.stringify(event.content, (_key, value) =>
    isLong(value) ? { [FILE]: hashes.get(value) } : value,
  );
  return { ...event, content: JSON.parse(content), coslateFiles: [...hashes.values()] };
}

/** Copies of the events that were packed. */
export function unpackEvents(call: Call, events: readonly Json[]): Promise<unknown[]> {
  const inTurn = pLimit(DOWNLOADS);
  const unpack = async (stored: Json): Promise<unknown> => {
    const hashes = fieldOf(stored, 'coslateFiles');
    if (!Array.isArray(hashes)) return structuredClone(stored);
    const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
    const texts = new Map<unknown, string>();
    for (const hash of hashes) texts.set(hash, decoder.decode(await inTurn(downloadByHash, call, SHARED, `${hash}`)));
    const { coslateFiles: _, ...event } = JSON.parse(
      JSON.stringify(stored),
      (_key, value: Json) => texts.get(fieldOf(value, FILE)) ?? value,
    );
    return event;
  };
  return Promise.all(events.map(unpack));
}
