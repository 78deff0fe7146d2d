import * as Y from 'yjs';
import { type Change, continues, type PartitionAccess } from '../../shared/protocol/messages.js';
import { DroppedDeletions } from '../../shared/state/dropped-deletions.js';
import { createDoc } from '../../shared/yjs/doc.js';
import { differenceTo, takeStructure } from '../../shared/yjs/rebase/adopt.js';
import { UpdateRebaser } from '../../shared/yjs/rebase/update-rebaser.js';
import type { LocalUpdate, Mirror } from './mirror.js';
import type { Outbox } from './outbox.js';
import type { Persistence } from './persistence.js';

/** No partition has this generation, so the server refuses a write that names it. */
const NO_GENERATION = 0;

function docOf(updates: readonly Uint8Array[]): Y.Doc {
  const doc = createDoc();
  for (const update of updates) Y.applyUpdate(doc, update);
  return doc;
}

/** Rewrites a replica's unsaved updates so that they still apply after the server has compacted their partition. */
export class Rebaser {
  readonly #outbox: Outbox;
  readonly #persistence: Persistence | undefined;
  /**
   * By partition, the last stored push whose text or list items were given new positions. Another replica may have
   * found the same push in storage and chosen other positions, and the server keeps only one choice. So once that push
   * is saved, the partition is verified against the server's.
   */
  readonly #carried = new Map<string, number>();
  #verifying = new Set<string>();

  constructor(outbox: Outbox, persistence: Persistence | undefined) {
    this.#outbox = outbox;
    this.#persistence = persistence;
  }

  /** The updates that can be applied to a partition as it is, oldest first. */
  in({ name, generation }: PartitionAccess): Uint8Array[] {
    return this.#updates(name).flatMap((update) => (update.generation === generation ? [update.bytes] : []));
  }

  /** Whether a partition is due to be compared with the server's. */
  get mustVerify(): boolean {
    return [...this.#carried.values()].some((seq) => this.#outbox.savedUpTo(seq));
  }

  /** Has a partition fetched whole, so that updates of an earlier generation, found only now, can be carried onto it. */
  verifyAtOnce(partition: string): void {
    this.#carried.set(partition, 0);
  }

  /** Gives the partitions that are due, which the next welcome must then bring whole. */
  startVerifying(): ReadonlySet<string> {
    this.#verifying = new Set([...this.#carried].flatMap(([name, seq]) => (this.#outbox.savedUpTo(seq) ? name : [])));
    return this.#verifying;
  }

  /** Gives the same partitions once more, when that welcome has come. */
  finishVerifying(): ReadonlySet<string> {
    const verifying = this.#verifying;
    for (const name of verifying) this.#carried.delete(name);
    this.#verifying = new Set();
    return verifying;
  }

  /** Makes a partition's updates fit its whole state, before a mirror is rebuilt from both. */
  carry(mirror: Mirror, partition: PartitionAccess, { bytes }: Change): void {
    const updates = this.#updates(partition.name);
    const old = updates.find(({ generation }) => generation < partition.generation);
    if (!old) return;
    const { generation } = old;
    const stored = this.#persistence?.storedCopy(partition.name, generation);
    const held = mirror.held && mirror.generation === generation;
    const doc = held ? mirror.doc : stored && docOf([stored, ...this.in({ ...partition, generation })]);
    this.#carryOnto(docOf([bytes]), partition, updates, doc && { doc, generation });
  }

  /** Brings a mirror's Y.Doc to a partition's whole state, with the unsaved updates. Gives false if it must be rebuilt. */
  carryInPlace(mirror: Mirror, partition: PartitionAccess, change: Change): boolean {
    const model = docOf([change.bytes]);
    const updates = this.#updates(partition.name);
    if (!this.#carryOnto(model, partition, updates, mirror)) return false;
    mirror.apply({ ...change, bytes: differenceTo(mirror.doc, model) });
    // An observer of the Y.Doc may have answered that with a write.
    const more = this.#updates(partition.name).slice(updates.length);
    return (
      this.#carryOnto(model, partition, more, mirror) && takeStructure(mirror.doc, model, (type) => mirror.mended(type))
    );
  }

  #updates(partition: string): LocalUpdate[] {
    return this.#outbox
      .updates()
      .filter((update) => update.partition === partition && (this.#persistence?.isOurs(update) ?? true));
  }

  /** Gives whether all of them could be placed. */
  #carryOnto(
    target: Y.Doc,
    partition: PartitionAccess,
    updates: readonly LocalUpdate[],
    source: { readonly doc: Y.Doc; readonly generation: number } | undefined,
  ): boolean {
    const deletions = new DroppedDeletions(target);
    const rebaser = new UpdateRebaser(target, (root, slot, stored) => deletions.mend(root, slot, stored));
    let placed = true;
    for (const update of updates) {
      if (update.generation === partition.generation) Y.applyUpdate(target, update.bytes);
      else if (continues(partition, update.generation)) {
        const from = source?.generation === update.generation ? source.doc : undefined;
        deletions.note(update.writes);
        const bytes = rebaser.rebase(update, from);
        placed &&= bytes !== undefined;
        Object.assign(update, bytes ? { bytes, generation: partition.generation } : { generation: NO_GENERATION });
        this.#persistence?.replace(update, target);
        if (update.addresses?.some((address) => address?.[1] === null))
          this.#carried.set(partition.name, this.#outbox.lastSeq);
      }
    }
    return placed;
  }
}
