import type { FullState, StoredStream } from '../../storage/store.js';

/** Replaying an entry costs about as much as this many more bytes would. */
const ENTRY_WEIGHT = 64;
const MIN_WEIGHT = 32 * 1024;

/**
 * Decides when a stream needs a full state: once the log since the last lasting one outweighs that state. So states
 * take about as much room as the log, and no load replays much more than the state that it starts from.
 */
export class Backlog {
  readonly #stream: string;
  #stateBytes: number;
  #weight: number;
  #behind = false;

  constructor(stream: string, { state, entries }: StoredStream) {
    this.#stream = stream;
    this.#stateBytes = state?.bytes.length ?? 0;
    this.#weight = state?.backlog ?? 0;
    for (const entry of entries) this.add(entry.bytes);
  }

  add(entry: Uint8Array): void {
    this.#weight += entry.length + ENTRY_WEIGHT;
    this.#behind = true;
  }

  /** Makes a lasting state due with the next entry. */
  hasten(): void {
    this.#weight = Math.max(this.#weight, MIN_WEIGHT, this.#stateBytes);
  }

  /** Whether a state is due. When `unloading`, any entry since the last state makes one due. */
  isDue(unloading: boolean): boolean {
    return this.#behind && (this.#lasting || unloading);
  }

  get #lasting(): boolean {
    return this.#weight >= Math.max(MIN_WEIGHT, this.#stateBytes);
  }

  /** Gives a state if one is due. */
  take(revision: number, unloading: boolean, encode: () => Uint8Array): FullState | undefined {
    if (!this.isDue(unloading)) return undefined;
    const lasting = this.#lasting;
    const bytes = encode();
    this.#stateBytes = bytes.length;
    this.#behind = false;
    if (lasting) this.#weight = 0;
    return { stream: this.#stream, revision, bytes, backlog: this.#weight };
  }
}
