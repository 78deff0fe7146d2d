import { CoslateError } from '../../shared/protocol/errors.js';
import { DEFAULT_LIMITS, type Limits } from '../../shared/protocol/limits.js';
import {
  type Access,
  type ClientMessage,
  encodeMessage,
  type Head,
  type ServerMessage,
  type Welcome,
} from '../../shared/protocol/messages.js';
import { type Member, noSuchPartition } from '../../shared/protocol/names.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import { abortable, type Runtime, randomId, randomUint32 } from '../../shared/protocol/runtime.js';
import { freeze } from '../../shared/state/json.js';
import type { Host } from '../../shared/state/source.js';
import { Rooms } from '../context/rooms.js';
import { ConnectDeadline } from './connect-deadline.js';
import { Events, type Status } from './events.js';
import { Link, type LinkOptions } from './link.js';
import { describe, type LocalUpdate, type MirrorOwner } from './mirror.js';
import { Mirrors } from './mirrors.js';
import { Notifier } from './notifier.js';
import { Outbox } from './outbox.js';
import { Refusals } from './refusals.js';
import { requestOf } from './request.js';
import { type ReplicaStorage, Stash } from './stash.js';
import { Waiters } from './waiters.js';

const CLOSED = 'This replica is closed. Connect again.';
/** How long a closing replica waits for the server to take back its client id. */
const GOODBYE_MS = 1000;

/** Keeps a replica's partitions in step with the server. It is the protocol's client side, and has no public API. */
export class Session implements Host, MirrorOwner {
  readonly runtime: Runtime;
  readonly host: Host = this;
  readonly events = new Events();
  readonly notifier = new Notifier((error) => this.events.emit('error', error) || console.error('coslate:', error));
  readonly mirrors = new Mirrors(this);
  readonly rooms: Rooms = new Rooms(this);
  readonly showCursor: Host['showCursor'] = (partition, position) => this.rooms.showCursor(partition, position);
  readonly guard: Host['guard'] = (listener) => this.notifier.guard(listener);
  readonly waiters = new Waiters();
  limits: Limits = DEFAULT_LIMITS;
  status: Status = 'offline';
  member: Member = { name: '', role: 'viewer', kind: 'agent' };
  head: Head = { revision: 0, id: '' };
  epoch = '';
  readonly #id: string;
  readonly #link: Link;
  readonly #outbox = new Outbox();
  readonly #refusals = new Refusals(this.events);
  readonly #stash: Stash | undefined;
  /** The id that the server has lent, from the first welcome on. */
  #client: number | undefined;
  /** Set between a `hello` and its `welcome`, which makes up for everything that comes in between. */
  #hello: { whole: boolean } | undefined;
  /** Set while writes are known to be stored only from a welcome that was not applied, so `head` may be before them. */
  #behindSaved = false;
  #sendQueued = false;
  /** Why the link was last lost. */
  #trouble: CoslateError | undefined;
  /** Why no more writes are taken. */
  #closing: CoslateError | undefined;

  constructor(options: LinkOptions, storage?: ReplicaStorage) {
    this.runtime = options.runtime;
    this.#id = randomId(options.runtime);
    this.#stash = storage && new Stash(storage, this, this.#outbox);
    this.#link = new Link(options, {
      opened: () => this.#sayHello(),
      received: (message) => this.#receive(message),
      lost: (error, final) => this.#lose(error, final),
    });
  }

  /** Resolves at the first welcome, or with a stored state, once the server turns out to be out of reach. */
  async start(timeoutMs: number | undefined, signal: AbortSignal | undefined): Promise<void> {
    const stored = this.#stash && (await this.#stash.load());
    const deadline = new ConnectDeadline(this.runtime, timeoutMs, () => this.waiters.check());
    this.#link.start();
    try {
      await this.waiters.until(signal, 'the connection', () => {
        if (this.#trouble?.retryable === false) throw this.#trouble;
        if (stored && (this.#trouble || deadline.passed)) return true;
        deadline.assertInTime(this.#link, this.#trouble);
        return this.status === 'connected';
      });
    } catch (error) {
      this.#link.stop();
      await this.#stash?.written();
      throw error;
    } finally {
      deadline.cancel();
    }
    if (stored && this.#client === undefined) this.#resume(stored);
  }

  get hasUnsaved(): boolean {
    return !this.#outbox.savedUpTo(this.#outbox.lastSeq);
  }

  /** Stored writes outlive their session, and only that session may use a borrowed id. So they get a fresh one. */
  #writerId(): number {
    return this.#stash || this.#client === undefined ? randomUint32(this.runtime) : this.#client;
  }

  #resume({ head, epoch, limits, access, parts }: Welcome): void {
    Object.assign(this, { head, epoch, limits, member: freeze(access.member) });
    const unsent = this.#outbox.updates().filter((update) => this.#stash?.belongs(update, epoch, access));
    this.mirrors.follow(access, parts, this.#writerId(), { partitions: new Set(), unsent });
  }

  self(): string {
    return this.member.name;
  }

  assertOpen(): void {
    if (this.#closing) throw CoslateError.from(this.#closing);
  }

  updated(update: LocalUpdate, current: boolean): void {
    if (current && !this.#closing) {
      this.#refusals.noteWrite();
      this.#outbox.addUpdate(update);
      this.#stash?.add(update);
      this.#sendSoon();
      return;
    }
    const reason =
      this.#closing ??
      new CoslateError(
        'stale',
        `This Y.Doc no longer belongs to "${update.partition}". After "reset", bind to the new .doc.`,
      );
    this.#refusals.report(CoslateError.from(reason, describe(update)), false);
  }

  sendIfConnected(message: ClientMessage): void {
    if (this.status === 'connected' && !this.#hello) this.#link.send(encodeMessage(message));
  }

  transact<T>(action: () => T): T {
    return this.notifier.hold(() => this.#outbox.group(action));
  }

  readonly call: Call = async (name, input, options) => {
    this.assertOpen();
    const request = requestOf(this.runtime, name, input, options);
    const signal = options?.signal;
    return abortable(signal, name, (resolve, reject) => {
      const withdraw = this.#outbox.addRequest(request, this.limits.frameBytes, (outcome) => {
        if (outcome instanceof CoslateError) reject(outcome);
        else if (outcome.error) reject(CoslateError.from(outcome.error));
        // The server answers each operation with the output that the table gives it.
        else resolve(freeze(outcome.output) as never);
      });
      this.#sendSoon();
      return () => {
        withdraw();
        // An aborted request may be the last thing that `close` waits for.
        if (this.#closing && signal?.aborted) this.runtime.soon(() => this.waiters.check());
      };
    });
  };

  async saved(signal: AbortSignal | undefined): Promise<number> {
    this.#refusals.assertNone();
    const seq = this.#outbox.lastSeq;
    const done = (): boolean => this.#outbox.savedUpTo(seq) && !this.#behindSaved;
    await this.waiters.until(signal, 'the writes to be saved', done, seq);
    return this.head.revision;
  }

  async close(timeoutMs: number): Promise<void> {
    if (this.#closing) return this.#refusals.assertAllHeard();
    const closed = new CoslateError('closed', CLOSED);
    this.#closing = closed;
    let cancel = this.runtime.after(timeoutMs, () => {
      const reason = this.#trouble?.message ?? 'The server did not answer.';
      this.#end(
        new CoslateError(
          'unavailable',
          `Closed after ${timeoutMs} ms with work not saved, which error.unsaved lists. ${reason}`,
        ),
      );
    });
    try {
      await this.waiters.until(undefined, 'the writes to be saved', () => this.#outbox.empty, Infinity);
      this.#refusals.assertAllHeard();
    } finally {
      cancel();
      if (this.status === 'connected' && this.#outbox.empty) {
        this.#link.send(encodeMessage({ type: 'close' }));
        cancel = this.runtime.after(GOODBYE_MS, () => this.#end(closed));
        await this.waiters.until(undefined, 'the goodbye', () => this.status !== 'connected').catch(() => {});
        cancel();
      }
      this.#end(closed);
      await this.#stash?.written();
    }
  }

  #sendSoon(): void {
    if (this.#sendQueued) return;
    this.#sendQueued = true;
    this.runtime.soon(() => {
      this.#sendQueued = false;
      if (this.status !== 'connected' || this.#hello) return;
      if (!this.#outbox.send(this.limits.frameBytes, (frame) => this.#link.send(frame))) this.#sayHello();
    });
  }

  /** After a refusal it asks for every partition whole, since those with dropped writes must be rebuilt. */
  #sayHello(): void {
    if (this.#hello) return;
    const whole = this.#outbox.hasRefusal || this.#client === undefined;
    const known = this.#client === undefined ? undefined : { epoch: this.epoch, head: this.head };
    this.#hello = { whole };
    this.#link.send(
      encodeMessage({ type: 'hello', session: this.#id, known, parts: whole ? [] : this.mirrors.stateVectors() }),
    );
  }

  #receive(message: ServerMessage): void {
    if (message.type === 'welcome') this.#welcome(message);
    else if (message.type === 'ping') this.rooms.renew();
    else if (message.type === 'awareness') this.rooms.receive(message.partition, message.entries);
    else if (message.type === 'refused') {
      this.#outbox.refuse((seq) => seq === message.seq, CoslateError.from(message.error));
      this.#sayHello();
    } else if (!this.#hello && 'head' in message) {
      if (message.type === 'commit') this.#commit(message);
      else {
        this.head = message.head;
        if (message.type === 'saved') this.#outbox.saved(message.seq);
        else if (this.#outbox.answer(message.seq, message.answer)) this.#sendSoon();
        this.#link.healthy();
      }
    }
    this.#stash?.follow('access' in message);
    this.waiters.check();
  }

  #commit({ head, access, parts }: Extract<ServerMessage, { type: 'commit' }>): void {
    if (!access) {
      this.head = head;
      this.notifier.hold(() => this.mirrors.apply(parts));
    } else if (this.#refuseStranded(access)) {
      // The welcome will bring this commit too, and say whether the writes that it strands were stored first.
      this.#sayHello();
    } else {
      this.head = head;
      this.member = freeze(access.member);
      this.notifier.hold(() => {
        this.#announce(this.mirrors.follow(access, parts, this.#writerId()));
        this.rooms.follow(access);
      });
    }
  }

  /** Refuses the first write to a partition that is gone or has started anew. */
  #refuseStranded(access: Access): boolean {
    const stranded = this.#outbox
      .updates()
      .find(
        ({ partition, generation }) =>
          !access.partitions.some((kept) => kept.name === partition && kept.generation === generation),
      );
    if (!stranded) return false;
    const { partition } = stranded;
    const error = access.partitions.some(({ name }) => name === partition)
      ? new CoslateError('stale', `"${partition}" was started anew after this write was made. Make the write again.`)
      : noSuchPartition(partition);
    return this.#outbox.refuse((_seq, updates) => updates.includes(stranded), error);
  }

  #welcome({ head, epoch, client, saved, limits, access, parts }: Welcome): void {
    const whole = this.#hello?.whole;
    this.#hello = undefined;
    this.#outbox.saved(saved);
    this.#refuseStranded(access);
    const first = this.#client === undefined;
    if (first) this.#stash?.refuseForeign(epoch, access);
    this.#behindSaved = this.#outbox.hasRefusal && !whole;
    if (this.#behindSaved) {
      this.#sayHello();
      return;
    }

    Object.assign(this, { head, epoch, limits, member: freeze(access.member) });
    this.#client = client;
    this.#trouble = undefined;
    this.#outbox.rewind();
    this.notifier.hold(() => {
      const cut = this.#outbox.cutAtRefusal();
      const partitions = first ? new Set(access.partitions.map(({ name }) => name)) : cut?.partitions;
      const redo = partitions && { partitions, unsent: this.#outbox.updates() };
      const reset = this.mirrors.follow(access, parts, this.#writerId(), redo);
      if (cut) this.#refusals.report(cut.error, this.waiters.reject(cut.error, cut.seq));
      this.rooms.welcomed(access);
      this.#announce(reset);
      this.#setStatus('connected');
    });
    if (this.#outbox.empty) this.#link.healthy();
    this.#sendSoon();
  }

  #announce(reset: readonly string[]): void {
    if (reset.length > 0) this.events.emit('reset', freeze({ partitions: reset }));
  }

  #lose(error: CoslateError, final: boolean): void {
    this.#hello = undefined;
    this.#trouble = error;
    if (final || error.code === 'closed') {
      this.#end(error);
      return;
    }
    this.#setStatus('offline');
    // A lost connection and an expired token are everyday things. A failing store or token function is worth telling.
    const everyday = error.code === 'unavailable' || (error.code === 'unauthorized' && error.cause === undefined);
    if (!everyday) this.events.emit('error', error);
    this.waiters.check();
  }

  #end(reason: CoslateError): void {
    if (this.status === 'closed') return;
    this.#link.stop();
    this.#closing ??= reason;
    this.#stash?.end(reason);
    const error = this.#outbox.cutAll(reason);
    const heard = this.waiters.reject(error, 0);
    const failed = reason.code !== 'closed' || error.unsaved.length > 0;
    if (failed) this.#refusals.noteEnd(error);
    this.#setStatus('closed');
    if (failed) this.#refusals.report(error, heard);
  }

  #setStatus(status: Status): void {
    if (status === this.status || this.status === 'closed') return;
    this.status = status;
    if (status !== 'connected') this.rooms.lost();
    this.events.emit('status', status);
    this.notifier.hold(() => this.notifier.changed());
  }
}
