import { abortError } from '../../shared/base/runtime.js';
import { Pace, type Work } from '../../shared/base/slices.js';
import type { SnapshotProgress } from '../../shared/protocol/snapshot-stream.js';
import type { Environment } from '../base/runtime.js';

interface SnapshotJobOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: SnapshotProgress) => void) | undefined;
}

const REPORT_EVERY_MS = 200;

/** The taking or loading of one snapshot: it lets other work run, says how far it is, and can be stopped. */
export class SnapshotJob {
  readonly environment: Environment;
  readonly #options: SnapshotJobOptions;
  readonly #pace: Pace;
  #progress: SnapshotProgress | undefined;
  #reportedAt = 0;

  constructor(environment: Environment, options: SnapshotJobOptions = {}) {
    this.environment = environment;
    this.#options = options;
    this.#pace = new Pace(environment.runtime);
  }

  begin(step: SnapshotProgress['step'], total: number): void {
    this.#progress = { step, done: 0, total };
    this.#report(this.#progress);
  }

  /** Counts what is done of the present step, and pauses if a slice is used up. */
  readonly advance = async (amount = 0): Promise<void> => {
    if (this.#progress && amount > 0) {
      const { step, total } = this.#progress;
      const done = Math.min(total, this.#progress.done + amount);
      this.#progress = { step, done, total };
      if (done === total || this.environment.runtime.now() - this.#reportedAt >= REPORT_EVERY_MS)
        this.#report(this.#progress);
    }
    if (this.#pace.due) await this.#pace.rest();
    this.#assertWanted();
  };

  /** Runs work in slices. */
  readonly run = <T>(work: Work<T>): Promise<T> => this.#pace.run(this.#whileWanted(work));

  *#whileWanted<T>(work: Work<T>): Work<T> {
    for (;;) {
      this.#assertWanted();
      const step = work.next();
      if (step.done) return step.value;
      yield step.value;
    }
  }

  #assertWanted(): void {
    const { signal } = this.#options;
    if (signal?.aborted) throw abortError(signal, 'the snapshot');
  }

  #report(progress: SnapshotProgress): void {
    this.#reportedAt = this.environment.runtime.now();
    this.#options.onProgress?.(progress);
  }
}
