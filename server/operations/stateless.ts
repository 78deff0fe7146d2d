import { ADMIN, privatePartition, SHARED } from '../../shared/protocol/names.js';
import { accessOf } from '../workspace/access.js';
import type { Handlers } from './handler.js';

export const statelessHandlers: Handlers<'member.self' | 'memory.list'> = {
  'member.self'({ directory, caller, workspace }) {
    const { member, partitions } = accessOf(directory, caller);
    return {
      workspace: workspace.name,
      ...member,
      partitions: partitions.map(({ name, writable }) => ({ name, writable })),
    };
  },

  'memory.list'(context, { partition, from, limit }) {
    const { name } = context.caller;
    const all = context.partition(partition ?? (name === ADMIN ? SHARED : privatePartition(name))).notes();
    return { notes: all.slice(from, from + limit), next: Math.min(from + limit, all.length), length: all.length };
  },
};
