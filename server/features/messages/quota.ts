import { CoslateError } from '../../../shared/base/errors.js';
import { LEDGER, privatePartition } from '../../../shared/base/names.js';
import type { Work } from '../../../shared/base/slices.js';
import { MessageIndex } from '../../../shared/features/messages/message-index.js';
import type { Context } from '../../dispatch/context.js';

/** The shares of `partitionBytes` that messages may take, so that they never crowd out other content. */
const SHARE_OF_ONE = 1 / 4;
const SHARE_OF_ALL = 3 / 4;
/** Once messages take this share, those who have sent much must leave the rest to those who have not. */
const CROWDED = 1 / 2;
const SHARE_OF_ONE_WHEN_CROWDED = 1 / 64;

/** A member's copies of what it sent may take the first share, or the second once all messages there take theirs. */
const SHARE_OF_OWN = 1 / 2;
const SHARE_OF_OWN_WHEN_CROWDED = 1 / 8;

const describeShare = (bytes: number) => `${Math.floor(bytes)} bytes, their share of a partition (partitionBytes)`;

function assertOwnCopyFits(own: number, all: number, partitionBytes: number): void {
  const share = partitionBytes * (all > partitionBytes * SHARE_OF_ALL ? SHARE_OF_OWN_WHEN_CROWDED : SHARE_OF_OWN);
  if (own <= share) return;
  throw new CoslateError(
    'too_large',
    `Your own copies of the messages that you sent may take ${describeShare(share)}. Delete old ones with inbox.delete, or raise the limit.`,
  );
}

/** Throws unless the caller may put a message of this size into a partition. */
export function* checkQuota(context: Context, partition: string, bytes: number): Work {
  const sender = context.caller.name;
  const { messageBytes, partitionBytes } = context.workspace.environment.limits;
  const index = yield* MessageIndex.loading(context.privileged(partition));
  const reader = /^private\/(.+)$/.exec(partition)?.[1];
  const held = index.bytes(sender);
  const total = index.bytes() + bytes;
  if (partition === privatePartition(sender)) {
    if (held > 0) assertOwnCopyFits(held + bytes, total, partitionBytes);
    return;
  }
  const received = total - (reader ? index.bytes(reader) : 0);
  const share = partitionBytes * (received > partitionBytes * CROWDED ? SHARE_OF_ONE_WHEN_CROWDED : SHARE_OF_ONE);

  const audience = `messages to ${partition === LEDGER ? 'everyone' : `"${reader ?? partition}"`}`;
  const remedy = `Delete old ones with message.delete${reader ? `, or have "${reader}" call inbox.delete` : ''}`;
  const refusal = (whose: string, most: string): CoslateError =>
    new CoslateError('too_large', `${whose} ${audience} may take ${most}. ${remedy}, or raise the limit.`);
  if (held + bytes > messageBytes) throw refusal('Your', `${messageBytes} bytes (messageBytes)`);
  if (held > 0 && held + bytes > share) throw refusal('Your', describeShare(share));
  if (total > partitionBytes * SHARE_OF_ALL) throw refusal('All', describeShare(partitionBytes * SHARE_OF_ALL));
}
