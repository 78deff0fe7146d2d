import { z } from 'zod';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import { partitionSchema } from '../../shared/protocol/names.js';
import { conforming, damagedSnapshot, HISTORY_FILE, parseJson } from '../storage/snapshot/manifest.js';
import type { Commit, FullState, Log } from '../storage/store.js';
import { assertCount } from '../workspace/capacity.js';
import { DIRECTORY, encodeRows } from '../workspace/directory.js';
import type { Capture } from './capture.js';
import { isPublic, keptRows, parseRows } from './directory.js';

/** A log with no gap after `start`, and the full states that stand for what was pruned. */
export interface History {
  readonly start: number;
  readonly commits: readonly Commit[];
  readonly states: readonly FullState[];
}

const streamSchema = z.union([z.literal(DIRECTORY), partitionSchema]);
const base64Schema = z.string().transform((text): Uint8Array => Buffer.from(text, 'base64'));
const revision = z.int().positive();

const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('start'), revision: z.int().nonnegative() }),
  z.object({ type: z.literal('state'), revision, stream: streamSchema, bytes: base64Schema }),
  z.object({
    type: z.literal('commit'),
    revision,
    id: z.string(),
    time: z.int().nonnegative(),
    operation: z.string().nullable(),
    erases: z.array(partitionSchema),
    entries: z.array(z.object({ stream: streamSchema, bytes: base64Schema })),
  }),
]);

/** The history file that leads up to a capture. It reads only the store, so it runs outside the loop. */
export async function captureHistory(log: Log, { about, partitions, checkpoints }: Capture): Promise<Uint8Array> {
  const { private: withPrivate, revision: head } = about;
  const visible = (stream: string): boolean => withPrivate || stream === DIRECTORY || isPublic(stream);
  const kept = ({ stream, bytes }: Commit['entries'][number]): { stream: string; bytes: string }[] => {
    const rows = stream === DIRECTORY ? keptRows(bytes, withPrivate) : undefined;
    if (!visible(stream) || rows?.length === 0) return [];
    return [{ stream, bytes: Buffer.from(rows ? encodeRows(rows) : bytes).toString('base64') }];
  };

  const start = await log.start();
  const pinned = new Set([start, ...checkpoints]);
  const lines: object[] = [{ type: 'start', revision: start }];
  for (const stream of [DIRECTORY, ...partitions.keys()]) {
    const written = new Set<number>();
    for (const revision of [...pinned].filter((at) => at <= start)) {
      const { state } = await log.stream(stream, revision);
      if (!state || written.has(state.revision)) continue;
      written.add(state.revision);
      lines.push(...kept(state).map((part) => ({ type: 'state', revision: state.revision, ...part })));
    }
  }
  for (const { revision, id, time, ...commit } of await log.commits(0, head)) {
    const entries = commit.entries.flatMap(kept);
    // Even the time and operation of a commit with nothing to show tell something. A checkpoint needs its id, though.
    if (entries.length === 0 && !pinned.has(revision)) continue;
    const operation = entries.length > 0 ? commit.operation : null;
    lines.push({ type: 'commit', revision, id, time, operation, erases: commit.erases.filter(visible), entries });
  }
  if (start > head || (await log.start()) !== start) {
    throw new CoslateError('unavailable', 'The history was pruned while the snapshot was taken. Try again.');
  }
  return Buffer.concat(lines.map((line) => Buffer.from(`${JSON.stringify(line)}\n`)));
}

function* linesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(0x0a, start) + 1 || bytes.length;
    yield bytes.subarray(start, end);
    start = end;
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

/** Reads the history file, and fills the log up to `head` with an empty commit for each one that was left out. */
export function parseHistory(bytes: Uint8Array, head: number, limits: Limits): History {
  const commits: Commit[] = [];
  const states: FullState[] = [];
  let number = 0;
  let start = 0;
  const fillTo = (last: number, time: number): void => {
    let next = Math.max((commits.at(-1)?.revision ?? 0) + 1, start);
    // A few bytes can name any revision.
    const what = "commits in a snapshot's history";
    assertCount(last + 1 - Math.max(start, 1), limits, 'snapshotCommits', what, 'Prune the history, leave it out');
    while (next <= last) commits.push(emptyCommit(next++, commits.at(-1)?.time ?? time));
  };
  for (const text of linesOf(bytes)) {
    const where = `line ${++number} of ${HISTORY_FILE}`;
    const line = conforming(lineSchema, parseJson(text, where), where);
    if (line.type === 'start') {
      if (number > 1 || line.revision > head) throw damagedSnapshot(`${where} is out of order`);
      start = line.revision;
      continue;
    }
    const parts = line.type === 'state' ? [line] : line.entries;
    for (const part of parts) if (part.stream === DIRECTORY) parseRows(part.bytes, where);
    const repeats = new Set(parts.map(({ stream }) => stream)).size < parts.length;
    if (repeats || line.revision > head || line.revision <= (commits.at(-1)?.revision ?? 0)) {
      throw damagedSnapshot(`${where} is out of order`);
    }
    if (line.type === 'state') {
      states.push({ stream: line.stream, revision: line.revision, bytes: line.bytes, debt: 0 });
    } else {
      fillTo(line.revision - 1, line.time);
      commits.push(line);
    }
  }
  fillTo(head, 0);
  return { start, commits, states };
}

/** Reads a history as the store would. */
export function asLog({ commits, states }: Omit<History, 'start'>): Pick<Log, 'stream'> {
  return {
    async stream(stream, upTo) {
      const erased = commits.findLast(({ erases }) => erases.includes(stream))?.revision ?? 0;
      const state = states
        .filter((found) => found.stream === stream && found.revision >= erased && found.revision <= upTo)
        .sort((a, b) => a.revision - b.revision)
        .at(-1);
      const entries = commits
        .filter(({ revision }) => revision >= erased && revision > (state?.revision ?? 0) && revision <= upTo)
        .flatMap(({ revision, entries }) =>
          entries.flatMap((entry) => (entry.stream === stream ? { revision, bytes: entry.bytes } : [])),
        );
      return { state, entries };
    },
  };
}
