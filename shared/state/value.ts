import type * as Y from 'yjs';
import { CoslateError } from '../base/errors.js';
import { type Frozen, formatPath, freeze, type Json, type Writable } from '../base/json.js';
import { backoffMs, sleep } from '../base/runtime.js';
import { decode, encode, type Schema } from '../base/schema.js';
import type { CallOptions } from '../protocol/operations/table.js';
import { mapRoot, valueRoot } from '../yjs/roots.js';
import { bindStore } from './external-store.js';
import {
  type Candidate,
  candidatesOf,
  hasDroppedDeletion,
  losersOf,
  type Register,
  versionOf,
  writeRegister,
} from './register.js';
import { type Source, UNKNOWN_AUTHOR, type Unsubscribe, type Write } from './source.js';

/** A write that lost to another, made at the same time. */
export interface Conflict<T> {
  /** What it wrote, or `undefined` if it was a deletion. */
  readonly value: Frozen<T> | undefined;
  /** The member who wrote it. */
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
  return { map: key === undefined ? valueRoot(doc, name) : mapRoot(doc, name), key };
}

/**
 * One JSON value. If members set it at the same time, the same one wins everywhere, and `conflicts()` has the others.
 * @example
 * const plan = me.shared.value('plan', z.array(z.string()));
 * plan.set(['read']); // applies at once, and works offline
 * await plan.update((steps = []) => [...steps, 'write']); // waits for the server, and overwrites nobody
 */
export class Value<T = Json> {
  readonly #source: Source;
  readonly #address: Address;
  readonly #schema: Schema<T> | undefined;

  /** @internal */
  constructor(source: Source, address: Address, schema?: Schema<T>) {
    this.#source = source;
    this.#address = address;
    this.#schema = schema;
    bindStore(this, 'get');
  }

  /** The value, frozen, or `undefined` if it is not set. Throws `invalid_data` if it does not fit the schema. */
  get(): Frozen<T> | undefined {
    return this.#decode(candidatesOf(this.#register)[0]);
  }

  /** The member who wrote the present value, or `undefined` if it is not set. */
  author(): string | undefined {
    const [winner] = candidatesOf(this.#register);
    return winner?.value === undefined ? undefined : this.#source.authorOf(winner.id.client);
  }

  /** Stores a copy. Throws `invalid_input` for what is not JSON or does not fit the schema, and `too_large`. */
  set(value: Writable<T>): void {
    this.#write(this.#encode(value));
  }

  /** Removes the value, so that `get()` gives `undefined`. */
  delete(): void {
    if (candidatesOf(this.#register).some(({ value }) => value !== undefined)) this.#write(undefined);
  }

  /** Writes that were made at the same time as the present value, and lost. Setting it again clears them. */
  conflicts(): readonly Conflict<T>[] {
    const register = this.#register;
    const conflicts = losersOf(register).map((loser) => ({
      value: this.#decode(loser),
      author: this.#source.authorOf(loser.id.client),
    }));
    if (hasDroppedDeletion(register) && candidatesOf(register).every(({ value }) => value !== undefined))
      conflicts.push({ value: undefined, author: UNKNOWN_AUTHOR });
    return freeze(conflicts);
  }

  /**
   * Stores what `updater` makes of the value, and gives that. If someone else writes first, `updater` is called again
   * with their value, so keep it free of side effects. Returning `undefined` deletes the value.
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

  /** Calls `listener` after each change to the value or its conflicts. Gives a function that stops the calls. */
  subscribe(listener: (value: Frozen<T> | undefined) => void): Unsubscribe {
    const read = (): { doc: Y.Doc; version: string } => ({
      doc: this.#source.doc,
      version: `${versionOf(this.#register)} ${hasDroppedDeletion(this.#register)}`,
    });
    let seen = read();
    const root = (doc: Y.Doc): Y.Map<unknown> => registerAt(doc, this.#address).map;
    return this.#source.watch(root, () => {
      const now = read();
      // A map's root also changes for its other keys.
      if (now.doc === seen.doc && now.version === seen.version) return;
      seen = now;
      return listener(this.get());
    });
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
    const place: Omit<Write, 'action'> = key === undefined ? { name, kind: 'value' } : { name, kind: 'map', key };
    const write: Write =
      text === undefined
        ? { ...place, action: 'delete' }
        : {
            ...place,
            action: 'set',
            // Only a write that was not saved is ever asked for its content.
            get content() {
              return JSON.parse(text);
            },
          };
    this.#source.write(write, ({ doc }) => {
      write.replaces = writeRegister(registerAt(doc, this.#address), doc.clientID, text);
    });
  }
}
