import { constants } from 'node:buffer';
import { CoslateError } from '../../shared/base/errors.js';
import type { loadOperations, snapshotOperations } from '../../shared/protocol/operations/snapshot.js';
import { gather, SNAPSHOT_STREAM, type SnapshotPiece } from '../../shared/protocol/snapshot-stream.js';
import { Deferred, type Handlers, type RegistryHandlers } from '../dispatch/handler.js';
import { sourceOf } from '../storage/snapshot/source.js';
import { fromBase64, toBase64 } from './base64.js';
import { Capture, type SnapshotHooks } from './capture.js';
import { SnapshotJob } from './job.js';
import { loadSnapshot } from './load.js';

// A snapshot as one JSON message. `server/transport/snapshot-stream.ts` serves the same operations as streams.

/** An answer is one string, in which 3 bytes take 4 characters. */
const MAX_ANSWER_BYTES = constants.MAX_STRING_LENGTH * 0.74;

async function* fitting(pieces: AsyncIterable<SnapshotPiece>): AsyncGenerator<SnapshotPiece> {
  let size = 0;
  for await (const piece of pieces) {
    size += piece.bytes.length;
    if (size > MAX_ANSWER_BYTES) {
      throw new CoslateError(
        'too_large',
        `The snapshot is too large to send as JSON. Use "coslate snapshot", or ask for ${SNAPSHOT_STREAM}.`,
      );
    }
    yield piece;
  }
}

export const snapshotHandlers = (features: readonly SnapshotHooks[]): Handlers<keyof typeof snapshotOperations> => ({
  'workspace.snapshot'({ workspace }, choices) {
    const { revision } = workspace.contents.head;
    return new Deferred(async () => {
      const job = new SnapshotJob(workspace.environment);
      const capture = await Capture.read(workspace.log, { revision, ...choices, scheduled: false }, job);
      const files: { path: string; base64: string }[] = [];
      for (const [path, bytes] of await gather(fitting(capture.pieces(features)))) {
        let base64 = '';
        for (const piece of toBase64(bytes)) {
          base64 += piece;
          await job.advance();
        }
        files.push({ path, base64 });
      }
      return () => ({ at: revision, files });
    });
  },
});

export const loadHandlers: RegistryHandlers<keyof typeof loadOperations> = {
  async 'workspace.load'({ registry, answerToStore }, { files, name }) {
    const job = new SnapshotJob(registry.environment);
    const decoded = new Map<string, Uint8Array>();
    for (const { path, base64 } of files) decoded.set(path, await job.run(fromBase64(base64)));
    return loadSnapshot(registry.store, sourceOf(decoded), name, job, answerToStore);
  },
};
