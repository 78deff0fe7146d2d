import { constants } from 'node:buffer';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { loadOperations, snapshotOperations } from '../../shared/protocol/operations/snapshot.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { capture } from '../snapshots/capture.js';
import { captureHistory } from '../snapshots/history.js';
import { loadSnapshot } from '../snapshots/load.js';
import { HISTORY_FILE, type SnapshotFiles, withManifest } from '../storage/snapshot/manifest.js';
import type { Handlers, RegistryHandlers } from './handler.js';
import { Later } from './later.js';

/** An answer is one string, in which 3 bytes take 4 characters. */
const MAX_ANSWER_BYTES = constants.MAX_STRING_LENGTH * 0.74;

function answerWith(files: SnapshotFiles, revision: number): Result<'workspace.snapshot'> {
  if ([...files.values()].reduce((sum, bytes) => sum + bytes.length, 0) > MAX_ANSWER_BYTES) {
    throw new CoslateError(
      'too_large',
      'The snapshot is too large to send. Leave out the history or the private partitions, or back up the data folder.',
    );
  }
  return {
    at: revision,
    files: [...files].map(([path, bytes]) => ({ path, base64: Buffer.from(bytes).toString('base64') })),
  };
}

export const snapshotHandlers: Handlers<keyof typeof snapshotOperations> = {
  'workspace.snapshot'({ workspace }, { private: withPrivate, history }) {
    const captured = capture(workspace, withPrivate);
    const { about, files, partitions } = captured;
    const finish = (all: SnapshotFiles): Result<'workspace.snapshot'> =>
      answerWith(withManifest({ ...about, history, scheduled: false }, all), about.revision);
    if (!history) return finish(files);
    return new Later(async () => {
      const log = await captureHistory(workspace.log, captured);
      return ({ directory }) => {
        // Erasing a partition deletes its part of the log, perhaps before that was read.
        if ([...partitions].some(([name, generation]) => directory.partitions.get(name)?.generation !== generation)) {
          throw new CoslateError('unavailable', 'A partition was erased while the snapshot was taken. Try again.');
        }
        return finish(new Map([...files, [HISTORY_FILE, log]]));
      };
    });
  },
};

export const loadHandlers: RegistryHandlers<keyof typeof loadOperations> = {
  async 'workspace.load'({ registry, receiptFor }, { files, name }) {
    const given = new Map(files.map(({ path, base64 }) => [path, Buffer.from(base64, 'base64')]));
    const { workspace, revision } = await loadSnapshot(given, name, registry.environment);
    const output = { name: workspace.name, epoch: workspace.epoch, revision };
    await registry.store.create(workspace, receiptFor(output));
    return output;
  },
};
