import type { AccessTimes } from './access-times.js';
import type { Disk, FileFacts } from './disk.js';
import type { Displaced } from './displaced.js';
import type { Notices } from './notices.js';
import type { Remote } from './remote.js';
import type { Content, FolderState } from './state.js';

/** What the sync has done, or has to say. */
export type SyncEvent =
  | { readonly kind: 'sent' | 'suggested' | 'received' | 'deleted' | 'removed'; readonly path: string }
  | { readonly kind: 'renamed' | 'moved'; readonly path: string; readonly to: string }
  | { readonly kind: 'conflict' | 'skipped' | 'failed'; readonly path: string; readonly message: string }
  | { readonly kind: 'ready'; readonly files: number }
  | { readonly kind: 'offline'; readonly message: string }
  | { readonly kind: 'online' };

/** What the parts of one folder's sync share. */
export interface Parts {
  readonly disk: Disk;
  readonly state: FolderState;
  readonly remote: Remote;
  readonly displaced: Displaced;
  readonly notices: Notices;
  readonly accessTimes: AccessTimes;
  /** Whether the file at a path was just put there by a rename, so that it cannot be half written. */
  cameWhole(path: string): boolean;
  report(event: SyncEvent): void;
  /** Has a path looked at again within this time. */
  later(path: string, delayMs?: number): void;
}

/** A file that has settled and was read. A binary one has no text. */
export interface Reading {
  readonly path: string;
  readonly facts: FileFacts;
  readonly content: Content;
  readonly text: string | undefined;
}
