/** Below this, a document is measured whenever its estimate is in doubt, which takes a few milliseconds at most. */
const SMALL_BYTES = 64 * 1024;
/** A larger one is measured only once this share of it has changed, so measuring costs in proportion to the writes. */
const DOUBTFUL_SHARE = 1 / 256;

/** What the open commit has done so far. */
export interface Turnover {
  /** The bytes of its updates. */
  readonly added: number;
  /** The bytes of the content that it deleted, and of the part of that which earlier commits wrote. */
  readonly deleted: number;
  readonly freed: number;
}

/** An upper estimate of a document's encoded size, which spares encoding it for each write near its limit. */
export class SizeEstimate {
  /** Without the open commit, so undoing that changes nothing here. */
  #bytes: number;
  /** What closed commits have added and deleted since it was measured. It is too high by about this much at most. */
  #doubt: number;

  constructor(measured: number, addedSince: number) {
    this.#bytes = measured + addedSince;
    this.#doubt = addedSince;
  }

  with({ added, freed }: Turnover): number {
    return this.#bytes + added - freed;
  }

  /** Whether measuring might show that it is within a limit after all. */
  isDoubtful(open: Turnover, limit: number): boolean {
    if (this.with(open) <= limit) return false;
    return this.#bytes < SMALL_BYTES || this.#doubt + open.deleted > this.#bytes * DOUBTFUL_SHARE;
  }

  measured(bytes: number, open: Turnover): void {
    this.#bytes += bytes - this.with(open);
    this.#doubt = 0;
  }

  /** Counts the open commit as closed, and gives the estimate. */
  seal(open: Turnover): number {
    this.#bytes = this.with(open);
    this.#doubt += open.added + open.deleted;
    return this.#bytes;
  }
}
