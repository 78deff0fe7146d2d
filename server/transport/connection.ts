import { CoslateError } from '../../shared/base/errors.js';
import { ADMIN } from '../../shared/base/names.js';
import { MAX_DELAY_MS } from '../../shared/base/runtime.js';
import { closeCodeOf } from '../../shared/protocol/messages.js';
import { reportable } from '../base/failure.js';
import { accountOf } from '../base/rates.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { authenticate, type Caller, type Credential } from '../engine/admission/access.js';
import { assertConnectionQuota } from '../engine/admission/quota.js';
import type { Sealed, Subscriber } from '../engine/contents/contents.js';
import type { Workspace } from '../engine/workspace.js';

/** The far side of a connection. It starts paused. */
export interface Socket {
  send(frame: Uint8Array): void;
  close(code: number, reason: string): void;
  pause(): void;
  resume(): void;
}

/** Keeps the last frame of each kind. All readers of a commit are sent the same, one after another, so it is made once. */
export class FrameCache {
  readonly #last = new Map<object, { input: object; frame: Uint8Array }>();

  /** Only `input` is compared, so the same input must always come with the same `rest`. */
  get<Input extends object, Rest extends unknown[]>(
    make: (input: Input, ...rest: Rest) => Uint8Array,
    input: Input,
    ...rest: Rest
  ): Uint8Array {
    const last = this.#last.get(make);
    if (last?.input === input) return last.frame;
    const frame = make(input, ...rest);
    this.#last.set(make, { input, frame });
    return frame;
  }
}

/** What all the connections of one server share. */
export interface Transport {
  readonly dispatcher: Dispatcher;
  readonly frames: FrameCache;
}

/** Queuing a message costs about as much memory as this many more bytes would. */
const MESSAGE_WEIGHT = 256;

/** What both protocols share: bytes in and bytes out, a token that stays valid, and nothing sent before it is stored. */
export abstract class Connection implements Subscriber {
  client: number | undefined;
  member: string | undefined;
  protected readonly workspace: Workspace;
  protected readonly credential: Credential;
  protected readonly transport: Transport;
  readonly #socket: Socket;
  #caller: Caller | undefined;
  /** Set once nothing more is taken from the socket, or added to what it will be sent. */
  #closing: CoslateError | undefined;
  #closed = false;
  /** Bytes received and not yet stored. The socket is not read while there are too many, or before authentication. */
  #queued = Infinity;
  /** The bytes of answers that wait for the next flush, and those of the largest. */
  #answers = { total: 0, largest: 0 };
  #cancelExpiry: (() => void) | undefined;
  /** Whose rates it counts against, once that is known. The admin key has none. */
  #account: string | undefined;
  /** Set while the socket is not read because its member is over a rate. */
  #cancelSlowing: (() => void) | undefined;
  /** The operations in the frame that is being read. */
  protected requests = 0;

  constructor(transport: Transport, workspace: Workspace, socket: Socket, credential: Credential) {
    this.transport = transport;
    this.workspace = workspace;
    this.#socket = socket;
    this.credential = credential;
  }

  /** Queues what a frame asks for, and gives the number of its messages. Throws if it cannot be read. */
  protected abstract read(frame: Uint8Array): number;
  /** Checks, in the loop, that the connection may begin. */
  protected abstract begin(caller: Caller): void;
  /** Holds back what the caller may see of a commit. */
  protected abstract show(sealed: Sealed, caller: Caller): void;
  /** Hands over the frames that were held back. */
  protected abstract drain(): Uint8Array[];
  /** Lets go, in the loop, of whatever would send it more. */
  protected abstract leave(): void;
  /** Says that the connection is alive. */
  protected abstract readonly heartbeat: Uint8Array;
  /** Explains a close, if the protocol can. */
  protected abstract farewell(error: CoslateError): Uint8Array | undefined;

  /** Undefined before authentication, and once the connection is closing. */
  protected get caller(): Caller | undefined {
    return this.#closing ? undefined : this.#caller;
  }

  start(): void {
    this.workspace.attach(this);
    this.#inLoop(() => {
      const caller = this.#authenticate();
      assertConnectionQuota(this.workspace.subscribers, caller.name, this.workspace.environment.limits);
      if (!this.#closed) this.member = caller.name;
      this.#account = this.credential === ADMIN ? undefined : accountOf(this.workspace, caller.name);
      this.#spend(0, 0, 0);
      this.begin(caller);
    }, false);
  }

  /** `undefined` stands for a text frame. */
  receive(frame: Uint8Array | undefined): void {
    if (this.#closing) return;
    let messages = 1;
    this.requests = 0;
    try {
      if (!frame) throw new CoslateError('malformed', 'Cannot read a text frame: send binary ones.');
      messages = this.read(frame);
    } catch (error) {
      // What came before the bad frame is still taken.
      this.inLoop(() => {
        throw error;
      });
    }
    this.#spend(this.requests, messages, frame?.length ?? 0);
    this.#queued += (frame?.length ?? 0) + messages * MESSAGE_WEIGHT;
    if (this.#queued > this.workspace.environment.limits.frameBytes) {
      this.#socket.pause();
      this.workspace.atEndOfTick(() => {});
    }
  }

  /** The socket has closed. What it had already sent is still taken. */
  disconnected(): void {
    this.#closed = true;
    this.member = undefined;
    this.workspace.detach(this, () => this.leave());
    this.#cancelExpiry?.();
    this.#cancelSlowing?.();
  }

  beat(): void {
    if (!this.#closed) this.#socket.send(this.heartbeat);
  }

  publish(sealed: Sealed): void {
    if (!this.caller) return;
    try {
      this.show(sealed, sealed.accessChanged ? this.#authenticate() : this.caller);
    } catch (error) {
      this.#fail(error);
    }
  }

  flush(): void {
    const frames = this.drain();
    this.#answers.total = this.#answers.largest = 0;
    if (this.#closed) return;
    for (const frame of frames) this.#socket.send(frame);
    if (this.#closing) {
      this.drop(this.#closing);
    } else if (this.#caller) {
      if (this.#queued > this.workspace.environment.limits.frameBytes && !this.#cancelSlowing) this.#socket.resume();
      this.#queued = 0;
    }
  }

  close(error: CoslateError): void {
    this.#closing ??= error;
    this.leave();
  }

  drop(error: CoslateError): void {
    this.#closing ??= error;
    if (this.#closed) return;
    const farewell = this.farewell(error);
    if (farewell) this.#socket.send(farewell);
    this.#socket.close(closeCodeOf(error.code), error.message);
    this.disconnected();
  }

  /** Runs `work` in the loop, unless the connection is closing by then. If it throws, the connection closes. */
  protected inLoop(work: (caller: Caller) => void | Promise<void>, writes = true): void {
    this.#inLoop(() => this.#serve(work), writes);
  }

  /** The same, for work that stores nothing and need not keep its place among the writes. */
  protected atEndOfTick(work: (caller: Caller) => void): void {
    this.workspace.atEndOfTick(() => {
      try {
        this.#serve(work);
      } catch (error) {
        this.#fail(error);
      }
    });
  }

  /** Counts a message that was made for this connection alone and is being held back. */
  protected counted(message: Uint8Array): Uint8Array {
    this.#answers.total += message.length;
    this.#answers.largest = Math.max(this.#answers.largest, message.length);
    return message;
  }

  /** A few bytes can ask for a whole partition, so answers are limited before they reach the socket too. */
  #serve<T>(work: (caller: Caller) => T): T | undefined {
    if (!this.caller) return undefined;
    const { backlogBytes } = this.workspace.environment.limits;
    if (this.#answers.total - this.#answers.largest <= backlogBytes) return work(this.caller);
    throw new CoslateError(
      'unavailable',
      `More than ${backlogBytes} bytes of answers are waiting (backlogBytes). Ask for less at once.`,
    );
  }

  #inLoop(work: () => unknown, writes: boolean): void {
    const guarded = async (): Promise<void> => {
      try {
        await work();
      } catch (error) {
        this.workspace.contents.rollBack();
        this.#fail(error);
      }
    };
    // The loop fails a task only when it ends, and then it drops every connection itself.
    this.workspace.run(guarded, writes).catch(() => {});
  }

  /** A member that is over a rate is not read for a while. Nothing is refused: its writes wait at the sender. */
  #spend(requests: number, updates: number, bytes: number): void {
    const { rates, runtime, limits } = this.workspace.environment;
    const delayMs = this.#account === undefined ? 0 : rates?.spend(this.#account, requests, updates, bytes);
    if (!delayMs || this.#cancelSlowing || this.#closed) return;
    this.#socket.pause();
    this.#cancelSlowing = runtime.after(Math.min(delayMs, MAX_DELAY_MS), () => {
      this.#cancelSlowing = undefined;
      if (this.#queued <= limits.frameBytes) this.#socket.resume();
    });
  }

  #fail(error: unknown): void {
    this.close(reportable(error, this.workspace.environment.logger));
  }

  #authenticate(): Caller {
    const { runtime } = this.workspace.environment;
    const caller = authenticate(this.workspace.contents.directory, this.credential, runtime.now());
    this.#caller = caller;
    this.#cancelExpiry?.();
    if (caller.expiresAt !== null && !this.#closed) {
      const delay = Math.min(caller.expiresAt - runtime.now(), MAX_DELAY_MS);
      this.#cancelExpiry = runtime.after(delay, () => this.atEndOfTick(() => this.#authenticate()));
    }
    return caller;
  }
}
