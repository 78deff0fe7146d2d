import { z } from 'zod';
import type { Work } from '../../base/slices.js';
import { printQuotation, type Quotation, quoted } from '../prompt/quotation.js';
import type { Message } from '../prompt/shapes.js';
import { hashOf, messagesOf, type TurnIndex } from './turns.js';

export const MARK_LENGTH = 8;
/** The marks of this many turns fit in a stored value beside their summary. The next compaction takes the rest. */
const MOST_TURNS = 20_000;

/** How many of the latest turns a compaction leaves as they are, unless it is told otherwise. */
export const keepSchema = z.int().min(0).default(4);

/**
 * An entry of a thread that is no message, so readers that know only messages skip it. `covers` has a mark for the summary
 * before it and one for each turn that it stands for. Marks are hashes, since a turn that another replica appends may land
 * among those turns and shift their positions, and a restore gives them new Yjs ids.
 */
export const summarySchema = z.strictObject({
  summary: z.string().regex(/\S/, 'a summary needs some text'),
  covers: z.string().regex(/^[\w-]{16,}$/, 'pass on what "conversation.older" gave'),
});
export type Summary = z.output<typeof summarySchema>;

/** A short hash, by which a turn or an entry is known again wherever it has moved. */
export const markOf = (value: unknown): string => hashOf(value).slice(0, MARK_LENGTH);

/** A summary retells what others wrote, so it is quoted. */
export const quoteSummary = (summary: string): Quotation => quoted('summary of the earlier conversation', [], summary);

/** The message that stands for the summarised turns, if there are any. */
export const summaryMessages = ({ summary }: TurnIndex): Message[] =>
  summary === undefined ? [] : [{ role: 'user', content: printQuotation(quoteSummary(summary)) }];

/** The positions of the turns that prompts show and that wait for no result. */
function* candidates({ turns, silent, waiting }: TurnIndex): Generator<number> {
  for (const position of turns.keys()) if (!silent.has(position) && !waiting.has(position)) yield position;
}

/** What to summarise: the summary so far, and all turns but the last few and the last request. */
export function* olderTurns(
  index: TurnIndex,
  keep: number,
): Work<{ messages: Message[]; turns: number; covers: string }> {
  const all = [...candidates(index)];
  const older = all
    .slice(0, Math.min(Math.max(0, all.length - keep), MOST_TURNS))
    .flatMap((position) => (keep > 0 && position === index.request ? [] : (index.turns[position] ?? [])));
  let covers = markOf(index.summary ?? '');
  for (const turn of older) {
    covers += markOf(messagesOf(turn));
    yield;
  }
  return { messages: [...summaryMessages(index), ...older.flatMap(messagesOf)], turns: older.length, covers };
}

/** The positions that a summary stands for. Nothing if one of its turns is gone, or another summary came first. */
export function* coveredBy(index: TurnIndex, covers: string): Work<number[] | undefined> {
  if (!covers.startsWith(markOf(index.summary ?? ''))) return undefined;
  const positions: number[] = [];
  for (const position of candidates(index)) {
    const turn = index.turns[position];
    if (turn && covers.startsWith(markOf(messagesOf(turn)), MARK_LENGTH * (positions.length + 1)))
      positions.push(position);
    if (MARK_LENGTH * (positions.length + 1) === covers.length) return positions;
    yield;
  }
  return undefined;
}

/** Puts a summary in place of its turns, unless it no longer fits the thread. */
export function* applySummary(index: TurnIndex, { summary, covers }: Summary): Work {
  const positions = yield* coveredBy(index, covers);
  if (!positions) return;
  index.summary = summary;
  for (const position of positions) {
    index.summarised.add(position);
    index.silent.add(position);
    if (position === index.request) index.request = -1;
  }
}
