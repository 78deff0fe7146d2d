import { checkpointsIn, listCheckpoints, noSuchCheckpoint } from '../../shared/history/checkpoints.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { forkOperations, rewindOperations } from '../../shared/protocol/operations/rewind.js';
import { fork } from '../history/fork.js';
import { prune } from '../history/prune.js';
import { purge } from '../history/purge.js';
import { restore } from '../history/restore.js';
import { revert } from '../history/revert.js';
import type { Handlers, RegistryHandlers } from './handler.js';

export const rewindHandlers: Handlers<keyof typeof rewindOperations> = {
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
    return {};
  },

  'history.restore': restore,
  'history.revert': revert,
  'history.prune': (context, { before }) => prune(context, before),
  'partition.purge': (context, { partition }) => ({ purged: purge(context, partition) }),
};

export const forkHandlers: RegistryHandlers<keyof typeof forkOperations> = { 'workspace.fork': fork };
