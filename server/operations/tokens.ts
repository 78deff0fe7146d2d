import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { ADMIN } from '../../shared/protocol/names.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { randomId } from '../../shared/protocol/runtime.js';
import { assertCount } from '../workspace/capacity.js';
import type { TokenRecord } from '../workspace/directory.js';
import { newToken, sha256 } from '../workspace/tokens.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

export function mintToken(context: Context, member: string, expiresAt: number | null): Result<'token.create'> {
  const { runtime } = context.workspace.environment;
  const token = newToken(runtime, context.workspace.name);
  const record = { id: randomId(runtime, 6), member, createdAt: context.now, expiresAt };
  context.directory.tokens.set(sha256(token), record);
  return { ...record, token };
}

export function deleteTokens({ directory }: Context, doomed: (token: TokenRecord) => boolean): number {
  const hashes = [...directory.tokens.entries()].filter(([, token]) => doomed(token));
  for (const [hash] of hashes) directory.tokens.delete(hash);
  return hashes.length;
}

const manages = ({ caller }: Context, token: TokenRecord): boolean =>
  caller.role === 'owner' || token.member === caller.name;

/** An expired token is kept this long, so that its holder is told that it expired. */
const EXPIRED_TOKEN_TTL_MS = 24 * 3600 * 1000;

/** Expired tokens give way, so a member that fetches a short-lived one for each request never meets the limit. */
function makeRoomForToken(context: Context, member: string): void {
  const { limits } = context.workspace.environment;
  const held = [...context.directory.tokens.entries()].filter(([, token]) => token.member === member).length;
  if (held < limits.tokens) return;
  const expired = deleteTokens(
    context,
    (token) => token.member === member && (token.expiresAt ?? Infinity) <= context.now,
  );
  assertCount(held - expired + 1, limits, 'tokens', 'tokens for a member', 'Revoke some, make them with an expiry');
}

export const tokenHandlers: Handlers<'token.create' | 'token.list' | 'token.revoke'> = {
  'token.create'(context, { member, ttlMs }) {
    const { caller, now } = context;
    if (caller.name !== ADMIN && caller.name !== member) {
      throw new CoslateError(
        'forbidden',
        `Only "${member}" or the admin key may make a token for "${member}", since it opens that member's private partition.`,
      );
    }
    context.member(member);
    deleteTokens(context, ({ expiresAt }) => expiresAt !== null && expiresAt + EXPIRED_TOKEN_TTL_MS < now);
    makeRoomForToken(context, member);
    // A token cannot make one that outlives it, or its expiry would mean nothing.
    const expiresAt = Math.min(now + (ttlMs ?? Infinity), caller.expiresAt ?? Infinity);
    return mintToken(context, member, expiresAt === Infinity ? null : expiresAt);
  },

  'token.list'(context, { member }) {
    if (member !== undefined) context.member(member);
    const tokens = [...context.directory.tokens.entries()].map(([, token]) => token);
    return {
      tokens: tokens.filter((token) => manages(context, token) && (member === undefined || token.member === member)),
    };
  },

  'token.revoke'(context, { id }) {
    if (deleteTokens(context, (token) => token.id === id && manages(context, token)) > 0) return {};
    throw new CoslateError(
      'not_found',
      `There is no token with the id ${quote(id)} that you may revoke. List the tokens to see their ids.`,
    );
  },
};
