import { CoslateError, quote } from '../../shared/base/errors.js';
import { checkpointsIn, listCheckpoints, noSuchCheckpoint } from '../../shared/history/checkpoints.js';
import type { rewindOperations } from '../../shared/protocol/operations/rewind.js';
import type { Handlers } from '../dispatch/handler.js';
import { purgeRecords } from '../history/blobs.js';
import type { HistoryHooks } from '../history/hooks.js';
import { prune } from '../history/prune.js';
import { purge } from '../history/purge.js';
import { restore } from '../history/restore.js';
import { revert } from '../history/revert.js';

export const rewindHandlers = (features: readonly HistoryHooks[]): Handlers<keyof typeof rewindOperations> => ({
  'checkpoint.create'({ ledger, workspace, caller, now: time }, { name }) {
    const checkpoints = checkpointsIn(ledger);
    const taken = checkpoints.get(name);
    if (taken) {
      throw new CoslateError(
        'already_exists',
        `There is already a checkpoint ${quote(name)}, at revision ${taken.revision}. Choose another name.`,
      );
    }
    const { revision, id: commit } = workspace.contents.head;
    checkpoints.set(name, { revision, commit, time });
    return { checkpoint: { name, revision, time, author: caller.name } };
  },

  'checkpoint.list': ({ ledger }) => ({ checkpoints: listCheckpoints(ledger) }),

  'checkpoint.delete'({ ledger }, { name }) {
    const checkpoints = checkpointsIn(ledger);
    if (!checkpoints.has(name)) throw noSuchCheckpoint(name, checkpoints.keys());
    checkpoints.delete(name);
  },

  'history.restore': (context, input) => restore(features, context, input),
  'history.revert': (context, input) => revert(features, context, input),
  'history.prune': (context, { before }) => prune(features, context, before),
  async 'partition.purge'(context, input) {
    const purged = await context.run(purge(features, context, input));
    for (const name of purged) await purgeRecords(features, context, name);
    return { purged };
  },
});
