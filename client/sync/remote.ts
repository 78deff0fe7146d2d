import { mayAnnotate, mayEdit, privatePartition } from '../../shared/base/names.js';
import { catalogOf } from '../../shared/features/documents/catalog.js';
import type { Documents } from '../../shared/features/documents/documents.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import type { Input, OperationName, Output } from '../../shared/protocol/operations/table.js';
import type { Source } from '../../shared/state/source.js';
import type { Replica } from '../replica.js';

/** The partition that a folder follows. Reads come from the replica, and every call ends when the sync does. */
export class Remote {
  readonly me: Replica;
  readonly source: Source;
  readonly documents: Documents;
  readonly signal: AbortSignal;

  /** Throws `not_found` unless the member may read the partition. */
  constructor(me: Replica, partition: string, signal: AbortSignal) {
    this.me = me;
    this.documents = me.partition(partition).documents;
    this.source = me.source(partition);
    this.signal = signal;
  }

  /** What the member's saves can do here. */
  get right(): 'edit' | 'suggest' | 'read' {
    const { member } = this.me;
    if (mayEdit(member) || this.source.name === privatePartition(member.name)) return 'edit';
    return mayAnnotate(member) ? 'suggest' : 'read';
  }

  /** The document with an id, unless it is deleted. */
  entry(id: string | undefined): DocumentEntry | undefined {
    const path = id === undefined ? undefined : catalogOf(this.source).pathOf(id);
    return path === undefined ? undefined : this.documents.entry(path);
  }

  text(id: string): string {
    return this.documents.byId(id).get();
  }

  /** While the replica is offline, this waits. `id` is the idempotency key. */
  call<N extends OperationName>(name: N, input: Input<N>, id?: string): Promise<Output<N>> {
    return this.me.call(name, { ...input, partition: this.source.name }, { id, signal: this.signal });
  }
}
