import { CoslateError } from '../../shared/base/errors.js';
import { noSuchPartition, startedAnew } from '../../shared/base/names.js';
import { type Access, continues, type PushPart } from '../../shared/protocol/messages.js';
import type { Events } from './events.js';

/** Gives the refusal of a write to a partition that is gone or has started anew. */
export function strandedBy(access: Access): (update: PushPart) => CoslateError | undefined {
  const partitions = new Map(access.partitions.map((one) => [one.name, one]));
  return ({ partition, generation }) => {
    const kept = partitions.get(partition);
    if (!kept) return noSuchPartition(partition);
    return continues(kept, generation) ? undefined : startedAnew(partition);
  };
}

/** Sees to it that every refused write reaches the program: through `saved`, `close` or an `error` listener. */
export class Refusals {
  readonly #events: Events;
  /** One that nobody has heard of. The next `saved` or `close` reports it. */
  #unheard: CoslateError | undefined;
  /** One that only `error` listeners have heard of. The next `saved` reports it, unless a write comes first. */
  #latest: CoslateError | undefined;
  /** Why the replica ended with work unsaved, or against its will. From then on `saved` always rejects. */
  #final: CoslateError | undefined;

  constructor(events: Events) {
    this.#events = events;
  }

  /** `heard` says whether a call that was waiting has been rejected with it. */
  report(error: CoslateError, heard: boolean): void {
    if (!heard) this.#latest = error;
    if (this.#events.emit('error', error) || heard || error.unsaved.length === 0) return;
    this.#unheard = this.#unheard
      ? CoslateError.from(this.#unheard, [...this.#unheard.unsaved, ...error.unsaved])
      : error;
    console.error(`coslate: ${error.unsaved.length} write(s) were not saved: ${error.message}`);
  }

  noteWrite(): void {
    this.#latest = undefined;
  }

  noteEnd(error: CoslateError): void {
    this.#final = error;
  }

  /** Throws what `saved` has to report. */
  assertNone(): void {
    const refusal = this.#final ?? this.#latest;
    this.#latest = undefined;
    this.assertAllHeard();
    if (refusal) throw refusal;
  }

  /** Throws what `close` has to report. */
  assertAllHeard(): void {
    const unheard = this.#unheard;
    this.#unheard = undefined;
    if (unheard) throw unheard;
  }
}
