import { z } from 'zod';
import { compareText, freeze, type Json } from '../base/json.js';
import { kindSchema, type Member, type MemberKind } from '../base/names.js';

/** What a member says about itself. Every member sees it. Other fields are passed on as they are. */
export interface Activity {
  /** A word, such as `working` or `idle`. */
  readonly status?: string | undefined;
  /** What it is doing. */
  readonly task?: string | undefined;
  /** Its last error. */
  readonly error?: string | undefined;
  readonly [field: string]: Json | undefined;
}

/** A member that is online. The server vouches for `name` and `kind`. */
export type Present = Activity & {
  /** The member's name. */
  readonly name: string;
  /** Whether it is a human or an agent. */
  readonly kind: MemberKind;
  /** How many connections it has open. */
  readonly connections: number;
};

const line = z.string().optional();
export const activitySchema = z.looseObject({ status: line, task: line, error: line });
export const presentSchema = activitySchema.extend({ name: z.string(), kind: kindSchema, connections: z.int() });

const stateSchema = z.object({ presence: activitySchema });

/** One entry for each member, from the awareness states of `shared`. Where a member has several, later ones win. */
export function whoIsPresent(states: Iterable<{ member: Member; state: unknown }>): readonly Present[] {
  const present = new Map<string, Present>();
  for (const { member, state } of states) {
    const { name, kind } = member;
    const known = present.get(name);
    // An awareness state is parsed JSON text.
    const activity = stateSchema.safeParse(state).data?.presence as Activity | undefined;
    present.set(name, { ...known, ...activity, name, kind, connections: (known?.connections ?? 0) + 1 });
  }
  return freeze([...present.values()].sort((a, b) => compareText(a.name, b.name)));
}
