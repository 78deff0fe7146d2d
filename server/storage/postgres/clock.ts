/** Milliseconds by the database's clock, as a column. */
export const NOW = 'extract(epoch FROM clock_timestamp())::float8 * 1000';

/** The database's time, carried forward between readings by this machine's monotonic clock. */
export class Clock {
  #offset = Date.now() - performance.now();

  now(): number {
    return Math.floor(performance.now() + this.#offset);
  }

  /** Takes a reading made after `askedAt`. A slow answer says little, so the clock moves only as far as it must. */
  read(time: number, askedAt: number): void {
    this.#offset = Math.min(Math.max(this.#offset, time - performance.now()), time - askedAt);
  }
}
