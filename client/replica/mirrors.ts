import * as Y from 'yjs';
import { noSuchPartition } from '../../shared/base/names.js';
import { type Access, type Change, continues, type PushPart } from '../../shared/protocol/messages.js';
import { Mirror, type MirrorOwner } from './mirror.js';
import type { Rebaser } from './rebaser.js';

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
   * `changes` must have the whole of each partition that is new, is in another generation, or is among those to `redo`.
   */
  follow(access: Access, changes: readonly Change[], client: number, rebaser: Rebaser, redo?: Set<string>): string[] {
    for (const mirror of this.held()) if (!access.partitions.some(({ name }) => name === mirror.name)) mirror.drop();
    const reset: string[] = [];
    const verifying = rebaser.finishVerifying();
    for (const partition of access.partitions) {
      const { name, generation, began, writable } = partition;
      const mirror = this.#all.get(name) ?? new Mirror(name, this.#owner);
      const known = this.#all.has(name);
      const change = changes.find((one) => one.partition === name);
      let stays = mirror.held && continues(partition, mirror.generation) && !redo?.has(name);
      this.#all.set(name, Object.assign(mirror, { writable }));
      if (change && redo?.has(name)) rebaser.carry(mirror, partition, change);
      if (change && stays) {
        if (mirror.generation === generation && !verifying.has(name)) mirror.apply(change);
        else stays = rebaser.carryInPlace(mirror, partition, change);
      }
      Object.assign(mirror, { generation, began });
      if (change && !stays) mirror.rebuild(client, change, rebaser.in(partition));
      if (known && !stays) reset.push(name);
    }
    this.#owner.notifier.changed();
    return reset;
  }
}
