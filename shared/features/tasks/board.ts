import { setIfUndefined } from 'lib0/map';
import type * as Y from 'yjs';
import { atOnce, type Work } from '../../base/slices.js';
import { candidateIn, itemsOf, keyInSlot } from '../../state/register.js';
import type { Source } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { mapRoot } from '../../yjs/roots.js';
import { WrittenSlots } from '../../yjs/structs.js';
import { entryItems } from '../../yjs/types.js';
import { isFinished, type TaskStatus } from './lifecycle.js';
import { byRank, type Rank, Ranked } from './ranked.js';
import { PROGRESS, type Progress, SPECS, type Spec, UNTOUCHED } from './records.js';

/** One task, as the index has it. */
export interface Row {
  readonly id: string;
  readonly spec: Spec;
  readonly progress: Progress;
  readonly status: TaskStatus;
}

/** A task, ranked by how lately it moved. */
export interface Moved {
  readonly spec: Rank;
  readonly row: Row;
}

function movedOf(row: Row): Moved {
  const { revision, place } = row.spec;
  return { row, spec: { priority: row.progress.moves.at(-1)?.revision ?? revision, revision, place } };
}

interface IndexedRow extends Row {
  spec: Spec;
  progress: Progress;
  status: TaskStatus;
  /** How many of the tasks that it comes after are not done. Only an unfinished task counts them. */
  unmet: number;
  specBytes: number;
  /** About what it takes in the ledger. */
  bytes: number;
  /** The names of the lists that it is in, beside `ALL`. */
  lists: readonly string[];
}

const ALL = 'all';
const NONE: readonly never[] = [];
const ROWS_PER_STEP = 128;
/** A task's Yjs items, with their keys. */
const OVERHEAD_BYTES = 128;

// A member's name has no space in it, and no label is empty.
const queueName = (assignee = '', label = ''): string => `queue ${assignee} ${label}`;
const memberList = (member: string): string => `of ${member}`;
const holderList = (member: string): string => `held ${member}`;

function listsOf({ status, spec: { assignee, labels = NONE }, progress: { holder } }: Row): string[] {
  const lists: string[] = [status];
  if (status === 'ready') lists.push(queueName(assignee), ...labels.map((label) => queueName(assignee, label)));
  const member = holder?.member ?? assignee;
  if (member !== undefined && !isFinished(status)) lists.push(memberList(member));
  if (holder) lists.push(holderList(holder.member));
  return lists;
}

/** A character beyond ASCII takes up to three bytes. */
const mostBytesOf = (text: string): number => text.length + 2 * (text.match(/[^\0-~]+/g)?.join('').length ?? 0);

/** One of the ledger's maps, with the keys that were written since they were last read. */
class Followed<T> {
  /** For each such key, the slot that was seen to hold its record, if any was. */
  readonly stale = new Map<string, string | undefined>();
  readonly #map: Y.Map<unknown>;
  readonly #written: WrittenSlots;

  constructor(map: Y.Map<unknown>) {
    this.#map = map;
    this.#written = new WrittenSlots(map);
    for (const [slot, { deleted }] of entryItems(map)) if (!deleted) this.stale.set(keyInSlot(slot), slot);
  }

  detach(): void {
    this.#written.detach();
  }

  catchUp(): void {
    for (const slot of this.#written.take()) {
      const key = keyInSlot(slot);
      this.stale.set(key, this.#liveItem(slot) ? slot : this.stale.get(key));
    }
  }

  /** The server's writes are never concurrent, so a key has one live slot, and trying every writer's is seldom needed. */
  read(key: string): [record: T | undefined, bytes: number] {
    const item = this.#liveItem(this.stale.get(key)) ?? itemsOf({ map: this.#map, key })[0];
    this.stale.delete(key);
    if (!item) return [undefined, 0];
    // Only the server writes these maps, each with records of one type.
    return [candidateIn(item)?.value as T | undefined, mostBytesOf(String(item.content.getContent().at(-1)))];
  }

  #liveItem(slot: string | undefined): Y.Item | undefined {
    const item = slot === undefined ? undefined : entryItems(this.#map).get(slot);
    return item?.deleted ? undefined : item;
  }
}

/**
 * The index of a ledger's tasks, on the server and on replicas. It reads again only the tasks that were written, and
 * keeps a sorted list for each status and for each queue, so a question costs its answer and not the size of the board.
 */
export class Board implements Derived {
  /** Goes up with each change. */
  version = 0;
  /** About what all tasks take in the ledger, and what those in `archivable` take. */
  bytes = 0;
  archivableBytes = 0;
  readonly #specs: Followed<Spec>;
  readonly #progress: Followed<Progress>;
  readonly #rows = new Map<string, IndexedRow>();
  readonly #lists = new Map<string, Ranked<Row>>();
  /** Only for the statuses that `byLatestMove` was asked for. */
  readonly #byMove = new Map<TaskStatus, Ranked<Moved>>();
  readonly #moved = new Map<Row, Moved>();
  /** By id: the unfinished tasks that come after it. */
  readonly #dependents = new Map<string, Set<IndexedRow>>();
  readonly #archivable = new Map<Row, number>();
  #causes: Map<Row, Row> | undefined;

  static of(ledger: Source): Board {
    return atOnce(Board.loading(ledger));
  }

  /** `of`, for a board that may be large and not yet read. */
  static *loading(ledger: Pick<Source, 'doc'>): Work<Board> {
    const board = derived(mapRoot(ledger.doc, SPECS), Board);
    const maps = [board.#specs, board.#progress];
    for (const map of maps) map.catchUp();
    let rows = 0;
    for (const { stale } of maps) {
      for (const id of stale.keys()) {
        board.#read(id);
        if (++rows % ROWS_PER_STEP === 0) yield;
      }
    }
    return board;
  }

  constructor(specs: Y.Map<unknown>) {
    this.#specs = new Followed(specs);
    // A root always has its document.
    this.#progress = new Followed(mapRoot(specs.doc as Y.Doc, PROGRESS));
  }

  detach(): void {
    this.#specs.detach();
    this.#progress.detach();
  }

  /** Nothing is to be done, since each map hears which slots were rolled back. */
  rolledBack(): void {}

  get(id: string): Row | undefined {
    return this.#rows.get(id);
  }

  /** By rank. Like the other lists, it changes with the board, so copy it before writing. */
  withStatus(status?: TaskStatus): Ranked<Row> {
    return this.#lists.get(status ?? ALL) ?? new Ranked<Row>();
  }

  /** The task that moved last comes first. A status's list is made when it is first asked for, and then kept up. */
  byLatestMove(status: TaskStatus): Ranked<Moved> {
    return setIfUndefined(this.#byMove, status, () => {
      const list = new Ranked<Moved>();
      for (const row of this.withStatus(status)) list.add(setIfUndefined(this.#moved, row, () => movedOf(row)));
      return list;
    });
  }

  /** The unfinished tasks that a member holds, or that are assigned to it and not held by another. */
  ofMember(member: string): Ranked<Row> {
    return this.#lists.get(memberList(member)) ?? new Ranked<Row>();
  }

  heldBy(member: string): Ranked<Row> {
    return this.#lists.get(holderList(member)) ?? new Ranked<Row>();
  }

  /** The lists of ready tasks that a member may take, its own first. With labels, those tasks that have one of them. */
  queues(member: string, labels: readonly string[] = NONE): Ranked<Row>[] {
    const names = (labels.length > 0 ? labels : ['']).flatMap((one) => [queueName(member, one), queueName('', one)]);
    return names.map((name) => this.#lists.get(name) ?? new Ranked<Row>());
  }

  best(member: string, labels?: readonly string[]): Row | undefined {
    let best: Row | undefined;
    for (const { first } of this.queues(member, labels))
      if (first && (!best || byRank(first.spec, best.spec) < 0)) best = first;
    return best;
  }

  /** The unfinished tasks that come after one. */
  dependents(id: string): Iterable<Row> {
    return this.#dependents.get(id) ?? NONE;
  }

  /** The finished tasks that no unfinished one comes after, roughly from the oldest. */
  archivable(): Iterable<Row> {
    return this.#archivable.keys();
  }

  get archivableCount(): number {
    return this.#archivable.size;
  }

  /** The nearest failed or cancelled task that a blocked one waits for, directly or through others. */
  causeOf(row: Row): Row | undefined {
    if (!this.#causes) {
      const dead = [...this.withStatus('failed'), ...this.withStatus('cancelled')];
      const causes = new Map(dead.map((one) => [one, one]));
      // Iterating a Map also visits what is added meanwhile.
      for (const [{ id }, cause] of causes)
        for (const next of this.dependents(id)) if (!causes.has(next)) causes.set(next, cause);
      this.#causes = causes;
    }
    return this.#causes.get(row);
  }

  #read(id: string): void {
    const known = this.#rows.get(id);
    const [spec, specBytes] =
      known && !this.#specs.stale.has(id) ? [known.spec, known.specBytes] : this.#specs.read(id);
    const [progress = UNTOUCHED, progressBytes] = this.#progress.read(id);
    if (known ? known.spec === spec && known.progress === progress : !spec) return;
    this.version++;
    const [was, is] = [known?.progress.stage, spec && progress.stage];
    const relinks = known?.spec !== spec || isFinished(was ?? '') !== isFinished(is ?? '');
    const reranks = known?.spec !== spec;
    // An ordinary task that gets done changes no cause.
    const getsDone = !reranks && is === 'done' && known && !this.#causes?.has(known);
    if (!getsDone && (relinks || (was !== is && isFinished(is ?? '')))) this.#causes = undefined;
    if (known) {
      this.#unlist(known);
      if (reranks) this.#remove(ALL, known);
      if (relinks) this.#unlink(known);
      this.bytes -= known.bytes;
      if (!spec) this.#rows.delete(id);
    }
    if (spec) {
      const bytes = specBytes + progressBytes + (progress.commentBytes ?? 0) + OVERHEAD_BYTES;
      const fresh = { spec, progress, specBytes, bytes };
      const row = Object.assign(known ?? { id, status: progress.stage, unmet: 0, lists: NONE }, fresh);
      this.#rows.set(id, row);
      this.bytes += bytes;
      if (relinks) this.#link(row);
      if (reranks) this.#insert(ALL, row);
      this.#list(row);
    }
    this.#noteArchivable(known ?? this.#rows.get(id));
    if ((was === 'done') === (is === 'done')) return;
    for (const next of this.#dependents.get(id) ?? NONE) {
      next.unmet += is === 'done' ? -1 : 1;
      if (next.unmet > 1) continue;
      this.#unlist(next);
      this.#list(next);
    }
  }

  #link(row: IndexedRow): void {
    row.unmet = 0;
    if (isFinished(row.progress.stage)) return;
    for (const id of row.spec.after ?? NONE) {
      const before = this.#rows.get(id);
      if (before?.progress.stage !== 'done') row.unmet++;
      setIfUndefined(this.#dependents, id, () => new Set<IndexedRow>()).add(row);
      this.#noteArchivable(before);
    }
  }

  #unlink(row: IndexedRow): void {
    for (const id of row.spec.after ?? NONE) {
      const dependents = this.#dependents.get(id);
      if (!dependents?.delete(row) || dependents.size > 0) continue;
      this.#dependents.delete(id);
      this.#noteArchivable(this.#rows.get(id));
    }
  }

  #noteArchivable(row: IndexedRow | undefined): void {
    if (!row) return;
    const is = this.#rows.has(row.id) && isFinished(row.progress.stage) && !this.#dependents.has(row.id);
    this.archivableBytes += (is ? row.bytes : 0) - (this.#archivable.get(row) ?? 0);
    if (is) this.#archivable.set(row, row.bytes);
    else this.#archivable.delete(row);
  }

  #list(row: IndexedRow): void {
    row.status = row.progress.stage === 'ready' && row.unmet > 0 ? 'blocked' : row.progress.stage;
    row.lists = listsOf(row);
    for (const name of row.lists) this.#insert(name, row);
    this.#byMove.get(row.status)?.add(setIfUndefined(this.#moved, row, () => movedOf(row)));
  }

  #unlist(row: IndexedRow): void {
    for (const name of row.lists) this.#remove(name, row);
    const moved = this.#moved.get(row);
    if (moved) this.#byMove.get(row.status)?.delete(moved);
    this.#moved.delete(row);
  }

  #insert(name: string, row: Row): void {
    setIfUndefined(this.#lists, name, () => new Ranked<Row>()).add(row);
  }

  #remove(name: string, row: Row): void {
    const list = this.#lists.get(name);
    list?.delete(row);
    if (list?.size === 0) this.#lists.delete(name);
  }
}
