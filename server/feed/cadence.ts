import type { Announcement } from '../engine/announcements.js';

/** The usual time between two publications. What repeats in between is joined. */
export const ROUND_MS = 1000;
/** After a quiet time, this is all that an event waits for the rest of its burst. */
export const GATHER_MS = 100;

/**
 * The time between two publications, by the most urgent event that waits. Each published event costs every webhook a
 * request, which is worth several writes. So the time grows with the number of events that the last publication had.
 */
const GAPS = [
  { perEventMs: 30, least: ROUND_MS, most: 3 * ROUND_MS },
  { perEventMs: 0, least: ROUND_MS, most: ROUND_MS },
  { perEventMs: 10, least: GATHER_MS, most: ROUND_MS },
] as const;

type Urgency = 0 | 1 | 2;

/** Edits come in floods. Work stands still until someone hears of a task or a review, and in a chain that adds up. */
function urgencyOf({ type }: Announcement): Urgency {
  if (type === 'content.changed') return 0;
  return type === 'task.ready' || type.startsWith('review.') ? 2 : 1;
}

/** Decides when a node publishes its events. */
export class Cadence {
  /** Of the events that this node has stored since it last began to publish in a round. */
  #waiting: Urgency | undefined;
  #last = { at: -Infinity, events: 0 };

  /** Says whether these events may bring the next round forward. */
  stored(events: readonly Announcement[]): boolean {
    const before = this.#waiting;
    for (const event of events) {
      const urgency = urgencyOf(event);
      if (urgency > (this.#waiting ?? -1)) this.#waiting = urgency;
    }
    return this.#waiting !== before;
  }

  published(now: number, events: number): void {
    this.#last = { at: now, events };
  }

  /** The last publication left some events over, and they should not wait. */
  fellBehind(): void {
    this.#last = { at: -Infinity, events: 0 };
    this.#waiting ??= 0;
  }

  /** How long until the next round. Rounds also renew leases and retry deliveries, so they never pause for longer. */
  delayMs(now: number): number {
    if (this.#waiting === undefined) return ROUND_MS;
    return Math.min(ROUND_MS, Math.max(GATHER_MS, this.#last.at + this.#gapMs - now));
  }

  /** Says whether the round that begins now is to publish. */
  beginRound(now: number): boolean {
    const sinceMs = now - this.#last.at;
    if (this.#gapMs > ROUND_MS && sinceMs >= 0 && sinceMs < this.#gapMs - GATHER_MS) return false;
    this.#waiting = undefined;
    return true;
  }

  get #gapMs(): number {
    const { perEventMs, least, most } = GAPS[this.#waiting ?? 0];
    return Math.min(most, Math.max(least, this.#last.events * perEventMs));
  }
}
