import { CoslateError, retryAfterMsOf } from '../../shared/base/errors.js';
import { abortable, backoffMs, pause } from '../../shared/base/runtime.js';
import type { Environment } from '../base/runtime.js';
import type { PassageText, PassageVector, SearchIndex } from '../storage/search-index.js';
import type { Embedder } from './embedders/embedder.js';

const BATCH = 32;
/** Long enough for a first call that downloads the model. */
const BATCH_TIMEOUT_MS = 120_000;
/** A service that asks for a longer rest is asked again after this long. */
const MAX_REST_MS = 3_600_000;
const REPORT_EVERY_MS = 5000;
/** Embedded to learn a model's size, and to tell a refused text from a model that refuses everything. */
const PROBE = 'probe';

type Answer = Awaited<ReturnType<Embedder['embed']>>;

interface Embedded {
  /** The embedder's name and the vectors' size. */
  readonly model: string;
  readonly vectors: readonly Float32Array[];
}

const hasCode = (error: unknown, code: string): boolean => error instanceof CoslateError && error.code === code;
const isRefusal = (error: unknown): boolean => hasCode(error, 'invalid_input');

/** Gives every passage a vector, in the background. What is left to do is read from the index, so a crash loses none. */
export class Vectors {
  readonly #index: SearchIndex;
  readonly #embedder: Embedder;
  readonly #environment: Environment;
  readonly #closed = new AbortController();
  /** Shards take turns, a batch each. Those that a recall waits for go first. */
  readonly #due = new Set<string>();
  readonly #awaited = new Set<{ readonly shards: readonly string[]; check(): void }>();
  readonly #replaced = new Set<string>();
  #model: string | undefined;
  /** The model for which every shard has been put in line. */
  #surveyed: string | undefined;
  #outage: { readonly error: CoslateError; readonly failures: number; readonly until: number } | undefined;
  /** The service has asked not to be called before this time. */
  #restUntil = 0;
  #progress = { done: 0, total: 0, reportedAt: 0 };
  #working: Promise<void> | undefined;
  #cancelRetry: (() => void) | undefined;

  constructor(index: SearchIndex, embedder: Embedder, environment: Environment) {
    this.#index = index;
    this.#embedder = embedder;
    this.#environment = environment;
  }

  /** Starts the work that is due, with a shard that has new passages if one is given. */
  wake(shard?: string): void {
    if (shard !== undefined) this.#due.add(shard);
    if (this.#working || this.#cancelRetry || this.#closed.signal.aborted) return;
    this.#working = this.#work()
      .catch((error) => {
        const { runtime } = this.#environment;
        if (this.#closed.signal.aborted) return;
        this.#cancelRetry = runtime.after(this.#recordFailure(error) - runtime.now(), () => this.#retry());
      })
      .then(() => {
        this.#working = undefined;
        for (const waiter of this.#awaited) waiter.check();
        if (this.#due.size > 0) this.wake();
      });
  }

  /** Fails at once for a while after a failure, so that a dead service does not make every recall wait. */
  async embedQuery(query: string, timeoutMs: number): Promise<{ model: string; vector: Float32Array }> {
    if (this.#outage && this.#environment.runtime.now() < this.#outage.until) throw this.#outage.error;
    try {
      const { model, vectors } = await this.#embedOrRefuse([query], timeoutMs);
      this.#retry();
      return { model, vector: vectors[0] ?? new Float32Array() };
    } catch (error) {
      if (!isRefusal(error)) this.#recordFailure(error);
      throw error;
    }
  }

  /** Waits, for at most a time, until these shards have all their vectors. */
  async finish(shards: readonly string[], timeoutMs: number): Promise<void> {
    for (const shard of shards) this.wake(shard);
    if (!this.#working) return;
    await new Promise<void>((resolve) => {
      const stop = (): void => {
        this.#awaited.delete(waiter);
        cancel();
        resolve();
      };
      const check = (): void => {
        if (this.#cancelRetry || this.#closed.signal.aborted || !shards.some((shard) => this.#due.has(shard))) stop();
      };
      const waiter = { shards, check };
      const cancel = this.#environment.runtime.after(timeoutMs, stop);
      this.#awaited.add(waiter);
    });
  }

  async close(): Promise<void> {
    this.#closed.abort();
    this.#cancelRetry?.();
    await this.#working;
    await this.#embedder.close?.();
  }

  #retry(): void {
    this.#cancelRetry?.();
    this.#cancelRetry = undefined;
    this.wake();
  }

  async #work(): Promise<void> {
    while (!this.#closed.signal.aborted) {
      const model = this.#model ?? (await this.#embed([PROBE])).model;
      if (this.#surveyed !== model) await this.#survey(model);
      const awaited = [...this.#awaited].flatMap(({ shards }) => shards).find((shard) => this.#due.has(shard));
      const [shard] = awaited ? [awaited] : this.#due;
      if (shard === undefined) return this.#report(0, true);
      // Taken out before the look, so that passages added during it put the shard back.
      this.#due.delete(shard);
      const passages = (await this.#readable(this.#index.unembedded(shard, model, BATCH))) ?? [];
      if (passages.length > 0) {
        this.#due.add(shard);
        await this.#fill(shard, passages);
        this.#report(passages.length, false);
      }
      for (const waiter of this.#awaited) waiter.check();
      await pause(this.#environment.runtime);
    }
  }

  async #survey(model: string): Promise<void> {
    let total = 0;
    for (const shard of await this.#index.shards('')) {
      if (this.#closed.signal.aborted) return;
      const count = (await this.#readable(this.#index.countUnembedded(shard, model))) ?? 0;
      if (count > 0) this.#due.add(shard);
      total += count;
      await pause(this.#environment.runtime);
    }
    this.#surveyed = model;
    this.#progress = { done: 0, total, reportedAt: 0 };
    this.#report(0, false);
  }

  /** One unreadable shard must not hold up the others. */
  #readable<T>(reading: Promise<T>): Promise<T | undefined> {
    return reading.catch((err) => {
      this.#environment.logger.warn({ err }, 'could not read the search index');
      return undefined;
    });
  }

  /** A text that the model refuses is found by halving the batch, and is left to keyword search. */
  async #fill(shard: string, passages: readonly PassageText[]): Promise<void> {
    let embedded: Embedded;
    try {
      embedded = await this.#embedOrRefuse(passages.map(({ text }) => text));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const half = passages.length >> 1;
      if (half > 0) {
        await this.#fill(shard, passages.slice(0, half));
        return this.#fill(shard, passages.slice(half));
      }
      embedded = { ...(await this.#embed([PROBE])), vectors: [] };
      this.#environment.logger.warn('the embedding model refused a passage, which only its words will find');
    }
    const made = passages.map(({ id, hash }, at): PassageVector => ({ id, hash, vector: embedded.vectors[at] }));
    await this.#index.putVectors(shard, embedded.model, made);
  }

  /** A failure of unknown cause counts as a refusal of these texts if a probe succeeds and they then fail again. */
  async #embedOrRefuse(texts: readonly string[], timeoutMs = BATCH_TIMEOUT_MS): Promise<Embedded> {
    const { runtime } = this.#environment;
    const deadline = runtime.now() + timeoutMs;
    const left = (): number => Math.max(1, deadline - runtime.now());
    try {
      return await this.#embed(texts, timeoutMs);
    } catch (error) {
      if (!hasCode(error, 'internal')) throw error;
    }
    await this.#embed([PROBE], left());
    return this.#embed(texts, left()).catch((error) => {
      throw hasCode(error, 'internal') ? new CoslateError('invalid_input', error.message) : error;
    });
  }

  async #embed(texts: readonly string[], timeoutMs = BATCH_TIMEOUT_MS): Promise<Embedded> {
    const { runtime, logger } = this.#environment;
    if (runtime.now() < this.#restUntil)
      throw new CoslateError('unavailable', 'The embedding service has asked for a pause.');
    const stop = new AbortController();
    const answer = await abortable<Answer>(this.#closed.signal, 'the model', (resolve, reject) => {
      const unavailable = (why: string): void => reject(new CoslateError('unavailable', `The embedding model ${why}.`));
      const failed = (thrown: unknown): void => {
        const error =
          thrown instanceof CoslateError ? thrown : new CoslateError('internal', 'The embedding model failed.');
        const restMs = retryAfterMsOf(error);
        if (restMs) this.#restUntil = Math.max(this.#restUntil, runtime.now() + Math.min(restMs, MAX_REST_MS));
        reject(error);
      };
      (async () => this.#embedder.embed(texts, stop.signal))().then(resolve, failed);
      const cancel = runtime.after(timeoutMs, () => unavailable(`did not answer within ${timeoutMs} ms`));
      return () => {
        cancel();
        stop.abort();
      };
    });
    const vectors = answer.map((vector) => Float32Array.from(vector));
    const size = vectors[0]?.length;
    const sound = (vector: Float32Array): boolean => vector.length === size && vector.every(Number.isFinite);
    if (!size || vectors.length !== texts.length || !vectors.every(sound)) {
      throw new CoslateError('unavailable', 'The embedding model did not give one vector of one size for each text.');
    }
    const model = `${this.#embedder.name}#${size}`;
    if (this.#model !== undefined && this.#model !== model) {
      // Two models behind one address would otherwise have everything embedded again without end.
      if (this.#replaced.has(model)) {
        throw new CoslateError(
          'unavailable',
          'The embedding model keeps changing its dimensions. Once it has settled, restart the server.',
        );
      }
      this.#replaced.add(this.#model);
      logger.warn({ was: this.#model, now: model }, 'the embedding model changed its dimensions');
    }
    if (this.#outage) logger.info('embeddings work again');
    this.#model = model;
    this.#outage = undefined;
    return { model, vectors };
  }

  /** Gives the time of the next attempt. */
  #recordFailure(thrown: unknown): number {
    const { runtime, logger } = this.#environment;
    const error = thrown instanceof CoslateError ? thrown : new CoslateError('internal', 'Embedding failed.');
    const failures = this.#outage?.failures ?? 0;
    if (error.message !== this.#outage?.error.message) {
      logger.warn({ reason: error.message }, 'embeddings are out of order; recall uses keywords meanwhile');
    }
    const until = Math.max(this.#restUntil, runtime.now() + backoffMs(runtime, failures, 500, 30_000));
    this.#outage = { error, failures: failures + 1, until };
    return until;
  }

  #report(more: number, finished: boolean): void {
    const { runtime, logger } = this.#environment;
    const progress = this.#progress;
    if (progress.total === 0) return;
    progress.done = Math.min(progress.total, progress.done + more);
    if (!finished && runtime.now() - progress.reportedAt < REPORT_EVERY_MS) return;
    const { done, total } = progress;
    logger.info({ model: this.#model, done, total }, finished ? 'vectors are up to date' : 'making vectors');
    progress.reportedAt = runtime.now();
    if (finished) progress.total = 0;
  }
}
