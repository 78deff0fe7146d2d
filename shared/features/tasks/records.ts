import type { Json } from '../../base/json.js';
import type { Holding } from '../../state/holdings.js';
import type { TaskStatus } from './lifecycle.js';

// How the ledger holds the board. Only the server writes it, so what is there needs no checking. A task has no root of
// its own, since a Yjs document never forgets the name of one.

/** A map of each task's `Spec`, by id. */
export const SPECS = 'tasks';
/** A map of each task's `Progress`, by id. It is apart from the spec, so that a move does not write that again. */
export const PROGRESS = 'taskProgress';
/** A map of comments, by `commentKey`. */
export const COMMENTS = 'taskComments';
/** A value: how many tasks are archived, which is all that the ledger holds of them. */
export const ARCHIVED = 'archivedTasks';

export const commentKey = (id: string, index: number): string => `${index} ${id}`;

/** JSON that the server keeps outside Yjs. */
export type Outside = { readonly hash: string; readonly bytes: number };
export type Content = { readonly value: Json } | Outside;

/** A link to a document of `shared`, by its id. `path` is the one that it had when it was linked. */
export type Link = { readonly document: string; readonly path: string };

/** What is to be done. A field that has its default is left out. */
export type Spec = {
  readonly title: string;
  readonly description?: string | undefined;
  readonly after?: readonly string[] | undefined;
  readonly priority?: number | undefined;
  readonly labels?: readonly string[] | undefined;
  readonly assignee?: string | undefined;
  readonly review?: 'human' | 'peer' | undefined;
  readonly maxAttempts?: number | undefined;
  readonly documents?: readonly Link[] | undefined;
  readonly input?: Content | undefined;
  /** Set if the server has a record of its updates. */
  readonly updated?: true | undefined;
  readonly by: string;
  readonly time: number;
  /** The commit that added it, and its place among the tasks of that commit. Together they give its age. */
  readonly revision: number;
  readonly place: number;
};

/** A task's status, but for whether it is blocked, which follows from other tasks. */
export type Stage = Exclude<TaskStatus, 'blocked'>;

export type Move = {
  readonly event: string;
  readonly to: Stage;
  readonly by: string;
  readonly time: number;
  readonly revision: number;
};

/** How far a task has got. One that has never moved has none stored. */
export type Progress = {
  readonly stage: Stage;
  readonly attempts: number;
  /** The latest few. */
  readonly moves: readonly Move[];
  readonly holder?: Holding | undefined;
  readonly result?: Content | undefined;
  /** The member who gave the result. */
  readonly worker?: string | undefined;
  readonly takenAt?: number | undefined;
  readonly finishedAt?: number | undefined;
  readonly reason?: string | undefined;
  /** The index of the comment that the next worker must read. */
  readonly note?: number | undefined;
  readonly comments?: number | undefined;
  readonly commentBytes?: number | undefined;
};

export const UNTOUCHED: Progress = Object.freeze({ stage: 'ready', attempts: 0, moves: Object.freeze([]) });
export const DEFAULT_ATTEMPTS = 3;

/** A remark on a task. */
export type TaskComment = {
  /** The member who wrote it. */
  readonly author: string;
  /** What it says. */
  readonly text: string;
  /** When it was written, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
  /** The move that it came with, if any. */
  readonly event?: 'handOver' | 'requestChanges' | 'approve' | undefined;
};
