import { createHash } from 'node:crypto';
import type * as Y from 'yjs';
import { CoslateError } from '../../shared/base/errors.js';
import type { Work } from '../../shared/base/slices.js';
import { applyAll, LARGE_BYTES } from '../../shared/yjs/apply.js';
import { createDoc } from '../../shared/yjs/doc.js';
import { structsByClient } from '../../shared/yjs/structs.js';
import { decodeEntry } from '../engine/contents/entry.js';
import { damagedSnapshot, HISTORY_FILE } from '../storage/snapshot/files.js';
import type { HistoryLine } from './history-line.js';
import type { SnapshotJob } from './job.js';

const ITEMS_PER_STEP = 1024;

/** The same for two documents if they have the same items, and the same of those deleted. */
export function* fingerprintOf(doc: Y.Doc): Work<string> {
  const clients = structsByClient(doc);
  const hash = createHash('sha256');
  for (const client of Float64Array.from(clients.keys()).sort()) {
    // The clocks at which deleted items begin and cease, and the end.
    let [text, deleted, end] = [`;${client}`, false, 0];
    for (const [nth, struct] of (clients.get(client) ?? []).entries()) {
      if (struct.deleted !== deleted) text += ` ${struct.id.clock}`;
      deleted = struct.deleted;
      end = struct.id.clock + struct.length;
      if (nth % ITEMS_PER_STEP > 0) continue;
      hash.update(text);
      text = '';
      yield;
    }
    hash.update(`${text}:${end}`);
  }
  return hash.digest('hex');
}

/** One partition as a history has it so far. */
class Replay {
  /** The revision of the full state or the erasure that it began with. */
  readonly since: number;
  /** Undefined once an update could not be applied. */
  #doc: Y.Doc | undefined = createDoc();
  #waiting: Uint8Array[] = [];
  #bytes = 0;

  constructor(since = 0, state?: Uint8Array) {
    this.since = since;
    if (state) this.#waiting.push(state);
  }

  async add(entry: Uint8Array, job: SnapshotJob): Promise<void> {
    try {
      for (const { bytes } of decodeEntry(entry)) this.#waiting.push(bytes);
    } catch {
      this.#doc = undefined;
    }
    this.#bytes += entry.length;
    if (this.#bytes >= LARGE_BYTES) await this.catchUp(job);
  }

  async catchUp(job: SnapshotJob): Promise<Y.Doc | undefined> {
    const updates = this.#waiting.splice(0);
    this.#bytes = 0;
    try {
      if (this.#doc) await job.run(applyAll(this.#doc, updates));
    } catch (error) {
      if (error instanceof CoslateError && error.code === 'aborted') throw error;
      this.#doc = undefined;
    }
    return this.#doc;
  }
}

/** Throws unless a history leads to some partitions, which are given with their fingerprints. */
export async function assertLeadsTo(
  lines: AsyncIterable<HistoryLine>,
  fingerprints: ReadonlyMap<string, string>,
  job: SnapshotJob,
): Promise<void> {
  const replays = new Map([...fingerprints.keys()].map((name) => [name, new Replay()]));
  const since = (stream: string): number => replays.get(stream)?.since ?? Infinity;
  for await (const line of lines) {
    if (line.type === 'start') continue;
    const { revision } = line;
    if (line.type === 'state') {
      if (revision >= since(line.stream)) replays.set(line.stream, new Replay(revision, line.bytes));
      continue;
    }
    // The commit that erases a partition may also begin its successor.
    for (const name of line.erases) if (revision > since(name)) replays.set(name, new Replay(revision - 1));
    for (const { stream, bytes } of line.entries)
      if (revision > since(stream)) await replays.get(stream)?.add(bytes, job);
  }
  for (const [name, replay] of replays) {
    const doc = await replay.catchUp(job);
    if (!doc || (await job.run(fingerprintOf(doc))) !== fingerprints.get(name))
      throw damagedSnapshot(`${HISTORY_FILE} does not lead to the state of ${name}`);
    replays.delete(name);
  }
}
