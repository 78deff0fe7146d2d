import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { type Dumped, dump } from './serializing.js';

/** One message of a serialized list. */
export interface Item {
  readonly bytes: Buffer;
  /** What the bytes load as. Only copies of it are given out. */
  loaded?: object | undefined;
}

export interface Listed extends Dumped {
  readonly items?: readonly Item[] | undefined;
}

type Fields = Record<string, unknown>;

const MESSAGE = Symbol.for('langchain.message');
/** Anything deeper may be a cycle. */
const DEPTH = 64;
const OPAQUE = Symbol('opaque');
const [OPEN, COMMA, CLOSE] = [Buffer.from('['), Buffer.from(','), Buffer.from(']')];

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** Whether it is of one of LangChain's own classes of message, which keep all their state in plain fields. */
function isMessage(value: unknown): value is Fields {
  if (!isObject(value) || !(MESSAGE in value)) return false;
  const kind: { name: string; lc_name?: () => string } = value.constructor;
  return /^(AI|Human|System|Tool|Chat|Function)Message(Chunk)?$/.test(kind.name) && kind.lc_name?.() === kind.name;
}

/** A deep copy that shares its strings, or `OPAQUE` if some part could change without its fields showing it. */
function copyOf(value: unknown, depth = 0): unknown {
  if (!isObject(value)) return typeof value === 'function' ? OPAQUE : value;
  if (depth > DEPTH) return OPAQUE;
  const prototype = Object.getPrototypeOf(value);
  let copy: Fields;
  if (prototype === Object.prototype) copy = { ...value };
  else if (prototype === Array.prototype)
    copy = Array.prototype.slice.call(value) as unknown as Fields; // by index
  else if (isMessage(value)) copy = Object.assign(Object.create(prototype), value);
  else return OPAQUE;
  for (const key of Object.keys(copy)) {
    const field = copyOf(copy[key], depth + 1);
    if (field === OPAQUE) return OPAQUE;
    if (isObject(field)) copy[key] = field;
  }
  return copy;
}

/** Whether a value is still as it was copied. Strings that are shared compare at once, whatever their length. */
function isAs(value: unknown, copy: unknown): boolean {
  if (!isObject(value) || !isObject(copy)) return value === copy;
  if (Object.getPrototypeOf(value) !== Object.getPrototypeOf(copy)) return false;
  if (Array.isArray(copy) && value.length !== copy.length) return false;
  const [keys, before] = [Object.keys(value), Object.keys(copy)];
  return keys.length === before.length && keys.every((key, at) => key === before[at] && isAs(value[key], copy[key]));
}

/**
 * Serializes and loads only the messages of a list that are new or changed. The bytes are those of the whole list, so
 * any saver reads them. A graph may change a message in place, so each is compared with a copy, field by field.
 */
export class MessageLists {
  readonly #serde: SerializerProtocol;
  /** Only LangGraph's own serializer is known to write a list as its items, with commas between them. */
  readonly #byItem: boolean;
  readonly #seen = new WeakMap<object, { readonly copy: unknown; readonly item: Item }>();

  constructor(serde: SerializerProtocol) {
    this.#serde = serde;
    this.#byItem = serde.constructor.name === 'JsonPlusSerializer' && !Object.hasOwn(serde, 'dumpsTyped');
  }

  /** Serializes any value. A list of messages also gets its `items`, for `load`. */
  async dump(value: unknown, what: string): Promise<Listed> {
    if (!this.#byItem || !Array.isArray(value) || !isMessage(value[0])) return dump(this.#serde, value, what);
    const items = await settled(Array.from(value, (one) => this.#unchanged(one) ?? this.#dumpOne(one, what)));
    const parts = items.flatMap(({ bytes }, at) => [at === 0 ? OPEN : COMMA, bytes]);
    return { type: 'json', bytes: Buffer.concat([...parts, CLOSE]), items };
  }

  /** A list that shares nothing changeable with any other. */
  load(items: readonly Item[]): Promise<unknown[]> {
    return settled(items.map((item) => (item.loaded ? this.#copy(item) : this.#loadOne(item))));
  }

  #unchanged(value: unknown): Item | undefined {
    const seen = isObject(value) ? this.#seen.get(value) : undefined;
    return seen && isAs(value, seen.copy) ? seen.item : undefined;
  }

  async #dumpOne(value: unknown, what: string): Promise<Item> {
    const copy = copyOf(value);
    const item = { bytes: (await dump(this.#serde, [value], what)).bytes.subarray(1, -1) };
    if (isObject(value) && copy !== OPAQUE) this.#seen.set(value, { copy, item });
    return item;
  }

  async #loadOne(item: Item): Promise<unknown> {
    const value: unknown = await this.#serde.loadsTyped('json', item.bytes);
    if (!isObject(value) || copyOf(value) === OPAQUE) return value;
    item.loaded = value;
    return this.#copy(item);
  }

  #copy(item: Item): unknown {
    const value = copyOf(item.loaded);
    if (isObject(value)) this.#seen.set(value, { copy: item.loaded, item });
    return value;
  }
}

/** As `Promise.all`, but it makes no promise for what is there already, which is nearly all of a long list. */
async function settled<T>(values: (T | Promise<T>)[]): Promise<T[]> {
  const waits = values.flatMap((value, at) =>
    value instanceof Promise ? value.then((one) => (values[at] = one)) : [],
  );
  await Promise.all(waits);
  return values as T[]; // No promise is left.
}
