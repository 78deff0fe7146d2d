import { INPUT_LIMITS } from '../../shared/base/limits.js';
import type { AwarenessEntry, StampedAwareness } from '../../shared/protocol/messages.js';
import type { Directory } from '../engine/contents/directory.js';
import { passesForAnother } from '../engine/contents/display-names.js';

/** A label that is cut off on the screen, or that turns its own letters round, may show anything. */
const showsAsWritten = (label: unknown): label is string =>
  typeof label === 'string' && label.length <= INPUT_LIMITS.displayNameLength && !/\p{Bidi_Control}/u.test(label);

/**
 * An editor labels a cursor with the `user.name` in its state, and a stock client cannot tell who sent that. So it is
 * given the member's display name. A member without one keeps the label that it chose, unless that passes for another.
 */
export function withTrueLabel(
  directory: Directory,
  { client, clock, state, member }: StampedAwareness,
): AwarenessEntry {
  const parsed = JSON.parse(state);
  const chosen: unknown = parsed?.user?.name;
  if (!parsed?.user && !parsed?.cursor) return { client, clock, state };
  const isMisleading = (): boolean =>
    Boolean(chosen) && (!showsAsWritten(chosen) || passesForAnother(directory, member.name, chosen));
  const name = member.displayName ?? (chosen !== member.name && isMisleading() ? member.name : chosen);
  return {
    client,
    clock,
    state: name === chosen ? state : JSON.stringify({ ...parsed, user: { ...parsed.user, name } }),
  };
}
