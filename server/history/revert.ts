import * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { LEDGER, SHARED } from '../../shared/base/names.js';
import { pastSource } from '../../shared/history/view.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred } from '../dispatch/handler.js';
import { type AuthoredUpdate, decodeEntry } from '../engine/contents/entry.js';
import { compactionOf } from '../engine/contents/generations.js';
import type { Workspace } from '../engine/workspace.js';
import type { Commit } from '../storage/store.js';
import { type HistoryHooks, runHooks } from './hooks.js';
import { type Past, withPast } from './past.js';
import { assertInCharge, partitionsToRewind } from './permission.js';
import { rewindTo } from './rewind.js';
import { type RewindRecord, recordRewind, rewindRecordsOf } from './rewind-records.js';
import { nameChanges } from './rewound.js';
import { Undo } from './undo/undo.js';

export function updatesTo(partition: string, { entries }: Commit): AuthoredUpdate[] {
  const entry = entries.find(({ stream }) => stream === partition);
  return entry ? decodeEntry(entry.bytes) : [];
}

/**
 * `Undo.finish` catches up with the present by an ordinary update, which cannot carry a compaction. So if one came
 * while the past was being read, this first replays the log up to it.
 */
export async function reachCompaction(
  context: Context<Workspace>,
  past: Past,
  partition: string,
  undo: Undo,
): Promise<void> {
  const last = compactionOf(context.directory, partition)?.revision ?? 0;
  for await (const commit of past.commits(past.head.revision, last, context.workspace.unstored))
    for (const { bytes } of updatesTo(partition, commit))
      await past.run(undo.apply(bytes, false, commit.operation !== null));
}

/**
 * An accepted suggestion is the work of its suggester too. Accepting writes one update for each suggester, in which all
 * but moved text is under that suggester's client id.
 */
function isSuggestedBy(clients: ReadonlySet<number>, { operation }: Commit, update: Uint8Array): boolean {
  if (operation !== 'suggestion.accept') return false;
  const { structs } = Y.decodeUpdate(update);
  return structs.some(
    (item) => item instanceof Y.Item && clients.has(item.id.client) && item.content instanceof Y.ContentAny,
  );
}

/** Replays the log since a revision, noting a member's updates. Gives nothing if the member made none. */
async function replay(
  past: Past,
  { partition, member }: Parsed<'history.revert'>,
  since: number,
  earlier: readonly RewindRecord[],
  clients: ReadonlySet<number>,
): Promise<Undo | undefined> {
  // An earlier restore or revert that lies wholly in the range is undone along with the member's changes. Any other
  // stands, so what it undid is left alone.
  const isUndone = (one: RewindRecord): boolean =>
    one.member === undefined ? one.by === member : one.member === member && one.since >= since;
  const undone = new Set(earlier.filter(isUndone).map(({ revision }) => revision));
  const standing = earlier.filter((one) => !isUndone(one) && (one.member ?? member) === member);
  const undo = new Undo(await past.docAt(partition, since));
  let wrote = false;
  for await (const commit of past.commits(since, past.head.revision)) {
    const { revision, operation } = commit;
    const covered = standing.some((one) => revision > one.since && revision <= one.upTo);
    for (const { author, bytes } of updatesTo(partition, commit)) {
      const theirs = !covered && (author === member || undone.has(revision) || isSuggestedBy(clients, commit, bytes));
      wrote ||= theirs;
      await past.run(undo.apply(bytes, theirs, operation !== null));
    }
  }
  return wrote ? undo : undefined;
}

/** Undoes one member's changes to a partition since a point, and keeps everyone else's. */
export function revert(
  features: readonly HistoryHooks[],
  first: Context<Workspace>,
  input: Parsed<'history.revert'>,
): Deferred<Result<'history.revert'>> {
  const { member, partition } = input;
  const partitions = partitionsToRewind(first, partition, 'revert changes to');
  const authors = first.directory.authors(partition);
  const clients = new Set(
    [...authors.entries()].flatMap(([id, author]) => (author.member === member ? Number(id) : [])),
  );
  // A reviewer who has been removed may have written only to the ledger.
  const wroteLedger = (): boolean =>
    partition === SHARED && [...first.directory.authors(LEDGER).entries()].some(([, one]) => one.member === member);
  if (!first.directory.members.get(member) && clients.size === 0 && !wroteLedger())
    throw new CoslateError('not_found', `There is no member ${quote(member)}, now or among those who wrote here.`);
  const earlier = rewindRecordsOf(first, partition);

  return withPast(first, partitions, async (past) => {
    const since = await past.resolve(input.since);
    await past.assertWholeSince(since.revision);
    past.assertNotPurged(partition, since.revision);
    const undo = await replay(past, input, since.revision, earlier, clients);
    const ledger = partition === SHARED ? await past.load(await past.contents(since), LEDGER) : undefined;
    return async (context) => {
      if (rewindRecordsOf(context, partition).length !== earlier.length) return revert(features, context, input);
      assertInCharge(context, partition, 'revert changes to');
      if (undo) await reachCompaction(context, past, partition, undo);
      const present = context.source(partition);
      const subjectOf = await past.subjectsIn(partition);
      const pathOf = (name: string): string => subjectOf?.(`text:${name}`)?.path ?? name;
      const target =
        undo && pastSource(partition, await past.run(undo.finish(present.doc, pathOf)), present.authorOf, present.host);
      const changes = target ? await rewindTo(context, target, { counterAuthor: member }) : [];
      if (target) recordRewind(context, partition, { member, since: since.revision, upTo: past.head.revision });
      const plans = ledger ? features.map((feature) => feature.planRevert?.(context, ledger, member)) : [];
      const machines = await past.run(runHooks(plans));
      const named = await context.run(nameChanges(context, partition, changes));
      if (!input.tasks || !ledger) return { ...named, machines };
      let tasks = false;
      for (const feature of features)
        if (await feature.revertTasks?.(context, since.revision, member, ledger)) tasks = true;
      return { ...named, machines, tasks };
    };
  });
}
