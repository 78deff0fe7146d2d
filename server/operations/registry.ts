import { CoslateError } from '../../shared/base/errors.js';
import { checkName, LEDGER, mayEdit, privatePartition, SHARED } from '../../shared/base/names.js';
import { randomId } from '../../shared/base/runtime.js';
import { inSlices, type Work } from '../../shared/base/slices.js';
import { checkpointsIn } from '../../shared/history/checkpoints.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import type { registryOperations, WorkspaceInfo } from '../../shared/protocol/operations/workspace.js';
import { writeState } from '../../shared/state/kinds.js';
import { rosterIn } from '../../shared/state/roster.js';
import { EMPTY_UPDATE } from '../../shared/yjs/updates.js';
import { voidClaims } from '../dispatch/claims.js';
import { Context } from '../dispatch/context.js';
import { type Continuation, Deferred, type RegistryContext, type RegistryHandlers } from '../dispatch/handler.js';
import { ADMIN_CALLER } from '../engine/admission/access.js';
import { Contents, type WorkspaceState } from '../engine/contents/contents.js';
import { type MemberRecord, memberOf, type PartitionRecord } from '../engine/contents/directory.js';
import { damageIn } from '../engine/contents/document.js';
import { type IdentityRecord, identitiesIn } from '../engine/contents/identities.js';
import { storedBytes } from '../engine/contents/records.js';
import type { Workspace } from '../engine/workspace.js';
import { type BlobHooks, hashesIn, recordsAt, withheldRecords, without } from '../history/blobs.js';
import { withPast } from '../history/past.js';
import { workspaceDeleted } from '../storage/errors.js';
import { assertIntact } from '../storage/intact.js';
import { everyWorkspace } from '../storage/pages.js';
import { asPuts, type StoredRecord, sizeOf } from '../storage/records.js';
import type { LogPart, Store } from '../storage/store.js';
import { addMember, addToTeam, admitMember, type MemberHooks } from './members.js';
import { configure, type SettingHooks } from './workspace.js';

type Name = keyof typeof registryOperations | 'workspace.fork';

/** Stores a workspace that was put together in memory, with its open commit as the first. */
async function storeNew(
  { registry: { store }, answerToStore }: RegistryContext,
  workspace: WorkspaceState,
  operation: string,
  output: object,
  earlier?: AsyncIterable<LogPart>,
): Promise<void> {
  const { name, epoch, contents, environment } = workspace;
  await inSlices(environment.runtime, contents.prepareToSeal(false));
  const commit = contents.seal(environment.runtime, operation)?.commit;
  if (!commit) throw new CoslateError('internal', 'A new workspace needs a first commit.');
  const states = await inSlices(environment.runtime, contents.takeStates(true));
  const rest = earlier && { earlier, start: commit.revision };
  await store.create(
    { name, epoch, createdAt: commit.time, commits: [commit], states, ...rest },
    answerToStore(output),
  );
}

interface Original {
  readonly contents: Contents;
  readonly members: readonly [string, MemberRecord][];
  readonly identities: readonly [string, IdentityRecord][];
  readonly partitions: ReadonlyMap<string, PartitionRecord>;
  /** The log's start and head when it was read. */
  readonly read: { readonly start: number; readonly head: number };
  /** The partitions that have had records. */
  readonly withRecords: readonly string[];
}

/** The workspace's content at a point, with who may read it now. */
async function readOriginal(workspace: Workspace, input: Parsed<'workspace.fork'>): Promise<Original> {
  const asAdmin = (): Context<Workspace> => new Context(workspace, ADMIN_CALLER);
  let step: Original | Deferred<Original> = await workspace.read(() =>
    withPast(asAdmin(), undefined, async (past) => {
      const at = await past.resolve(input.at ?? past.head.revision);
      for (const name of input.private ? past.partitions.keys() : [SHARED, LEDGER])
        past.assertNotPurged(name, at.revision);
      const contents = await past.contents(at);
      const read = { start: await past.log.start(), head: past.head.revision };
      return ({ directory }) => ({
        contents,
        members: [...directory.members.entries()],
        identities: [...identitiesIn(directory).entries()],
        partitions: past.partitions,
        read,
        withRecords: [...storedBytes(directory).entries()].map(([name]) => name),
      });
    }),
  );
  while (step instanceof Deferred) {
    const finish: Continuation<Original> = await step.start(workspace);
    step = await workspace.read(() => finish(asAdmin()));
  }
  return step;
}

/** Yjs items keep their ids, so anchors and authorship hold. The ids are retired, so no old copy can write under them. */
function* copy(context: Context, original: Contents, partition: string): Work {
  for (const [client, { member }] of original.directory.authors(partition).entries())
    context.directory.authors(partition).set(client, { member, retired: true });
  const bytes = yield* original.document(partition).encoding();
  if (bytes.length === EMPTY_UPDATE.length) return;
  if (!(yield* context.workspace.contents.edit(partition).applyLarge([{ author: context.caller.name, bytes }])))
    throw new CoslateError('damaged', damageIn(partition));
}

/** Gives a new token for each member but those who sign in with JWTs. They keep their sign-ins, and the removed stay out. */
function* copyMembers(context: Context, { members, identities }: Original): Work<Result<'member.add'>[]> {
  const signingIn = new Set<string>();
  for (const [identity, record] of identities) {
    identitiesIn(context.directory).set(identity, record);
    if (!record.removed) signingIn.add(record.member);
    yield;
  }
  const tokens: Result<'member.add'>[] = [];
  for (const [name, stored] of members) {
    if (signingIn.has(name)) admitMember(context, memberOf(name, stored));
    else tokens.push(addMember(context, memberOf(name, stored)));
    yield;
  }
  return tokens;
}

/** Counts the records of a fork's partitions, and gives them for storing. Their blobs are shared, not copied. */
async function forkRecords(
  features: readonly BlobHooks[],
  context: Context,
  { name, store }: { name: string; store: Store },
  { contents: original, read }: Original,
  partitions: readonly string[],
  withheld: readonly string[],
): Promise<AsyncIterable<LogPart>> {
  const { environment, contents } = context.workspace;
  const [at, revision] = [original.head.revision, contents.nextRevision];
  const log = await store.open(name);
  if (!log) throw workspaceDeleted(name);
  const sources: (() => AsyncIterable<StoredRecord>)[] = [];
  for (const partition of partitions) {
    const named = await context.run(hashesIn(features, original.document(partition), environment));
    const records = (): AsyncIterable<StoredRecord> => without(withheld, recordsAt(log, partition, at, named));
    let size = 0;
    for await (const { content } of records()) size += sizeOf(content);
    storedBytes(context.directory).set(partition, size);
    sources.push(records);
  }
  return (async function* () {
    for (const records of sources)
      for await (const page of asPuts(records()))
        yield { commits: [], states: [], records: page.map((put) => ({ ...put, revision })) };
    await assertIntact(log, { revision: read.head, start: read.start, streams: partitions }, 'fork');
  })();
}

async function fork(
  features: readonly (BlobHooks & MemberHooks)[],
  registryContext: RegistryContext,
  input: Parsed<'workspace.fork'>,
): Promise<Result<'workspace.fork'>> {
  const { registry } = registryContext;
  const { environment } = registry;
  const read = await readOriginal(await registry.get(input.from), input);
  const { contents: original, members, partitions } = read;
  // Revisions go on from the original's, since messages are ordered and named by them.
  const contents = new Contents(original.head);
  const place = { name: input.name, epoch: randomId(environment.runtime, 8), contents, environment };
  const context = new Context(place, ADMIN_CALLER);
  for (const partition of [SHARED, LEDGER]) {
    contents.beginPartition(partition);
    await inSlices(environment.runtime, copy(context, original, partition));
  }
  const former = rosterIn(context.ledger).keys();
  rosterIn(context.ledger).clear();
  checkpointsIn(context.ledger).clear();
  voidClaims(context);
  const tokens = await context.run(copyMembers(context, read));
  for (const name of former) {
    const member = context.directory.members.get(name);
    if (!member) for (const feature of features) feature.memberRemoved?.(context, name);
    else if (!mayEdit(member)) for (const feature of features) feature.memberDemoted?.(context, name);
  }
  const own = new Set(members.map(([name]) => privatePartition(name)));
  for (const [partition, { roster }] of partitions) {
    if (roster) contents.beginPartition(partition, roster);
    if (input.private && (roster || own.has(partition)))
      await inSlices(environment.runtime, copy(context, original, partition));
  }

  const copied = read.withRecords.filter((name) => input.private || name === SHARED || name === LEDGER);
  const from = { name: input.from, store: registry.store };
  const withheld = withheldRecords(features, input.private);
  const records = copied.length > 0 ? await forkRecords(features, context, from, read, copied, withheld) : undefined;

  const { revision, time } = original.head;
  const output = { epoch: place.epoch, at: { revision, time }, tokens };
  await storeNew(registryContext, place, 'workspace.fork', output, records);
  return output;
}

export const registryHandlers = (
  hooks: readonly (SettingHooks & BlobHooks & MemberHooks)[],
): RegistryHandlers<Name> => ({
  'workspace.fork': (context, input) => fork(hooks, context, input),

  async 'workspace.create'(registryContext, { name, members, teams, state, ifMissing, ...settings }) {
    const { store, environment } = registryContext.registry;
    const existing = ifMissing ? await store.open(name) : undefined;
    if (existing) return { created: false, epoch: existing.workspace.epoch, tokens: [] };

    const workspace = { name, epoch: randomId(environment.runtime, 8), contents: new Contents(), environment };
    const context = new Context(workspace, ADMIN_CALLER);
    workspace.contents.beginPartition(SHARED);
    workspace.contents.beginPartition(LEDGER);
    const tokens = members.map((member) => addMember(context, member));
    for (const [team, roster] of Object.entries(teams)) addToTeam(context, checkName(team, 'team'), roster);
    await context.run(writeState(context.source(SHARED), state));
    configure(context, settings, hooks);
    await context.run(context.quota.check());

    const output = { created: true, epoch: workspace.epoch, tokens };
    try {
      await storeNew(registryContext, workspace, 'workspace.create', output);
      return output;
    } catch (error) {
      // Another node may have made it since the look above.
      const taken = ifMissing && error instanceof CoslateError && error.code === 'already_exists';
      const made = taken ? await store.open(name) : undefined;
      if (!made) throw error;
      const found = { created: false, epoch: made.workspace.epoch, tokens: [] };
      const storedAnswer = registryContext.answerToStore(found);
      if (storedAnswer) await store.keep(storedAnswer);
      return found;
    }
  },

  async 'workspace.list'({ registry: { store, environment } }, { limit, ...range }) {
    // One more than was asked for shows whether there is another page.
    const rows =
      limit === undefined
        ? everyWorkspace(store, environment.runtime, range)
        : await store.list({ ...range, limit: limit + 1 });
    const workspaces: WorkspaceInfo[] = [];
    for await (const { head, ...row } of rows) {
      if (workspaces.length === limit) return { workspaces, next: workspaces.at(-1)?.name ?? null };
      workspaces.push({ ...row, revision: head.revision, updatedAt: head.time });
    }
    return { workspaces, next: null };
  },

  async 'workspace.delete'({ registry, answerToStore }, { name }) {
    await registry.delete(name, answerToStore({}));
    return {};
  },
});
