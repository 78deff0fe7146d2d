import * as Y from 'yjs';
import type { MoveRecord } from '../../../shared/state/moves.js';
import { type CharacterId, partsWithin, type Range } from '../../../shared/yjs/character-ids.js';

/** One replayed update. Times count from 1, and what was there before the replay has the time 0. */
export interface ReplayStep {
  readonly time: number;
  readonly undone: boolean;
  /** Whether it wrote and deleted nothing but white space. */
  onlySpace?: boolean;
}

/** The moves that some characters went through, from the last one back. */
interface MoveChain extends ReplayStep {
  readonly earlier: MoveChain | undefined;
}

/** Neighbouring characters with one history. */
export interface Stretch {
  readonly text: string;
  /** Missing in white space that no member wrote. */
  readonly id: CharacterId | undefined;
  /** The id before any move, which a character shares with its copies. */
  readonly origin: CharacterId;
  /** When the characters of `origin` were written. */
  readonly written: ReplayStep;
  readonly lastMove: MoveChain | undefined;
  readonly deleted: ReplayStep | undefined;
}

type Copy = Pick<Stretch, 'origin' | 'lastMove'>;
type ByClient<T> = Map<number, (Range & T)[]>;

export const BEFORE: ReplayStep = { time: 0, undone: false };

const plus = ({ client, clock }: CharacterId, offset: number): CharacterId => ({ client, clock: clock + offset });

export function sliceOf(stretch: Stretch, from: number, to: number): Stretch {
  const { text, id, origin } = stretch;
  return { ...stretch, text: text.slice(from, to), id: id && plus(id, from), origin: plus(origin, from) };
}

function add<T>(all: ByClient<T>, client: number, range: Range & T): void {
  if (!all.get(client)?.push(range)) all.set(client, [range]);
}

/** Cuts some ids wherever a range begins or ends, and gives each part with the range that it is in, if any. */
function* cut<T>(
  all: ByClient<T>,
  { client, clock }: CharacterId,
  length: number,
): Generator<[id: CharacterId, length: number, range?: Range & T]> {
  let done = clock;
  for (const [{ from, to }, range] of partsWithin(all.get(client) ?? [], { from: clock, to: clock + length })) {
    if (from > done) yield [{ client, clock: done }, from - done];
    yield [{ client, clock: from }, to - from, range];
    done = to;
  }
  if (done < clock + length) yield [{ client, clock: done }, clock + length - done];
}

/** When each character of a replay was written, moved and deleted. */
export class TextTimeline {
  readonly #written: ByClient<{ step: ReplayStep }> = new Map();
  readonly #deleted: ByClient<{ step: ReplayStep }> = new Map();
  readonly #copies: ByClient<Copy> = new Map();
  #now = BEFORE;

  note({ beforeState, afterState, deleteSet }: Y.Transaction, undone: boolean): void {
    const step = { time: this.#now.time + 1, undone, onlySpace: true };
    this.#now = step;
    for (const [client, to] of afterState) {
      const from = beforeState.get(client) ?? 0;
      if (to > from) add(this.#written, client, { from, to, step });
    }
    for (const [client, ranges] of deleteSet.clients)
      for (const { clock, len } of ranges) add(this.#deleted, client, { from: clock, to: clock + len, step });
  }

  /** Takes a record of the update that was noted last. A client's copies come in the order of their clocks. */
  noteMoves({ passages }: MoveRecord): void {
    for (const { from, length, first } of passages.flat().filter(({ last }) => !last)) {
      for (const [id, count, { origin, lastMove }] of [...this.#sources(from, length)]) {
        const clock = first.clock + id.clock - from.clock;
        const copy = { origin, lastMove: { ...this.#now, earlier: lastMove } };
        add(this.#copies, first.client, { from: clock, to: clock + count, ...copy });
      }
    }
  }

  /** Takes an item that the update which was noted last wrote or deleted. */
  noteItem({ content }: Y.Item): void {
    if (content instanceof Y.ContentString && /\S/.test(content.str)) this.#now.onlySpace = false;
  }

  /** Call it after the last update, and before `stretchesOf`. */
  close(): void {
    for (const ranges of this.#deleted.values()) ranges.sort((a, b) => a.from - b.from);
  }

  *stretchesOf({ id: start, length, content, deleted: isDeleted }: Y.Item): Generator<Stretch> {
    if (!(content instanceof Y.ContentString)) return;
    for (const [part, partLength, deletion] of cut(this.#deleted, start, length)) {
      const deleted = deletion?.step ?? (isDeleted ? BEFORE : undefined);
      for (const [copy, copyLength, { origin: source, lastMove }] of this.#sources(part, partLength)) {
        for (const [origin, count, writing] of cut(this.#written, source, copyLength)) {
          const id = plus(copy, origin.clock - source.clock);
          const text = content.str.slice(id.clock - start.clock, id.clock - start.clock + count);
          yield { text, id, origin, written: writing?.step ?? BEFORE, lastMove, deleted };
        }
      }
    }
  }

  *#sources(start: CharacterId, length: number): Generator<[id: CharacterId, length: number, Copy]> {
    for (const [id, count, copy] of cut(this.#copies, start, length))
      yield [id, count, { origin: copy ? plus(copy.origin, id.clock - copy.from) : id, lastMove: copy?.lastMove }];
  }
}
