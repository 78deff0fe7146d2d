import { CoslateError } from '../../shared/base/errors.js';
import {
  type Answer,
  encodeMessage,
  joinMessages,
  type PushPart,
  type Request,
} from '../../shared/protocol/messages.js';
import type { OperationName } from '../../shared/protocol/operations/table.js';
import { mergeUpdates } from '../../shared/yjs/updates.js';
import { describe, type LocalUpdate } from './mirror.js';

interface PushEntry {
  readonly seq: number;
  readonly updates: LocalUpdate[];
  /** Why it will never be stored. It and all behind it are reported after the next welcome. */
  refusal?: CoslateError;
  /** It is refused only because its partition has ended, which is no reason to give up the writes to others. */
  stranded?: boolean;
}

interface RequestEntry {
  readonly seq: number;
  readonly name: string;
  readonly message: Uint8Array;
  /** The one partition that it names, if it does. */
  readonly partition: unknown;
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

  get hasPush(): boolean {
    return this.#entries.some(isPush);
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
      partition: Object(request.input).partition,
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

  /** The pushes up to this one are on disk. Gives their updates. */
  saved(seq: number): LocalUpdate[] {
    const beyond = this.#entries.findIndex((entry) => entry.seq > seq);
    const reached = this.#entries.splice(0, beyond < 0 ? this.#entries.length : beyond);
    const unanswered = reached.filter((entry) => !isPush(entry));
    if (unanswered.length > 0) this.#entries = [...unanswered, ...this.#entries];
    return reached.filter(isPush).flatMap(({ updates }) => updates);
  }

  /** Gives whether the answer lets entries go that were held back. */
  answer(seq: number, answer: Answer): boolean {
    const entry = this.#entries.find((candidate) => candidate.seq === seq);
    if (!entry || isPush(entry)) return false;
    entry.settle(answer);
    if (isBarrier(entry)) this.#remove(entry);
    return isBarrier(entry);
  }

  refuse(seq: number, refusal: CoslateError): void {
    const push = this.#entries.filter(isPush).find((entry) => entry.seq === seq);
    if (push) push.refusal ??= refusal;
  }

  /** Marks every push with an update for which `reason` gives an error, and gives whether there was one. */
  strand(reason: (update: LocalUpdate) => CoslateError | undefined): boolean {
    let found = false;
    for (const push of this.#entries.filter(isPush)) {
      const refusal = push.updates.map(reason).find((error) => error);
      if (refusal) Object.assign(push, { refusal: push.refusal ?? refusal, stranded: true });
      found ||= refusal !== undefined;
    }
    return found;
  }

  /**
   * Removes the first refused push and all behind it, which may build on it. Behind a stranded one, what concerns only
   * partitions that have lost no write stays.
   */
  cutAtRefusal(): { seq: number; error: CoslateError; partitions: Set<string> } | undefined {
    const first = this.#entries.filter(isPush).find(({ refusal }) => refusal);
    if (!first?.refusal) return undefined;
    const partitions = new Set<string>();
    let all = false;
    const error = this.#cut(first.refusal, (entry) => {
      if (entry.seq < first.seq) return false;
      if (!isPush(entry)) return all || typeof entry.partition !== 'string' || partitions.has(entry.partition);
      all ||= entry.refusal !== undefined && !entry.stranded;
      if (!all && !entry.refusal && !entry.updates.some(({ partition }) => partitions.has(partition))) return false;
      for (const { partition } of entry.updates) partitions.add(partition);
      return true;
    });
    return { seq: first.seq, error, partitions };
  }

  /** Removes everything, and gives the error with the writes that were not saved. */
  cutAll(reason: CoslateError): CoslateError {
    return this.#cut(reason, () => true);
  }

  #remove(entry: Entry): void {
    const index = this.#entries.indexOf(entry);
    if (index >= 0) this.#entries.splice(index, 1);
  }

  #cut(reason: CoslateError, drops: (entry: Entry) => boolean): CoslateError {
    const dropped = new Set(this.#entries.filter(drops));
    this.#entries = this.#entries.filter((entry) => !dropped.has(entry));
    const updates = [...dropped].filter(isPush).flatMap((push) => push.updates);
    const error = CoslateError.from(reason, updates.flatMap(describe));
    for (const entry of dropped) if (!isPush(entry)) entry.settle(error);
    return error;
  }
}
