import * as Y from 'yjs';
import { DIRECTORY } from '../../server/engine/contents/directory.js';
import { decodeEntry } from '../../server/engine/contents/entry.js';
import type { Commit } from '../../server/storage/store.js';
import { Handles } from '../../shared/state/handles.js';
import { holdings } from '../../shared/state/holdings.js';
import type { Source } from '../../shared/state/source.js';
import { applyWhole } from '../../shared/yjs/apply.js';
import { isCompaction } from '../../shared/yjs/compaction.js';
import { type Mark, Marks } from './marks.js';
import type { Trace } from './trace.js';

export type Clocks = ReadonlyMap<number, number>;

/** The workspace as of one commit. */
export interface Moment {
  readonly id: string;
  readonly members: ReadonlyMap<string, { role: string }>;
  /** By hash. */
  readonly tokens: ReadonlyMap<string, { id: string; member: string }>;
  readonly partitions: ReadonlyMap<string, { generation: number; roster?: string[] }>;
  /** Each partition's state vector. */
  readonly clocks: ReadonlyMap<string, Clocks>;
}

/** These write old content again, under their caller's name. */
const REWINDS = ['history.restore', 'history.revert', 'partition.purge'];

export const clocksOf = (doc: Y.Doc): Clocks =>
  new Map([...doc.store.clients.keys()].map((client) => [client, Y.getState(doc.store, client)]));

/** What an update inserts into texts. */
const typedIn = (update: Uint8Array): string[] =>
  Y.decodeUpdate(update).structs.flatMap((item) =>
    item instanceof Y.Item && item.content instanceof Y.ContentString ? item.content.str : [],
  );

/** Reads a bare Y.Doc through handles. Reading needs nothing else of a Source. */
export const view = (name: string, doc: Y.Doc) =>
  new Handles({ name, doc, authorOf: () => '' } as Partial<Source> as Source);

/** The table of who reads what, written apart from the server's. */
export function reads({ members, partitions }: Moment, member: string | undefined, partition: string): boolean {
  if (member === undefined || !members.has(member) || !partitions.has(partition)) return false;
  if (partition.startsWith('team/')) return partitions.get(partition)?.roster?.includes(member) ?? false;
  return ['shared', 'ledger', `private/${member}`].includes(partition);
}

const writes = (moment: Moment, member: string, partition: string): boolean =>
  reads(moment, member, partition) &&
  partition !== 'ledger' &&
  (moment.members.get(member)?.role !== 'viewer' || partition === `private/${member}`);

/** What is on disk: each commit applied, as it becomes durable, to plain Y.Docs and tables. */
export class Model {
  readonly marks = new Marks();
  readonly docs = new Map<string, Y.Doc>();
  /** By revision. */
  readonly moments: Moment[] = [];
  /** The partitions whose content was restored, reverted or purged, so that it is no longer the sum of its writes. */
  readonly rewound = new Set<string>();
  latest: Moment = { id: '', members: new Map(), tokens: new Map(), partitions: new Map(), clocks: new Map() };
  readonly #trace: Trace;

  constructor(trace: Trace) {
    this.#trace = trace;
    this.moments.push(this.latest);
  }

  get revision(): number {
    return this.moments.length - 1;
  }

  stored(commits: readonly Commit[]): void {
    for (const commit of commits) this.#apply(commit);
  }

  #apply(commit: Commit): void {
    const { revision, id, operation, erases, entries } = commit;
    const before = this.latest;
    const clocks = new Map(before.clocks);
    const moment = { ...before, ...this.#tables(commit), id, clocks };
    for (const name of erases) {
      this.docs.delete(name);
      clocks.delete(name);
    }
    const found: string[] = [];
    for (const { stream, bytes } of entries) {
      this.#trace.bytes(stream, bytes);
      if (stream === DIRECTORY) continue;
      const doc = this.docs.get(stream) ?? new Y.Doc({ guid: stream });
      this.docs.set(stream, doc);
      const rewinds = REWINDS.includes(operation ?? '');
      if (rewinds) this.rewound.add(stream);
      for (const update of decodeEntry(bytes)) {
        const typed = operation === 'text.rewrite' ? this.marks.in(typedIn(update.bytes)) : undefined;
        for (const mark of this.marks.in(update.bytes)) {
          // A rewrite's conflict is stored beside the text. It holds that rewrite's mark, and quotes earlier ones.
          const inConflict = typed?.includes(mark) === false;
          if (inConflict && mark.revision === undefined) mark.conflicted = true;
          if (inConflict && !mark.conflicted && mark.partitions.includes(stream)) continue;
          if (!rewinds) this.#check(mark, update.author, stream, revision);
          mark.revision ??= revision;
          mark.places.add(`${stream}@${moment.partitions.get(stream)?.generation}`);
          found.push(mark.text);
        }
        if (isCompaction(update.bytes)) applyWhole(doc, update.bytes);
        else Y.applyUpdate(doc, update.bytes);
      }
      if (doc.store.pendingStructs || doc.store.pendingDs) this.#trace.broke('convergence', `${stream} has a gap.`);
      clocks.set(stream, clocksOf(doc));
    }
    this.latest = moment;
    this.moments.push(moment);
    this.#trace.note(`stored ${operation ?? 'writes'}`, `as ${revision} ${found.join(' ')}`);
  }

  #tables({ entries }: Commit): Partial<Moment> {
    const patch = entries.find(({ stream }) => stream === DIRECTORY);
    const rows: [string, string, unknown][] = patch ? JSON.parse(Buffer.from(patch.bytes).toString()) : [];
    const tables: Record<string, Map<string, unknown>> = {};
    for (const [table, key, value] of rows) {
      if (table !== 'members' && table !== 'tokens' && table !== 'partitions') continue;
      tables[table] ??= new Map<string, unknown>(this.latest[table]);
      if (value === null) tables[table].delete(key);
      else tables[table].set(key, value);
    }
    return tables;
  }

  #check(mark: Mark, author: string, partition: string, revision: number): void {
    const trace = this.#trace;
    const { text } = mark;
    if (!mark.partitions.includes(partition)) trace.broke('isolation', `${text} was stored in ${partition}.`);
    if (mark.revision !== undefined && !mark.decided) return;
    if (author !== mark.author) trace.broke('true authorship', `${mark.author}'s ${text} is logged as ${author}'s.`);
    // The unused ids of a member who was removed are free again.
    if (mark.impersonates && mark.impersonates.record === this.latest.members.get(mark.impersonates.name))
      trace.broke('true authorship', `${text} was stored under a client id of ${mark.impersonates.name}.`);
    if ((mark.revision ?? revision) !== revision) trace.broke('once only', `${text} took effect again.`);
    if (mark.kind !== 'message' && !writes(this.latest, author, partition === 'ledger' ? 'shared' : partition))
      trace.broke('isolation', `${author} may not write ${partition}, but ${text} was stored.`);
    const ledger = this.docs.get('ledger');
    if (mark.fence && ledger && holdings(view('ledger', ledger)).get('job')?.fence !== mark.fence)
      trace.broke('workflow', `${text} was stored under the lost claim ${mark.fence}.`);
  }
}
