import { MESSAGES } from '../../shared/context/mailbox.js';
import { pastSource } from '../../shared/history/view.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { Partition } from '../../shared/state/partition.js';
import { versionsName } from '../../shared/workflow/article/layout.js';
import { FAILURES } from '../../shared/workflow/article/work.js';
import { settleArticle } from '../operations/article.js';
import { voidClaims } from '../operations/claims.js';
import type { Context } from '../operations/context.js';
import type { Later } from '../operations/later.js';
import { Document } from '../workspace/document.js';
import { decodeEntry } from '../workspace/entry.js';
import type { Workspace } from '../workspace/workspace.js';
import { assertInCharge } from './charge.js';
import { rewindMachines } from './machines.js';
import { type Past, withPast } from './past.js';
import { withPen } from './pen.js';
import { rewind } from './rewind.js';
import { type Rewinding, rewindings } from './rewindings.js';
import { Undo } from './undo.js';

const rewindingsOf = ({ directory }: Context, partition: string): Rewinding[] =>
  [...rewindings(directory, partition).entries()].map(([, one]) => one);

function record(context: Context, partition: string, what: Omit<Rewinding, 'revision' | 'by'>): void {
  const revision = context.workspace.contents.nextRevision;
  rewindings(context.directory, partition).set(`${revision}`, { ...what, revision, by: context.caller.name });
}

/** Machines belong with `shared`, so going back there reads the ledger too. */
function partitionsFor(context: Context, partition: string, verb: string): string[] {
  if (partition === LEDGER)
    throw new CoslateError('invalid_input', `Cannot ${verb} the ledger. Machine states go back with "${SHARED}".`);
  assertInCharge(context, partition, verb);
  return partition === SHARED ? [SHARED, LEDGER] : [partition];
}

export function restore(
  first: Context<Workspace>,
  { to, partition }: Parsed<'history.restore'>,
): Later<Result<'history.restore'>> {
  return withPast(first, partitionsFor(first, partition, 'restore'), async (past) => {
    const at = await past.resolve(to);
    const contents = await past.contents(at);
    const model = past.source(contents, partition);
    const ledger = partition === SHARED ? past.source(contents, LEDGER) : undefined;
    return (context) => {
      assertInCharge(context, partition, 'restore');
      const counterAuthor = context.caller.name;
      // A message that was delivered stays delivered, since its sender will not send it again.
      const isState = (root: string): boolean => root !== `list:${MESSAGES}`;
      const changed = withPen(context, partition, (pen) => rewind(pen, model, { counterAuthor, only: isState }));
      record(context, partition, { since: at.revision, upTo: context.workspace.contents.head.revision });
      if (!ledger) return { changed, machines: [] };
      const only = (root: string): boolean => root.startsWith(`list:${versionsName('')}`) || root === `map:${FAILURES}`;
      withPen(context, LEDGER, (pen) => rewind(pen, ledger, { counterAuthor, only }));
      const machines = rewindMachines(context, new Partition(ledger), '@restore', ([move]) => move);
      voidClaims(context);
      return { changed, machines };
    };
  });
}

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
  const partitions = partitionsFor(first, partition, 'revert changes to');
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
      if (model) record(context, partition, { member, since: since.revision, upTo: past.head.revision });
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
