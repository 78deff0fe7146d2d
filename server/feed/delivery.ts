import { backoffMs, pause } from '../../shared/base/runtime.js';
import type { Environment } from '../base/runtime.js';
import type { FeedStore, Progress, PublishedEvent, StoredWebhook } from '../storage/feed.js';
import { Receiver } from './receiver.js';
import { matcher, publicEvent, type Settings } from './webhook.js';

/** Requests that one webhook has under way. */
const AT_ONCE = 16;
/** With this many events undelivered, no new one is tried. The rest wait in the feed, and cost nothing. */
const MOST_OPEN = 256;
const PAGE_LENGTH = 256;
const RETRY_MS = { first: 1000, longest: 300_000 };

interface Open {
  failures: number;
  dueAt: number;
  sending: boolean;
}

/** Delivers the feed to one webhook. An event that fails is tried again by itself, so it holds up no other. */
export class Delivery {
  readonly #id: string;
  readonly #store: FeedStore;
  readonly #environment: Environment;
  readonly #receiver: Receiver;
  readonly #wants: (event: PublishedEvent) => boolean;
  /** By position. */
  readonly #open: Map<number, Open>;
  readonly #state: { -readonly [Field in Exclude<keyof Progress, 'open'>]: Progress[Field] };
  /** The events that follow the cursor, the next one last. */
  #page: PublishedEvent[] = [];
  /** Whether the feed may go on after those. */
  #more = true;
  #sending = 0;
  /** How many of those are of events that have failed before. */
  #retrying = 0;
  #running: Promise<void> | undefined;
  #again = false;
  #closed = false;

  constructor({ id, settings, progress }: StoredWebhook, store: FeedStore, environment: Environment) {
    const parsed: Settings = JSON.parse(settings);
    const { open, ...state }: Progress = JSON.parse(progress);
    this.#id = id;
    this.#store = store;
    this.#environment = environment;
    this.#receiver = new Receiver(parsed, environment);
    this.#wants = matcher(parsed);
    this.#open = new Map(open.map(([position, failures, dueAt]) => [position, { failures, dueAt, sending: false }]));
    this.#state = state;
  }

  get progress(): Progress {
    return { ...this.#state, open: Array.from(this.#open, ([at, { failures, dueAt }]) => [at, failures, dueAt]) };
  }

  /** Sends what is new or due. What was read ahead is read again, since an erasure may have changed it. */
  wake(): void {
    this.#page = [];
    this.#more = true;
    this.#run();
  }

  /** Resolves once it has let go of the store. What was under way stays open. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#receiver.close();
    await this.#running;
  }

  #run(): void {
    this.#again = true;
    this.#running ??= this.#fill()
      .catch((err) => this.#environment.logger.debug({ err, webhook: this.#id }, 'could not read the feed'))
      .then(() => {
        this.#running = undefined;
        if (this.#again && !this.#closed) this.#run();
      });
  }

  get #hasRoom(): boolean {
    return !this.#closed && this.#sending < AT_ONCE;
  }

  async #fill(): Promise<void> {
    const { runtime } = this.#environment;
    this.#again = false;
    // Retries go first, or a backlog would starve them. They take half the room at most, or a few that the receiver
    // hangs on would hold up all.
    const now = runtime.now();
    for (const [position, open] of this.#open) {
      if (!this.#hasRoom || this.#retrying >= AT_ONCE / 2) break;
      if (open.sending || open.dueAt > now) continue;
      const { events, start } = await this.#store.read(position - 1, 1);
      if (events[0]?.position === position) void this.#send(events[0], open);
      else {
        this.#open.delete(position);
        if (position <= start) this.#state.missed++;
      }
    }
    while (this.#hasRoom && this.#open.size < MOST_OPEN) {
      const event = this.#page.pop();
      if (event) this.#take(event);
      else if (this.#more) await this.#readPage();
      else return;
    }
  }

  async #readPage(): Promise<void> {
    const state = this.#state;
    this.#more = false;
    const { events, start, last } = await this.#store.read(state.cursor, PAGE_LENGTH);
    state.missed += Math.max(0, start - state.cursor);
    state.cursor = events.length === 0 ? last : Math.max(state.cursor, start);
    this.#page = events.reverse();
    if (events.length === 0) return;
    this.#more = true;
    await pause(this.#environment.runtime);
  }

  #take(event: PublishedEvent): void {
    this.#state.cursor = event.position;
    if (!this.#wants(event)) return;
    const open = { failures: 0, dueAt: 0, sending: false };
    this.#open.set(event.position, open);
    void this.#send(event, open);
  }

  async #send(event: PublishedEvent, open: Open): Promise<void> {
    const { runtime, logger } = this.#environment;
    const retries = Math.min(open.failures, 1);
    open.sending = true;
    this.#sending++;
    this.#retrying += retries;
    const failure = await this.#receiver.send(publicEvent(event));
    if (this.#closed) return;
    open.sending = false;
    this.#sending--;
    this.#retrying -= retries;
    const [state, time] = [this.#state, runtime.now()];
    if (failure) {
      const { reason, retryAfterMs = 0 } = failure;
      if (![...this.#open.values()].some(({ failures }) => failures > 0))
        logger.warn({ webhook: this.#id, reason }, 'a webhook is failing, and its events will be sent again');
      const delayMs = backoffMs(runtime, open.failures++, RETRY_MS.first, RETRY_MS.longest);
      open.dueAt = Math.ceil(time + Math.max(delayMs, Math.min(retryAfterMs, RETRY_MS.longest)));
      state.lastFailure = { time, reason };
    } else {
      this.#open.delete(event.position);
      state.delivered++;
      state.lastDeliveredAt = time;
    }
    this.#run();
  }
}
