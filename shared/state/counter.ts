import type * as Y from 'yjs';
import { z } from 'zod';
import { addExactly } from '../base/decimal.js';
import { CoslateError } from '../base/errors.js';
import { parseStored } from '../base/json.js';
import { type Derived, derived } from '../yjs/derived.js';
import { counterRoot } from '../yjs/roots.js';
import { WrittenSlots } from '../yjs/structs.js';
import { entryItems } from '../yjs/types.js';
import { bindStore } from './external-store.js';
import type { Source, Unsubscribe } from './source.js';

const tallySchema = z.tuple([z.number(), z.number()]);
const resetSchema = z.record(z.string(), tallySchema);

/**
 * How many times one client has added, and the sum. The sum is kept as it is written, which after a reset may be with
 * more digits than a float has, so that taking away what the reset saw leaves exactly what was added since.
 */
interface Tally {
  readonly count: number;
  readonly sum: string;
}

const NONE: Tally = { count: 0, sum: '0' };
const NUMBER = '\\s*(-?\\d[\\d.eE+-]*)\\s*';
const TALLY = new RegExp(`^\\s*\\[${NUMBER},${NUMBER}\\]`);

const textOf = (item: Y.Item | undefined): unknown => (item?.deleted ? undefined : item?.content.getContent().at(-1));
const print = ({ count, sum }: Tally): string => `[${count},${sum}]`;

/** Reads the tally at the start of some JSON text. */
function tallyAt(text: string): Tally | undefined {
  const [, count, sum] = TALLY.exec(text) ?? [];
  return sum !== undefined && Number.isFinite(Number(count) + Number(sum)) ? { count: Number(count), sum } : undefined;
}

const tallyIn = (text: unknown): Tally | undefined =>
  tallySchema.safeParse(parseStored(text)).success ? tallyAt(String(text)) : undefined;

/** What a reset saw of one client, if that is more than `floor`. */
function raised(floor: Tally, seen: Tally | undefined): Tally {
  return seen && (seen.count - floor.count || Number(seen.sum) - Number(floor.sum)) > 0 ? seen : floor;
}

/** What a client has added since the resets that saw it. */
function netOf(tally: Tally, floor: Tally): number {
  const [sum, taken] = [Number(tally.sum), Number(floor.sum)];
  if (floor === NONE) return sum;
  // Release 0.1.0 rounds the sums that its resets see.
  return tally.count === floor.count && sum === taken ? 0 : Number(addExactly(tally.sum, floor.sum, -1));
}

const isReset = (slot: string, { id }: Y.Item): boolean => slot.startsWith('reset:') && slot === `reset:${id.client}`;

interface Scan {
  /** These three are by client id, and the last is in their order. */
  readonly tallies: Map<string, Tally>;
  readonly floors: Map<string, Tally>;
  readonly nets: Map<string, number>;
  readonly total: number;
  readonly strays: Y.Item[];
}

function sumOf(nets: ReadonlyMap<string, number>): number {
  let total = 0;
  for (const net of nets.values()) total += net;
  return total;
}

/**
 * The slot `<client>` holds that client's running tally, so concurrent additions cannot overwrite each other.
 * The slot `reset:<client>` holds the tallies that a reset saw, so an addition that it did not see survives it.
 */
export function scanCounter(map: Y.Map<unknown>): Scan {
  const tallies = new Map<string, Tally>();
  const floors = new Map<string, Tally>();
  const strays: Y.Item[] = [];
  for (const [slot, item] of entryItems(map)) {
    if (item.deleted) continue;
    const text = textOf(item);
    const tally = slot === `${item.id.client}` ? tallyIn(text) : undefined;
    if (tally) tallies.set(slot, tally);
    else if (isReset(slot, item) && resetSchema.safeParse(parseStored(text)).success) {
      for (const [, client = '', seen = ''] of String(text).matchAll(/"(\d+)"\s*:\s*(\[[^\]]*\])/g))
        floors.set(client, raised(floors.get(client) ?? NONE, tallyAt(seen)));
    } else strays.push(item);
  }
  // Adding floats in another order can give another total, so every replica adds in the order of client ids.
  const ordered = [...tallies].sort(([a], [b]) => Number(a) - Number(b));
  const nets = new Map(ordered.map(([client, tally]) => [client, netOf(tally, floors.get(client) ?? NONE)]));
  return { tallies, floors, nets, total: sumOf(nets), strays };
}

/** With no more slots than this, a scan is as quick as following the changes, and takes no memory. */
const FEW_SLOTS = 16;

/** The total of a counter that many client ids have added to. Only the tallies that have changed are read again. */
class CachedTotal implements Derived {
  readonly #map: Y.Map<unknown>;
  readonly #written: WrittenSlots;
  #scan: Pick<Scan, 'floors' | 'nets'>;

  constructor(map: Y.Map<unknown>) {
    this.#map = map;
    this.#written = new WrittenSlots(map);
    this.#scan = scanCounter(map);
  }

  detach(): void {
    this.#written.detach();
  }

  get(): number {
    const { floors, nets } = this.#scan;
    for (const slot of this.#written.take()) {
      const item = entryItems(this.#map).get(slot);
      const tally = nets.has(slot) && slot === `${item?.id.client}` ? tallyIn(textOf(item)) : undefined;
      if (!tally) {
        this.#scan = scanCounter(this.#map);
        break;
      }
      nets.set(slot, netOf(tally, floors.get(slot) ?? NONE));
    }
    return sumOf(this.#scan.nets);
  }
}

export const totalOf = (map: Y.Map<unknown>): number =>
  entryItems(map).size <= FEW_SLOTS ? scanCounter(map).total : derived(map, CachedTotal).get();

/** The most that the resets saw of one client. It only decides how a sum is rounded, so it checks no reset's shape. */
function floorOf(map: Y.Map<unknown>, client: number): Tally {
  const label = `"${client}":`;
  let floor = NONE;
  for (const [slot, item] of entryItems(map)) {
    const text = isReset(slot, item) ? String(textOf(item)) : '';
    const at = text.indexOf(label);
    if (at >= 0) floor = raised(floor, tallyAt(text.slice(at + label.length)));
  }
  return floor;
}

/** The tally of a document's own client after one more addition, unless that would not be finite. */
function added(map: Y.Map<unknown>, client: number, amount: number): Tally | undefined {
  const tally = tallyIn(map.get(`${client}`)) ?? NONE;
  const [count, sum] = [tally.count + 1, Number(tally.sum) + amount];
  if (!Number.isFinite(amount) || !Number.isFinite(sum)) return undefined;
  if (Number.isSafeInteger(amount) && Number.isSafeInteger(sum) && /^-?\d{1,15}$/.test(tally.sum))
    return { count, sum: `${sum}` };
  const floor = floorOf(map, client);
  const net = netOf(tally, floor) + amount;
  if (!Number.isFinite(net)) return undefined;
  return { count, sum: floor === NONE ? `${net}` : addExactly(floor.sum, `${net}`) };
}

/**
 * A number that any number of members can add to at the same time, with no addition lost.
 * @example
 * me.shared.counter('tokens').add(120);
 */
export class Counter {
  readonly #source: Source;
  readonly #name: string;
  readonly #root = (doc: Y.Doc): Y.Map<unknown> => counterRoot(doc, this.#name);

  /** @internal */
  constructor(source: Source, name: string) {
    this.#source = source;
    this.#name = name;
    bindStore(this, 'get');
  }

  /** The sum of everyone's additions. It starts at 0. */
  get(): number {
    return totalOf(this.#root(this.#source.doc));
  }

  /** Adds an amount, by default 1. It may be negative. Throws `invalid_input` unless the total stays finite. */
  add(amount = 1): void {
    const nextTally = (doc: Y.Doc): string => {
      const tally = added(this.#root(doc), doc.clientID, amount);
      if (tally) return print(tally);
      throw new CoslateError(
        'invalid_input',
        `Cannot add ${String(amount)} to ${this.#name}: it must stay a finite number.`,
      );
    };
    nextTally(this.#source.doc);
    // On the server the document has its writer's client id only during the write, so the slot is found there.
    this.#source.write({ kind: 'counter', name: this.#name, action: 'add', content: amount }, ({ doc }) => {
      this.#root(doc).set(`${doc.clientID}`, nextTally(doc));
    });
  }

  /** Sets it to 0. Additions that this replica has not received yet still count when they arrive. */
  reset(): void {
    this.#source.write({ kind: 'counter', name: this.#name, action: 'reset' }, ({ doc }) => {
      const root = this.#root(doc);
      const seen = [...scanCounter(root).tallies].map(([client, tally]) => `"${client}":${print(tally)}`);
      root.set(`reset:${doc.clientID}`, `{${seen.join()}}`);
    });
  }

  /** Makes the total this number, by adding the difference unless that would round. @internal */
  moveTo(total: number): void {
    this.add(total - this.get());
    if (this.get() === total) return;
    this.reset();
    this.add(total);
  }

  /** Calls `listener` with the total after each change. Gives a function that stops the calls. */
  subscribe(listener: (total: number) => void): Unsubscribe {
    return this.#source.watch(this.#root, () => listener(this.get()));
  }
}
