import { fromBase64 } from 'lib0/buffer';
import * as Y from 'yjs';
import { DEFAULT_LIMITS } from '../shared/base/limits.js';
import { type PartitionRef, partitionName } from '../shared/base/name-rule.js';
import { LEDGER, type Member, noSuchPartition, privatePartition, SHARED, teamPartition } from '../shared/base/names.js';
import { Article } from '../shared/features/article/article.js';
import { catalogOf } from '../shared/features/documents/catalog.js';
import { existingId } from '../shared/features/documents/changes.js';
import { Partition } from '../shared/features/partition.js';
import { pastSource, purgedSince } from '../shared/history/view.js';
import type { Call, Input, Result } from '../shared/protocol/operations/table.js';
import { type Source, UNKNOWN_AUTHOR } from '../shared/state/source.js';
import { Text } from '../shared/state/text.js';
import { createDoc } from '../shared/yjs/doc.js';
import { systemRuntime } from './replica/runtime.js';

/** Lets a view of the past download what a path held then. Any other call is refused as before. */
function downloadsAsOf(past: Source, call: Call): Call {
  return async (name, input, options) => {
    if (name !== 'document.download') return past.host.call(name, input, options);
    // The name says which input and which answer these are.
    const { path, hash: given } = input as Input<'document.download'>;
    const id = given === undefined ? existingId(past, { path }) : '';
    const hash = given ?? catalogOf(past).facts(id)?.file?.hash;
    if (hash === undefined) return new Blob([new Text(past, id).get()]).stream() as never;
    return call('document.download', { partition: past.name, hash }, options) as never;
  };
}

/** The workspace as it was, with the same handles as a replica. Writing through them throws. */
export class PastView {
  /** The revision that it shows. */
  readonly revision: number;
  /** When that revision was made, by the server's clock. */
  readonly time: number;
  readonly #answer: Result<'history.at'>;
  readonly #member: Member;
  readonly #call: Call;
  readonly #sources = new Map<string, Source>();

  /** @internal */
  constructor(answer: Result<'history.at'>, member: Member, call: Call) {
    this.#call = call;
    this.revision = answer.at.revision;
    this.time = answer.at.time;
    this.#answer = answer;
    this.#member = member;
  }

  /** The partitions that may be read now, but for any purged since. One that began later is empty. */
  get partitions(): readonly string[] {
    return Object.freeze(this.#answer.parts.map(({ partition }) => partition).sort());
  }

  /** The shared partition as it was. */
  get shared(): Partition {
    return this.partition(SHARED);
  }

  /** The caller's private partition as it was. */
  get private(): Partition {
    return this.partition(privatePartition(this.#member.name));
  }

  /** The ledger as it was: members, machine states and versions. */
  get ledger(): Partition {
    return this.partition(LEDGER);
  }

  /** The article as it was. */
  get article(): Article {
    return new Article({ shared: this.#source(SHARED), ledger: this.#source(LEDGER), member: () => this.#member });
  }

  /** A team's partition as it was. */
  team(name: string): Partition {
    return this.partition(teamPartition(name));
  }

  /** A partition by its full name. Throws if it is not among `partitions`. */
  partition(name: PartitionRef): Partition {
    return new Partition(this.#source(partitionName(name)), () => this.#source(LEDGER));
  }

  #source(name: string): Source {
    const built = this.#sources.get(name);
    if (built) return built;
    const part = this.#answer.parts.find(({ partition }) => partition === name);
    if (!part) {
      const purge = this.#answer.purged.find(({ partition }) => partition === name);
      throw purge ? purgedSince(name, purge.revision) : noSuchPartition(name);
    }
    const doc = createDoc();
    doc.transact(() => {
      for (const update of part.updates) Y.applyUpdate(doc, fromBase64(update));
    });
    const authors = new Map(part.authors);
    const past = pastSource(name, doc, (client) => authors.get(client) ?? UNKNOWN_AUTHOR, {
      runtime: systemRuntime,
      limits: DEFAULT_LIMITS,
    });
    const source = { ...past, host: { ...past.host, call: downloadsAsOf(past, this.#call) } };
    this.#sources.set(name, source);
    return source;
  }
}
