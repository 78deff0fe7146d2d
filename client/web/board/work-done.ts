import type { HistoryEntry, Replica, TaskInfo } from '../../index.js';

/** What happened to one linked document between a task's first taking and its result. */
export interface WorkDone {
  readonly path: string;
  /** The text when the result was given, and that text without the workers' edits. */
  readonly before: string;
  readonly after: string;
  /** The workers' changes that are not edits, such as suggestions and uploads. */
  readonly besides: readonly HistoryEntry[];
  /** The other members who edited it meanwhile. */
  readonly others: readonly string[];
}

/** A stretch of the text, which the workers may have `added` or `removed`. */
interface Piece {
  text: string;
  readonly change?: 'added' | 'removed';
}

/** Makes a piece begin at an index of the text as it stands, and gives that piece's place. */
function cutAt(pieces: Piece[], index: number): number {
  let left = index;
  for (const [at, piece] of pieces.entries()) {
    if (piece.change === 'removed') continue;
    if (left === 0) return at;
    if (left < piece.text.length) {
      pieces.splice(at + 1, 0, { ...piece, text: piece.text.slice(left) });
      piece.text = piece.text.slice(0, left);
      return at + 1;
    }
    left -= piece.text.length;
  }
  return pieces.length;
}

/** Replays edits, and marks only those of the workers. A plain comparison would credit them with everyone's. */
function replay(start: string, entries: readonly HistoryEntry[], workers: ReadonlySet<string>): Piece[] {
  const pieces: Piece[] = start ? [{ text: start }] : [];
  for (const entry of entries) {
    const theirs = workers.has(entry.author);
    for (const { index, before, after } of entry.kind === 'text' ? entry.edits.toReversed() : []) {
      const from = cutAt(pieces, index);
      const gone = pieces.splice(from, cutAt(pieces, index + before.length) - from);
      const kept = gone.flatMap(({ text, change }): Piece[] =>
        change === 'removed' || (theirs && !change) ? [{ text, change: 'removed' }] : [],
      );
      const [last, change] = [pieces[from - 1], theirs ? ('added' as const) : undefined];
      if (kept.length === 0 && last && last.change === change) last.text += after;
      else pieces.splice(from, 0, ...kept, ...(after ? [{ text: after, ...(change && { change }) }] : []));
    }
  }
  return pieces;
}

export async function workDone(me: Replica, task: TaskInfo, path: string, signal: AbortSignal): Promise<WorkDone> {
  const { finishedAt: until = me.revision, takenAt: since = until, moves, worker = '' } = task;
  const workers = new Set([worker, ...moves.flatMap(({ event, by }) => (event === 'take' ? by : []))]);
  const { documents } = me.shared;
  const entry = documents.entry(path) ?? documents.entries({ deleted: true }).findLast((one) => one.path === path);
  const entries: HistoryEntry[] = [];
  if (entry) for await (const one of me.history({ document: entry.id, since, until, signal })) entries.push(one);
  const start =
    entry && !entry.binary ? (await me.call('text.get', { name: entry.id, at: since }, { signal })).text : '';
  const pieces = replay(start, entries, workers);
  const without = (change: Piece['change']): string =>
    pieces.map((one) => (one.change === change ? '' : one.text)).join('');
  const editors = entries.flatMap(({ kind, author }) => (kind === 'text' && !workers.has(author) ? author : []));
  return {
    path,
    before: without('added'),
    after: without('removed'),
    besides: entries.filter(({ kind, author }) => kind !== 'text' && workers.has(author)),
    others: [...new Set(editors)],
  };
}
