import { CoslateError } from '../../../shared/base/errors.js';
import type { Limits } from '../../../shared/base/limits.js';
import { LEDGER, privatePartition, SHARED } from '../../../shared/base/names.js';
import type { Subscriber } from '../contents/contents.js';
import type { Directory } from '../contents/directory.js';
import type { Document } from '../contents/document.js';
import { storedBytes } from '../contents/records.js';

/** What is about to be added to a document. */
interface Growth {
  readonly bytes: number;
  readonly items: number;
}

/** A full partition must still take the small writes that make room, such as deleting a value or a passage. */
export const HEADROOM = 1.1;
export const SMALL_WRITE_BYTES = 1024;

/** Throws unless `count` things fit a limit. `what` names them, and `remedy` says how to have fewer. */
export function assertCount(count: number, limits: Limits, limit: keyof Limits, what: string, remedy: string): void {
  if (count <= limits[limit]) return;
  throw new CoslateError(
    'too_large',
    `There may be ${limits[limit]} ${what} (${limit}). ${remedy}, or raise the limit.`,
  );
}

/** Throws unless a partition's records, with `more` bytes, fit. */
export function assertStoredQuota(directory: Directory, partition: string, limits: Limits, more = 0): void {
  const what = `bytes of binary files and other records in ${partition}, with their history`;
  const remedy = 'Delete some and then prune the history or purge the partition';
  assertCount((storedBytes(directory).get(partition) ?? 0) + more, limits, 'storedBytes', what, remedy);
}

/** Throws unless a member may have one more subscriber. It is worth retrying, since dead connections time out. */
export function assertConnectionQuota(
  subscribers: ReadonlySet<Subscriber>,
  member: string,
  { connections }: Limits,
): void {
  if (
    subscribers.size < connections ||
    [...subscribers].filter((subscriber) => subscriber.member === member).length < connections
  )
    return;
  throw new CoslateError(
    'unavailable',
    `A member may have ${connections} open connections and waits (connections). Call close() on some, or raise the limit.`,
  );
}

/** The calls that delete what can fill a partition. */
function remedyFor(partition: string): string {
  if (partition === LEDGER)
    return 'task.archive, message.delete, section.deleteVersions, document.deleteVersions, machine.deleteTransitions, machine.delete or checkpoint.delete';
  const handles =
    'value.delete, list.clear, map.clear, text.splice, document.delete with discard, memory.forget, once.delete';
  if (partition === SHARED) return `${handles} or partition.purge`;
  return partition.startsWith(privatePartition(''))
    ? `inbox.delete, conversation.replace, ${handles} or context.reset`
    : `message.delete, ${handles} or partition.purge`;
}

/** The refusal of a write that its partition has no room for. */
export class PartitionFull extends CoslateError {
  readonly partition: string;
  /** By how much it would be over each limit. */
  readonly excess: Growth;

  constructor(partition: string, limit: string, excess: Growth) {
    super(
      'too_large',
      `"${partition}" would exceed ${limit}. Make room with ${remedyFor(partition)}, or raise the limit.`,
    );
    this.partition = partition;
    this.excess = excess;
  }
}

export function assertPartitionQuota(document: Document, growth: Growth, limits: Limits, factor: number): void {
  const maxBytes = limits.partitionBytes * factor - growth.bytes;
  const excess = { bytes: document.size(maxBytes) - maxBytes, items: growth.items - limits.partitionItems * factor };
  if (excess.bytes > 0)
    throw new PartitionFull(document.name, `${limits.partitionBytes} bytes (partitionBytes)`, excess);
  if (excess.items > 0)
    throw new PartitionFull(document.name, `${limits.partitionItems} items (partitionItems)`, excess);
}
