import { fromBase64 } from 'lib0/buffer';
import * as Y from 'yjs';
import { pastSource, purgedSince } from '../../shared/history/view.js';
import { DEFAULT_LIMITS } from '../../shared/protocol/limits.js';
import {
  LEDGER,
  type Member,
  noSuchPartition,
  privatePartition,
  SHARED,
  teamPartition,
} from '../../shared/protocol/names.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { Partition } from '../../shared/state/partition.js';
import { createDoc, type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import { Article } from '../../shared/workflow/article/article.js';
import { systemRuntime } from '../runtime.js';

/** The workspace as it was, with the same handles as a replica. Writing through them throws. */
export class PastView {
  readonly revision: number;
  /** When that revision was made, by the server's clock. */
  readonly time: number;
  readonly #answer: Result<'history.at'>;
  readonly #member: Member;
  readonly #sources = new Map<string, Source>();

  /** @internal */
  constructor(answer: Result<'history.at'>, member: Member) {
    this.revision = answer.at.revision;
    this.time = answer.at.time;
    this.#answer = answer;
    this.#member = member;
  }

  /** The partitions that may be read now, but for any purged since. One that began later is empty. */
  get partitions(): readonly string[] {
    return Object.freeze(this.#answer.parts.map(({ partition }) => partition).sort());
  }

  get shared(): Partition {
    return this.partition(SHARED);
  }

  get private(): Partition {
    return this.partition(privatePartition(this.#member.name));
  }

  get ledger(): Partition {
    return this.partition(LEDGER);
  }

  get article(): Article {
    return new Article({ shared: this.#source(SHARED), ledger: this.#source(LEDGER), member: () => this.#member });
  }

  team(name: string): Partition {
    return this.partition(teamPartition(name));
  }

  partition(name: string): Partition {
    return new Partition(this.#source(name));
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
    const source = pastSource(name, doc, (client) => authors.get(client) ?? UNKNOWN_AUTHOR, {
      runtime: systemRuntime,
      limits: DEFAULT_LIMITS,
    });
    this.#sources.set(name, source);
    return source;
  }
}
