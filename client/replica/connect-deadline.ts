import { CoslateError } from '../../shared/base/errors.js';
import type { Runtime } from '../../shared/base/runtime.js';
import { type ReconnectingSocket, tokenOverdue } from './reconnecting-socket.js';

/** By default, how long attempts that fail are repeated. */
const RETRY_MS = 3000;
/** By default, how long a first attempt may go unanswered. On an overloaded machine it is slow, and then succeeds. */
const ANSWER_MS = 10_000;

/** Decides when `connect` gives up. A server that has answered may take any time to load the workspace. */
export class ConnectDeadline {
  /** The time for retries is over, so a replica that has a stored state should start offline. */
  passed = false;
  readonly #answerMs: number;
  #answerOverdue = false;
  #cancel: () => void;

  /** Calls `changed` whenever it may decide otherwise than before. */
  constructor(runtime: Runtime, timeoutMs: number | undefined, changed: () => void) {
    this.#answerMs = timeoutMs ?? ANSWER_MS;
    this.#cancel = runtime.after(timeoutMs ?? RETRY_MS, () => {
      this.passed = true;
      this.#answerOverdue = timeoutMs !== undefined;
      // It starts only now, or after a stall of this process both timers would run before the answer was read.
      if (!this.#answerOverdue) {
        this.#cancel = runtime.after(ANSWER_MS - RETRY_MS, () => {
          this.#answerOverdue = true;
          changed();
        });
      }
      changed();
    });
  }

  /** Throws once it is time to give up. `lastError` is why the last attempt failed, if one has. */
  assertInTime(socket: ReconnectingSocket, lastError: CoslateError | undefined): void {
    if (socket.open) return;
    if (lastError && this.passed) throw lastError;
    if (!this.#answerOverdue) return;
    if (socket.fetching) throw tokenOverdue(this.#answerMs);
    throw new CoslateError(
      'unavailable',
      `The server did not answer within ${this.#answerMs} ms. Check the address, or raise timeoutMs.`,
    );
  }

  cancel(): void {
    this.#cancel();
  }
}
