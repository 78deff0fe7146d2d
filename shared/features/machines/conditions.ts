import { canonicalJson, formatPath } from '../../base/json.js';
import { type Member, mayEdit } from '../../base/names.js';
import type { Handles } from '../../state/handles.js';
import type { Condition, Senders } from './definition.js';

// What a rule asks of the sender and of shared state: each as a test, and in words.

function inFull(by: Senders): Exclude<Senders, string> {
  if (typeof by !== 'string') return by;
  return by === 'human' || by === 'agent' ? { kind: by } : { role: by };
}

/** An agent that acts `forPerson` has that person's name, but is not who a rule means by it. */
export function permits(by: Senders | undefined, member: Member & { readonly forPerson?: boolean }): boolean {
  const { kind, role, members } = inFull(by ?? {});
  return (
    mayEdit(member) &&
    (kind === undefined || kind === member.kind) &&
    (role !== 'owner' || member.role === 'owner') &&
    (members === undefined || (members.includes(member.name) && !member.forPerson))
  );
}

export function describeSenders(by: Senders | undefined): string {
  const { kind, role, members } = inFull(by ?? {});
  const sort = [kind, role].filter(Boolean).join(' ');
  const one = sort && `${kind === 'human' ? 'a' : 'an'} ${sort}`;
  if (!members) return one || 'an owner or an editor';
  return members.join(' or ') + (one && `, as ${one},`);
}

export function holds(condition: Condition, shared: Handles): boolean {
  const { equals, set = true } = condition;
  const value = 'map' in condition ? shared.map(condition.map).get(condition.key) : shared.value(condition.value).get();
  return equals === undefined ? (value !== undefined) === set : canonicalJson(value) === canonicalJson(equals);
}

export function describeCondition(condition: Condition): string {
  const { equals, set = true } = condition;
  const path = formatPath('', 'map' in condition ? [condition.map, condition.key] : [condition.value]);
  if (equals === undefined) return `${path} is ${set ? 'set' : 'not set'}`;
  const wanted = canonicalJson(equals);
  return `${path} equals ${wanted.length > 80 ? `${wanted.slice(0, 80).toWellFormed()}…` : wanted}`;
}
