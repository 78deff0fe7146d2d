import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * A collection of young objects takes about a millisecond. A chunk that lives through two is kept until a full one, so
 * this must be well above what the streams after it hold at once.
 */
const COLLECT_EVERY_BYTES = 2 * 1024 * 1024;

/** The flag gives `gc` only to contexts that are made while it is set, so a host program's globals stay as they are. */
function collector(): (options: { type: 'minor' }) => void {
  if (globalThis.gc) return globalThis.gc;
  setFlagsFromString('--expose-gc');
  const gc = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  return gc;
}

/**
 * Passes chunks on, and has the dead ones collected. Node's sockets and both database drivers make a new buffer for each
 * read, which no caller can reuse, and by itself V8 lets over 30 MB of those gather.
 */
export async function* collecting(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let collect: ReturnType<typeof collector> | undefined;
  let passed = 0;
  for await (const chunk of chunks) {
    yield chunk;
    passed += chunk.length;
    if (passed < COLLECT_EVERY_BYTES) continue;
    passed = 0;
    collect ??= collector();
    collect({ type: 'minor' });
  }
}
