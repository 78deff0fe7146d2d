import type * as Y from 'yjs';
import { CoslateError } from '../protocol/errors.js';
import type { CallOptions } from '../protocol/operations/table.js';
import { backoffMs, sleep } from '../protocol/runtime.js';
import { type Frozen, formatPath, freeze, type Json, type Writable } from './json.js';
import { type Candidate, candidatesOf, losersOf, type Register, versionOf, writeRegister } from './register.js';
import { decode, encode, type Schema } from './schema.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';

/** A concurrent write that lost. Its value is `undefined` if it was a deletion. */
export interface Conflict<T> {
  readonly value: Frozen<T> | undefined;
  readonly author: string;
}

/** `Deletion` is `never` for an updater that always gives a value, so that its result needs no check. */
export type Updater<T, Deletion = undefined> = (
  old: Frozen<T> | undefined,
) => Writable<T> | Deletion | Promise<Writable<T> | Deletion>;

/** An update makes several attempts, each with an id of its own. */
export type UpdateOptions = Omit<CallOptions, 'id'>;

/** Where a register is: a value, or with a key, one entry of a map. */
export interface Address {
  readonly name: string;
  readonly key?: string | undefined;
}

export function registerAt(doc: Y.Doc, { name, key }: Address): Register {
  return { map: doc.getMap(`${key === undefined ? 'value' : 'map'}:${name}`), key };
}

/** One JSON value. Concurrent writes give the same winner everywhere, and the others are kept as conflicts. */
export class Value<T = Json> {
  readonly #source: Source;
  readonly #address: Address;
  readonly #schema: Schema<T> | undefined;

  /** @internal */
  constructor(source: Source, address: Address, schema?: Schema<T>) {
    this.#source = source;
    this.#address = address;
    this.#schema = schema;
  }

  get(): Frozen<T> | undefined {
    return this.#decode(candidatesOf(this.#register)[0]);
  }

  /** Who wrote the present value. */
  author(): string | undefined {
    const [winner] = candidatesOf(this.#register);
    return winner?.value === undefined ? undefined : this.#source.authorOf(winner.id.client);
  }

  set(value: Writable<T>): void {
    this.#write(this.#encode(value));
  }

  delete(): void {
    if (candidatesOf(this.#register).some(({ value }) => value !== undefined)) this.#write(undefined);
  }

  /** Concurrent writes that lost. The next write that has seen them clears them. */
  conflicts(): readonly Conflict<T>[] {
    return freeze(
      losersOf(this.#register).map((loser) => ({
        value: this.#decode(loser),
        author: this.#source.authorOf(loser.id.client),
      })),
    );
  }

  /**
   * Replaces the value only if nobody has written it since `updater` read it; otherwise calls `updater` again.
   * Returning `undefined` deletes the value. Gives what was stored.
   */
  update(updater: Updater<T, never>, options?: UpdateOptions): Promise<Frozen<T>>;
  update(updater: Updater<T>, options?: UpdateOptions): Promise<Frozen<T> | undefined>;
  async update(updater: Updater<T>, options: UpdateOptions = {}): Promise<Frozen<T> | undefined> {
    const { host, name: partition } = this.#source;
    for (let attempt = 0; ; attempt++) {
      const { doc } = this.#source;
      const version = versionOf(this.#register);
      const next = await updater(this.get());
      // After a reset, a new write can have the version of one that was dropped.
      if (doc !== this.#source.doc) continue;
      const value: Json | undefined = next === undefined ? undefined : freeze(JSON.parse(this.#encode(next)));
      try {
        await host.call('value.swap', { partition, ...this.#address, version, value }, options);
        return value === undefined ? undefined : decode(value, this.#path, this.#schema, () => 'you');
      } catch (error) {
        if (!(error instanceof CoslateError && error.code === 'conflict')) throw error;
      }
      await sleep(host.runtime, backoffMs(host.runtime, attempt, 2, 250), options.signal);
    }
  }

  /** Calls `listener` after each commit or local write that changed the value or its conflicts. */
  subscribe(listener: (value: Frozen<T> | undefined) => void): Unsubscribe {
    let seen = { doc: this.#source.doc, version: versionOf(this.#register) };
    const root = (doc: Y.Doc): Y.Map<unknown> => registerAt(doc, this.#address).map;
    return subscribe(
      this.#source,
      root,
      () => ({ doc: this.#source.doc, version: versionOf(this.#register) }),
      (now) => {
        // A map's root also changes for its other keys.
        if (now.doc === seen.doc && now.version === seen.version) return;
        seen = now;
        return listener(this.get());
      },
    );
  }

  get #register(): Register {
    return registerAt(this.#source.doc, this.#address);
  }

  get #path(): string {
    const { name, key } = this.#address;
    return formatPath(name, key === undefined ? [] : [key]);
  }

  #encode(value: unknown): string {
    return encode(value, this.#path, this.#schema, this.#source.host.limits);
  }

  #decode(candidate: Candidate | undefined): Frozen<T> | undefined {
    if (candidate?.value === undefined) return undefined;
    return decode(candidate.value, this.#path, this.#schema, () => this.#source.authorOf(candidate.id.client));
  }

  #write(text: string | undefined): void {
    const { name, key } = this.#address;
    this.#source.write(
      {
        name,
        ...(key === undefined ? { kind: 'value' } : { kind: 'map', key }),
        ...(text === undefined ? { action: 'delete' } : { action: 'set', content: JSON.parse(text) }),
      },
      ({ doc }) => writeRegister(registerAt(doc, this.#address), doc.clientID, text),
    );
  }
}
