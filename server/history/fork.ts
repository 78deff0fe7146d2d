import { checkpointsIn } from '../../shared/history/checkpoints.js';
import { LEDGER, privatePartition, SHARED } from '../../shared/protocol/names.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { voidClaims } from '../operations/claims.js';
import { Context } from '../operations/context.js';
import type { RegistryContext } from '../operations/handler.js';
import { type Finish, Later } from '../operations/later.js';
import { addMember } from '../operations/members.js';
import { storeNew } from '../operations/registry.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import { Contents } from '../workspace/contents.js';
import type { MemberRecord, PartitionRecord } from '../workspace/directory.js';
import { applyWhole } from '../workspace/document.js';
import type { Workspace } from '../workspace/workspace.js';
import { withPast } from './past.js';

interface Original {
  readonly contents: Contents;
  readonly members: readonly [string, MemberRecord][];
  readonly partitions: ReadonlyMap<string, PartitionRecord>;
}

/** The workspace's content at a point, with who may read it now. */
async function readOriginal(workspace: Workspace, input: Parsed<'workspace.fork'>): Promise<Original> {
  const asAdmin = (): Context<Workspace> => new Context(workspace, ADMIN_CALLER);
  let step: Original | Later<Original> = await workspace.read(() =>
    withPast(asAdmin(), undefined, async (past) => {
      const at = await past.resolve(input.at ?? past.head.revision);
      for (const name of input.private ? past.partitions.keys() : [SHARED, LEDGER])
        past.assertNotPurged(name, at.revision);
      const contents = await past.contents(at);
      return ({ directory }) => ({ contents, members: [...directory.members.entries()], partitions: past.partitions });
    }),
  );
  while (step instanceof Later) {
    const finish: Finish<Original> = await step.start(workspace);
    step = await workspace.read(() => finish(asAdmin()));
  }
  return step;
}

/** Yjs items keep their ids, so anchors and authorship hold. The ids are retired, so no old copy can write under them. */
function copy(context: Context, original: Contents, partition: string): void {
  for (const [client, { member }] of original.directory.authors(partition).entries())
    context.directory.authors(partition).set(client, { member, retired: true });
  const bytes = original.document(partition).encode();
  context.privileged(partition).write({ kind: 'doc', name: '', action: 'fork' }, ({ doc }) => applyWhole(doc, bytes));
}

export async function fork(
  registryContext: RegistryContext,
  input: Parsed<'workspace.fork'>,
): Promise<Result<'workspace.fork'>> {
  const { registry } = registryContext;
  const { environment } = registry;
  const { contents: original, members, partitions } = await readOriginal(await registry.get(input.from), input);
  // Revisions go on from the original's, since messages are ordered and named by them.
  const contents = new Contents(original.head);
  const place = { name: input.name, epoch: randomId(environment.runtime, 8), contents, environment };
  const context = new Context(place, ADMIN_CALLER);
  for (const partition of [SHARED, LEDGER]) {
    contents.beginPartition(partition);
    copy(context, original, partition);
  }
  context.ledger.map('members').clear();
  checkpointsIn(context.ledger).clear();
  voidClaims(context);
  const tokens = members.map(([name, { role, kind }]) => addMember(context, { name, role, kind }));
  const own = members.map(([name]) => privatePartition(name));
  for (const [partition, { roster }] of partitions) {
    if (roster) contents.beginPartition(partition, roster);
    if (input.private && (roster || own.includes(partition))) copy(context, original, partition);
  }

  const { revision, time } = original.head;
  const output = { epoch: place.epoch, at: { revision, time }, tokens };
  await storeNew(registryContext, place, 'workspace.fork', output);
  return output;
}
