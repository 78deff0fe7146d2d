import { z } from 'zod';
import { partitionSchema } from '../../shared/protocol/names.js';
import { conforming, damagedSnapshot, HISTORY_FILE, parseJson } from '../storage/snapshot/manifest.js';
import type { Commit, FullState, Log } from '../storage/store.js';
import { DIRECTORY } from '../workspace/directory.js';
import { encodeRows, isPublic, keptRows, parseRows } from './directory.js';

/** A log without gaps, and the full states that stand for what came before it. */
export interface History {
  readonly commits: readonly Commit[];
  readonly states: readonly FullState[];
}

const streamSchema = z.union([z.literal(DIRECTORY), partitionSchema]);
const base64Schema = z.string().transform((text): Uint8Array => Buffer.from(text, 'base64'));
const revision = z.int().positive();

const lineSchema = z.discriminatedUnion('type', [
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

/** The text of the history file: the log up to a revision, for these partitions and for public ones. */
export async function captureHistory(
  log: Log,
  head: number,
  partitions: readonly string[],
  withPrivate: boolean,
): Promise<Uint8Array> {
  const visible = (stream: string): boolean => withPrivate || stream === DIRECTORY || isPublic(stream);
  const kept = ({ stream, bytes }: Commit['entries'][number]): { stream: string; bytes: string }[] => {
    const rows = stream === DIRECTORY ? keptRows(bytes, withPrivate) : undefined;
    if (!visible(stream) || rows?.length === 0) return [];
    return [{ stream, bytes: Buffer.from(rows ? encodeRows(rows) : bytes).toString('base64') }];
  };

  const commits = await log.commits(0, head);
  const first = commits[0]?.revision ?? head;
  const lines: object[] = [];
  for (const stream of first > 1 ? [DIRECTORY, ...partitions] : []) {
    const { state } = await log.stream(stream, first);
    if (state) lines.push(...kept(state).map((part) => ({ type: 'state', revision: state.revision, ...part })));
  }
  for (const { revision, id, time, operation, ...commit } of commits) {
    const entries = commit.entries.flatMap(kept);
    const erases = commit.erases.filter(visible);
    // A commit with nothing to show is left out whole, since even its time and operation tell something.
    if (entries.length > 0) lines.push({ type: 'commit', revision, id, time, operation, erases, entries });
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
export function parseHistory(bytes: Uint8Array, head: number): History {
  const commits: Commit[] = [];
  const states: FullState[] = [];
  let number = 0;
  const fillTo = (last: number, time: number): void => {
    const base = states.reduce((latest, state) => Math.max(latest, state.revision), 0);
    let next = commits.length > 0 ? (commits.at(-1)?.revision ?? 0) + 1 : Math.max(base, 1);
    while (next <= last) commits.push(emptyCommit(next++, commits.at(-1)?.time ?? time));
  };
  for (const text of linesOf(bytes)) {
    const where = `line ${++number} of ${HISTORY_FILE}`;
    const line = conforming(lineSchema, parseJson(text, where), where);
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
  return { commits, states };
}

/** Reads a history as the store would. */
export function asLog({ commits, states }: History): Pick<Log, 'stream'> {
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
