import { z } from 'zod';
import { CoslateError, messageOf } from '../../shared/protocol/errors.js';
import { INPUT_LIMITS } from '../../shared/protocol/limits.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import { ttlSchema } from '../../shared/protocol/operations/claims.js';
import { backoffMs, MAX_DELAY_MS, sleep } from '../../shared/protocol/runtime.js';
import { argument } from '../../shared/state/schema.js';
import type { Article } from '../../shared/workflow/article/article.js';
import { TITLES_ROOT } from '../../shared/workflow/article/layout.js';
import { SECTION_STATUSES, type SectionStatus } from '../../shared/workflow/article/machines.js';
import type { Section } from '../../shared/workflow/article/section.js';
import type { Session } from '../replica/session.js';
import type { Claim } from './claim.js';
import type { Claims } from './claims.js';
import { fencedArticle } from './fenced.js';

export interface Job {
  readonly claim: Claim;
  /** Aborts when the claim is lost, the section is removed or the worker is stopped. */
  readonly signal: AbortSignal;
  /** Counts from 1. */
  readonly attempt: number;
}

/** Operations made through `section` are fenced by the claim, and its merging writes throw once that is lost. */
export type WorkHandler = (section: Section, job: Job) => unknown;

export interface WorkOptions {
  /** How many sections it works on at once. By default 1. */
  readonly concurrency?: number | undefined;
  /** How often the handler may throw before the failure is recorded. By default 3. */
  readonly attempts?: number | undefined;
  /** The longest wait before the second attempt. It doubles each time, up to a minute. By default 1 second. */
  readonly backoffMs?: number | undefined;
  /** How long a dead worker keeps its sections. By default 30 seconds. */
  readonly ttlMs?: number | undefined;
  /** A further test that a section must pass. It is tried again after every change. */
  readonly when?: ((section: Section) => boolean) | undefined;
  /** Hears of each attempt that throws. */
  readonly onError?: ((error: unknown, section: Section, attempt: number) => void) | undefined;
  /** Stops the worker. */
  readonly signal?: AbortSignal | undefined;
}

const MAX_BACKOFF_MS = 60_000;
/** The pause after the server refused something unforeseen, which keeps the worker from spinning. */
const TROUBLE_PAUSE_MS = 1000;

const statusesSchema = z.array(z.enum(SECTION_STATUSES)).min(1);
const callback = z.custom((value) => typeof value === 'function', 'expected a function');
const settingsSchema = z.strictObject({
  concurrency: z.union([z.int().min(1), z.literal(Infinity)], 'give a whole number from 1').default(1),
  attempts: z.int().min(1).default(3),
  backoffMs: z.number().min(0).max(MAX_DELAY_MS).default(1000),
  ttlMs: ttlSchema.optional(),
  when: callback.optional(),
  onError: callback.optional(),
  signal: z.unknown().optional(),
});

/** Runs a handler for each section in some statuses: claim, run, release. */
export class Worker {
  /** Resolves once the worker has been stopped, or its replica closed, and its handlers have returned. */
  readonly done: Promise<void>;
  readonly #session: Session;
  readonly #claims: Claims;
  readonly #article: Article;
  readonly #statuses: readonly SectionStatus[];
  readonly #handler: WorkHandler;
  readonly #options: WorkOptions;
  readonly #settings: z.output<typeof settingsSchema>;
  /** Both by claim name. `handled` has how many transitions a section had made when its last successful run began. */
  readonly #running = new Map<string, Promise<void>>();
  readonly #handled = new Map<string, number>();
  readonly #draining = new AbortController();
  readonly #jobs = new Set<AbortController>();
  #scanQueued = false;

  /** @internal */
  constructor(
    { session, claims, article }: { session: Session; claims: Claims; article: Article },
    statuses: SectionStatus | readonly SectionStatus[],
    handler: WorkHandler,
    options: WorkOptions = {},
  ) {
    session.assertOpen();
    this.#statuses = argument(statusesSchema, [statuses].flat(), 'start a worker', 'status');
    this.#settings = argument(settingsSchema, options, 'start a worker', 'options');
    argument(callback, handler, 'start a worker', 'handler');
    if (session.member.role === 'viewer')
      throw new CoslateError('forbidden', 'A viewer cannot run a worker. Ask an owner for the editor role.');
    this.#session = session;
    this.#claims = claims;
    this.#article = article;
    this.#handler = handler;
    this.#options = options;

    const wake = (): void => this.#wake();
    const stop = (): void => void this.stop();
    const stops = [
      session.mirrors.get(LEDGER).watch(undefined, wake),
      // Without `when`, nothing in `shared` matters but the outline, so streamed tokens cost no scan.
      options.when
        ? session.notifier.watchAll(wake)
        : session.mirrors.get(SHARED).watch((doc) => doc.getMap(TITLES_ROOT), wake),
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

  /** Takes no more sections and aborts the running handlers, or with `drain`, lets them finish their attempt. */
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
    if (this.#draining.signal.aborted || status !== 'connected' || member.role === 'viewer') return;
    for (const section of this.#article.sections) {
      const name = section.claimName;
      if (this.#running.size >= this.#settings.concurrency) return;
      if (this.#running.has(name) || section.holder || !this.#wants(section)) continue;
      const run = this.#run(section).finally(() => {
        this.#running.delete(name);
        this.#wake();
      });
      this.#running.set(name, run);
    }
  }

  #fits(section: Section): boolean {
    return !section.removed && this.#statuses.includes(section.status);
  }

  #wants(section: Section): boolean {
    if (!this.#fits(section) || section.failure) return false;
    if (this.#handled.get(section.claimName) === section.transitions.length) return false;
    return this.#options.when?.(section) ?? true;
  }

  async #run(section: Section): Promise<void> {
    const session = this.#session;
    // A signal of its own, since Node warns of more than ten listeners on one.
    const draining = AbortSignal.any([this.#draining.signal]);
    let claim: Claim | null = null;
    try {
      claim = await this.#claims.take(section.claimName, { ttlMs: this.#settings.ttlMs, signal: draining });
      // The replica now shows all that the last holder did, which may have been this very work.
      if (claim?.held && !draining.aborted && this.#wants(section)) await this.#work(section, claim);
    } catch (error) {
      const expected = error instanceof CoslateError && ['aborted', 'closed', 'claim_lost'].includes(error.code);
      if (!expected && session.status !== 'closed') {
        session.notifier.guard(() => {
          throw error;
        });
      }
      await claim?.release();
      await sleep(session.runtime, TROUBLE_PAUSE_MS, draining).catch(() => {});
    } finally {
      if (claim?.held) await claim.release();
    }
  }

  async #work(plain: Section, claim: Claim): Promise<void> {
    const session = this.#session;
    const section = fencedArticle(session, claim).section(plain.id);
    const job = new AbortController();
    const abort = (): void => job.abort(claim.signal.reason);
    claim.signal.addEventListener('abort', abort);
    this.#jobs.add(job);
    const unwatch = session.mirrors.get(SHARED).watch(
      (doc) => doc.getMap(TITLES_ROOT),
      () => section.removed && job.abort(new CoslateError('not_found', `The section "${section.id}" was removed.`)),
    );
    try {
      await this.#attempts(section, claim, job.signal);
    } finally {
      unwatch();
      this.#jobs.delete(job);
    }
  }

  async #attempts(section: Section, claim: Claim, signal: AbortSignal): Promise<void> {
    const session = this.#session;
    const { attempts, backoffMs: firstMs } = this.#settings;
    for (let attempt = 1; claim.held && !signal.aborted && this.#fits(section); attempt++) {
      const moves = section.transitions.length;
      try {
        await this.#handler(section, { claim, signal, attempt });
        await session.saved(signal);
        // A handler that leaves the section where it was is not run again until the section moves.
        if (!signal.aborted) this.#handled.set(section.claimName, moves);
        return;
      } catch (error) {
        // Being interrupted is no failure of the work: the section goes to whoever claims it next.
        if (!claim.held || signal.aborted) return;
        session.notifier.guard(() => this.#options.onError?.(error, section, attempt));
        if (!this.#fits(section)) return;
        if (attempt >= attempts) return this.#giveUp(section, error, attempt);
      }
      const delayMs = backoffMs(session.runtime, attempt - 1, firstMs, Math.max(firstMs, MAX_BACKOFF_MS));
      await sleep(session.runtime, delayMs, AbortSignal.any([signal, this.#draining.signal])).catch(() => {});
      if (this.#draining.signal.aborted) return;
    }
  }

  async #giveUp(section: Section, error: unknown, attempts: number): Promise<void> {
    try {
      await section.fail(messageOf(error).slice(0, INPUT_LIMITS.failureLength).toWellFormed(), { attempts });
    } catch (refusal) {
      if (this.#fits(section)) throw refusal;
    }
  }
}
