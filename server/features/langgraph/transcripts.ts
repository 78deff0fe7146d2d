import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Pointer, TranscriptWrite } from '../../../shared/features/langgraph/operations.js';
import { countingDown, hashOf, type Table } from './table.js';
import { type Inline, inlineOf } from './values.js';

interface Entry {
  readonly message: string;
  readonly value: Inline;
}

/** What one checkpoint added to a transcript: its last entries up to `head`. */
interface Segment {
  readonly head: number;
  readonly fork?: Pointer | undefined;
  readonly entries: readonly Entry[];
}

const prefixOf = (namespace: string, id: string): string => `${hashOf(namespace)}/${hashOf(id)}/`;
const baseOf = ({ head, entries }: Segment | TranscriptWrite): number => head - entries.length;

function check(holds: boolean, id: string, fault: string): void {
  if (!holds) throw new CoslateError('invalid_input', `The transcript ${quote(id)} ${fault}. Load the thread again.`);
}

const taken = (id: string): CoslateError =>
  new CoslateError('conflict', `The transcript ${quote(id)} has other entries there. Fork it, and add to the fork.`);

/** The lists of LangGraph's `TranscriptChannel` in one thread. Each only grows, and may begin as a part of another. */
export class Transcripts {
  readonly #table: Table<Segment>;

  constructor(table: Table<Segment>) {
    this.#table = table;
  }

  /** Stores a new checkpoint's write. `seen` has the pointers of its parent. */
  async add(namespace: string, write: TranscriptWrite, seen: readonly Pointer[]): Promise<void> {
    const { id, head, entries, carried } = write;
    const [base, prefix] = [baseOf(write), prefixOf(namespace, id)];
    const last = (await this.#table.first(prefix))?.[1];
    const fork = last ? last.fork : write.fork;
    const headOf = (name: string): number => seen.find((pointer) => pointer.id === name)?.head ?? -1;
    check(!write.fork || (write.fork.id === fork?.id && write.fork.head === fork.head), id, 'forks elsewhere');
    if (carried) return check(base === head && head <= (last?.head ?? -1), id, 'is not stored up to its pointer');
    if (last) check(headOf(id) === base, id, "must go on from where the checkpoint's parent left it");
    else {
      check(!fork || headOf(fork.id) >= fork.head, id, "forks from what the checkpoint's parent does not hold");
      check(base === (fork?.head ?? 0), id, 'must begin where it forks, or at 0');
    }
    if (last && entries.length === 0) return;
    if (last && last.head > base) throw taken(id);
    const stored = entries.map(({ message, value }) => ({ message, value: inlineOf(value) }));
    await this.#table.put(prefix + countingDown(head), { head, fork, entries: stored });
  }

  /** Throws unless the write of a checkpoint that is sent again is what it stored, whose pointer is `stored`. */
  async repeat(namespace: string, { id, head, entries }: TranscriptWrite, stored: Pointer | undefined): Promise<void> {
    check(stored?.id === id && stored.head === head, id, 'is not what this checkpoint was stored with');
    const own = (await this.#table.get(prefixOf(namespace, id) + countingDown(head)))?.entries ?? [];
    if (entries.some(({ message }, index) => own.at(index - entries.length)?.message !== message)) throw taken(id);
  }

  async read(namespace: string, pointer: Pointer): Promise<{ entries: Entry[]; later: boolean }> {
    const parts: (readonly Entry[])[] = [];
    for await (const [, segment] of this.#segments(namespace, pointer)) parts.push(segment.entries);
    const entries = parts.reverse().flat();
    check(entries.length === pointer.head, pointer.id, `has no entry ${pointer.head}`);
    const last = (await this.#table.first(prefixOf(namespace, pointer.id)))?.[1];
    return { entries, later: last !== undefined && last.entries.length > 0 && last.head > pointer.head };
  }

  /** All that a pointer leads to, last first, and cut to what it reaches. */
  async *#segments(namespace: string, pointer: Pointer): AsyncGenerator<[prefix: string, segment: Segment]> {
    for (let next: Pointer | undefined = pointer; next; ) {
      const { id, head }: Pointer = next;
      next = undefined;
      const prefix = prefixOf(namespace, id);
      for await (const [, segment] of this.#table.list({ prefix })) {
        const [base, { fork }] = [baseOf(segment), segment];
        const entries = segment.entries.slice(0, Math.max(0, head - base));
        // The first says where the transcript forks, so it counts even if it is empty.
        if (entries.length > 0 || base === (fork?.head ?? 0))
          yield [prefix, { head: base + entries.length, fork, entries }];
        next = fork && { id: fork.id, head: Math.min(head, fork.head) };
      }
    }
  }

  /** Reads what some pointers need. The function that it gives stores that in a thread. */
  async gather(
    pointers: Iterable<readonly [namespace: string, pointer: Pointer]>,
  ): Promise<(to: Transcripts) => Promise<void>> {
    const furthest = new Map<string, readonly [string, Pointer]>();
    for (const [namespace, pointer] of pointers) {
      const prefix = prefixOf(namespace, pointer.id);
      if (pointer.head > (furthest.get(prefix)?.[1].head ?? -1)) furthest.set(prefix, [namespace, pointer]);
    }
    const kept = new Map<string, readonly [string, Segment]>();
    for (const [namespace, pointer] of furthest.values())
      for await (const [prefix, segment] of this.#segments(namespace, pointer)) {
        const start = `${prefix}${baseOf(segment)}`;
        if (segment.head > (kept.get(start)?.[1].head ?? -1)) kept.set(start, [prefix, segment]);
      }
    return async (to) => {
      for (const [prefix, segment] of kept.values()) await to.#table.put(prefix + countingDown(segment.head), segment);
    };
  }
}
