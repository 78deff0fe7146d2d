import { CoslateError } from '../../shared/protocol/errors.js';
import { ADMIN } from '../../shared/protocol/names.js';
import type { Operation } from '../../shared/protocol/operations/operation.js';
import { OPERATIONS, type OperationName } from '../../shared/protocol/operations/table.js';
import type { Caller } from '../workspace/access.js';

const NEEDS: Record<Operation['access'], { met(caller: Caller): boolean; what: string }> = {
  member: { met: () => true, what: 'a member' },
  editor: { met: ({ role }) => role !== 'viewer', what: 'an owner or an editor' },
  owner: { met: ({ role }) => role === 'owner', what: 'an owner' },
  admin: { met: ({ name }) => name === ADMIN, what: 'the admin key' },
};

export function assertMayRun(caller: Caller, name: OperationName): void {
  const { met, what } = NEEDS[OPERATIONS[name].access];
  if (!met(caller)) throw new CoslateError('forbidden', `Only ${what} may run ${name}. Your role is ${caller.role}.`);
}
