import { z } from 'zod';
import { parseStored } from '../../shared/base/json.js';
import { type Member, SHARED } from '../../shared/base/names.js';
import { randomUint32 } from '../../shared/base/runtime.js';
import type { Activity } from '../../shared/protocol/presence.js';
import type { Awareness, HeldEntry, Occupant } from './admission/awareness.js';
import type { Subscriber, WorkspaceState } from './contents/contents.js';

const stamped = z.object({ setAt: z.number() });

/** What presence needs of a `Workspace`. */
interface Host extends WorkspaceState {
  readonly awareness: Awareness;
  readonly shared: boolean;
  readonly httpPresences: Map<string, HttpPresence>;
  attach(subscriber: Subscriber): void;
  detach(subscriber: Subscriber, farewell: () => void): void;
  atEndOfTick(work: () => void): void;
}

/**
 * The presence of a member that holds no connection. It ends after a time, unless it is set again. It is a subscriber,
 * so that it keeps the workspace loaded and hears of its member's removal on any node.
 */
export class HttpPresence implements Occupant, Subscriber {
  readonly client = undefined;
  readonly #workspace: Host;
  readonly #name: string;
  readonly #awarenessId: number;
  #setAt = 0;
  #clock = 0;
  #version = 0;
  #cancelExpiry: (() => void) | undefined;

  private constructor(workspace: Host, name: string) {
    this.#workspace = workspace;
    this.#name = name;
    this.#awarenessId = randomUint32(workspace.environment.runtime);
  }

  /** Call it in the loop. If it throws, nothing has changed. */
  static set(workspace: Host, member: Member, presence: Activity, ttlMs: number): void {
    const own = workspace.httpPresences.get(member.name) ?? new HttpPresence(workspace, member.name);
    own.#show(member, presence, ttlMs);
  }

  /** Takes an entry from another node, and ends its member's presence here if that was set earlier. */
  static endIfReplaced(workspace: Host, { member, state }: HeldEntry): void {
    const own = workspace.httpPresences.get(member.name);
    if (own && (stamped.safeParse(parseStored(state)).data?.setAt ?? 0) > own.#setAt) own.close();
  }

  #show(member: Member, presence: Activity, ttlMs: number): void {
    const workspace = this.#workspace;
    const { awareness, environment } = workspace;
    const setAt = environment.runtime.now();
    const state = JSON.stringify({ presence, ...(workspace.shared && { setAt }) });
    awareness.assertFits(state);

    const [clock, version] = [++this.#clock, ++this.#version];
    this.#setAt = setAt;
    awareness.enter(SHARED, this);
    awareness.update(SHARED, this, member, [{ client: this.#awarenessId, clock, state }]);
    this.#cancelExpiry?.();
    // A request that is queued when the time runs out may renew it first.
    this.#cancelExpiry = environment.runtime.after(ttlMs, () =>
      workspace.atEndOfTick(() => this.#version === version && this.close()),
    );
    workspace.httpPresences.set(this.#name, this);
    workspace.attach(this);
  }

  showAwareness(): void {}

  askToRenew(partition: string, { client, state, member }: HeldEntry): void {
    this.#workspace.awareness.update(partition, this, member, [{ client, clock: ++this.#clock, state }]);
  }

  publish(): void {
    if (!this.#workspace.contents.directory.members.get(this.#name)) this.close();
  }

  flush(): void {}

  close(): void {
    const workspace = this.#workspace;
    if (workspace.httpPresences.get(this.#name) !== this) return;
    workspace.httpPresences.delete(this.#name);
    this.#cancelExpiry?.();
    workspace.awareness.leave(SHARED, this);
    workspace.detach(this, () => {});
  }

  drop(): void {
    this.#cancelExpiry?.();
  }
}
