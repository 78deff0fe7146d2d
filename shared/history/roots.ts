import type { HandleKind } from '../state/partition.js';

/** Which handle a root belongs to. Any other root is a `doc`, under its full name. */
export function addressOf(root: string): { kind: HandleKind | 'doc'; name: string } {
  const kind = (['value', 'counter', 'list', 'map', 'text'] as const).find((known) => root.startsWith(`${known}:`));
  return kind ? { kind, name: root.slice(kind.length + 1) } : { kind: 'doc', name: root };
}

export interface NameFilter {
  readonly name?: string | undefined;
  readonly prefix?: string | undefined;
}

export const passes = ({ name, prefix }: NameFilter, candidate: string): boolean =>
  (name === undefined || candidate === name) && candidate.startsWith(prefix ?? '');
