import type { StoredEvent } from '../storage/store.js';
import type { Sealed, WorkspaceState } from './contents/contents.js';

/** An event of the open commit. */
export type Announcement = Pick<StoredEvent, 'type' | 'stream' | 'author' | 'subject'>;

/** Says what commits mean to those outside their workspace. */
export interface Announcer<W> {
  /** These two are asked as a commit closes, once nothing more is added to it. */
  eventsIn(workspace: W): readonly Announcement[];
  alarmIn(workspace: W): number | undefined;
  /** These events have been stored. */
  stored(events: readonly Announcement[]): void;
}

/** The events of a tick's commits, which are stored in the same transaction as those. */
export class Announcements<W extends WorkspaceState> {
  readonly #workspace: W;
  readonly #announcer: Announcer<W> | undefined;
  #events: StoredEvent[] | undefined;
  #alarm: number | undefined;
  #storing: readonly StoredEvent[] | undefined;

  constructor(workspace: W, announcer: Announcer<W> | undefined) {
    this.#workspace = workspace;
    this.#announcer = announcer;
  }

  /** Closes the open commit, and keeps its events. */
  seal(operation: string | null): Sealed | undefined {
    const { name: workspace, epoch, contents, environment } = this.#workspace;
    const announced = this.#announcer?.eventsIn(this.#workspace) ?? [];
    this.#alarm = this.#announcer?.alarmIn(this.#workspace) ?? this.#alarm;
    const sealed = contents.seal(environment.runtime, operation);
    if (!sealed) return undefined;
    const { revision, time } = sealed.commit;
    let index = 0;
    for (const { type, stream, author, subject } of announced) {
      // A database that is restored uses revisions again, but not the ids of commits.
      const id = `evt_${epoch}${sealed.commit.id}_${revision}_${index++}`;
      this.#events ??= [];
      this.#events.push({ id, type, workspace, epoch, stream, author, since: revision - 1, revision, time, subject });
    }
    return sealed;
  }

  /** Gives what the tick's batch is to carry. */
  take(): { events: readonly StoredEvent[] | undefined; alarm: number | undefined } {
    const taken = { events: this.#events, alarm: this.#alarm };
    this.#storing = this.#events;
    this.#events = this.#alarm = undefined;
    return taken;
  }

  /** Call it once that batch is stored. */
  stored(): void {
    if (this.#storing) this.#announcer?.stored(this.#storing);
  }
}
