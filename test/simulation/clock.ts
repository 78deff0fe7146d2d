import type { Runtime } from '../../shared/base/runtime.js';
import type { Random } from './random.js';

export const START = 1_800_000_000_000;

interface Timer {
  readonly at: number;
  action: (() => void) | undefined;
}

/** Resolves once every promise that can settle has. Real timers and I/O get no turn, so nothing can rely on them. */
const microtasks = () => new Promise((resolve) => process.nextTick(resolve));

/** Time that jumps from one timer to the next. Timers of one instant run in the order in which they were set. */
export class Clock {
  now = START;
  /** The next to run is last. */
  readonly #timers: Timer[] = [];

  after(delayMs: number, action: () => void): () => void {
    const timer: Timer = { at: this.now + Math.ceil(Math.max(0, delayMs)), action };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      timer.action = undefined;
    };
  }

  /** Runs timers until `done`, and gives false if that has not come about within `limitMs`. */
  async run(done: () => boolean, limitMs: number): Promise<boolean> {
    const end = this.now + limitMs;
    await microtasks();
    for (let turns = 0; !done(); turns++) {
      const timer = this.#timers.at(-1);
      if (!timer || timer.at > end || turns > 200_000) return false;
      this.#timers.pop();
      if (!timer.action) continue;
      this.now = timer.at;
      timer.action();
      await microtasks();
    }
    return true;
  }
}

/** One program's view of the clock, which may be set wrong. Once it is killed, none of its timers run. */
export class Process implements Runtime {
  alive = true;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #skewMs: number;
  readonly #atExit: (() => void)[] = [];

  constructor(clock: Clock, random: Random, skewMs = 0) {
    this.#clock = clock;
    this.#random = random;
    this.#skewMs = skewMs;
  }

  now(): number {
    return this.#clock.now + this.#skewMs;
  }

  after(delayMs: number, action: () => void): () => void {
    return this.#clock.after(delayMs, () => this.alive && action());
  }

  soon(action: () => void): void {
    this.after(0, action);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  randomBytes(length: number): Uint8Array {
    return new Uint8Array(length).map(() => this.#random.uint32());
  }

  atExit(action: () => void): void {
    this.#atExit.push(action);
  }

  kill(): void {
    this.alive = false;
    for (const action of this.#atExit.splice(0)) action();
  }
}
