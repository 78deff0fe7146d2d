import { closeSync, fstatSync } from 'node:fs';
import type { Disk, FileFacts } from './disk.js';
import type { Tracked } from './state.js';

/** On Windows, a file that is held open cannot be replaced. */
const MAX_HELD = process.platform === 'win32' ? 0 : 64;

/**
 * Tells when a program read what the sync last wrote, by the file's access time. A save by rename takes that time away
 * with the old file, so the files that were written last are held open.
 */
export class AccessTimes {
  readonly #disk: Disk;
  /** By the file's key, oldest first. */
  readonly #held = new Map<string, number>();

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** Call it with the spare file that is about to become a file's next version. */
  hold({ key }: Tracked, spare: string): void {
    this.#release(key);
    this.#held.set(key, this.#disk.open(spare));
    for (const oldest of this.#held.keys()) if (this.#held.size > MAX_HELD) this.#release(oldest);
  }

  /** When the file was read before the save that has these facts. A system that keeps no such times gives an early one. */
  readAt({ key, content }: Tracked, { identity, stats }: FileFacts): number {
    const held = this.#held.get(key);
    const time = identity === content?.identity ? stats.atimeMs : held === undefined ? 0 : fstatSync(held).atimeMs;
    return time <= stats.mtimeMs ? time : 0;
  }

  close(): void {
    for (const key of this.#held.keys()) this.#release(key);
  }

  #release(key: string): void {
    const held = this.#held.get(key);
    if (held !== undefined) closeSync(held);
    this.#held.delete(key);
  }
}
