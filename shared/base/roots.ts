// This file imports nothing, so that the command line and the wire's schemas can use it without loading Yjs.

/**
 * Every kind of handle. Whatever differs by kind is derived from this list, or is a `Record<HandleKind, …>`, so the
 * compiler shows what a new kind lacks.
 */
export const HANDLE_KINDS = ['value', 'counter', 'list', 'map', 'text'] as const;
export type HandleKind = (typeof HANDLE_KINDS)[number];

/** A root that belongs to no handle, such as a rich-text editor's, has the kind `doc`. */
export type RootKind = HandleKind | 'doc';

/** The name of the Yjs root type in which a handle keeps its content. */
export const rootName = (kind: HandleKind, name: string): string => `${kind}:${name}`;

/** The reverse of `rootName`. A `doc` keeps its full name. */
export function addressOf(root: string): { kind: RootKind; name: string } {
  const kind = HANDLE_KINDS.find((known) => root.startsWith(known) && root[known.length] === ':');
  return kind ? { kind, name: root.slice(kind.length + 1) } : { kind: 'doc', name: root };
}

export interface NameFilter {
  readonly name?: string | undefined;
  readonly prefix?: string | undefined;
}

export const passes = ({ name, prefix }: NameFilter, candidate: string): boolean =>
  (name === undefined || candidate === name) && candidate.startsWith(prefix ?? '');
