import * as Y from 'yjs';
import { SERVER } from '../../shared/protocol/names.js';
import { pack } from '../../shared/protocol/pack.js';
import type { Directory } from './directory.js';

// A replica keeps its client id when a partition starts anew, so the same ids then name other content. A stock client
// cannot say which generation it holds, and its old deletions would fall on the new content. So a partition that
// starts anew begins with one empty item, whose client id is the generation: every true copy's state vector shows it.

/** A Yjs update that holds the mark. */
export function generationMark(generation: number): Uint8Array {
  // One client with one struct, from clock 0; the struct is collected content of length 1; no deletions.
  return pack([1, 1, generation, 0, 0, 1, 0]);
}

/** Whether a state vector shows content that came from the server, but not from the partition's present generation. */
export function isEarlierCopy(directory: Directory, partition: string, stateVector: Uint8Array): boolean {
  const generation = directory.partitions.get(partition)?.generation ?? 0;
  if (directory.authors(partition).get(`${generation}`)?.member !== SERVER) return false;
  const clocks = Y.decodeStateVector(stateVector);
  return !clocks.has(generation) && [...clocks.keys()].some((client) => directory.loans.get(`${client}`));
}
