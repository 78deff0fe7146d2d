import { useReducer } from 'preact/hooks';
import type { Replica, Role } from '../../index.js';
import { useAction } from '../ui/actions.js';

/** A workspace as an owner or the operator runs it. Both use the same calls, and so the same components. */
export interface Managed {
  readonly name: string;
  readonly calls: Pick<Replica, 'members' | 'teams' | 'tokens'>;
  /** The member who is looking. The operator is none. */
  readonly self: string | undefined;
  /** Whether they may change members and teams. Any member may look after its own links. */
  readonly mayManage: boolean;
  /** Changes whenever the lists should be asked for again. */
  readonly version: string;
  refresh(): void;
  /** Runs a change on the server, says why if it fails, and has the lists asked for again. */
  change(action: () => unknown): Promise<unknown>;
}

/** `seen` is whatever else tells the caller that the lists have changed. */
export function useManaged(facts: Pick<Managed, 'name' | 'calls' | 'self' | 'mayManage'>, seen = ''): Managed {
  const [changes, count] = useReducer((before: number, _action: undefined) => before + 1, 0);
  const act = useAction();
  const refresh = (): void => count(undefined);
  const change = (action: () => unknown) => act(action, { online: true }).finally(refresh);
  return { ...facts, version: `${changes}/${seen}`, refresh, change };
}

export const ROLES: Readonly<Record<Role, string>> = {
  editor: 'Writes and edits',
  commenter: 'Comments and suggests',
  viewer: 'Only reads',
  owner: 'Edits, and runs the team',
};

// `Object.keys` forgets the type of the keys.
export const ROLE_NAMES = Object.keys(ROLES) as Role[];

const HOUR_MS = 3_600_000;
export const LIFETIMES: readonly (readonly [label: string, ttlMs: number | undefined])[] = [
  ['Never expires', undefined],
  ['Expires in 1 hour', HOUR_MS],
  ['Expires in 1 day', 24 * HOUR_MS],
  ['Expires in 7 days', 7 * 24 * HOUR_MS],
  ['Expires in 30 days', 30 * 24 * HOUR_MS],
  ['Expires in 90 days', 90 * 24 * HOUR_MS],
];

/** Gives a name that a person has typed, or throws in plain words, with a spelling that would do. */
export function checkedName(typed: string): string {
  if (/^[a-z\d][\w.-]*$/i.test(typed)) return typed;
  const near = typed
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+|-$/g, '');
  const rule = /\s/.test(typed)
    ? 'A name cannot have spaces.'
    : 'A name starts with a Latin letter or a digit, and may also have dots, dashes and underscores.';
  throw new Error(near ? `${rule} Try “${near}”.` : rule);
}
