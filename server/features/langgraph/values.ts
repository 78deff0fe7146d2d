import { toBase64 } from 'lib0/buffer';
import { CoslateError } from '../../../shared/base/errors.js';
import { compareText } from '../../../shared/base/json.js';
import { randomId } from '../../../shared/base/runtime.js';
import {
  apply,
  compose,
  type Delta,
  diff,
  newBytesIn,
  reachOf,
  sizeOf,
  toSent,
} from '../../../shared/features/langgraph/delta.js';
import type { Reference, SentValue, SentValues, Serialized } from '../../../shared/features/langgraph/operations.js';
import { assertCount } from '../../engine/admission/quota.js';
import { countingDown, type Table } from './table.js';

// A value is a delta against an earlier one of its thread. The values that stem from one whole value are a family, whose
// keys lie together, newest first, so one scan reads a chain. A family's weight is what that scan costs. Once it would
// be several times a new value's size, the value is stored whole and begins a family. So a read costs a small multiple
// of what it gives, and whole values add a fraction to what the deltas take.

/** Reading a record costs about as much as reading this many bytes more. */
const RECORD_WEIGHT = 1024;
const COPY_WEIGHT = 32;
const WEIGHT_PER_BYTE = 4;

export interface Link {
  readonly base?: string | undefined;
  readonly delta: Delta;
  /** The family's weight, up to and with this value. */
  readonly weight: number;
}

export type Inline = { readonly type: string; readonly bytes: Uint8Array };
/** A value as a checkpoint or a write holds it. */
export type Stored = Inline | { readonly type: string; readonly id: string; readonly size: number };

const familyOf = (id: string): string => id.slice(0, id.indexOf('/') + 1);
const weightOf = (delta: Delta): number => RECORD_WEIGHT + newBytesIn(delta) + COPY_WEIGHT * delta.length;

export const idOf = (value: Stored | undefined): string | null => (value && 'id' in value ? value.id : null);
export const bytesIn = (value: Stored): number => ('id' in value ? value.size : value.bytes.length);
export const serializedOf = ({ type, bytes }: Inline): Serialized => ({ type, data: toBase64(bytes) });
export const referenceTo = (value: Stored): Reference =>
  'id' in value ? { type: value.type, id: value.id } : serializedOf(value);

function decoded(data: string): Buffer {
  const bytes = Buffer.from(data, 'base64');
  // Node skips what is not base64.
  if (bytes.length === Buffer.byteLength(data, 'base64')) return bytes;
  throw new CoslateError('invalid_input', 'Some bytes are not in base64. Encode them with no spaces or line ends.');
}

export const inlineOf = ({ type, data }: Serialized): Inline => ({ type, bytes: decoded(data) });

export const lacking = (what: string): CoslateError =>
  new CoslateError('stale', `The thread does not hold ${what}. Send every value whole.`);

/** The large values of one thread. They never change. */
export class Values {
  readonly #table: Table<Link>;

  constructor(table: Table<Link>) {
    this.#table = table;
  }

  /** A whole value of at most `inline` bytes gets no record. A larger one is compared with `like`, if there is one. */
  async add({ type, base, parts }: SentValue, inline: number, like?: Stored): Promise<Stored> {
    const { limits, runtime } = this.#table.context.workspace.environment;
    let delta: Delta = parts.map((part) => (typeof part === 'string' ? decoded(part) : part));
    const size = sizeOf(delta);
    assertCount(size, limits, 'fileBytes', "bytes in one value of a graph's state", 'Keep large data in files');
    const earlier = base === undefined ? undefined : await this.#table.get(base);
    if (base !== undefined && !earlier) throw lacking(`the value ${base}`);
    const baseSize = sizeOf(earlier?.delta ?? []);
    if (reachOf(delta) > baseSize)
      throw new CoslateError('invalid_input', 'A stretch lies outside its base. Send the value whole.');
    if (base === undefined && size <= inline) return { type, bytes: apply(delta) };
    if (base === undefined && like && 'id' in like && like.size <= WEIGHT_PER_BYTE * size) {
      const [before, after] = [await this.#whole(like.id), apply(delta)];
      const found = await this.#table.pace.run(diff(Buffer.from(before.buffer), Buffer.from(after.buffer)));
      if (reachOf(found) > 0)
        return this.add({ type, base: like.id, parts: await this.#table.pace.run(toSent(found)) }, 0);
    }
    if (base !== undefined && delta.length === 1 && newBytesIn(delta) === 0 && size === baseSize)
      return { type, id: base, size };

    const newest = base === undefined ? undefined : await this.#table.first(familyOf(base));
    let link: Link = { base, delta, weight: (newest?.[1].weight ?? 0) + weightOf(delta) };
    if (base !== undefined && link.weight > WEIGHT_PER_BYTE * size) {
      delta = [apply(delta, await this.#whole(base))];
      link = { delta, weight: weightOf(delta) };
    }
    // The random end keeps an id from ever meaning other bytes, even after a backup is restored.
    const id = `${link.base ? familyOf(link.base) : `${randomId(runtime, 8)}/`}${countingDown(link.weight)}${randomId(runtime, 4)}`;
    await this.#table.put(id, link);
    return { type, id, size };
  }

  /** Each of the values but those that are `held`, against its nearest ancestor that is held or comes earlier. */
  async read(values: Iterable<Stored>, held: readonly string[] = []): Promise<Map<string, Link>> {
    const known = new Set(held);
    const families = new Map<string, Set<string>>();
    for (const value of values) {
      if (!('id' in value) || known.has(value.id)) continue;
      families.set(familyOf(value.id), (families.get(familyOf(value.id)) ?? new Set<string>()).add(value.id));
    }
    const found = new Map<string, Link>();
    for (const family of families.values()) {
      const wanted = [...family].sort(compareText);
      const links = await this.#links(wanted, known);
      for (const id of wanted.reverse()) {
        const chain: Link[] = [];
        for (
          let link = links.get(id);
          link;
          link = link.base && !known.has(link.base) ? links.get(link.base) : undefined
        )
          chain.push(link);
        const delta = await this.#table.pace.run(compose(chain.map((link) => link.delta).reverse()));
        found.set(id, { base: chain.at(-1)?.base, delta, weight: chain[0]?.weight ?? 0 });
        known.add(id);
      }
    }
    return found;
  }

  async send(values: Iterable<Stored>, held: readonly string[]): Promise<SentValues> {
    const sent: SentValues = [];
    for (const [id, { base, delta }] of await this.read(values, held))
      sent.push({ id, base, parts: await this.#table.pace.run(toSent(delta)) });
    return sent;
  }

  /** Stores what `read` gave, under the same ids. */
  async restore(links: ReadonlyMap<string, Link>): Promise<void> {
    for (const [id, link] of links) await this.#table.put(id, link);
  }

  async #whole(id: string): Promise<Uint8Array> {
    return apply((await this.read([{ type: '', id, size: 0 }])).get(id)?.delta ?? []);
  }

  /** The records of some values of one family, given newest first, and of their ancestors short of those `known`. */
  async #links(wanted: readonly string[], known: ReadonlySet<string>): Promise<Map<string, Link>> {
    const [newest = ''] = wanted;
    const needed = new Set(wanted);
    const links = new Map<string, Link>();
    for await (const [id, link] of this.#table.list({ prefix: familyOf(newest), after: newest.slice(0, -1) })) {
      if (!needed.delete(id)) continue;
      links.set(id, link);
      if (link.base && !known.has(link.base)) needed.add(link.base);
      if (needed.size === 0) return links;
    }
    throw new CoslateError('damaged', `The value ${[...needed][0]} of a checkpoint is missing. Restore a backup.`);
  }
}
