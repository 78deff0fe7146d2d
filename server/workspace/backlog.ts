import type { FullState, StoredStream } from '../storage/store.js';

/** Replaying an entry costs about as much as this many more bytes would. */
const ENTRY_WEIGHT = 64;
const MIN_DEBT = 32 * 1024;

/**
 * Decides when a stream needs a full state: once the log since the last lasting one outweighs that state. So states
 * take about as much room as the log, and no load replays much more than the state that it starts from.
 */
export class Backlog {
  readonly #stream: string;
  #stateBytes: number;
  #debt: number;
  #behind = false;

  constructor(stream: string, { state, entries }: StoredStream) {
    this.#stream = stream;
    this.#stateBytes = state?.bytes.length ?? 0;
    this.#debt = state?.debt ?? 0;
    for (const entry of entries) this.add(entry.bytes);
  }

  add(entry: Uint8Array): void {
    this.#debt += entry.length + ENTRY_WEIGHT;
    this.#behind = true;
  }

  /** Gives a state if one is due. When `unloading`, any entry since the last state makes one due. */
  take(revision: number, unloading: boolean, encode: () => Uint8Array): FullState | undefined {
    const lasting = this.#debt >= Math.max(MIN_DEBT, this.#stateBytes);
    if (!this.#behind || !(lasting || unloading)) return undefined;
    const bytes = encode();
    this.#stateBytes = bytes.length;
    this.#behind = false;
    if (lasting) this.#debt = 0;
    return { stream: this.#stream, revision, bytes, debt: this.#debt };
  }
}
