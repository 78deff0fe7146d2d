import type { HonoRequest } from 'hono';
import { CoslateError } from '../../shared/base/errors.js';
import { ADMIN } from '../../shared/base/names.js';
import { argument } from '../../shared/base/schema.js';
import type { Request } from '../../shared/protocol/messages.js';
import { loadOperations, snapshotOperations } from '../../shared/protocol/operations/snapshot.js';
import { encodeRecord, readStream, SNAPSHOT_STREAM, type StreamRecord } from '../../shared/protocol/snapshot-stream.js';
import { collecting } from '../base/collecting.js';
import { reportable } from '../base/failure.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { answerOnce } from '../dispatch/idempotency.js';
import { hashRequest } from '../dispatch/request-hash.js';
import { noSuchWorkspace, type Registry } from '../engine/registry.js';
import { Capture, type SnapshotHooks } from '../snapshots/capture.js';
import { SnapshotJob } from '../snapshots/job.js';
import { loadSnapshot } from '../snapshots/load.js';
import { MANIFEST_FILE } from '../storage/snapshot/manifest.js';
import { checksumOf, fileIn, type SnapshotSource, Spool } from '../storage/snapshot/source.js';
import { bodyOf, headOf } from './http-request.js';

// `workspace.snapshot` and `workspace.load` as streams, for a caller that has shown the admin key.

/** Whether a request asks for its answer as a stream, or sends its body as one. */
export const isStream = (req: HonoRequest, header: 'accept' | 'content-type'): boolean =>
  req.header(header)?.toLowerCase().includes(SNAPSHOT_STREAM) ?? false;

/** Resolves once the client has room for more. */
type Send = (record: StreamRecord) => Promise<void>;

/** Answers with what `work` sends, and then its output or its error. The job ends if the client goes away. */
function streamed(
  registry: Registry,
  name: string,
  work: (job: SnapshotJob, send: Send) => Promise<unknown>,
): Response {
  const { environment } = registry;
  const gone = new AbortController();
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const writer = writable.getWriter();
  writer.closed.catch(() => gone.abort());
  const send: Send = async (record) => {
    const parts = encodeRecord(record).filter(({ length }) => length > 0);
    await Promise.all(parts.map((part) => writer.write(part))).catch(() => gone.abort());
  };
  const job = new SnapshotJob(environment, { signal: gone.signal, onProgress: (progress) => void send({ progress }) });
  void work(job, send)
    .then(
      (end): StreamRecord => ({ end }),
      (error): StreamRecord => ({
        error: gone.signal.aborted ? error : reportable(error, environment.logger).toJSON(),
      }),
    )
    .then(async (last) => {
      if (gone.signal.aborted) return;
      environment.metrics?.decided(name, 'error' in last ? last : { output: {} });
      await send(last);
      await writer.close().catch(() => {});
    });
  // The second header keeps nginx from holding progress back.
  return new Response(readable, { headers: { 'content-type': SNAPSHOT_STREAM, 'x-accel-buffering': 'no' } });
}

export async function sendSnapshot(
  registry: Registry,
  dispatcher: Dispatcher,
  features: readonly SnapshotHooks[],
  name: string,
  request: Request,
): Promise<Response> {
  const choices = argument(snapshotOperations['workspace.snapshot'].input, request.input, `run ${request.name}`);
  if (request.claim !== undefined || request.ifUnchanged) {
    const guard = { ...request, name: 'workspace.head', input: {} };
    const { error } = await dispatcher.answer(await registry.get(name), ADMIN, guard);
    if (error) throw CoslateError.from(error);
  }
  const log = await registry.store.open(name);
  if (!log) throw noSuchWorkspace(name);
  const { revision } = log.workspace.head;
  return streamed(registry, request.name, async (job, send) => {
    const capture = await Capture.read(log, { revision, ...choices, scheduled: false }, job);
    for await (const piece of capture.pieces(features)) await send(piece);
    return { at: revision };
  });
}

/** The answer begins once all has arrived, since many clients read nothing while they send. */
export async function receiveSnapshot(registry: Registry, req: HonoRequest): Promise<Response> {
  const head = headOf(req);
  const spool = await Spool.open();
  try {
    const pieces = readStream(collecting(bodyOf(req.raw.body)));
    let next = await pieces.next();
    for (; !next.done; next = await pieces.next()) await spool.add(next.value);
    const choices = loadOperations['workspace.load'].input.omit({ files: true });
    const { name } = argument(choices, next.value, `run ${head.name}`);
    return streamed(registry, head.name, (job) =>
      loadOnce(registry, head, spool.source, name, job).finally(() => spool.close()),
    );
  } catch (error) {
    await spool.close();
    throw error;
  }
}

/** It takes no turn among the requests on the set of workspaces, which would wait for all of it. The key decides. */
async function loadOnce(
  { store }: Registry,
  head: Omit<Request, 'input'>,
  source: SnapshotSource,
  name: string | undefined,
  job: SnapshotJob,
): Promise<unknown> {
  const { id } = head;
  // The manifest holds the checksums of the other files, so it stands for them all.
  const inputHash = hashRequest(head.name, { name, manifest: await checksumOf(fileIn(source, MANIFEST_FILE)) });
  const key = id === undefined ? id : { id, inputHash, time: job.environment.runtime.now() };
  const answer = await answerOnce(store, loadOperations['workspace.load'], key, (answerToStore) =>
    loadSnapshot(store, source, name, job, answerToStore),
  );
  if (answer.error) throw CoslateError.from(answer.error);
  return answer.output;
}
