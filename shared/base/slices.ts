import { pause, type Runtime } from './runtime.js';

/** Asks whoever runs some work to wait for something. It may be ignored, and the work then does without. */
type Wait = (runtime: Runtime) => Promise<void> | undefined;

/**
 * Work that may be large, written as a generator that yields wherever it can be interrupted. A yield costs about as
 * much as reading the clock, so a loop may yield for each item. Compose it with `yield*`.
 */
export type Work<T = void> = Generator<Wait | undefined, T, void>;

const SLICE_MS = 3;

/** Runs work to its end without a pause. */
export function atOnce<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** Keeps a long job from holding the thread: it lets everything else run after each slice of a few milliseconds. */
export class Pace {
  readonly #runtime: Runtime;
  #start: number;

  constructor(runtime: Runtime, start = runtime.now()) {
    this.#runtime = runtime;
    this.#start = start;
  }

  /** Whether the slice is used up. A simulated clock stands still during work, which then never pauses. */
  get due(): boolean {
    return Math.abs(this.#runtime.now() - this.#start) >= SLICE_MS;
  }

  /** Pauses, and begins a new slice. */
  async rest(): Promise<void> {
    await pause(this.#runtime);
    this.#start = this.#runtime.now();
  }

  async run<T>(work: Work<T>): Promise<T> {
    for (;;) {
      const step = work.next();
      const waiting = step.done ? undefined : step.value?.(this.#runtime);
      if (waiting) await waiting;
      if (this.due) await this.rest();
      if (step.done) return step.value;
    }
  }
}

/** Runs work in slices. The first ends at a fixed time, so many short works in a row pause as often as one long one. */
export function inSlices<T>(runtime: Runtime, work: Work<T>): Promise<T> {
  return new Pace(runtime, SLICE_MS * Math.floor(runtime.now() / SLICE_MS)).run(work);
}

/** A call on less than this many characters is over before it is worth a thread. */
const THREAD_SIZE = 24_000;

/**
 * Calls a pure function, on another thread if the runtime has one for it and `size`, the characters of its input, makes
 * that worth while. Its arguments must be plain data and its result JSON, and `server/jobs.ts` must list it.
 */
export function* offThread<A extends unknown[], R>(size: number, job: (...input: A) => R, ...input: A): Work<R> {
  let outcome = (): R => job(...input);
  if (size >= THREAD_SIZE) {
    yield (runtime) =>
      runtime.offload?.(job, input).then(
        (result) => {
          outcome = () => result;
        },
        (error) => {
          outcome = () => {
            throw error;
          };
        },
      );
  }
  return outcome();
}

/** Gives the result of what has just been done, after a chance to pause. */
export function* step<T>(value: T): Work<T> {
  yield;
  return value;
}

/** `Array.map` as work. */
export function* mapping<T, U>(items: Iterable<T>, change: (item: T) => U): Work<U[]> {
  const changed: U[] = [];
  for (const item of items) {
    changed.push(change(item));
    yield;
  }
  return changed;
}

/** Sorting or merging this many items takes about a millisecond. */
const SORT_STEP = 4096;

/** `Array.toSorted` as work. It is stable too. */
export function* sorting<T>(items: readonly T[], compare: (a: T, b: T) => number): Work<T[]> {
  if (items.length <= SORT_STEP) return items.toSorted(compare);
  const middle = items.length >>> 1;
  const left = yield* sorting(items.slice(0, middle), compare);
  yield;
  const right = yield* sorting(items.slice(middle), compare);
  const merged: T[] = [];
  let next = 0;
  for (const item of right) {
    // The index is below the length.
    while (next < left.length && compare(left[next] as T, item) <= 0)
      if (merged.push(left[next++] as T) % SORT_STEP === 0) yield;
    if (merged.push(item) % SORT_STEP === 0) yield;
  }
  return merged.concat(left.slice(next));
}
