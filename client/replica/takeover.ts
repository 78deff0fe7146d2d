import type { Runtime } from '../../shared/base/runtime.js';
import type { Events, Status } from './events.js';
import type { Mirrors } from './mirrors.js';
import type { Notifier } from './notifier.js';
import { isWriteKey, type Persistence } from './persistence.js';
import type { QueuedWrites } from './queued-writes.js';
import type { Rebaser } from './rebaser.js';
import type { Waiters } from './waiters.js';

/** A replica that runs and is connected has saved its write by then. */
const GRACE_MS = 1000;

interface TakingSession {
  readonly runtime: Runtime;
  readonly events: Events;
  readonly notifier: Notifier;
  readonly mirrors: Mirrors;
  readonly waiters: Waiters;
  readonly queued: QueuedWrites;
  readonly status: Status;
  sendSoon(): void;
}

/**
 * Sends the writes that another replica has left in a shared storage since this one started, as a tab does that is
 * closed while offline. Whether that replica still runs does not matter, since a write that arrives twice counts once.
 */
export class Takeover {
  readonly #session: TakingSession;
  readonly #persistence: Persistence;
  readonly #rebaser: Rebaser;
  /** The keys of the writes that others are known to have stored, and that this replica has yet to look at. */
  readonly #heard = new Set<string>();
  readonly #unsubscribe: (() => void) | undefined;
  #reading = 0;
  #cancelWait: (() => void) | undefined;

  constructor(session: TakingSession, persistence: Persistence, rebaser: Rebaser) {
    this.#session = session;
    this.#persistence = persistence;
    this.#rebaser = rebaser;
    this.#unsubscribe = persistence.storage.subscribe?.((changes) => this.#hear(changes));
    session.events.on('status', (status) => {
      if (status === 'connected' && (!this.#unsubscribe || this.waits)) void this.#take();
      if (status === 'closed') this.stop();
    });
  }

  stop(): void {
    this.#unsubscribe?.();
    this.#cancelWait?.();
    this.#heard.clear();
  }

  /** Whether another replica's write is known to be unsaved. */
  get waits(): boolean {
    return this.#heard.size > 0;
  }

  /** Resolves once the writes that wait now are saved, or in this replica's outbox. Gives nothing if none may wait. */
  taken(signal: AbortSignal | undefined): Promise<void> | undefined {
    const now = [...this.#heard];
    const done = (): boolean => this.#reading === 0 && !now.some((key) => this.#heard.has(key));
    if (done() || this.#session.status === 'closed') return undefined;
    return this.#session.waiters.until(signal, 'the writes to be saved', done);
  }

  #hear(changes: ReadonlyMap<string, boolean>): void {
    const keys = [...changes.keys()].filter(isWriteKey);
    for (const key of keys) changes.get(key) ? this.#heard.add(key) : this.#heard.delete(key);
    if (keys.length > 0) this.#changed();
  }

  #changed(): void {
    const { notifier, waiters, runtime, status } = this.#session;
    notifier.hold(() => notifier.changed());
    waiters.check();
    if (!this.waits || status !== 'connected' || this.#cancelWait) return;
    const waiting = [...this.#heard];
    this.#cancelWait = runtime.after(GRACE_MS, () => {
      this.#cancelWait = undefined;
      if (waiting.some((key) => this.#heard.has(key))) void this.#take();
      else this.#changed();
    });
  }

  async #take(): Promise<void> {
    const session = this.#session;
    const heard = [...this.#heard];
    const own = this.#persistence.keys();
    this.#reading++;
    // What cannot be read now stays for the next replica, which also reports the failure.
    const records = await this.#persistence.storage.read().catch(() => []);
    this.#reading--;
    if (session.status === 'connected') {
      for (const key of heard) this.#heard.delete(key);
      const { updates, queued } = this.#persistence.adopt([...records].filter(([key]) => !own.has(key)));
      session.notifier.hold(() => {
        for (const { partition, generation, bytes } of updates) {
          const mirror = session.mirrors.held().find(({ name }) => name === partition);
          if (mirror?.generation === generation) mirror.apply({ partition, authors: [], bytes });
          else if (mirror) this.#rebaser.verifyAtOnce(partition);
        }
      });
      for (const write of queued) session.queued.send(write);
      session.sendSoon();
    }
    if (session.status !== 'closed' && heard.length > 0) this.#changed();
    else session.waiters.check();
  }
}
