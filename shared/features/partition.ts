import { atOnce } from '../base/slices.js';
import type { CallOptions, Output } from '../protocol/operations/table.js';
import { pointOf, type When } from '../protocol/operations/when.js';
import { Handles } from '../state/handles.js';
import type { Source, Unsubscribe } from '../state/source.js';
import { Document } from './documents/document.js';
import { Documents } from './documents/documents.js';
import type { DocumentSources } from './documents/layout.js';
import { forget, type Note, type NoteOptions, type NoteSelector, readNotes, remember } from './notes/notes.js';

/**
 * A part of a workspace that has its own readers and writers: `me.shared`, `me.private` or `me.team(name)`. It gives
 * handles by name. A handle reads from memory, and a name needs no creating.
 *
 * @example
 * me.shared.value('topic').set('Tides');
 * me.shared.counter('visits').add();
 * me.private.remember('The user prefers metric units.');
 */
export class Partition extends Handles {
  readonly #source: Source;
  readonly #documents: DocumentSources;

  /** Only `shared` asks for the ledger. @internal */
  constructor(source: Source, ledger = (): Source => source) {
    super(source);
    this.#source = source;
    this.#documents = { source, ledger };
  }

  /** The document at a path, such as `notes/plan.md`. The first write creates it. Throws `invalid_input` for a bad path. */
  document(path: string): Document {
    return new Document(this.#documents, path);
  }

  /** Lists, watches, creates, renames and deletes this partition's documents. */
  get documents(): Documents {
    return new Documents(this.#documents);
  }

  /**
   * Keeps a note for `me.recall` to find, and gives its id. It returns at once, and works offline.
   * @example
   * const old = me.private.remember('Lives in Leeds', { metadata: { user: 'ann' } });
   * me.private.remember('Lives in York', { metadata: { user: 'ann' }, supersedes: old });
   */
  remember(text: string, options?: NoteOptions): string {
    return remember(this.#source, text, options);
  }

  /** Removes one note, those that have all of some tags or those that have expired, and gives how many it removed. */
  forget(which: NoteSelector): number {
    return forget(this.#source, which);
  }

  /** All of this partition's notes that have not expired, oldest first. */
  notes(): readonly Note[] {
    return atOnce(readNotes(this.#source));
  }

  /** Brings the content back to a revision, a time or a checkpoint. For owners, and on one's own partition. */
  async restore(to: When, options?: CallOptions): Promise<Output<'history.restore'>> {
    return this.#source.host.call('history.restore', { partition: this.name, to: pointOf(to) }, options);
  }

  /** Calls `listener` after each change to anything in the partition. Gives a function that stops the calls. */
  subscribe(listener: (partition: Partition) => void): Unsubscribe {
    return this.#source.watch(undefined, () => listener(this));
  }
}
