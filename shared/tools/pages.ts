import { CoslateError } from '../base/errors.js';
import { fingerprint } from '../base/ids.js';
import { beginningOf, sizeOf } from './budget.js';
import { badCall, type Reply } from './tool.js';

export interface Row {
  /** What `Load` needs to begin with this row. */
  readonly position: string;
  readonly item: Reply;
}

interface Window {
  /** Small facts that every page repeats, the revision among them. */
  readonly head: Reply;
  readonly rows: readonly Row[];
  /** Positions are indexes, which name another row once an earlier one is removed. */
  readonly shifting?: boolean;
}

/** Gives the rows from a position on: at least `count`, unless there are no more. */
export type Load = (position: string | undefined, count: number) => Promise<Window>;

const MAX_ROWS = 200;
const PIECE = 'This item is too long for one reply. Join the "piece" of each page to get its JSON.';

export const badCursor = (): CoslateError =>
  badCall('That cursor is not from this reading. Pass "cursor" exactly as it was given, with the same other fields.');

const changed = (): CoslateError =>
  new CoslateError('changed', 'This has changed since the page before. Read it again without a cursor.');

/** A `Load` for rows that are all at hand, each with a position that stays its own. */
export function windowOf(head: Reply, rows: readonly Row[]): Load {
  return async (position) => {
    const first = position === undefined ? 0 : rows.findIndex((row) => row.position === position);
    if (first < 0) throw changed();
    return { head, rows: rows.slice(first) };
  };
}

/** As many rows as fit in a reply. A row that fits in none is given in pieces, so paging returns everything. */
export async function pageOf(load: Load, cursor: string | undefined, replyBytes: number): Promise<Reply> {
  const parsed = cursor === undefined ? [] : /^(\d{1,15})\.(\d{1,9})\.([1-9]\d{0,2})\.(\w+)\.(.*)$/s.exec(cursor);
  if (!parsed) throw badCursor();
  const [, began, offset = '0', wanted = MAX_ROWS, print, position] = parsed;
  const [start, count] = [Number(offset), Math.min(Number(wanted), MAX_ROWS)];
  const { rows, shifting, ...window } = await load(position, count + 1);
  // A program may rewrite or approve with the last revision that it saw, so that is the first page's.
  const head = began === undefined ? window.head : { ...window.head, revision: Number(began) };
  const printOf = (row: Row | undefined): string => fingerprint(JSON.stringify(row?.item ?? null), 6);
  if (print !== undefined && (start > 0 || shifting) && print !== printOf(rows[0])) throw changed();

  // The next page asks for about as many rows as this one could use.
  const cursorAt = (row: Row | undefined, from: number, shown: number): string | undefined =>
    row &&
    `${head.revision}.${from}.${Math.min(2 * shown, MAX_ROWS)}.${from > 0 || shifting ? printOf(row) : 0}.${row.position}`;
  const cursorBytes = (row: Row | undefined): number => sizeOf(row?.position ?? '') + 56;

  let used = sizeOf({ ...head, items: [] });
  let shown = 0;
  for (const [index, { item }] of start > 0 ? [] : rows.slice(0, count).entries()) {
    used += sizeOf(item) + 1;
    if (used + cursorBytes(rows[index + 1]) > replyBytes) break;
    shown++;
  }
  const [first, second] = rows;
  if (shown > 0 || !first)
    return { ...head, items: rows.slice(0, shown).map(({ item }) => item), cursor: cursorAt(rows[shown], 0, shown) };

  const json = JSON.stringify(first.item);
  const room = replyBytes - sizeOf({ ...head, note: PIECE, piece: '', lastPiece: false });
  const piece = beginningOf(json.slice(start), room - Math.max(cursorBytes(first), cursorBytes(second)));
  const lastPiece = start + piece.length >= json.length;
  const next = lastPiece ? cursorAt(second, 0, 1) : cursorAt(first, start + piece.length, 1);
  return { ...head, note: PIECE, piece, lastPiece, cursor: next };
}
