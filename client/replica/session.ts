import { CoslateError } from '../../shared/base/errors.js';
import { freeze } from '../../shared/base/json.js';
import { DEFAULT_LIMITS, type Limits } from '../../shared/base/limits.js';
import type { Member } from '../../shared/base/names.js';
import { abortable, type Runtime, randomId, randomUint32 } from '../../shared/base/runtime.js';
import {
  type ClientMessage,
  encodeMessage,
  type Head,
  NO_LOAN,
  type ServerMessage,
  type Welcome,
} from '../../shared/protocol/messages.js';
import type { Call, Input, OperationName, Output } from '../../shared/protocol/operations/table.js';
import type { Host } from '../../shared/state/source.js';
import { AwarenessChannels } from './awareness.js';
import { ConnectDeadline } from './connect-deadline.js';
import { Events, type Status } from './events.js';
import { LostWords } from './lost-words.js';
import { describe, type LocalUpdate, type MirrorOwner } from './mirror.js';
import { Mirrors } from './mirrors.js';
import { Notifier } from './notifier.js';
import { Outbox } from './outbox.js';
import { Persistence, type ReplicaStorage } from './persistence.js';
import { QueuedWrites } from './queued-writes.js';
import { Rebaser } from './rebaser.js';
import { ReconnectingSocket, type SocketOptions } from './reconnecting-socket.js';
import { Refusals, strandedBy } from './refusals.js';
import { requestOf } from './request.js';
import { Takeover } from './takeover.js';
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
  readonly awareness: AwarenessChannels = new AwarenessChannels(this);
  readonly showCursor: Host['showCursor'] = (partition, position) => this.awareness.showCursor(partition, position);
  readonly guard: Host['guard'] = (listener) => this.notifier.guard(listener);
  readonly waiters = new Waiters();
  readonly queued: QueuedWrites;
  limits: Limits = DEFAULT_LIMITS;
  status: Status = 'offline';
  member: Member = { name: '', role: 'viewer', kind: 'agent' };
  head: Head = { revision: 0, id: '' };
  epoch = '';
  /** Makes the calls that carry a file, which the socket does not. */
  overHttp: Call | undefined;
  readonly #id: string;
  readonly #socket: ReconnectingSocket;
  readonly #outbox = new Outbox();
  readonly lostWords = new LostWords(this.mirrors, this.#outbox, this.events);
  readonly #refusals = new Refusals(this.events);
  readonly #persistence: Persistence | undefined;
  readonly #rebaser: Rebaser;
  #takeover: Takeover | undefined;
  /** The id that the server has lent, or `NO_LOAN`, from the first welcome on. */
  #client: number | undefined;
  /** Set between a `hello` and its `welcome`, which makes up for everything that comes in between. */
  #hello: { whole: boolean } | undefined;
  /** Set while writes are known to be stored only from a welcome that was not applied, so `head` may be before them. */
  #behindSaved = false;
  #sendQueued = false;
  /** Why the socket was last lost. */
  #lastError: CoslateError | undefined;
  /** Why no more writes are taken. */
  #closing: CoslateError | undefined;

  constructor(options: SocketOptions, storage?: ReplicaStorage) {
    this.runtime = options.runtime;
    this.#id = randomId(options.runtime);
    this.#persistence = storage && new Persistence(storage, this, this.#outbox);
    this.queued = new QueuedWrites(this, this.#refusals, this.#persistence);
    this.#rebaser = new Rebaser(this.#outbox, this.#persistence);
    this.#socket = new ReconnectingSocket(options, {
      opened: () => this.#sayHello(),
      received: (message) => this.#receive(message),
      lost: (error, final) => this.#lose(error, final),
    });
  }

  /** Resolves at the first welcome, or with a stored state, once the server turns out to be out of reach. */
  async start(timeoutMs: number | undefined, signal: AbortSignal | undefined): Promise<void> {
    const stored = this.#persistence && (await this.#persistence.load());
    this.#takeover = this.#persistence && new Takeover(this, this.#persistence, this.#rebaser);
    const deadline = new ConnectDeadline(this.runtime, timeoutMs, () => this.waiters.check());
    this.#socket.start();
    try {
      await this.waiters.until(signal, 'the connection', () => {
        if (this.#lastError?.retryable === false) throw this.#lastError;
        if (stored && (this.#lastError || deadline.passed)) return true;
        deadline.assertInTime(this.#socket, this.#lastError);
        return this.status === 'connected';
      });
    } catch (error) {
      this.#socket.stop();
      this.#takeover?.stop();
      await this.#persistence?.written();
      throw error;
    } finally {
      deadline.cancel();
    }
    if (stored && this.#client === undefined) this.#resume(stored);
    for (const queued of this.#persistence?.takeQueued() ?? []) this.queued.send(queued);
  }

  get hasUnsaved(): boolean {
    return this.#outbox.hasPush || !this.queued.empty || this.#takeover?.waits === true;
  }

  /** Stored writes outlive their session, and only that session may use a borrowed id. So they get a fresh one. */
  #writerId(): number {
    const lent = this.#persistence ? NO_LOAN : (this.#client ?? NO_LOAN);
    return lent === NO_LOAN ? randomUint32(this.runtime) : lent;
  }

  #resume({ head, epoch, limits, access, parts }: Welcome): void {
    Object.assign(this, { head, epoch, limits, member: freeze(access.member) });
    this.mirrors.follow(access, parts, this.#writerId(), this.#rebaser);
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
      this.#persistence?.add(update);
      this.sendSoon();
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

  waiting(): readonly LocalUpdate[] {
    return this.#closing || this.#outbox.hasRefusal ? [] : this.#outbox.updates();
  }

  sendIfConnected(message: ClientMessage): void {
    if (this.status === 'connected' && !this.#hello) this.#socket.send(encodeMessage(message));
  }

  transact<T>(action: () => T): T {
    return this.notifier.hold(() => this.#outbox.group(action));
  }

  readonly call: Call = async (name, input, options) => {
    this.assertOpen();
    if (options?.transfer && this.overHttp) return this.overHttp(name, input, options);
    const request = requestOf(this.runtime, name, input, options);
    const signal = options?.signal;
    return abortable(signal, name, (resolve, reject) => {
      const withdraw = this.#outbox.addRequest(request, this.limits.frameBytes, (outcome) => {
        if (outcome instanceof CoslateError) reject(outcome);
        else if (outcome.error) reject(CoslateError.from(outcome.error));
        // The server answers each operation with the output that the table gives it.
        else resolve(freeze(outcome.output) as never);
      });
      this.sendSoon();
      return () => {
        withdraw();
        // An aborted request may be the last thing that `close` waits for.
        if (this.#closing && signal?.aborted) this.runtime.soon(() => this.waiters.check());
      };
    });
  };

  /** A request that never waits for the server to return. Gives undefined if offline, or if `signal` aborts. */
  async callIfConnected<N extends OperationName>(
    name: N,
    input: Input<N>,
    signal?: AbortSignal,
  ): Promise<Output<N> | undefined> {
    if (this.status !== 'connected' || signal?.aborted) return undefined;
    const wait = new AbortController();
    const giveUp = (): void => wait.abort();
    const stop = this.events.on('status', giveUp);
    signal?.addEventListener('abort', giveUp);
    try {
      return await this.call(name, input, { signal: wait.signal });
    } catch (error) {
      if (!wait.signal.aborted) throw error;
    } finally {
      stop();
      signal?.removeEventListener('abort', giveUp);
    }
  }

  async saved(signal: AbortSignal | undefined): Promise<number> {
    const taken = this.#takeover?.taken(signal);
    if (taken) await taken;
    this.#refusals.assertNone();
    const seq = this.#outbox.lastSeq;
    const answered = this.queued.empty ? undefined : this.queued.untilNow();
    const done = (): boolean => this.#outbox.savedUpTo(seq) && !this.#behindSaved && answered?.() !== false;
    await this.waiters.until(signal, 'the writes to be saved', done, seq);
    if (answered) this.#refusals.assertNone();
    return this.head.revision;
  }

  async close(timeoutMs: number): Promise<void> {
    if (this.#closing) return this.#refusals.assertAllHeard();
    const closed = new CoslateError('closed', CLOSED);
    this.#closing = closed;
    let cancel = this.runtime.after(timeoutMs, () => {
      const reason = this.#lastError?.message ?? 'The server did not answer.';
      this.#end(
        new CoslateError(
          'unavailable',
          `Closed after ${timeoutMs} ms with work not saved, which error.unsaved lists. ${reason}`,
        ),
      );
    });
    try {
      await this.waiters.until(
        undefined,
        'the writes to be saved',
        () => this.#outbox.empty && this.queued.empty,
        Infinity,
      );
      this.#refusals.assertAllHeard();
    } finally {
      cancel();
      if (this.status === 'connected' && this.#outbox.empty) {
        this.#socket.send(encodeMessage({ type: 'close' }));
        cancel = this.runtime.after(GOODBYE_MS, () => this.#end(closed));
        await this.waiters.until(undefined, 'the goodbye', () => this.status !== 'connected').catch(() => {});
        cancel();
      }
      this.#end(closed);
      await this.#persistence?.written();
    }
  }

  sendSoon(): void {
    if (this.#sendQueued) return;
    this.#sendQueued = true;
    this.runtime.soon(() => {
      this.#sendQueued = false;
      if (this.status !== 'connected' || this.#hello) return;
      const needsLoan = this.#client === NO_LOAN && this.#outbox.hasPush;
      const transmit = (frame: Uint8Array): void => this.#socket.send(frame);
      if (needsLoan || !this.#outbox.send(this.limits.frameBytes, transmit)) this.#sayHello();
    });
  }

  /** After a refusal it asks for every partition whole, since those with dropped writes must be rebuilt. */
  #sayHello(): void {
    if (this.#hello) return;
    const whole = this.#outbox.hasRefusal || this.#client === undefined;
    const known = this.#client === undefined ? undefined : { epoch: this.epoch, head: this.head };
    const verifying = this.#rebaser.startVerifying();
    const parts = whole ? [] : this.mirrors.stateVectors().filter(({ partition }) => !verifying.has(partition));
    // A loan is a commit, so while the server cannot store one the replica reads without.
    const borrow = this.#lastError?.code !== 'storage_failed' && (!known || this.#outbox.hasPush);
    const unlent = (this.#client ?? NO_LOAN) === NO_LOAN ? { member: known && this.member.name, borrow } : undefined;
    this.#hello = { whole };
    this.#socket.send(encodeMessage({ type: 'hello', session: this.#id, known, carries: true, unlent, parts }));
  }

  #receive(message: ServerMessage): void {
    if (message.type === 'welcome') this.#welcome(message);
    else if (message.type === 'ping') this.awareness.renew();
    else if (message.type === 'awareness') this.awareness.receive(message.partition, message.entries);
    else if (message.type === 'refused') {
      // A push that met a compaction has been carried over, or will be by the welcome, and is sent again.
      if (!Object(message.error.details).compacted) this.#outbox.refuse(message.seq, CoslateError.from(message.error));
      this.#sayHello();
    } else if (!this.#hello && 'head' in message) {
      if (message.type === 'commit') this.#commit(message);
      else {
        this.head = message.head;
        if (message.type === 'saved') this.lostWords.noteSaved(this.#outbox.saved(message.seq));
        else if (this.#outbox.answer(message.seq, message.answer)) this.sendSoon();
        this.#socket.healthy();
        if (this.#rebaser.mustVerify) this.#sayHello();
      }
    }
    if (!this.#hello && 'head' in message) this.lostWords.check();
    this.#persistence?.follow('access' in message);
    this.waiters.check();
  }

  #commit({ head, access, parts }: Extract<ServerMessage, { type: 'commit' }>): void {
    if (!access) {
      this.head = head;
      this.notifier.hold(() => this.mirrors.apply(parts));
    } else if (this.#outbox.strand(strandedBy(access))) {
      // The welcome will bring this commit too, and say whether the writes that it strands were stored first.
      this.#sayHello();
    } else {
      this.head = head;
      this.member = freeze(access.member);
      this.notifier.hold(() => {
        this.#announce(this.mirrors.follow(access, parts, this.#writerId(), this.#rebaser));
        this.awareness.follow(access);
      });
    }
  }

  #welcome({ head, epoch, client, saved, limits, access, parts }: Welcome): void {
    const whole = this.#hello?.whole;
    this.#hello = undefined;
    this.lostWords.noteSaved(this.#outbox.saved(saved));
    this.#outbox.strand(strandedBy(access));
    const first = this.#client === undefined;
    if (first) this.#persistence?.refuseForeign(epoch, access);
    this.#behindSaved = this.#outbox.hasRefusal && !whole;
    if (this.#behindSaved) {
      this.#sayHello();
      return;
    }

    Object.assign(this, { head, epoch, limits, member: freeze(access.member) });
    this.#client = client;
    this.#lastError = undefined;
    this.#outbox.rewind();
    this.notifier.hold(() => {
      const cut = this.#outbox.cutAtRefusal();
      const redo = first ? new Set(access.partitions.map(({ name }) => name)) : cut?.partitions;
      const reset = this.mirrors.follow(access, parts, this.#writerId(), this.#rebaser, redo);
      if (cut) this.#refusals.report(cut.error, this.waiters.reject(cut.error, cut.seq));
      this.awareness.welcomed(access);
      this.#announce(reset);
      this.#setStatus('connected');
    });
    if (this.#outbox.empty) this.#socket.healthy();
    this.sendSoon();
  }

  #announce(reset: readonly string[]): void {
    if (reset.length > 0) this.events.emit('reset', freeze({ partitions: reset }));
  }

  #lose(error: CoslateError, final: boolean): void {
    this.#hello = undefined;
    this.#lastError = error;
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
    this.#socket.stop();
    this.#closing ??= reason;
    this.#persistence?.end(reason);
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
    if (status !== 'connected') this.awareness.lost();
    this.events.emit('status', status);
    this.notifier.hold(() => this.notifier.changed());
  }
}
