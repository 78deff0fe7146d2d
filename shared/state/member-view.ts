import { type Member, privatePartition } from '../base/names.js';
import type { Source } from './source.js';

/** A workspace as one member may read it: on its replica, in an operation, or at a past revision. */
export interface MemberView {
  member(): Member;
  /** The partitions that it may read, in order. */
  partitions(): readonly string[];
  /** Throws for any other. */
  source(partition: string): Source;
}

export const ownSource = (view: MemberView): Source => view.source(privatePartition(view.member().name));
