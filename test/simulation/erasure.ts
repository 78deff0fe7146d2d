import { decodeServerFrame } from '../../shared/protocol/messages.js';
import type { Address } from './network.js';
import { wordsIn } from './sentences.js';
import { withoutEchoes } from './wiretap.js';
import type { World } from './world.js';

/** Looks for what a purge erased in every byte that leaves the server afterwards. */
export class Erasure {
  /** The revision of the purge that erased each word. */
  readonly #erased = new Map<string, number>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  erase(words: readonly string[], revision: number): void {
    for (const word of words) if (!this.#erased.has(word)) this.#erased.set(word, revision);
    if (words.length > 0) this.#world.trace.note('erased', words.join(' '));
  }

  /** A member who still had these words has written them again. */
  rewritten(words: readonly string[]): void {
    for (const word of words) this.#erased.delete(word);
  }

  /** Reports the words in some content that were erased at a revision or before. */
  inspect(content: unknown, revision: number, what: string): void {
    for (const word of wordsIn(content)) {
      const erased = this.#erased.get(word) ?? Infinity;
      if (erased <= revision)
        this.#world.trace.broke('erasure', `${what} holds ${word}, purged at revision ${erased}.`);
    }
  }

  wiretap({ partition }: Address): (frame: Uint8Array) => void {
    const { model } = this.#world;
    /** What has no revision of its own was made at some point since the frame before. */
    let since = model.revision;
    return (frame) => {
      if (partition !== undefined) this.inspect(frame, since, 'A frame to a stock client');
      for (const message of partition === undefined ? decodeServerFrame(frame) : []) {
        const revision = ('head' in message && message.head?.revision) || since;
        this.inspect(withoutEchoes(message), revision, `A ${message.type} at revision ${revision}`);
      }
      // One flush may send a stock client several frames.
      const { revision } = model;
      queueMicrotask(() => {
        since = revision;
      });
    };
  }
}
