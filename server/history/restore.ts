import { LEDGER, SHARED } from '../../shared/base/names.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { voidClaims } from '../dispatch/claims.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred } from '../dispatch/handler.js';
import type { Workspace } from '../engine/workspace.js';
import { type HistoryHooks, runHooks } from './hooks.js';
import { withPast } from './past.js';
import { assertInCharge, partitionsToRewind } from './permission.js';
import { rewindTo } from './rewind.js';
import { recordRewind } from './rewind-records.js';
import { nameChanges } from './rewound.js';

/** Gives a partition the content that it had at a point, as one more commit. */
export function restore(
  features: readonly HistoryHooks[],
  first: Context<Workspace>,
  { to, partition, tasks }: Parsed<'history.restore'>,
): Deferred<Result<'history.restore'>> {
  return withPast(first, partitionsToRewind(first, partition, 'restore'), async (past) => {
    const at = await past.resolve(to);
    const contents = await past.contents(at);
    const target = await past.load(contents, partition);
    const ledger = partition === SHARED ? await past.load(contents, LEDGER) : undefined;
    return async (context) => {
      assertInCharge(context, partition, 'restore');
      const counterAuthor = context.caller.name;
      const { roots } = context.workspace.environment;
      const isState = (root: string): boolean => roots.find(partition, root)?.restore !== 'kept';
      const changes = await rewindTo(context, target, { counterAuthor, only: isState });
      const named = () => context.run(nameChanges(context, partition, changes));
      recordRewind(context, partition, { since: at.revision, upTo: context.workspace.contents.head.revision });
      if (!ledger) return { ...(await named()), machines: [] };
      const only = (root: string): boolean => roots.find(LEDGER, root)?.restore === 'withShared';
      const texts = { from: target, to: context.source(SHARED) };
      await rewindTo(context, ledger, { counterAuthor, only, texts });
      const machines = await past.run(runHooks(features.map((feature) => feature.afterRestore?.(context, ledger))));
      const asked = (root: string): boolean => roots.find(LEDGER, root)?.restore === 'onRequest';
      const rewound = tasks ? await rewindTo(context, ledger, { counterAuthor, only: asked }) : undefined;
      for (const feature of tasks ? features : []) await feature.restoreTasks?.(context, at.revision);
      voidClaims(context);
      return { ...(await named()), machines, ...(rewound && { tasks: rewound.length > 0 }) };
    };
  });
}
