import { CoslateError } from '../../shared/protocol/errors.js';
import { checkName, LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { registryOperations } from '../../shared/protocol/operations/workspace.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { fill } from '../../shared/state/partition.js';
import { Article } from '../../shared/workflow/article/article.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import { Contents } from '../workspace/contents.js';
import type { Place } from '../workspace/workspace.js';
import { Context } from './context.js';
import type { RegistryContext, RegistryHandlers } from './handler.js';
import { addMember } from './members.js';
import { addToTeam } from './teams.js';
import { configure } from './workspace.js';

/** Stores a workspace that was put together in memory, with its open commit as the first. */
export async function storeNew(
  { registry, receiptFor }: RegistryContext,
  place: Place,
  operation: string,
  output: object,
): Promise<void> {
  const { name, epoch, contents, environment } = place;
  const commit = contents.seal(environment.runtime, operation)?.commit;
  if (!commit) throw new CoslateError('internal', 'A new workspace needs a first commit.');
  await registry.store.create(
    { name, epoch, createdAt: commit.time, commits: [commit], states: contents.takeStates(true) },
    receiptFor(output),
  );
}

export const registryHandlers: RegistryHandlers<keyof typeof registryOperations> = {
  async 'workspace.create'(registryContext, { name, members, teams, state, topic, ifMissing, ...settings }) {
    const { store, environment } = registryContext.registry;
    const existing = ifMissing ? await store.open(name) : undefined;
    if (existing) return { created: false, epoch: existing.workspace.epoch, tokens: [] };

    const place = { name, epoch: randomId(environment.runtime, 8), contents: new Contents(), environment };
    const context = new Context(place, ADMIN_CALLER);
    place.contents.beginPartition(SHARED);
    place.contents.beginPartition(LEDGER);
    const tokens = members.map((member) => addMember(context, member));
    for (const [team, roster] of Object.entries(teams)) addToTeam(context, checkName(team, 'team'), roster);
    fill(context.partition(SHARED), state);
    if (topic !== undefined) new Article(context.article).setTopic(topic);
    configure(context, settings);
    context.room.assertEnough();

    const output = { created: true, epoch: place.epoch, tokens };
    try {
      await storeNew(registryContext, place, 'workspace.create', output);
      return output;
    } catch (error) {
      // Another node may have made it since the look above.
      const taken = ifMissing && error instanceof CoslateError && error.code === 'already_exists';
      const made = taken ? await store.open(name) : undefined;
      if (!made) throw error;
      const found = { created: false, epoch: made.workspace.epoch, tokens: [] };
      const receipt = registryContext.receiptFor(found);
      if (receipt) await store.keep(receipt);
      return found;
    }
  },

  async 'workspace.list'({ registry }) {
    const rows = await registry.store.list();
    return { workspaces: rows.map(({ head, ...row }) => ({ ...row, revision: head.revision, updatedAt: head.time })) };
  },

  async 'workspace.delete'({ registry, receiptFor }, { name }) {
    await registry.delete(name, receiptFor({}));
    return {};
  },
};
