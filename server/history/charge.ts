import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { privatePartition } from '../../shared/protocol/names.js';
import type { Context } from '../operations/context.js';

/** A member is in charge of its private partition, and an owner of every other that it may read. */
export function assertInCharge(context: Context, partition: string, verb: string): void {
  const { name, role } = context.caller;
  context.source(partition);
  if (role === 'owner' || partition === privatePartition(name)) return;
  throw new CoslateError('forbidden', `Only an owner may ${verb} ${quote(partition)}. Your role is ${role}.`);
}
