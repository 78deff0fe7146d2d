import { z } from 'zod';
import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { INPUT_LIMITS } from '../../shared/base/limits.js';
import { mayEdit } from '../../shared/base/names.js';
import { backoffMs, MAX_DELAY_MS, sleep } from '../../shared/base/runtime.js';
import { argument } from '../../shared/base/schema.js';
import { ttlSchema } from '../../shared/protocol/operations/claims.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import type { Session } from '../replica/session.js';
import type { Claim } from './claim.js';
import type { ClaimOptions } from './claims.js';

/** Where a worker finds its items. Each answer follows what the replica shows now. */
export interface WorkSource<Item, Held extends Item = Item, Extra = object> {
  /** The items that this worker should take and that nobody holds, in the order in which to take them. */
  items(): Iterable<Item>;
  /** Calls `listener` after each change that may have made an item ready. */
  watch(listener: () => void): Unsubscribe;
  /** Tells an item from all others. */
  keyOf(item: Item): string;
  /** Claims the item, or another that the server finds better. Gives null if other workers were first. */
  take(item: Item, options: ClaimOptions): Promise<Assignment<Held, Extra> | null>;
}

/** One item, for as long as a worker holds its claim. A method's `signal` is that of the job. */
export interface Assignment<Held, Extra = object> {
  /** The item as its handler gets it: what is done through it is refused once the claim is lost. */
  readonly item: Held;
  readonly claim: Claim;
  /** What the handler is given beside the `Job`. */
  readonly extra: Extra;
  /** Set if the server counts the attempts. Otherwise the worker counts them, and makes all under one claim. */
  readonly counted?: {
    readonly attempt: number;
    readonly maxAttempts: number;
    /** Records that the handler threw, and leaves the next attempt to any worker. */
    retry(message: string, signal: AbortSignal): Promise<unknown>;
  };
  /** False once the item has left the states that this worker serves. */
  needsWork(): boolean;
  /** Calls `listener` if the item is removed while its claim holds, with the reason to give its handler. */
  onRemoved?(listener: (reason: CoslateError) => void): Unsubscribe;
  /**
   * Makes one attempt: runs the handler by `run`, and stores what it did. If the attempts are `counted`, it may call
   * `setAside` once that is sent, so that the worker asks for its next item without waiting for the answer.
   */
  perform(run: () => unknown, signal: AbortSignal, setAside: () => void): Promise<void>;
  /** Records that the handler threw on its last attempt. */
  fail(message: string, attempts: number, signal: AbortSignal): Promise<unknown>;
}

/** What a worker's handler is given beside the item to work on. */
export interface Job {
  /** The item's claim. Pass it as the `claim` option of other operations, so that they are refused once it is lost. */
  readonly claim: Claim;
  /** Aborts when the claim is lost, the item is removed or cancelled, or the worker is stopped. */
  readonly signal: AbortSignal;
  /** Which attempt this is, counting from 1. */
  readonly attempt: number;
}

type Handler<Held, Extra> = (item: Held, job: Job & Extra) => unknown;

export interface WorkerOptions<Item> {
  /** How many items it works on at once. By default 1. */
  readonly concurrency?: number | undefined;
  /** How often the handler may throw before the failure is recorded. By default 3. */
  readonly attempts?: number | undefined;
  /** The longest wait before the second attempt. It doubles each time, up to a minute. By default 1 second. */
  readonly backoffMs?: number | undefined;
  /** How long a dead worker keeps its items from other workers. By default 30 seconds. */
  readonly ttlMs?: number | undefined;
  /** A further test that an item must pass. It is tried again after every change. */
  readonly when?: ((item: Item) => boolean) | undefined;
  /** Is called for each attempt that throws. */
  readonly onError?: ((error: unknown, item: Item, attempt: number) => void) | undefined;
  /** Stops the worker when it aborts. */
  readonly signal?: AbortSignal | undefined;
}

/**
 * Runs a handler for each item that is ready: it claims the item, runs the handler and releases the claim. Any number
 * of workers, in any processes, may serve the same items.
 */
export interface Worker {
  /** Resolves once the worker has been stopped, or its replica closed, and its handlers have returned. */
  readonly done: Promise<void>;
  /** Takes no more items and aborts the running handlers. With `drain`, they finish their attempt. Gives `done`. */
  stop(options?: { readonly drain?: boolean }): Promise<void>;
}

const DEFAULT_ATTEMPTS = 3;
const MAX_BACKOFF_MS = 60_000;
/**
 * How many items may wait for an answer or a backoff without taking a place. Further ones keep theirs, so a worker whose
 * handler always throws slows down, and does not use up the attempts of every item.
 */
const MOST_SET_ASIDE = 16;
/** The pause after the server refused something unforeseen, which keeps the worker from spinning. */
const REFUSAL_PAUSE_MS = 1000;

const callback = z.custom((value) => typeof value === 'function', 'expected a function');
const settingsSchema = z.strictObject({
  concurrency: z.union([z.int().min(1), z.literal(Infinity)], 'give a whole number from 1').default(1),
  attempts: z.int().min(1).optional(),
  backoffMs: z.number().min(0).max(MAX_DELAY_MS).default(1000),
  ttlMs: ttlSchema.optional(),
  when: callback.optional(),
  onError: callback.optional(),
  signal: z.unknown().optional(),
});

/** One of a worker's places. Its `key` is that of the item which it asks for, and then of the one which it got. */
interface Slot {
  key: string;
  /** Its handler has ended, and will not run again under this claim. */
  setAside?: true;
}

/** The worker for any source of work. */
export class SourceWorker<Item, Held extends Item, Extra> implements Worker {
  readonly done: Promise<void>;
  readonly #session: Session;
  readonly #source: WorkSource<Item, Held, Extra>;
  readonly #handler: Handler<Held, Extra>;
  readonly #options: WorkerOptions<Item>;
  readonly #settings: z.output<typeof settingsSchema>;
  readonly #running = new Map<Slot, Promise<void>>();
  readonly #draining = new AbortController();
  readonly #jobs = new Set<AbortController>();
  #scanQueued = false;

  constructor(
    session: Session,
    source: WorkSource<Item, Held, Extra>,
    handler: Handler<Held, Extra>,
    options: WorkerOptions<Item> = {},
  ) {
    session.assertOpen();
    this.#settings = argument(settingsSchema, options, 'start a worker', 'options');
    argument(callback, handler, 'start a worker', 'handler');
    if (!mayEdit(session.member))
      throw new CoslateError(
        'forbidden',
        `A ${session.member.role} cannot run a worker. Ask an owner for the editor role.`,
      );
    this.#session = session;
    this.#source = source;
    this.#handler = handler;
    this.#options = options;

    const wake = (): void => this.#wake();
    const stop = (): void => void this.stop();
    const stops = [
      // `when` may read anything.
      options.when ? session.notifier.watchAll(wake) : source.watch(wake),
      session.events.on('status', (status) => (status === 'closed' ? stop() : wake())),
      () => options.signal?.removeEventListener('abort', stop),
    ];
    options.signal?.addEventListener('abort', stop);
    this.done = new Promise((resolve) => {
      this.#draining.signal.addEventListener('abort', () => {
        for (const unsubscribe of stops) unsubscribe();
        void Promise.all(this.#running.values()).then(() => resolve());
      });
    });
    if (options.signal?.aborted) stop();
    wake();
  }

  stop({ drain = false }: { readonly drain?: boolean } = {}): Promise<void> {
    this.#draining.abort();
    if (!drain) for (const job of this.#jobs) job.abort(new CoslateError('aborted', 'The worker was stopped.'));
    return this.done;
  }

  #wake(): void {
    if (this.#scanQueued) return;
    this.#scanQueued = true;
    this.#session.runtime.soon(() => {
      this.#scanQueued = false;
      this.#session.notifier.guard(() => this.#scan());
    });
  }

  #scan(): void {
    const { status, member } = this.#session;
    if (this.#draining.signal.aborted || status !== 'connected' || !mayEdit(member)) return;
    const slots = [...this.#running.keys()];
    const places = this.#settings.concurrency + Math.min(slots.filter((slot) => slot.setAside).length, MOST_SET_ASIDE);
    if (slots.length >= places) return;
    const busy = new Set(slots.map(({ key }) => key));
    for (const item of this.#source.items()) {
      const slot = { key: this.#source.keyOf(item) };
      if (busy.has(slot.key)) continue;
      const run = this.#run(item, slot).finally(() => {
        this.#running.delete(slot);
        this.#wake();
      });
      this.#running.set(slot, run);
      if (this.#running.size >= places) return;
    }
  }

  async #run(item: Item, slot: Slot): Promise<void> {
    const session = this.#session;
    // A signal of its own, since Node warns of more than ten listeners on one.
    const draining = AbortSignal.any([this.#draining.signal]);
    let claim: Claim | undefined;
    try {
      const assignment = await this.#source.take(item, { ttlMs: this.#settings.ttlMs, signal: draining });
      if (!assignment) return;
      claim = assignment.claim;
      const asked = slot.key;
      slot.key = this.#source.keyOf(assignment.item);
      if (slot.key !== asked) this.#wake();
      if (!draining.aborted) await this.#work(assignment, slot);
    } catch (error) {
      const expected = error instanceof CoslateError && ['aborted', 'closed', 'claim_lost'].includes(error.code);
      if (!expected && session.status !== 'closed') {
        session.notifier.guard(() => {
          throw error;
        });
      }
      await claim?.release();
      await sleep(session.runtime, REFUSAL_PAUSE_MS, draining).catch(() => {});
    } finally {
      if (claim?.held) await claim.release();
    }
  }

  async #work(assignment: Assignment<Held, Extra>, slot: Slot): Promise<void> {
    const { claim } = assignment;
    const job = new AbortController();
    claim.signal.addEventListener('abort', () => job.abort(claim.signal.reason));
    this.#jobs.add(job);
    const unwatch = assignment.onRemoved?.((reason) => job.abort(reason));
    try {
      await this.#attempts(assignment, slot, job.signal);
    } catch (refusal) {
      // A failure cannot be recorded on an item that has moved on, and need not be.
      if (!job.signal.aborted && assignment.needsWork()) throw refusal;
    } finally {
      unwatch?.();
      this.#jobs.delete(job);
    }
  }

  async #attempts(assignment: Assignment<Held, Extra>, slot: Slot, signal: AbortSignal): Promise<unknown> {
    const { runtime, notifier } = this.#session;
    const { item, claim, extra, counted } = assignment;
    const { attempts = counted ? Infinity : DEFAULT_ATTEMPTS, backoffMs: firstMs } = this.#settings;
    const last = Math.min(attempts, counted?.maxAttempts ?? Infinity);
    const interrupted = (): boolean => !claim.held || signal.aborted;
    const setAside = (): void => {
      slot.setAside = true;
      this.#wake();
    };
    for (let attempt = counted?.attempt ?? 1; !interrupted() && assignment.needsWork(); attempt++) {
      let message: string;
      try {
        return await assignment.perform(
          () => this.#handler(item, { ...extra, claim, signal, attempt }),
          signal,
          setAside,
        );
      } catch (error) {
        // Being interrupted is no failure of the work: the item goes to whoever claims it next.
        if (interrupted()) return;
        notifier.guard(() => this.#options.onError?.(error, item, attempt));
        message = messageOf(error).slice(0, INPUT_LIMITS.failureLength).toWellFormed();
      }
      if (!assignment.needsWork()) return;
      if (attempt >= last) return assignment.fail(message, attempt, signal);
      const delayMs = backoffMs(runtime, attempt - 1, firstMs, Math.max(firstMs, MAX_BACKOFF_MS));
      if (counted) setAside();
      await sleep(runtime, delayMs, AbortSignal.any([signal, this.#draining.signal])).catch(() => {});
      if (counted) return counted.retry(message, signal);
      if (this.#draining.signal.aborted) return;
    }
  }
}
