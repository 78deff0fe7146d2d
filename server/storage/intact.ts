import { CoslateError } from '../../shared/base/errors.js';
import type { Log } from './store.js';

interface Read {
  /** The log's head when the reading began. */
  readonly revision: number;
  /** The log's start then, if what lay before `revision` was read. */
  readonly start?: number | undefined;
  readonly streams: readonly string[];
}

/** An erasure or a prune deletes part of a log, perhaps before that part was read. Call it after a long reading. */
export async function assertIntact(log: Log, { revision, start, streams }: Read, what: string): Promise<void> {
  const later = await log.commits(revision, Number.MAX_SAFE_INTEGER, []);
  const now = await log.start();
  if (now > revision || now !== (start ?? now))
    throw new CoslateError('unavailable', `The history was pruned while the ${what} was taken. Try again.`);
  if (later.some(({ erases }) => erases.some((name) => streams.includes(name))))
    throw new CoslateError('unavailable', `A partition was erased while the ${what} was taken. Try again.`);
}
