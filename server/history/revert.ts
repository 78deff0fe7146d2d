import { pastSource } from '../../shared/history/view.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { Partition } from '../../shared/state/partition.js';
import { settleArticle } from '../operations/article.js';
import type { Context } from '../operations/context.js';
import type { Later } from '../operations/later.js';
import { Document } from '../workspace/document.js';
import { decodeEntry } from '../workspace/entry.js';
import type { Workspace } from '../workspace/workspace.js';
import { rewindMachines } from './machines.js';
import { type Past, withPast } from './past.js';
import { withPen } from './pen.js';
import { assertInCharge, partitionsToRewind } from './permission.js';
import { rewind } from './rewind.js';
import { type Rewinding, recordRewinding, rewindingsOf } from './rewindings.js';
import { Undo } from './undo.js';

/** Replays the log since a revision, noting a member's updates. Gives nothing if the member made none. */
async function replay(
  past: Past,
  { partition, member }: Parsed<'history.revert'>,
  since: number,
  earlier: readonly Rewinding[],
): Promise<Undo | undefined> {
  // One that is wholly in the range is undone along with the member's changes. Any other stands, so what it undid is left alone.
  const isUndone = (one: Rewinding): boolean =>
    one.member === undefined ? one.by === member : one.member === member && one.since >= since;
  const undone = new Set(earlier.filter(isUndone).map(({ revision }) => revision));
  const standing = earlier.filter((one) => !isUndone(one) && (one.member ?? member) === member);
  const undo = new Undo(new Document(partition, await past.log.stream(partition, since)).doc);
  let wrote = false;
  for await (const { revision, entries } of past.commits(since, past.head.revision)) {
    const entry = entries.find(({ stream }) => stream === partition);
    const covered = standing.some((one) => revision > one.since && revision <= one.upTo);
    for (const { author, bytes } of entry ? decodeEntry(entry.bytes) : []) {
      const theirs = !covered && (author === member || undone.has(revision));
      wrote ||= theirs;
      undo.apply(bytes, theirs);
    }
  }
  return wrote ? undo : undefined;
}

export function revert(first: Context<Workspace>, input: Parsed<'history.revert'>): Later<Result<'history.revert'>> {
  const { member, partition } = input;
  const partitions = partitionsToRewind(first, partition, 'revert changes to');
  const authors = first.directory.authors(partition);
  if (!first.directory.members.get(member) && ![...authors.entries()].some(([, author]) => author.member === member))
    throw new CoslateError('not_found', `There is no member ${quote(member)}, now or among those who wrote here.`);
  const earlier = rewindingsOf(first, partition);

  return withPast(first, partitions, async (past) => {
    const since = await past.resolve(input.since);
    await past.assertWholeSince(since.revision);
    past.assertNotPurged(partition, since.revision);
    const undo = await replay(past, input, since.revision, earlier);
    const ledger = partition === SHARED ? past.source(await past.contents(since), LEDGER) : undefined;
    return (context) => {
      if (rewindingsOf(context, partition).length !== earlier.length) return revert(context, input);
      assertInCharge(context, partition, 'revert changes to');
      const present = context.source(partition);
      const model = undo && pastSource(partition, undo.finish(present.doc), present.authorOf, present.host);
      const changed = model ? withPen(context, partition, (pen) => rewind(pen, model, { counterAuthor: member })) : [];
      if (model) recordRewinding(context, partition, { member, since: since.revision, upTo: past.head.revision });
      if (!ledger) return { changed, machines: [] };
      // A move that another member has moved on from stays.
      const machines = rewindMachines(
        context,
        new Partition(ledger),
        '@revert',
        (moves) => moves[moves.findLastIndex(({ author }) => author !== member) + 1],
      );
      settleArticle(context.workspace);
      return { changed, machines };
    };
  });
}
