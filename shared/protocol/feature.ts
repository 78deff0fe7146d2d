import type { Operation } from './operation.js';
import type { OwnedRoot, Subjects } from './owned-roots.js';

/** What the server and replicas both know of a feature. */
export interface Feature {
  readonly operations?: Readonly<Record<string, Operation>>;
  readonly roots?: readonly OwnedRoot[];
  readonly subjects?: Subjects;
}
