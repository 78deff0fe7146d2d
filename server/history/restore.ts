import { MESSAGES } from '../../shared/context/mailbox.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { Partition } from '../../shared/state/partition.js';
import { versionsName } from '../../shared/workflow/article/layout.js';
import { FAILURES } from '../../shared/workflow/article/work.js';
import { voidClaims } from '../operations/claims.js';
import type { Context } from '../operations/context.js';
import type { Later } from '../operations/later.js';
import type { Workspace } from '../workspace/workspace.js';
import { rewindMachines } from './machines.js';
import { withPast } from './past.js';
import { withPen } from './pen.js';
import { assertInCharge, partitionsToRewind } from './permission.js';
import { rewind } from './rewind.js';
import { recordRewinding } from './rewindings.js';

export function restore(
  first: Context<Workspace>,
  { to, partition }: Parsed<'history.restore'>,
): Later<Result<'history.restore'>> {
  return withPast(first, partitionsToRewind(first, partition, 'restore'), async (past) => {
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
      recordRewinding(context, partition, { since: at.revision, upTo: context.workspace.contents.head.revision });
      if (!ledger) return { changed, machines: [] };
      const only = (root: string): boolean => root.startsWith(`list:${versionsName('')}`) || root === `map:${FAILURES}`;
      withPen(context, LEDGER, (pen) => rewind(pen, ledger, { counterAuthor, only }));
      const machines = rewindMachines(context, new Partition(ledger), '@restore', ([move]) => move);
      voidClaims(context);
      return { changed, machines };
    };
  });
}
