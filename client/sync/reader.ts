import { CoslateError } from '../../shared/base/errors.js';
import { type FileFacts, sha256 } from './disk.js';
import type { Parts, Reading } from './parts.js';
import type { Content } from './state.js';
import { decodeText } from './text-style.js';

/** A file is read once it has stayed the same for this long. */
const SETTLE_MS = 40;
/** A text that is written without a pause, such as a log, is read after this long all the same. */
const BUSY_MS = 2000;
/** A file whose last change is older than this has settled, even where clocks differ a little. */
const OLD_MS = 5000;
/** A new text that is larger is kept as a binary file, since a merge sends it twice and every replica would hold it. */
const TEXT_BYTES = 4 * 1024 * 1024;

/** Reads files once they have settled, since a half-written one looks like a deletion. */
export class Reader {
  readonly #parts: Parts;
  /** For each file that waits: its stamp, since when it has had that, and since when it has waited. */
  readonly #waiting = new Map<string, { stamp: string; since: number; first: number }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether a file has stayed the same for a time. If not, it is looked at again when it may have. */
  hasRested(path: string, { stamp, stats }: FileFacts, restMs: number): boolean {
    const now = performance.now();
    const earlier = this.#waiting.get(path);
    const since = earlier?.stamp === stamp ? earlier.since : now;
    this.#waiting.set(path, { stamp, since, first: earlier?.first ?? now });
    if (now - since >= restMs || Date.now() - stats.ctimeMs > OLD_MS) return true;
    this.#parts.later(path, since + restMs - now + 1);
    return false;
  }

  /** Call it once a reading has been acted on, or the file is gone. */
  done(path: string): void {
    this.#waiting.delete(path);
  }

  /** Gives undefined for a file that is still being written, and throws `too_large`. `known` is what it held before. */
  async read(
    path: string,
    facts: FileFacts,
    known: Content | undefined,
    asText: boolean,
  ): Promise<Reading | undefined> {
    const { disk, remote, later } = this.#parts;
    const { fileBytes, frameBytes } = remote.source.host.limits;
    const { stamp, identity, stats } = facts;
    const [most, limit] = asText ? [frameBytes, 'frameBytes'] : [fileBytes, 'fileBytes'];
    if (stats.size > most)
      throw new CoslateError(
        'too_large',
        `It is over the limit of ${most} bytes (${limit}). Split it, or list it in .gitignore.`,
      );
    const rested = this.hasRested(path, facts, SETTLE_MS);
    if (!rested && performance.now() - (this.#waiting.get(path)?.first ?? 0) < BUSY_MS) return undefined;

    const bytes = asText || stats.size <= Math.min(TEXT_BYTES, frameBytes / 4) ? disk.read(path) : undefined;
    const decoded = bytes && decodeText(bytes, known?.style);
    if (!rested && !decoded) return undefined;
    const hash = bytes ? sha256(bytes) : await disk.hash(path);
    if (disk.isStill(path, facts))
      return { path, facts, text: decoded?.text, content: { hash, stamp, identity, style: decoded?.style } };
    later(path, SETTLE_MS);
    return undefined;
  }
}
