const MAX_RUNNING = 32;

/** Runs a job for each path that was added: never two for one path, and a bounded number in all. */
export class PathQueue {
  readonly #job: (path: string) => Promise<void>;
  readonly #timers = new Map<string, { timer: NodeJS.Timeout; due: number }>();
  readonly #ready = new Set<string>();
  readonly #running = new Set<string>();
  #waiters: (() => void)[] = [];
  #stopped = false;

  /** `job` must not reject. */
  constructor(job: (path: string) => Promise<void>) {
    this.#job = job;
  }

  /** Runs the path's job within `delayMs`, or once its running job has ended. */
  add(path: string, delayMs = 0): void {
    const due = performance.now() + delayMs;
    const waiting = this.#timers.get(path);
    if (this.#stopped || this.#ready.has(path) || (waiting && waiting.due <= due)) return;
    clearTimeout(waiting?.timer);
    const timer = setTimeout(() => {
      this.#timers.delete(path);
      this.#ready.add(path);
      this.#start();
    }, delayMs);
    this.#timers.set(path, { timer, due });
  }

  isRunning(path: string): boolean {
    return this.#running.has(path);
  }

  /** Resolves once no job runs or waits. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiters.push(resolve);
      this.#start();
    });
  }

  /** Starts no more jobs. */
  stop(): void {
    this.#stopped = true;
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    this.#timers.clear();
    this.#ready.clear();
    this.#start();
  }

  #start(): void {
    for (const path of this.#ready) {
      if (this.#running.size >= MAX_RUNNING) break;
      if (this.#running.has(path)) continue;
      this.#ready.delete(path);
      this.#running.add(path);
      // A job that never waits would otherwise keep the socket and the watcher from being heard.
      setImmediate(async () => {
        if (!this.#stopped) await this.#job(path);
        this.#running.delete(path);
        this.#start();
      });
    }
    if (this.#timers.size + this.#ready.size + this.#running.size > 0) return;
    for (const resolve of this.#waiters.splice(0)) resolve();
  }
}
