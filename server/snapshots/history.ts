import { CoslateError } from '../../shared/base/errors.js';
import type { Work } from '../../shared/base/slices.js';
import { assertCount } from '../engine/admission/quota.js';
import { DIRECTORY } from '../engine/contents/directory.js';
import { damagedSnapshot, HISTORY_FILE } from '../storage/snapshot/files.js';
import type { SourceFile } from '../storage/snapshot/source.js';
import type { Commit, Log } from '../storage/store.js';
import { encodingRows, isPublic, keptRows } from './directory.js';
import { type HistoryLine, lineSchema, printLine } from './history-line.js';
import type { SnapshotJob } from './job.js';
import { readLines } from './json-lines.js';

/** The log is read and written this much at a time. */
export const STEP = { commits: 256, bytes: 1024 * 1024 };
/** A few bytes can name any revision, and each commit that a history leaves out is stored as an empty one. */
const LEFT_OUT = { atFirst: 10_000_000, perLine: 100 };

interface Wanted {
  readonly revision: number;
  readonly private: boolean;
  /** Where the log starts. */
  readonly start: number;
  readonly partitions: readonly string[];
  /** The revisions that checkpoints name. */
  readonly checkpoints: readonly number[];
}

/** The commits up to `head`: before the start those that a prune has kept, and from there on all. */
async function* commitsOf(log: Log, start: number, head: number, job: SnapshotJob): AsyncGenerator<Commit> {
  let after = Math.max(start - 1, 0);
  job.begin('history', head - after);
  yield* await log.commits(0, after, []);
  for (let count = 1; after < head; ) {
    const upTo = Math.min(after + count, head);
    const commits = await log.commits(after, upTo);
    yield* commits;
    await job.advance(upTo - after);
    after = upTo;
    // The next commits are likely to be about as large as these.
    const bytes = commits.flatMap(({ entries }) => entries).reduce((sum, entry) => sum + entry.bytes.length, 1);
    count = Math.min(STEP.commits, 2 * count, Math.ceil((count * STEP.bytes) / bytes));
  }
}

/** The text of the history file that leads up to a revision, in runs of pieces. */
export async function* historyText(log: Log, wanted: Wanted, job: SnapshotJob): AsyncGenerator<Iterable<string>> {
  const { private: withPrivate, revision: head, start, partitions, checkpoints } = wanted;
  const visible = (stream: string): boolean => withPrivate || stream === DIRECTORY || isPublic(stream);
  function* kept(entries: Commit['entries']): Work<Commit['entries'][number][]> {
    const shown = [];
    for (const { stream, bytes } of entries) {
      const rows = stream === DIRECTORY ? yield* keptRows(bytes, withPrivate) : undefined;
      if (visible(stream) && rows?.length !== 0)
        shown.push({ stream, bytes: rows ? yield* encodingRows(rows) : bytes });
    }
    return shown;
  }

  const pinned = new Set([start, ...checkpoints]);
  yield printLine({ type: 'start', revision: start });
  for (const stream of [DIRECTORY, ...partitions]) {
    const written = new Set<number>();
    for (const revision of [...pinned].filter((at) => at <= start)) {
      const { state } = await log.stream(stream, revision);
      await job.advance();
      if (!state || written.has(state.revision)) continue;
      written.add(state.revision);
      for (const part of await job.run(kept([state])))
        yield printLine({ type: 'state', revision: state.revision, ...part });
    }
  }
  for await (const { revision, id, time, ...commit } of commitsOf(log, start, head, job)) {
    const entries = await job.run(kept(commit.entries));
    // Even the time and operation of a commit with nothing to show tell something. A checkpoint needs its id, though.
    if (entries.length === 0 && !pinned.has(revision)) continue;
    const operation = entries.length > 0 ? commit.operation : null;
    yield printLine({ type: 'commit', revision, id, time, operation, erases: commit.erases.filter(visible), entries });
  }
}

/** A commit that only keeps a revision's place in the log. */
export const emptyCommit = (revision: number, time: number): Commit => ({
  revision,
  id: '',
  time,
  operation: null,
  erases: [],
  entries: [],
});

/** Reads a history file that leads up to `head`, and checks each line's form and place. */
export async function* readHistory(file: SourceFile, head: number, job: SnapshotJob): AsyncGenerator<HistoryLine> {
  let [number, start, last] = [0, 0, 0];
  for await (const { line, where, size } of readLines(file, HISTORY_FILE, lineSchema, job)) {
    number++;
    const streams = line.type === 'commit' ? line.entries.map(({ stream }) => stream) : [];
    const misplaced = line.type === 'start' ? number > 1 : line.revision <= last;
    if (misplaced || line.revision > head || new Set(streams).size < streams.length)
      throw damagedSnapshot(`${where} is out of order`);
    if (line.type === 'start') start = line.revision;
    if (line.type === 'commit') last = line.revision;
    yield line;
    await job.advance(size);
  }
  const span = head + 1 - Math.max(start, 1);
  const what = "commits in a snapshot's history";
  assertCount(span, job.environment.limits, 'snapshotCommits', what, 'Shorten it with history.prune, leave it out');
  if (span > LEFT_OUT.atFirst + LEFT_OUT.perLine * number) {
    throw new CoslateError(
      'too_large',
      `${HISTORY_FILE} leaves out almost all of its ${span} commits (snapshotCommits). Shorten the history with history.prune, or leave it out.`,
    );
  }
}
