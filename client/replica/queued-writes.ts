import { CoslateError, type UnsavedWrite } from '../../shared/base/errors.js';
import { type Runtime, randomId } from '../../shared/base/runtime.js';
import type { Call, OperationName } from '../../shared/protocol/operations/table.js';
import type { Refusals } from './refusals.js';
import type { Waiters } from './waiters.js';

/** A write that the server makes for a member who may not make it itself, with the request that asks for it. */
export interface QueuedWrite {
  /** The request's idempotency key. */
  readonly id: string;
  readonly write: UnsavedWrite;
  readonly name: OperationName;
  readonly input: object;
}

interface QueueOwner {
  readonly runtime: Runtime;
  readonly call: Call;
  readonly waiters: Waiters;
  readonly mirrors: { held(): { readonly name: string; queueChanged(root: string): void }[] };
}

interface QueueStorage {
  keepQueued(queued: QueuedWrite, waits: boolean): void;
}

/**
 * A commenter's comments and suggestions, and queued messages, that the server has yet to store. To the program they are
 * merging writes: they show at once, `saved` waits for them, and a refusal is reported with what was written.
 */
export class QueuedWrites {
  readonly #owner: QueueOwner;
  readonly #refusals: Refusals;
  readonly #storage: QueueStorage | undefined;
  readonly #waiting = new Set<QueuedWrite>();

  constructor(owner: QueueOwner, refusals: Refusals, storage: QueueStorage | undefined) {
    this.#owner = owner;
    this.#refusals = refusals;
    this.#storage = storage;
  }

  get empty(): boolean {
    return this.#waiting.size === 0;
  }

  /** Those for one partition, oldest first. */
  in(partition: string): UnsavedWrite[] {
    return [...this.#waiting].flatMap(({ write }) => (write.partition === partition ? write : []));
  }

  /** Gives a test of whether all that wait now have been answered. */
  untilNow(): () => boolean {
    const now = [...this.#waiting];
    return () => !now.some((queued) => this.#waiting.has(queued));
  }

  send({ id = randomId(this.#owner.runtime), ...rest }: Omit<QueuedWrite, 'id'> & { readonly id?: string }): void {
    const queued = { id, ...rest };
    const end = (refusal?: CoslateError): void => {
      this.#waiting.delete(queued);
      if (refusal) this.#refusals.report(CoslateError.from(refusal, [queued.write]), false);
      this.#changed(queued);
    };
    this.#waiting.add(queued);
    // `WriteQueue.send` has matched the input to the name.
    this.#owner.call(queued.name, queued.input as never, { id }).then(() => end(), end);
    this.#refusals.noteWrite();
    this.#changed(queued);
  }

  #changed(queued: QueuedWrite): void {
    const { partition, kind, name } = queued.write;
    const { mirrors, waiters } = this.#owner;
    this.#storage?.keepQueued(queued, this.#waiting.has(queued));
    for (const mirror of mirrors.held()) if (mirror.name === partition) mirror.queueChanged(`${kind}:${name}`);
    waiters.check();
  }
}
