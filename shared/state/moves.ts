import type * as Y from 'yjs';
import { z } from 'zod';
import { firstWhere, groupBy } from '../base/arrays.js';
import { parseStored } from '../base/json.js';
import type { CharacterId } from '../yjs/character-ids.js';
import { entryItems } from '../yjs/types.js';

// Yjs can only move text by deleting it and inserting new characters. So a write that moves text also records which
// new characters stand for which old ones, in an attribute of the Y.Text. A record holds ids, and never text.

const PREFIX = 'moves/';

/** Old characters, whose ids count up from `from`, and the new ones that stand for them. */
export interface Forward {
  readonly from: CharacterId;
  readonly length: number;
  readonly first: CharacterId;
  /** Given if the words were changed on the way, so that the new characters only stand for the old as a whole. */
  readonly last?: CharacterId | undefined;
}

/** What one write moved: for each passage that moved in one piece, its forwards in order. */
export interface MoveRecord {
  readonly number: number;
  readonly passages: readonly (readonly Forward[])[];
}

const count = z.int().nonnegative();
const recordSchema = z.array(z.array(z.tuple([count, count, count, count, count, count.optional(), count.optional()])));

/** Whether an attribute of a Y.Text is a record of moves, and so no part of its content. */
export const isMoveRecord = (attribute: string | null): boolean => attribute?.startsWith(PREFIX) === true;

/** The number that the text's next record will have. A compaction drops records, but never the last. */
export function nextMove(text: Y.Text): number {
  let next = 0;
  for (const attribute of entryItems(text).keys()) {
    const number = isMoveRecord(attribute) ? Number(attribute.slice(PREFIX.length)) : 0;
    if (isMoveRecord(attribute) && Number.isSafeInteger(number + 1)) next = Math.max(next, number + 1);
  }
  return next;
}

export function recordMoves(text: Y.Text, passages: MoveRecord['passages']): void {
  const idOf = (id: CharacterId | undefined): number[] => (id ? [id.client, id.clock] : []);
  const stored = passages.map((forwards) =>
    forwards.map(({ from, length, first, last }) => [...idOf(from), length, ...idOf(first), ...idOf(last)]),
  );
  text.setAttribute(PREFIX + nextMove(text), JSON.stringify(stored));
}

/** The record in an attribute's item, if it holds one. */
export function moveRecordIn({ parentSub, content }: Y.Item): MoveRecord | undefined {
  const number = Number(parentSub?.slice(PREFIX.length));
  if (!isMoveRecord(parentSub) || !Number.isSafeInteger(number)) return undefined;
  const passages = recordSchema.safeParse(parseStored(content.getContent().at(-1))).data?.map((forwards) =>
    forwards.map(([client, clock, length, firstClient, firstClock, lastClient, lastClock]) => ({
      from: { client, clock },
      length,
      first: { client: firstClient, clock: firstClock },
      last: lastClient === undefined || lastClock === undefined ? undefined : { client: lastClient, clock: lastClock },
    })),
  );
  return passages && { number, passages };
}

/** Where some deleted characters went. */
export interface Destination {
  readonly first: CharacterId;
  readonly last: CharacterId;
  /** Whether the words were changed on the way. */
  readonly changed: boolean;
  /** The record's number. */
  readonly move: number;
  /** The same object for all that moved in one piece. */
  readonly passage: object;
}

type Indexed = Forward & Pick<Destination, 'move' | 'passage'>;

/** One reading of a text's records, by the characters that they moved. */
export class Moves {
  readonly #byClient = new Map<number, Indexed[]>();

  constructor(text: Y.Text) {
    const records = [...entryItems(text).values()].flatMap((item) => (!item.deleted && moveRecordIn(item)) || []);
    const all = records.flatMap(({ number: move, passages }) =>
      passages.flatMap((passage) => passage.map((forward) => ({ ...forward, move, passage }))),
    );
    // A character moves once. Forged records that say otherwise would multiply the work of following them.
    for (const [client, forwards] of groupBy(all, ({ from }) => from.client)) {
      const once: Indexed[] = [];
      for (const forward of forwards.sort((a, b) => a.from.clock - b.from.clock)) {
        const last = once.at(-1);
        if (!last || forward.from.clock >= last.from.clock + last.length) once.push(forward);
      }
      this.#byClient.set(client, once);
    }
  }

  /** Where a client's characters from `start` and before `end` went, in order, by the records from number `since`. */
  of(client: number, start: number, end: number, since: number): Destination[] {
    const forwards = this.#byClient.get(client) ?? [];
    const found: Destination[] = [];
    for (let nth = firstWhere(forwards, ({ from, length }) => from.clock + length > start); ; nth++) {
      const forward = forwards[nth];
      if (!forward || forward.from.clock >= end) return found;
      const { from, length, first, last, move, passage } = forward;
      if (move < since) continue;
      const at = (offset: number): CharacterId => ({ client: first.client, clock: first.clock + offset });
      const [head, tail] = [Math.max(0, start - from.clock), Math.min(length, end - from.clock) - 1];
      const ends = last ? { first, last } : { first: at(head), last: at(tail) };
      found.push({ ...ends, changed: last !== undefined, move, passage });
    }
  }
}
