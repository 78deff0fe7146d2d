import type * as Y from 'yjs';
import { LEDGER, SERVER, SHARED } from '../../shared/base/names.js';
import { addressOf } from '../../shared/base/roots.js';
import type { EventSubject, FeedEventType } from '../../shared/protocol/operations/feed.js';
import { candidatesOf, keyInSlot } from '../../shared/state/register.js';
import { changedRoots } from '../../shared/yjs/changed.js';
import { mapRoot } from '../../shared/yjs/roots.js';
import type { Announcement } from '../engine/announcements.js';
import type { Document } from '../engine/contents/document.js';
import type { Workspace } from '../engine/workspace.js';

/** What a feature says has happened. */
export interface Happening {
  readonly type: FeedEventType;
  readonly subject?: EventSubject | undefined;
  /** Where it happened, if not where it was recorded. */
  readonly partition?: string | undefined;
}

/** What one author did to one root in the commit that is closing. */
export class RootEdit {
  readonly #document: Document;
  readonly #roots: ReturnType<typeof changedRoots>;

  constructor(
    readonly workspace: Workspace,
    readonly author: string,
    readonly root: string,
    document: Document,
    roots: ReturnType<typeof changedRoots>,
  ) {
    this.#document = document;
    this.#roots = roots;
  }

  /** The partition, with no check of anyone's access. */
  get source(): { readonly name: string; readonly doc: Y.Doc } {
    return this.#document;
  }

  /** Whether the commit put something into the root, and did not only delete from it. */
  get added(): boolean {
    const { kind, name } = addressOf(this.root);
    if (kind !== 'map') return this.#document.gained(this.root);
    // Deleting a key may write an item too.
    const map = mapRoot(this.#document.doc, name);
    return [...this.keys()].some((key) => candidatesOf({ map, key })[0]?.value !== undefined);
  }

  /** The keys that the author wrote in this map, or in another one of the partition. */
  keys(root = this.root): Set<string> {
    const keys = new Set<string>();
    for (const slots of this.#roots.get(root) ?? [])
      for (const slot of slots) if (slot !== null) keys.add(keyInSlot(slot));
    return keys;
  }
}

export interface FeedHooks {
  /**
   * Says what a change to one of the feature's roots means, and gives undefined for any other root. It runs for every
   * commit, so it must cost no more than the change. Any Yjs client may have written the root, and it must not throw.
   */
  eventsOf?(edit: RootEdit): Iterable<Happening> | undefined;
  /** Whether the end of this lease is news, so that it must end on time even in a workspace that nobody uses. */
  endsOnTime?(leaseKey: string): boolean;
}

/** One author's commit to one partition names this many subjects for each type. One more event stands for the rest. */
const MOST_NAMED = 100;
const NOTHING: readonly never[] = [];
const SOMETHING: readonly Happening[] = [{ type: 'content.changed' }];

/** What a change to one kind of a text's annotations means. */
export function annotationEvents(kind: string, edit: RootEdit, subject: EventSubject): readonly Happening[] {
  // The ledger holds the approvals of what is in `shared`.
  const partition = edit.source.name === LEDGER ? SHARED : undefined;
  const event = (type: FeedEventType): Happening[] => [{ type, subject, partition }];
  if (kind === 'comments') return event(edit.added ? 'comment.added' : 'comment.changed');
  if (kind === 'resolved') return event('comment.changed');
  if (kind === 'suggestions') return event(edit.added ? 'suggestion.added' : 'suggestion.closed');
  return kind === 'approvals' && edit.added ? event('review.approved') : NOTHING;
}

function meaningOf(features: readonly FeedHooks[], edit: RootEdit): Iterable<Happening> {
  for (const feature of features) {
    const found = feature.eventsOf?.(edit);
    if (found) return found;
  }
  const { source, root, workspace } = edit;
  if (source.name === LEDGER || workspace.environment.roots.find(source.name, root)?.bookkeeping) return NOTHING;
  return [{ type: 'content.changed', subject: addressOf(root) }];
}

/** Gathers the events of a commit. */
class Gathering {
  readonly events: Announcement[] = [];
  /** By type, partition and author. Most commits have one event, and never need it. */
  #subjects: Map<string, Set<string | null>> | undefined;

  add(author: string, recordedIn: string, happenings: Iterable<Happening>): void {
    for (const { type, subject: given, partition: stream = recordedIn } of happenings) {
      // A name in a private or team partition is that partition's content.
      const subject = given && (stream === SHARED || stream === LEDGER) ? JSON.stringify(given) : null;
      const event = { type, stream, author, subject };
      if (this.events.length === 0) this.events.push(event);
      else this.#addOnce(event);
    }
  }

  #addOnce(event: Announcement): void {
    const groupOf = ({ type, stream, author }: Announcement): string => `${type} ${stream} ${author}`;
    this.#subjects ??= new Map(this.events.map((first) => [groupOf(first), new Set([first.subject])]));
    const subjects = this.#subjects.get(groupOf(event)) ?? new Set();
    this.#subjects.set(groupOf(event), subjects);
    const subject = subjects.size < MOST_NAMED || subjects.has(event.subject) ? event.subject : null;
    if (!subjects.has(subject)) this.events.push({ ...event, subject });
    subjects.add(subject);
  }
}

/** The events of a workspace's open commit. */
export function eventsIn(workspace: Workspace, features: readonly FeedHooks[]): readonly Announcement[] {
  const { contents } = workspace;
  const gathering = new Gathering();
  for (const document of contents.edited()) {
    const { name } = document;
    // A purge writes all of a partition again, and nothing in it is new.
    const begunAnew = contents.directory.partitions.get(name)?.generation === contents.nextRevision;
    for (const [author, changes] of document.edits) {
      if (begunAnew) {
        if (author !== SERVER && name !== LEDGER) gathering.add(author, name, SOMETHING);
        continue;
      }
      const roots = changedRoots(document.doc, changes);
      let texts = 0;
      for (const root of roots.keys()) {
        // A restore may change thousands of texts, and most would go unnamed anyway.
        const unnamed = root.startsWith('text:') && ++texts > MOST_NAMED;
        const edit = new RootEdit(workspace, author, root, document, roots);
        gathering.add(author, name, unnamed ? SOMETHING : meaningOf(features, edit));
      }
    }
  }
  return gathering.events;
}
