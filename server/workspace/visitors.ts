import { z } from 'zod';
import type { Activity } from '../../shared/context/presence.js';
import { type Member, SHARED } from '../../shared/protocol/names.js';
import { randomUint32 } from '../../shared/protocol/runtime.js';
import { parseStored } from '../../shared/state/json.js';
import type { HeldEntry, Occupant } from './awareness.js';
import type { Workspace } from './workspace.js';

/** The presence of a member that holds no connection. It ends after a time, unless it is set again. */
interface Visitor extends Occupant {
  readonly client: number;
  clock: number;
  setAt: number;
  cancelExpiry(): void;
}

const stamped = z.object({ setAt: z.number() });

const visitors = new WeakMap<Workspace, Map<string, Visitor>>();

function visitorsOf(workspace: Workspace): Map<string, Visitor> {
  const known = visitors.get(workspace);
  if (known) return known;
  const present = new Map<string, Visitor>();
  visitors.set(workspace, present);
  void workspace.ended.then(() => {
    for (const visitor of present.values()) visitor.cancelExpiry();
  });
  return present;
}

/** Call it in the loop. */
export function endVisit(workspace: Workspace, member: string): void {
  const visitor = visitorsOf(workspace).get(member);
  if (!visitor) return;
  visitor.cancelExpiry();
  visitorsOf(workspace).delete(member);
  workspace.awareness.leave(SHARED, visitor);
}

/** Call it in the loop. */
export function visit(workspace: Workspace, member: Member, presence: Activity, ttlMs: number): void {
  const { awareness, environment } = workspace;
  const { runtime } = environment;
  const present = visitorsOf(workspace);
  const visitor = present.get(member.name) ?? {
    client: randomUint32(runtime),
    clock: 0,
    setAt: 0,
    cancelExpiry() {},
    showAwareness() {},
  };
  present.set(member.name, visitor);
  const clock = ++visitor.clock;
  visitor.setAt = runtime.now();
  visitor.cancelExpiry();
  // A request that is queued when the time runs out may renew the visit first.
  visitor.cancelExpiry = runtime.after(ttlMs, () =>
    workspace.aside(() => visitor.clock === clock && endVisit(workspace, member.name)),
  );
  awareness.enter(SHARED, visitor);
  awareness.update(SHARED, visitor, member, [
    {
      client: visitor.client,
      clock,
      state: JSON.stringify({ presence, ...(workspace.shared && { setAt: visitor.setAt }) }),
    },
  ]);
}

/** Ends a visit that its member has since replaced on another node. */
export function endReplacedVisit(workspace: Workspace, { member, state }: HeldEntry): void {
  const visitor = visitorsOf(workspace).get(member.name);
  if (visitor && (stamped.safeParse(parseStored(state)).data?.setAt ?? 0) > visitor.setAt)
    endVisit(workspace, member.name);
}

/** Ends the visits of members that another node has removed. */
export function endStrayVisits(workspace: Workspace): void {
  for (const member of [...visitorsOf(workspace).keys()])
    if (!workspace.contents.directory.members.get(member)) endVisit(workspace, member);
}
