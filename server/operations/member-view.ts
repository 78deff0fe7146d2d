import type { MemberView } from '../../shared/context/view.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { ADMIN, type Member } from '../../shared/protocol/names.js';
import { compareText } from '../../shared/state/json.js';
import { accessOf } from '../workspace/access.js';
import type { Directory } from '../workspace/directory.js';
import type { Context } from './context.js';

export const readableBy = (directory: Directory, member: Member): string[] =>
  accessOf(directory, member)
    .partitions.map(({ name }) => name)
    .sort(compareText);

/** The workspace as the caller's replica would show it. */
export function memberView(context: Context): MemberView {
  if (context.caller.name === ADMIN)
    throw new CoslateError('forbidden', "The admin key has no context of its own. Use a member's token.");
  const names = readableBy(context.directory, context.caller);
  return { member: () => context.caller, partitions: () => names, source: (name) => context.source(name) };
}
