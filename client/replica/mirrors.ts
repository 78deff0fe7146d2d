import * as Y from 'yjs';
import type { Access, Change, PushPart } from '../../shared/protocol/messages.js';
import { noSuchPartition } from '../../shared/protocol/names.js';
import { type LocalUpdate, Mirror, type MirrorOwner } from './mirror.js';

/** The partitions that a replica holds. */
export class Mirrors {
  readonly #owner: MirrorOwner;
  /** A partition that was lost keeps its mirror, so that its handles work again if access returns. */
  readonly #all = new Map<string, Mirror>();

  constructor(owner: MirrorOwner) {
    this.#owner = owner;
  }

  get(name: string): Mirror {
    const mirror = this.#all.get(name);
    if (!mirror?.held) throw noSuchPartition(name);
    return mirror;
  }

  held(): Mirror[] {
    return [...this.#all.values()].filter((mirror) => mirror.held);
  }

  /** In the same order on every replica. */
  names(): string[] {
    return this.held()
      .map(({ name }) => name)
      .sort();
  }

  stateVectors(): PushPart[] {
    return this.held().map(({ name, generation, doc }) => ({
      partition: name,
      generation,
      bytes: Y.encodeStateVector(doc),
    }));
  }

  apply(changes: readonly Change[]): void {
    for (const change of changes) this.get(change.partition).apply(change);
  }

  /**
   * Comes to hold exactly what `access` lists, and gives the partitions that got a new Y.Doc in place of an old one.
   * `changes` must have the whole of each partition that is new or is among those to `redo`.
   */
  follow(
    access: Access,
    changes: readonly Change[],
    client: number,
    redo?: { partitions: Set<string>; unsent: readonly LocalUpdate[] },
  ): string[] {
    for (const mirror of this.held()) if (!access.partitions.some(({ name }) => name === mirror.name)) mirror.drop();
    const reset: string[] = [];
    for (const { name, generation, writable } of access.partitions) {
      const mirror = this.#all.get(name) ?? new Mirror(name, this.#owner);
      const continues = mirror.held && mirror.generation === generation && !redo?.partitions.has(name);
      const change = changes.find(({ partition }) => partition === name);
      if (!continues && this.#all.has(name)) reset.push(name);
      this.#all.set(name, Object.assign(mirror, { generation, writable }));
      if (!change) continue;
      const unsent = redo?.unsent.filter(({ partition }) => partition === name).map(({ bytes }) => bytes);
      if (continues) mirror.apply(change);
      else mirror.rebuild(client, change, unsent);
    }
    this.#owner.notifier.changed();
    return reset;
  }
}
