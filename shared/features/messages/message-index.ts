import { encodeUtf8 } from 'lib0/string';
import * as Y from 'yjs';
import { firstWhere } from '../../base/arrays.js';
import { compareText, freeze, parseStored } from '../../base/json.js';
import { LEDGER, privatePartition, teamPartition } from '../../base/names.js';
import type { Work } from '../../base/slices.js';
import { eraseKeys } from '../../state/map.js';
import type { Source } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { addRange } from '../../yjs/encode-update.js';
import { structsIn } from '../../yjs/structs.js';
import { firstItem, forgetIndexes } from '../../yjs/types.js';
import {
  MARKS,
  MESSAGES,
  type Message,
  messageId,
  messagesRoot,
  revisionIn,
  type Selection,
  storedMessageSchema,
} from './message.js';

/** One stored copy of a message. */
export interface Copy {
  /** Its list item. */
  readonly item: Y.ID;
  /** With `read` false. */
  readonly message: Message;
  /** The same with `read` true, kept so that each reading gives the same object. */
  asRead?: Message;
  /** What it counts for against its sender's quota. */
  readonly bytes: number;
  deleted: boolean;
}

/** The space that a message takes besides its text: its Yjs item, and the mark that its reader will set. */
const OVERHEAD_BYTES = 64;

const OPENED_PER_STEP = 128;
const HANDLED_PER_STEP = 256;

export const quotaBytesOf = (stored: string): number => encodeUtf8(stored).length + OVERHEAD_BYTES;

export const oldestFirst = (a: Message, b: Message): number => a.revision - b.revision || compareText(a.id, b.id);

/** Only a forged copy can tie with another, and then every replica must choose the same one. */
const inOrder = (a: Copy, b: Copy): number =>
  oldestFirst(a.message, b.message) || a.item.client - b.item.client || a.item.clock - b.item.clock;

function audienceOf(partition: string, to: readonly string[] = []): Pick<Message, 'to' | 'team' | 'everyone'> {
  if (partition === LEDGER) return { everyone: true };
  return partition.startsWith(teamPartition('')) ? { team: partition.slice(teamPartition('').length) } : { to };
}

/** Gives nothing for what is no message, which any Yjs client could have put into a team's list. */
function open(source: Source, item: Y.ID, stored: string): Copy | undefined {
  const { data } = storedMessageSchema.safeParse(parseStored(stored));
  if (!data) return undefined;
  const { to, thread, content, replyTo, time, revision } = data;
  const from = source.authorOf(item.client);
  const audience = audienceOf(source.name, to);
  const id = messageId(from, revision);
  const message = { id, from, ...audience, thread, content, ...(replyTo && { replyTo }), time, revision, read: false };
  return { item, message: freeze(message), bytes: quotaBytesOf(stored), deleted: false };
}

/**
 * The messages of one partition in the order of their revisions, and the space that each sender's take. It follows the
 * list's changes, so after the first reading a question costs what it asks for and not what the list holds.
 */
export class MessageIndex implements Derived {
  /** Counts the times that a copy arrived behind a later one. A reader that goes by revisions must then start over. */
  reorderings = 0;
  readonly #root: Y.Array<unknown>;
  /** Both by item id. An item is opened only at the next reading, when its author is sure to be known. */
  readonly #unopened = new Map<string, { item: Y.ID; stored: string }>();
  readonly #live = new Map<string, Copy>();
  /** It may still hold deleted copies, until they are half of it. */
  #ordered: Copy[] = [];
  #newest = -1;
  readonly #bytesFrom = new Map<string, number>();
  #bytes = 0;

  static of(source: Source): MessageIndex {
    const index = derived(messagesRoot(source.doc), MessageIndex);
    index.#openNew(source, Infinity);
    return index;
  }

  /** `of`, for a list that may be long and not yet read. */
  static *loading(source: Source): Work<MessageIndex> {
    const index = derived(messagesRoot(source.doc), MessageIndex);
    while (index.#unopened.size > 0) {
      index.#openNew(source, OPENED_PER_STEP);
      yield;
    }
    return index;
  }

  constructor(root: Y.Array<unknown>) {
    this.#root = root;
    for (let item = firstItem(root); item; item = item.right) this.#add(item, 0);
    root.observe(this.#follow);
  }

  detach(): void {
    this.#root.unobserve(this.#follow);
  }

  /** The highest revision that a copy here has had. */
  get newest(): number {
    return this.#newest;
  }

  /** The space that one sender's messages take, or everyone's. */
  bytes(sender?: string): number {
    return sender === undefined ? this.#bytes : (this.#bytesFrom.get(sender) ?? 0);
  }

  /** The copies with a later revision, oldest first. */
  *after(revision: number): Generator<Copy> {
    const ordered = this.#ordered;
    let at = firstWhere(ordered, ({ message }) => message.revision > revision);
    for (let copy = ordered[at]; copy; copy = ordered[++at]) if (!copy.deleted) yield copy;
  }

  withId(id: string): Copy[] {
    const revision = revisionIn(id);
    const found: Copy[] = [];
    for (const copy of this.after(revision - 1)) {
      if (copy.message.revision !== revision) break;
      if (copy.message.id === id) found.push(copy);
    }
    return found;
  }

  select({ ids, thread, from, before = Infinity }: Selection): Copy[] {
    const found: Copy[] = [];
    for (const copy of ids ? [...new Set(ids)].flatMap((id) => this.withId(id)) : this.after(-1)) {
      const { message } = copy;
      if (message.revision >= before && !ids) break;
      const fits = (thread ?? message.thread) === message.thread && (from ?? message.from) === message.from;
      if (fits && message.revision < before) found.push(copy);
    }
    return found;
  }

  readonly #follow = (_event: unknown, transaction: Y.Transaction): void => {
    const { beforeState, afterState, deleteSet, doc } = transaction;
    for (const [client, clock] of afterState) {
      const from = beforeState.get(client) ?? 0;
      for (const struct of clock > from ? structsIn(doc, client, from) : [])
        if (struct instanceof Y.Item && struct.parent === this.#root) this.#add(struct, from);
    }
    Y.iterateDeletedStructs(transaction, deleteSet, (struct) => {
      if (!(struct instanceof Y.Item && struct.parent === this.#root)) return;
      for (let at = 0; at < struct.length; at++) this.#remove(`${struct.id.client}.${struct.id.clock + at}`);
    });
    if (this.#ordered.length > 2 * this.#live.size) this.#ordered = this.#ordered.filter(({ deleted }) => !deleted);
  };

  #add({ id: { client, clock }, deleted, parentSub, content }: Y.Item, fromClock: number): void {
    if (deleted || parentSub !== null || !(content instanceof Y.ContentAny || content instanceof Y.ContentJSON)) return;
    for (let at = Math.max(0, fromClock - clock); at < content.arr.length; at++) {
      const [key, stored] = [`${client}.${clock + at}`, content.arr[at]];
      if (typeof stored === 'string' && !this.#live.has(key))
        this.#unopened.set(key, { item: Y.createID(client, clock + at), stored });
    }
  }

  #remove(key: string): void {
    this.#unopened.delete(key);
    const copy = this.#live.get(key);
    if (!copy) return;
    this.#live.delete(key);
    copy.deleted = true;
    this.#count(copy.message.from, -copy.bytes);
  }

  #count(sender: string, bytes: number): void {
    this.#bytes += bytes;
    this.#bytesFrom.set(sender, this.bytes(sender) + bytes);
  }

  #openNew(source: Source, most: number): void {
    if (this.#unopened.size === 0) return;
    const fresh: Copy[] = [];
    for (const [key, { item, stored }] of this.#unopened) {
      if (fresh.length >= most) break;
      this.#unopened.delete(key);
      const copy = open(source, item, stored);
      if (!copy) continue;
      fresh.push(copy);
      this.#live.set(key, copy);
      this.#count(copy.message.from, copy.bytes);
    }
    const late = fresh.some(({ message }) => message.revision <= this.#newest);
    for (const copy of fresh.sort(inOrder)) this.#ordered.push(copy);
    this.#newest = Math.max(this.#newest, fresh.at(-1)?.message.revision ?? -1);
    if (!late) return;
    this.#ordered.sort(inOrder);
    this.reorderings++;
  }
}

/** Handles messages a few hundred at a time, which takes a few milliseconds. */
export function* inSteps<T>(all: readonly T[], handle: (some: readonly T[]) => void): Work {
  for (let from = 0; from < all.length; from += HANDLED_PER_STEP, yield)
    handle(all.slice(from, from + HANDLED_PER_STEP));
}

/** Deletes copies by their item ids, since finding each by its place would walk the list. Their marks go with them. */
export const deleteCopies = (source: Source, copies: readonly Copy[]): Work =>
  inSteps(copies, (some) => {
    const ranges = Y.createDeleteSet();
    for (const { item } of some) addRange(ranges, item.client, item.clock, 1);
    source.write({ kind: 'list', name: MESSAGES, action: 'remove' }, (transaction) => {
      // Splitting a Yjs item copies its content, so neighbours are merged and deleted together.
      Y.iterateDeletedStructs(
        transaction,
        Y.mergeDeleteSets([ranges]),
        (item) => item instanceof Y.Item && item.delete(transaction),
      );
      forgetIndexes(messagesRoot(transaction.doc));
    });
    if (source.name.startsWith(privatePartition(''))) eraseKeys(source, MARKS, idsOfCopies(some));
  });

export const idsOfCopies = (copies: readonly Copy[]): string[] => copies.map(({ message }) => message.id);
