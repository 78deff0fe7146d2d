import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError } from '../protocol/errors.js';
import { parseStored } from './json.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';

/** How many times one client has added, and the sum. */
const tallySchema = z.tuple([z.number(), z.number()]);
const resetSchema = z.record(z.string(), tallySchema);
type Tally = z.infer<typeof tallySchema>;

/**
 * The slot `<client>` holds that client's running tally, so concurrent additions cannot overwrite each other.
 * The slot `reset:<client>` holds the tallies that a reset saw, so an addition that it did not see survives it.
 */
export function scanCounter(map: Y.Map<unknown>): { tallies: Map<string, Tally>; total: number; strays: Y.Item[] } {
  const tallies = new Map<string, Tally>();
  const floors = new Map<string, Tally>();
  const strays: Y.Item[] = [];
  for (const [slot, item] of map._map) {
    if (item.deleted) continue;
    const stored = parseStored(item.content.getContent().at(-1));
    const tally = slot === `${item.id.client}` ? tallySchema.safeParse(stored).data : undefined;
    const reset = slot === `reset:${item.id.client}` ? resetSchema.safeParse(stored).data : undefined;
    if (tally) tallies.set(slot, tally);
    else if (!reset) strays.push(item);
    for (const [client, seen] of Object.entries(reset ?? {})) {
      const [count, sum] = floors.get(client) ?? [0, 0];
      if ((seen[0] - count || seen[1] - sum) > 0) floors.set(client, seen);
    }
  }
  // Adding floats in another order can give another total, so every replica adds in the order of client ids.
  const total = [...tallies]
    .sort(([a], [b]) => Number(a) - Number(b))
    .reduce((all, [client, [, sum]]) => all + (sum - (floors.get(client)?.[1] ?? 0)), 0);
  return { tallies, total, strays };
}

/** A number that any number of members can add to at once. */
export class Counter {
  readonly #source: Source;
  readonly #name: string;
  readonly #root = (doc: Y.Doc): Y.Map<unknown> => doc.getMap(`counter:${this.#name}`);

  /** @internal */
  constructor(source: Source, name: string) {
    this.#source = source;
    this.#name = name;
  }

  get(): number {
    return scanCounter(this.#root(this.#source.doc)).total;
  }

  add(amount = 1): void {
    const nextTally = (doc: Y.Doc): string => {
      const [count, sum] = tallySchema.safeParse(parseStored(this.#root(doc).get(`${doc.clientID}`))).data ?? [0, 0];
      if (Number.isFinite(amount) && Number.isFinite(sum + amount)) return JSON.stringify([count + 1, sum + amount]);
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

  /** Takes away what this replica has seen. Additions made elsewhere at the same time still count. */
  reset(): void {
    this.#source.write({ kind: 'counter', name: this.#name, action: 'reset' }, ({ doc }) => {
      const root = this.#root(doc);
      root.set(`reset:${doc.clientID}`, JSON.stringify(Object.fromEntries(scanCounter(root).tallies)));
    });
  }

  subscribe(listener: (total: number) => void): Unsubscribe {
    return subscribe(this.#source, this.#root, () => this.get(), listener);
  }
}
