import { randomUUID } from 'node:crypto';
import { CUT_SHORT_MS } from './base.js';
import { type Disk, SPARE } from './disk.js';
import type { FolderState, Records, Tracked } from './state.js';

const SWEEP_MS = 100;
/** A displaced file is dropped once nothing has written to it for this long. */
const KEPT_MS = 10_000;

/** A file that the sync took out of the folder, to replace or to delete it. */
export interface DisplacedFile {
  /** Where it lies now. */
  readonly spare: string;
  readonly key: string;
  readonly path: string;
  /** With any other content than these, it holds a save. */
  readonly hashes: readonly string[];
  /** When it was displaced. Its writer has seen no version from then on. */
  readonly time: number;
}

/**
 * A save can fall between the sync's look at a file and its write, and a program that has the file open goes on writing
 * to the old one. So each displaced file is kept for a while, and looked at again.
 */
export class Displaced {
  readonly #disk: Disk;
  readonly #state: FolderState;
  readonly #records: Records<DisplacedFile>;
  readonly #later: (path: string) => void;
  /** The stamp that each had at the last sweep, since when, and whether it has been read with that stamp. */
  readonly #seen = new Map<string, { stamp: string; since: number; read: boolean }>();
  /** Those that hold a save, with the hash of that. */
  readonly #saves = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(disk: Disk, state: FolderState, later: (path: string) => void) {
    this.#disk = disk;
    this.#state = state;
    this.#later = later;
    this.#records = state.records('displaced');
    disk.tidy(this.#records.all);
    this.#sweepSoon();
  }

  /** Call it before the file is moved, so that a kill cannot lose it. */
  expect(
    { key, path }: Pick<Tracked, 'key' | 'path'>,
    spare: string,
    hashes: readonly string[],
    time = Date.now(),
  ): void {
    this.#records.set(spare, { spare, key, path, hashes, time });
    this.#sweepSoon();
  }

  /** Takes a file out of the folder. */
  remove(file: Pick<Tracked, 'key' | 'path'>, hashes: readonly string[], time?: number): void {
    const spare = `${SPARE}/${randomUUID()}`;
    this.expect(file, spare, hashes, time);
    this.#disk.move(file.path, spare);
  }

  /** Whether some file has yet to be read, or holds a save that was not taken. */
  get isBusy(): boolean {
    return [...this.#records.all.keys()].some((spare) => !this.#seen.get(spare)?.read);
  }

  /** The oldest save that was found for a path. */
  saveAt(path: string): DisplacedFile | undefined {
    for (const spare of this.#saves.keys()) {
      const file = this.#records.all.get(spare);
      if (file && this.#pathOf(file) === path) return file;
    }
    return undefined;
  }

  /** Call it when the save is stored elsewhere. */
  taken(file: DisplacedFile): void {
    this.#records.set(file.spare, { ...file, hashes: [this.#saves.get(file.spare) ?? ''] });
    this.#saves.delete(file.spare);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #pathOf({ key, path }: DisplacedFile): string {
    return this.#state.withKey(key)?.path ?? path;
  }

  #sweepSoon(): void {
    if (this.#timer || this.#stopped || this.#records.all.size === 0) return;
    this.#timer = setTimeout(async () => {
      // A file that cannot be read stays where it is, for the next run.
      for (const file of [...this.#records.all.values()]) await this.#check(file).catch(() => this.#giveUp(file));
      this.#timer = undefined;
      this.#sweepSoon();
    }, SWEEP_MS);
  }

  #giveUp({ spare }: DisplacedFile): void {
    this.#seen.set(spare, { stamp: '', since: Infinity, read: true });
  }

  async #check(file: DisplacedFile): Promise<void> {
    const { spare } = file;
    const seen = this.#seen.get(spare);
    if (this.#stopped || this.#saves.has(spare) || seen?.since === Infinity) return;
    const found = this.#disk.look(spare);
    if (found.kind === 'file' && seen?.stamp !== found.stamp) {
      this.#seen.set(spare, { stamp: found.stamp, since: performance.now(), read: false });
    } else if (found.kind === 'file' && seen && !seen.read) {
      const hash = await this.#disk.hash(spare);
      const isSave = !file.hashes.includes(hash);
      seen.read = !isSave || performance.now() - seen.since >= CUT_SHORT_MS;
      if (!isSave || !seen.read) return;
      this.#saves.set(spare, hash);
      this.#later(this.#pathOf(file));
    } else if (found.kind !== 'file' || performance.now() - (seen?.since ?? 0) > KEPT_MS) {
      this.#disk.discard(spare);
      this.#records.delete(spare);
      this.#seen.delete(spare);
    }
  }
}
