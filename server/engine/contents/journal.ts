import * as Y from 'yjs';
import { type Changes, type Deletion, Moment } from '../../../shared/yjs/moment.js';
import { countStructsFrom } from '../../../shared/yjs/structs.js';
import type { Turnover } from './size-estimate.js';

interface Step extends Changes {
  readonly revision: number;
  /** About what it takes on the heap. */
  readonly weight: number;
}

/** About what a step or a deletion takes on the heap, apart from the content. */
const RECORD_BYTES = 160;
const LEAST_BYTES = 16 * 1024;
const MOST_BYTES = 4 * 1024 * 1024;
/** A commit that deletes more items than this is not recorded. */
const MOST_DELETIONS = 100_000;
/** Undoing more items than this at once would keep other work waiting, and a document is built again in slices. */
const MOST_UNDONE = 20_000;
const NONE: readonly Deletion[] = [];

function bytesOf(content: Y.Item['content']): number {
  if (content instanceof Y.ContentString) return Buffer.byteLength(content.str);
  if (content instanceof Y.ContentAny && content.arr.every((value) => typeof value === 'string'))
    return content.arr.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const encoder = new Y.UpdateEncoderV1();
  content.write(encoder, 0);
  return encoder.toUint8Array().length;
}

/** What the open commit has done so far. */
class OpenCommit {
  /** For each client id that has gained items, its clock before. */
  readonly before = new Map<number, number>();
  readonly deletions: Deletion[] = [];
  /** The bytes of the content that it deleted, and of the part of that which earlier commits wrote. */
  deleted = 0;
  freed = 0;
  nested = false;
  /** All that it did is recorded. */
  whole = true;
  /** It was all written here. An update from elsewhere may have been applied only in part. */
  local = true;

  get changes(): Changes {
    const clocks: number[] = [];
    for (const [client, clock] of this.before) clocks.push(client, clock);
    // An array that has grown by pushes has spare room, and its copy has none.
    const deletions = this.deletions.length > 0 ? this.deletions.slice() : NONE;
    return { clocks: clocks.slice(), deletions, nested: this.nested };
  }

  /** How many items it has added and deleted. */
  items(doc: Y.Doc): number {
    let count = this.deletions.length;
    for (const [client, clock] of this.before) count += countStructsFrom(doc, client, clock);
    return count;
  }

  transacted({ beforeState, afterState, local }: Y.Transaction): void {
    this.local &&= local;
    afterState.forEach((clock, client) => {
      const before = beforeState.get(client) ?? 0;
      if (clock > before && !this.before.has(client)) this.before.set(client, before);
    });
  }

  collecting({ id, length, content }: Y.Item): void {
    if (content instanceof Y.ContentDeleted) return;
    const bytes = bytesOf(content);
    this.deleted += bytes;
    if (id.clock + length <= (this.before.get(id.client) ?? Infinity)) this.freed += bytes;
    const isType = content instanceof Y.ContentType;
    this.nested ||= isType || content instanceof Y.ContentDoc;
    this.whole &&= this.deletions.length < MOST_DELETIONS;
    // A copy of a nested type is empty, so it keeps nothing else in memory.
    if (this.whole) this.deletions.push({ id, content: isType ? content.copy() : content });
  }
}

/**
 * Remembers where each recent commit began and what it deleted. With that, the present document can be read as of a
 * recent revision, and the open commit can be undone, at the cost of what has changed. It takes about as many bytes as
 * the encoded document, up to `MOST_BYTES`. So it falls short only where much has changed, or a replay is quick.
 */
export class Journal {
  /** It has every commit after this revision. */
  #start: number;
  #steps: Step[] = [];
  #weight = 0;
  #open: OpenCommit | undefined;
  #doc: Y.Doc | undefined;

  /** `revision` is that of the document's last change. */
  constructor(revision: number) {
    this.#start = revision;
  }

  /** What the open commit has done, given the bytes of its updates. */
  turnover(added: number): Turnover {
    return { added, deleted: this.#open?.deleted ?? 0, freed: this.#open?.freed ?? 0 };
  }

  /** For each client id that has gained items in the open commit, its clock before. */
  get clocksBefore(): ReadonlyMap<number, number> {
    return this.#open?.before ?? new Map();
  }

  /** Call it before each change. */
  follow(doc: Y.Doc): void {
    this.#open ??= new OpenCommit();
    if (doc === this.#doc) return;
    this.#doc = doc;
    doc.on('afterTransaction', (transaction) => this.#open?.transacted(transaction));
    // Yjs asks this about each deleted item, just before it drops the content.
    doc.gcFilter = (item) => {
      this.#open?.collecting(item);
      return true;
    };
  }

  /** Call it if the open commit changes the document by other means than a transaction. Nothing before it can be told. */
  interrupt(): void {
    this.#open ??= new OpenCommit();
    this.#open.whole = false;
  }

  /** Closes the open commit. `size` is about that of the encoded document. */
  seal(revision: number, size: number): void {
    const open = this.#open;
    this.#open = undefined;
    if (open?.whole) {
      const { clocks, deletions, nested } = open.changes;
      const weight = RECORD_BYTES * (1 + deletions.length) + 8 * clocks.length + open.deleted;
      this.#steps.push({ revision, weight, clocks, deletions, nested });
      this.#weight += weight;
    } else [this.#start, this.#steps, this.#weight] = [revision, [], 0];

    const most = Math.min(LEAST_BYTES + size, MOST_BYTES);
    if (this.#weight <= most) return;
    // Dropping many at once spares most commits the moving of all the others.
    let dropped = 0;
    for (const oldest of this.#steps) {
      if (this.#weight <= most * 0.75) break;
      this.#weight -= oldest.weight;
      this.#start = oldest.revision;
      dropped++;
    }
    this.#steps = this.#steps.slice(dropped);
  }

  /** Takes the open commit's writes back out of the document. If it gives false, drop the document instead. */
  rollBack(): boolean {
    const [doc, open] = [this.#doc, this.#open];
    this.#open = undefined;
    const known = doc && open?.whole && open.local && open.items(doc) <= MOST_UNDONE;
    if (known && new Moment(doc, [open.changes]).restore()) return true;
    this.#doc = undefined;
    return false;
  }

  /** The document as of a revision, if that is recent. Use it at once, before the document changes again. */
  at(doc: Y.Doc, revision: number): Moment | undefined {
    if (revision < this.#start || this.#open?.whole === false) return undefined;
    const steps = this.#steps.slice(this.#steps.findLastIndex((step) => step.revision <= revision) + 1);
    return new Moment(doc, this.#open ? [...steps, this.#open.changes] : steps);
  }
}
