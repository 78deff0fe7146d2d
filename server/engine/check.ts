import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { everyRecord, isBlob, readBlob } from '../storage/records.js';
import type { Log, Store, StoredStream } from '../storage/store.js';
import { DIRECTORY, Directory } from './contents/directory.js';
import { Document } from './contents/document.js';
import { storedBytes } from './contents/records.js';

const COMMITS_PER_STEP = 1000;

interface Damage {
  /** A partition, `@directory`, or `log` for the list of commits. */
  readonly part: string;
  /** Whether the workspace's present state is affected, rather than only its past. */
  readonly present: boolean;
  readonly cause: string;
}

export interface Verdict {
  readonly workspace: string;
  readonly revision: number;
  readonly damage: readonly Damage[];
}

/** The operator may read everything, so this gives the cause that is kept from members. */
function causeOf(error: unknown): string {
  if (error instanceof CoslateError && error.code !== 'damaged') throw error;
  return messageOf(error instanceof CoslateError ? (error.cause ?? error) : error);
}

/** Reads the list of commits in steps, without their entries. */
async function walk(log: Log): Promise<void> {
  const { revision } = log.workspace.head;
  for (let after = await log.start(); after < revision; after += COMMITS_PER_STEP)
    await log.commits(after, Math.min(after + COMMITS_PER_STEP, revision), []);
}

async function damageIn(log: Log): Promise<Damage[]> {
  const found: Damage[] = [];
  const attempt = <T>(part: string, present: boolean, work: () => Promise<T>): Promise<T | undefined> =>
    work().catch((error) => void found.push({ part, present, cause: causeOf(error) }));

  /** Builds the stream's present, then reads back from each full state to the one before, and so reads every row. */
  async function verify<T>(stream: string, build: (stored: StoredStream) => T): Promise<T | undefined> {
    const present = await attempt(stream, true, async () => {
      const stored = await log.stream(stream, log.workspace.head.revision);
      return { state: stored.state, built: build(stored) };
    });
    await attempt(stream, false, async () => {
      const start = await log.start();
      for (let state = present?.state; state; ) {
        const { revision, backlog } = state;
        // The entry at a state's own revision belongs to neither stretch.
        await log.commits(revision - 1, revision, [stream]);
        const earlier = await log.stream(stream, revision - 1).catch((error) => {
          // Between the states that a prune keeps there is nothing to read.
          if (revision <= start && backlog === 0 && causeOf(error).endsWith('is missing')) return undefined;
          throw error;
        });
        state = earlier?.state;
      }
    });
    return present?.built;
  }

  const directory = await verify(DIRECTORY, (stored) => new Directory(stored));
  for (const [name] of directory?.partitions.entries() ?? [])
    await verify(name, (stored) => new Document(name, stored).doc.destroy());
  const read = new Set<string>();
  for (const [stream] of directory ? storedBytes(directory).entries() : []) {
    await attempt(stream, true, async () => {
      for await (const { content } of everyRecord(log, { stream })) {
        if (!isBlob(content) || read.has(content.hash)) continue;
        read.add(content.hash);
        for await (const _ of readBlob(log, content));
      }
    });
  }
  await attempt('log', false, () => walk(log));
  return found;
}

/** Reads all that a store holds of each workspace, and builds its present state. It writes nothing. */
export async function* checkStore(store: Store, only: readonly string[] = []): AsyncGenerator<Verdict> {
  const rows = await store.list();
  const unknown = only.find((name) => !rows.some((row) => row.name === name));
  if (unknown !== undefined) throw new CoslateError('not_found', `There is no workspace ${JSON.stringify(unknown)}.`);
  for (const { name, head } of rows) {
    if (only.length > 0 && !only.includes(name)) continue;
    try {
      const log = await store.open(name);
      if (log) yield { workspace: name, revision: log.workspace.head.revision, damage: await damageIn(log) };
    } catch (error) {
      // A running node has deleted it meanwhile.
      if (error instanceof CoslateError && error.code === 'not_found') continue;
      const damage = [{ part: 'log', present: true, cause: causeOf(error) }];
      yield { workspace: name, revision: head.revision, damage };
    }
  }
}
