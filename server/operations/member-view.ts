import type { MemberView } from '../../shared/context/view.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { ADMIN } from '../../shared/protocol/names.js';
import { compareText } from '../../shared/state/json.js';
import { accessOf } from '../workspace/access.js';
import type { Context } from './context.js';

/** The workspace as the caller's replica would show it. */
export function memberView(context: Context): MemberView {
  if (context.caller.name === ADMIN)
    throw new CoslateError('forbidden', "The admin key has no context of its own. Use a member's token.");
  const { member, partitions } = accessOf(context.directory, context.caller);
  const names = partitions.map(({ name }) => name).sort(compareText);
  return { member: () => member, partitions: () => names, source: (name) => context.source(name) };
}
