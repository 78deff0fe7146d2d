import { z } from 'zod';
import type { Activity } from '../../shared/context/presence.js';
import { type Member, SHARED } from '../../shared/protocol/names.js';
import { randomUint32 } from '../../shared/protocol/runtime.js';
import { parseStored } from '../../shared/state/json.js';
import type { HeldEntry, Occupant } from './awareness.js';
import type { Peer, Workspace } from './workspace.js';

const stamped = z.object({ setAt: z.number() });

/** By member. */
const visitors = new WeakMap<Workspace, Map<string, Visitor>>();

/**
 * The presence of a member that holds no connection. It ends after a time, unless it is set again. It is a peer, so
 * that it keeps the workspace loaded and hears of its member's removal on any node.
 */
class Visitor implements Occupant, Peer {
  readonly client = undefined;
  setAt = 0;
  readonly #workspace: Workspace;
  readonly #name: string;
  readonly #awarenessId: number;
  #clock = 0;
  #cancelExpiry: (() => void) | undefined;

  constructor(workspace: Workspace, name: string) {
    this.#workspace = workspace;
    this.#name = name;
    this.#awarenessId = randomUint32(workspace.environment.runtime);
  }

  /** If it throws, nothing has changed. */
  show(member: Member, presence: Activity, ttlMs: number): void {
    const workspace = this.#workspace;
    const { awareness, environment } = workspace;
    const setAt = environment.runtime.now();
    const state = JSON.stringify({ presence, ...(workspace.shared && { setAt }) });
    awareness.assertFits(state);

    const clock = ++this.#clock;
    this.setAt = setAt;
    awareness.enter(SHARED, this);
    awareness.update(SHARED, this, member, [{ client: this.#awarenessId, clock, state }]);
    this.#cancelExpiry?.();
    // A request that is queued when the time runs out may renew the visit first.
    this.#cancelExpiry = environment.runtime.after(ttlMs, () =>
      workspace.aside(() => this.#clock === clock && this.close()),
    );
    visitors.set(workspace, (visitors.get(workspace) ?? new Map()).set(this.#name, this));
    workspace.attach(this);
  }

  showAwareness(): void {}

  publish(): void {
    if (!this.#workspace.contents.directory.members.get(this.#name)) this.close();
  }

  flush(): void {}

  close(): void {
    const workspace = this.#workspace;
    if (visitors.get(workspace)?.get(this.#name) !== this) return;
    visitors.get(workspace)?.delete(this.#name);
    this.#cancelExpiry?.();
    workspace.awareness.leave(SHARED, this);
    workspace.detach(this, () => {});
  }

  drop(): void {
    this.#cancelExpiry?.();
  }
}

/** Call it in the loop. */
export function visit(workspace: Workspace, member: Member, presence: Activity, ttlMs: number): void {
  (visitors.get(workspace)?.get(member.name) ?? new Visitor(workspace, member.name)).show(member, presence, ttlMs);
}

/** Ends a visit that its member has since replaced on another node. */
export function endReplacedVisit(workspace: Workspace, { member, state }: HeldEntry): void {
  const visitor = visitors.get(workspace)?.get(member.name);
  if (visitor && (stamped.safeParse(parseStored(state)).data?.setAt ?? 0) > visitor.setAt) visitor.close();
}
