import { CoslateError, type UnsavedWrite } from '../../shared/protocol/errors.js';
import {
  type Answer,
  encodeMessage,
  joinMessages,
  type PushPart,
  type Request,
} from '../../shared/protocol/messages.js';
import type { OperationName } from '../../shared/protocol/operations/table.js';
import { mergeUpdates } from '../../shared/protocol/updates.js';
import { describe, type LocalUpdate } from './mirror.js';

interface PushEntry {
  readonly seq: number;
  readonly updates: LocalUpdate[];
  /** Why it will never be stored. It and all behind it are reported after the next welcome. */
  refusal?: CoslateError;
}

interface RequestEntry {
  readonly seq: number;
  readonly name: string;
  readonly message: Uint8Array;
  /** It was sent ahead of its turn, since the last welcome. */
  early?: boolean;
  /** Its caller has stopped waiting, but the server may still be working on it. */
  abandoned?: boolean;
  settle(outcome: Answer | CoslateError): void;
}

type Entry = PushEntry | RequestEntry;

const isPush = (entry: Entry): entry is PushEntry => 'updates' in entry;

/** The server goes on taking writes while it prepares these, so what follows one is sent only once it is answered. */
const BARRIERS: readonly string[] = ['history.restore', 'history.revert'] satisfies OperationName[];

const isBarrier = (entry: Entry | undefined): boolean => !!entry && !isPush(entry) && BARRIERS.includes(entry.name);

/** A renewal depends on nothing before it, and a claim would run out behind a long revert. */
const overtakes = (entry: Entry): entry is RequestEntry => !isPush(entry) && entry.name === 'claim.renew';

/** Frames are kept about this small, so that a long backlog is stored step by step. */
const TARGET_FRAME_BYTES = 256 * 1024;

export function tooLarge(what: string, frameBytes: number): CoslateError {
  return new CoslateError(
    'too_large',
    `The ${what} is larger than ${frameBytes} bytes (frameBytes). Make it in smaller parts.`,
  );
}

function encodePush({ seq, updates }: PushEntry): Uint8Array {
  const parts = [...new Map(updates.map((update) => [update.partition, update.generation]))].map(
    ([partition, generation]): PushPart => ({
      partition,
      generation,
      bytes: mergeUpdates(updates.filter((update) => update.partition === partition).map(({ bytes }) => bytes)),
    }),
  );
  return encodeMessage({ type: 'push', seq, parts });
}

/** All that the server has yet to acknowledge, in the one order in which it was written. */
export class Outbox {
  #entries: Entry[] = [];
  #lastSeq = 0;
  /** Entries up to this one have been sent since the last welcome. */
  #sentSeq = 0;
  #group: { push: PushEntry | undefined } | undefined;

  get empty(): boolean {
    return this.#entries.length === 0;
  }

  get lastSeq(): number {
    return this.#lastSeq;
  }

  get hasRefusal(): boolean {
    return this.#entries.some((entry) => isPush(entry) && entry.refusal);
  }

  /** Whether every push up to this one is gone. */
  savedUpTo(seq: number): boolean {
    return (this.#entries.find(isPush)?.seq ?? Infinity) > seq;
  }

  /** The updates that wait, oldest first. */
  updates(): LocalUpdate[] {
    return this.#entries.filter(isPush).flatMap(({ updates }) => updates);
  }

  unsaved(): UnsavedWrite[] {
    return this.updates().flatMap(describe);
  }

  /** Makes one push of all the updates that `action` adds. */
  group<T>(action: () => T): T {
    if (this.#group) return action();
    this.#group = { push: undefined };
    try {
      return action();
    } finally {
      this.#group = undefined;
    }
  }

  addUpdate(update: LocalUpdate): void {
    if (this.#group?.push) return void this.#group.push.updates.push(update);
    const push = { seq: ++this.#lastSeq, updates: [update] };
    this.#entries.push(push);
    if (this.#group) this.#group.push = push;
  }

  /** Gives a function that withdraws the request. */
  addRequest(request: Request, frameBytes: number, settle: RequestEntry['settle']): () => void {
    const seq = this.#lastSeq + 1;
    const entry: RequestEntry = {
      seq,
      name: request.name,
      message: encodeMessage({ type: 'request', seq, request }),
      settle,
    };
    if (entry.message.length > frameBytes) throw tooLarge(`request ${request.name}`, frameBytes);
    this.#lastSeq = seq;
    this.#entries.push(entry);
    return () => {
      if (isBarrier(entry) && seq <= this.#sentSeq) entry.abandoned = true;
      else this.#remove(entry);
    };
  }

  /** Sends what has not been sent. It stops at a push that no frame can hold, refuses it, and gives false. */
  send(frameBytes: number, transmit: (frame: Uint8Array) => void): boolean {
    const messages: Uint8Array[] = [];
    let size = 0;
    let fits = true;
    const last = this.#entries.findLastIndex(({ seq }) => seq <= this.#sentSeq);
    let held = isBarrier(this.#entries[last]);
    for (const entry of this.#entries.slice(last + 1)) {
      if (!isPush(entry) && entry.early) continue;
      if (held) {
        if (!overtakes(entry)) continue;
        entry.early = true;
      }
      const message = isPush(entry) ? encodePush(entry) : entry.message;
      if (isPush(entry) && message.length > frameBytes) {
        entry.refusal = tooLarge('write', frameBytes);
        fits = false;
        break;
      }
      if (size > 0 && size + message.length > Math.min(frameBytes, TARGET_FRAME_BYTES)) {
        transmit(joinMessages(messages.splice(0)));
        size = 0;
      }
      messages.push(message);
      size += message.length;
      if (!held) this.#sentSeq = entry.seq;
      held ||= isBarrier(entry);
    }
    if (size > 0) transmit(joinMessages(messages));
    return fits;
  }

  /** Everything is to be sent again. */
  rewind(): void {
    this.#sentSeq = 0;
    this.#entries = this.#entries.filter((entry) => isPush(entry) || !entry.abandoned);
    for (const entry of this.#entries) if (!isPush(entry)) entry.early = false;
  }

  /** The pushes up to this one are on disk. */
  saved(seq: number): void {
    const beyond = this.#entries.findIndex((entry) => entry.seq > seq);
    const reached = this.#entries.splice(0, beyond < 0 ? this.#entries.length : beyond);
    const unanswered = reached.filter((entry) => !isPush(entry));
    if (unanswered.length > 0) this.#entries = [...unanswered, ...this.#entries];
  }

  /** Gives whether the answer lets entries go that were held back. */
  answer(seq: number, answer: Answer): boolean {
    const entry = this.#entries.find((candidate) => candidate.seq === seq);
    if (!entry || isPush(entry)) return false;
    entry.settle(answer);
    if (isBarrier(entry)) this.#remove(entry);
    return isBarrier(entry);
  }

  /** Marks the first push that passes a test as refused, and gives whether there was one. */
  refuse(test: (seq: number, updates: readonly LocalUpdate[]) => boolean, refusal: CoslateError): boolean {
    const push = this.#entries.filter(isPush).find(({ seq, updates }) => test(seq, updates));
    if (push) push.refusal ??= refusal;
    return push !== undefined;
  }

  /** Removes the first refused push and all behind it, which may build on it. */
  cutAtRefusal(): { seq: number; error: CoslateError; partitions: Set<string> } | undefined {
    const first = this.#entries.filter(isPush).find(({ refusal }) => refusal);
    return first?.refusal && { seq: first.seq, ...this.#cut(this.#entries.indexOf(first), first.refusal) };
  }

  /** Removes everything, and gives the error with the writes that were not saved. */
  cutAll(reason: CoslateError): CoslateError {
    return this.#cut(0, reason).error;
  }

  #remove(entry: Entry): void {
    const index = this.#entries.indexOf(entry);
    if (index >= 0) this.#entries.splice(index, 1);
  }

  #cut(index: number, reason: CoslateError): { error: CoslateError; partitions: Set<string> } {
    const dropped = this.#entries.splice(index);
    const updates = dropped.filter(isPush).flatMap((push) => push.updates);
    const error = CoslateError.from(reason, updates.flatMap(describe));
    for (const entry of dropped) if (!isPush(entry)) entry.settle(error);
    return { error, partitions: new Set(updates.map(({ partition }) => partition)) };
  }
}
