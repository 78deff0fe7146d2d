import { atOnce } from '../../../shared/base/slices.js';
import { apply, type Delta, diff, fromSent, newBytesIn, toSent } from '../../../shared/features/langgraph/delta.js';
import type { SentValue, SentValues } from '../../../shared/features/langgraph/operations.js';
import type { Item } from './message-lists.js';

/** What a saver holds of all its threads. Forgetting a value costs only the time to send it whole. */
const MOST = { bytes: 64 * 1024 * 1024, threads: 10_000, slots: 256 };
/** How many earlier values a new one is compared with. */
const TRIES = 3;

export interface Held {
  readonly id: string;
  readonly bytes: Buffer;
  /** A list's messages. They take its bytes twice more: serialized, and loaded. */
  readonly items?: readonly Item[] | undefined;
}

/** One thread's values by slot, such as a channel, the most recent last. It never changes. */
export type Slots = ReadonlyMap<string, Held>;

const bytesIn = (slots: Slots = new Map()): number =>
  [...slots.values()].reduce((sum, held) => sum + held.bytes.length * (held.items ? 3 : 1), 0);

/** The latest large values of recent threads, as the server has them. So only differences go either way. */
export class HeldValues {
  readonly #threads = new Map<string, Slots>();
  #bytes = 0;

  of(thread: string | undefined): Slots {
    return (thread !== undefined && this.#threads.get(thread)) || new Map();
  }

  keep(thread: string, values: Iterable<readonly [slot: string, held: Held]>): void {
    const slots = new Map(this.of(thread));
    for (const [slot, held] of values) {
      slots.delete(slot);
      slots.set(slot, held);
    }
    this.forget(thread);
    this.#threads.set(thread, new Map([...slots].slice(-MOST.slots)));
    this.#bytes += bytesIn(this.of(thread));
    for (const oldest of this.#threads.keys()) {
      if (oldest === thread || (this.#bytes <= MOST.bytes && this.#threads.size <= MOST.threads)) break;
      this.forget(oldest);
    }
  }

  forget(thread: string): void {
    this.#bytes -= bytesIn(this.#threads.get(thread));
    this.#threads.delete(thread);
  }
}

export const idsIn = (slots: Slots): string[] => [...slots.values()].map(({ id }) => id);

/** A value against its slot's last one. A subgraph's input or a `Send` repeats other slots, so those are tried next. */
export function encode(slots: Slots, slot: string, type: string, bytes: Buffer): SentValue {
  const others = [...slots].reverse().flatMap(([name, held]) => (name === slot ? [] : held));
  const alike = others.filter((held) => held.bytes.length >= bytes.length / 2);
  const bases = [slots.get(slot) ?? [], alike].flat().filter((held) => held.bytes.length <= 4 * bytes.length);
  let best: { base?: string; delta: Delta } = { delta: [bytes] };
  for (const base of bases.slice(0, TRIES)) {
    if (newBytesIn(best.delta) <= bytes.length / 8) break;
    const delta = atOnce(diff(base.bytes, bytes));
    if (newBytesIn(delta) < newBytesIn(best.delta)) best = { base: base.id, delta };
  }
  return { type, base: best.base, parts: atOnce(toSent(best.delta)) };
}

/** By id, what was held when a request was made, and what its answer brings. */
export function decode(slots: Slots, values: SentValues): Map<string, Held> {
  const known = new Map([...slots.values()].map((held) => [held.id, held]));
  for (const { id, base = '', parts } of values)
    known.set(id, { id, bytes: Buffer.from(apply(atOnce(fromSent(parts)), known.get(base)?.bytes).buffer) });
  return known;
}
