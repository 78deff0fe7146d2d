import { CoslateError, quote } from '../../shared/base/errors.js';
import { LEDGER, privatePartition, SHARED } from '../../shared/base/names.js';
import type { Context } from '../dispatch/context.js';

/** A member is in charge of its private partition, and an owner of every other that it may read. */
export function assertInCharge(context: Context, partition: string, verb: string): void {
  const { name, role } = context.caller;
  context.source(partition);
  if (role === 'owner' || partition === privatePartition(name)) return;
  throw new CoslateError('forbidden', `Only an owner may ${verb} ${quote(partition)}. Your role is ${role}.`);
}

/** Part of the ledger goes back with `shared`, so that reads the ledger too. */
export function partitionsToRewind(context: Context, partition: string, verb: string): string[] {
  if (partition === LEDGER)
    throw new CoslateError('invalid_input', `Cannot ${verb} the ledger. Machine states go back with "${SHARED}".`);
  assertInCharge(context, partition, verb);
  return partition === SHARED ? [SHARED, LEDGER] : [partition];
}
