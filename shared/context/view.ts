import { type Member, privatePartition } from '../protocol/names.js';
import { check, type Schema } from '../state/schema.js';
import type { Source } from '../state/source.js';

/** A workspace as one member may read it: on its replica, in an operation, or at a past revision. */
export interface MemberView {
  member(): Member;
  /** The partitions that it may read, in order. */
  partitions(): readonly string[];
  /** Throws for any other. */
  source(partition: string): Source;
}

/** Starts the name of every root that holds messages or a member's own context. */
export const CONTEXT_PREFIX = 'context/';

export const ownSource = (view: MemberView): Source => view.source(privatePartition(view.member().name));

/**
 * Makes a test for stored items, which any Yjs client may have written. What a handle reads is frozen and parsed once,
 * so each item is checked once too. The schema must only check, not transform.
 */
export function fitting<T extends object>(schema: Schema<T>): (value: unknown) => value is T {
  const verdicts = new WeakMap<object, boolean>();
  return (value): value is T => {
    if (typeof value !== 'object' || value === null) return false;
    const fits = verdicts.get(value) ?? check(schema, value, '').ok;
    verdicts.set(value, fits);
    return fits;
  };
}
