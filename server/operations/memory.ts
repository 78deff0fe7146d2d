import { forget, remember } from '../../shared/context/notes.js';
import { ADMIN, privatePartition, SHARED } from '../../shared/protocol/names.js';
import type { memoryOperations } from '../../shared/protocol/operations/memory.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { shelfOf } from '../memory/indexer.js';
import type { Shelf } from '../memory/ranking.js';
import { assertReadable, canRead } from '../workspace/access.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { Later } from './later.js';

/** The admin key has no private partition. */
const homeOf = ({ caller }: Context): string => (caller.name === ADMIN ? SHARED : privatePartition(caller.name));

/** The shelves of the partitions that the caller may read, or of those that it names. */
function readableShelves({ workspace, directory, caller }: Context, named?: readonly string[]): Shelf[] {
  for (const partition of named ?? []) assertReadable(directory, caller, partition);
  return [...directory.partitions.entries()].flatMap(([partition]) => {
    const wanted = canRead(directory, caller, partition) && (named?.includes(partition) ?? true);
    const name = wanted && shelfOf(workspace, partition);
    return name ? { name, partition } : [];
  });
}

export function recall(context: Context<Workspace>, query: Parsed<'memory.recall'>): Later<Result<'memory.recall'>> {
  const { workspace } = context;
  const shelves = readableShelves(context, query.partitions);
  return new Later(async () => {
    const found = await workspace.memory.recall(workspace, shelves, query);
    // The caller may have left a team, or a partition may have been erased, while the search ran.
    return (later) => {
      const still = new Set(readableShelves(later).map(({ name }) => name));
      const lost = shelves.flatMap(({ name, partition }) => (still.has(name) ? [] : partition));
      return { ...found, results: found.results.filter(({ partition }) => !lost.includes(partition)) };
    };
  });
}

export const memoryHandlers: Handlers<keyof typeof memoryOperations> = {
  'memory.remember': (context, { partition = homeOf(context), text, ...options }) => ({
    id: remember(context.writable(partition), text, options),
    partition,
  }),

  'memory.forget': (context, { partition = homeOf(context), id, tags = [] }) => ({
    forgotten: forget(context.writable(partition), id ?? { tags }),
  }),

  'memory.recall': recall,

  'memory.list'(context, { partition = homeOf(context), from, limit }) {
    const all = context.partition(partition).notes();
    const next = Math.min(from + (limit ?? all.length), all.length);
    return { notes: all.slice(from, next), next, length: all.length };
  },
};
