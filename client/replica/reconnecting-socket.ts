import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { backoffMs, type Runtime } from '../../shared/base/runtime.js';
import {
  closeCodeOf,
  decodeServerFrame,
  HEARTBEAT_MS,
  isFinalClose,
  PROTOCOL,
  type ServerMessage,
  TOKEN_PROTOCOL_PREFIX,
} from '../../shared/protocol/messages.js';
import { PIECES_PROTOCOL, Pieces } from '../../shared/protocol/pieces.js';
import type { ClientSocket, Dial } from './dial.js';

/** A token, or a function that gives a fresh one. The function is called before each attempt to connect. */
export type TokenSource = string | (() => string | Promise<string>);

export interface SocketOptions {
  readonly url: string;
  readonly token: TokenSource;
  readonly dial: Dial;
  readonly runtime: Runtime;
}

export interface SocketListener {
  opened(): void;
  received(message: ServerMessage): void;
  /** It will try again, unless it is stopped or `final` is set. */
  lost(error: CoslateError, final: boolean): void;
}

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 5000;
const MAX_SILENT_BEATS = 3;
/** How long a token function may take before it is called again. */
const TOKEN_MS = 30_000;
/** How long past a JWT's expiry, by this clock, a token function may still give that JWT. */
const EXPIRY_GRACE_MS = 1500;

export const tokenOverdue = (ms: number): CoslateError =>
  new CoslateError('unauthorized', `The token function did not answer within ${ms} ms. Give its request a timeout.`, {
    cause: new Error('it timed out'),
  });

/** Keeps one socket open: it reconnects with jitter, fetches tokens and notices a dead connection. */
export class ReconnectingSocket {
  readonly #options: SocketOptions;
  readonly #events: SocketListener;
  #current: ClientSocket | undefined;
  #open = false;
  #stopped = false;
  #fetching = false;
  #failures = 0;
  /** The JWT that last expired in use. */
  #expired: { readonly token: string; readonly at: number } | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(options: SocketOptions, events: SocketListener) {
    this.#options = options;
    this.#events = events;
  }

  get open(): boolean {
    return this.#open;
  }

  /** Whether it is waiting for the token function. */
  get fetching(): boolean {
    return this.#fetching;
  }

  start(): void {
    let late = false;
    this.#fetching = true;
    this.#cancelTimer = this.#options.runtime.after(TOKEN_MS, () => {
      late = true;
      this.#lose(tokenOverdue(TOKEN_MS), false);
    });
    // A late token still serves, or a function that is always slow, such as one that asks a person, never would.
    const wanted = (): boolean => !this.#stopped && !this.#current;
    this.#fetchToken()
      .then(
        (token) => wanted() && this.#dial(token),
        (error) => wanted() && !late && this.#lose(error, false),
      )
      .catch((error) =>
        this.#lose(new CoslateError('invalid_input', `Cannot open a socket: ${messageOf(error)}.`), true),
      );
  }

  send(frame: Uint8Array): void {
    if (this.#open) this.#current?.send(frame);
  }

  /** The server is doing useful work, so the next loss is retried quickly. */
  healthy(): void {
    this.#failures = 0;
  }

  stop(): void {
    this.#stopped = true;
    this.#hangUp();
  }

  async #fetchToken(): Promise<string> {
    const source = this.#options.token;
    let token: unknown;
    try {
      token = typeof source === 'function' ? await source() : source;
    } catch (cause) {
      throw new CoslateError('unauthorized', `The token function failed: ${messageOf(cause)}`, { cause });
    }
    // A token that was read from a file or a command often ends in a line break.
    if (typeof token === 'string' && /^[\w.-]+$/.test(token.trim())) return token.trim();
    throw new CoslateError('unauthorized', 'That is not a token. Get one with "coslate token <workspace> <member>".');
  }

  #dial(token: string): void {
    const { url, dial, runtime } = this.#options;
    this.#hangUp();
    let explanation: CoslateError | undefined;
    let welcomed = false;
    let silentBeats = 0;
    const listen = (): void => {
      if (silentBeats++ < MAX_SILENT_BEATS) this.#cancelTimer = runtime.after(HEARTBEAT_MS, listen);
      else this.#lose(this.#unreachable('it has gone silent'), false);
    };
    const pieces = new Pieces();
    const socket = dial(url, [PROTOCOL, TOKEN_PROTOCOL_PREFIX + token, PIECES_PROTOCOL], {
      opened: () => {
        if (this.#current !== socket) return;
        this.#open = true;
        this.#events.opened();
      },
      received: (bytes) => {
        silentBeats = 0;
        try {
          const frame = pieces.take(bytes);
          for (const message of frame ? decodeServerFrame(frame) : []) {
            if (this.#current !== socket) return;
            welcomed ||= message.type === 'welcome';
            if (message.type === 'error') explanation = CoslateError.from(message.error);
            else this.#events.received(message);
          }
        } catch (cause) {
          this.#lose(
            new CoslateError('malformed', `Cannot use what the server sent: ${messageOf(cause)}`, { cause }),
            true,
          );
        }
      },
      closed: (code, reason) => {
        if (this.#current !== socket) return;
        // Only two refusals come without an error message: of a frame's size, and of this release's protocol.
        const refusal = code === closeCodeOf('too_large') ? 'too_large' : 'malformed';
        const error =
          explanation ?? (isFinalClose(code) ? new CoslateError(refusal, reason) : this.#unreachable(reason));
        this.#lose(error, isFinalClose(code) && !this.#isRenewable(error, token, welcomed));
      },
    });
    this.#current = socket;
    listen();
  }

  /**
   * A token that has worked and now does not is worth replacing once, and a fresh one that fails is final. But a
   * function that keeps a JWT until it expires goes by this clock, which may be behind the server's.
   */
  #isRenewable({ code, details }: CoslateError, token: string, welcomed: boolean): boolean {
    if (code !== 'unauthorized' || typeof this.#options.token !== 'function') return false;
    const { expiredAt } = Object(details);
    if (typeof expiredAt === 'number') this.#expired = { token, at: expiredAt };
    const kept = this.#expired?.token === token && this.#options.runtime.now() < this.#expired.at + EXPIRY_GRACE_MS;
    return welcomed || kept;
  }

  #unreachable(reason: string): CoslateError {
    return new CoslateError(
      'unavailable',
      `Cannot reach the server at ${this.#options.url}${reason && ` (${reason})`}. Check that it is running.`,
    );
  }

  #lose(error: CoslateError, final: boolean): void {
    if (this.#stopped) return;
    this.#hangUp();
    const { runtime } = this.#options;
    if (final) this.#stopped = true;
    else
      this.#cancelTimer = runtime.after(backoffMs(runtime, this.#failures++, FIRST_RETRY_MS, MAX_RETRY_MS), () =>
        this.start(),
      );
    this.#events.lost(error, final);
  }

  #hangUp(): void {
    const socket = this.#current;
    this.#current = undefined;
    this.#open = this.#fetching = false;
    this.#cancelTimer?.();
    socket?.close();
  }
}
