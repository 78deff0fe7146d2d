import { CoslateError, quote } from '../../shared/base/errors.js';
import { ADMIN } from '../../shared/base/names.js';
import { randomId } from '../../shared/base/runtime.js';
import type { TokenInfo } from '../../shared/protocol/operations/access.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { newToken, sha256 } from '../base/tokens.js';
import type { Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { assertCount } from '../engine/admission/quota.js';

export function mintToken(context: Context, member: string, expiresAt: number | null): Result<'token.create'> {
  const { runtime } = context.workspace.environment;
  const token = newToken(runtime, context.workspace.name);
  const record = { id: randomId(runtime, 6), member, createdAt: context.now, expiresAt };
  context.directory.tokens.set(sha256(token), record);
  return { ...record, token };
}

export function deleteTokens({ directory }: Context, doomed: (token: TokenInfo) => boolean): number {
  const hashes = [...directory.tokens.entries()].filter(([, token]) => doomed(token));
  for (const [hash] of hashes) directory.tokens.delete(hash);
  return hashes.length;
}

const manages = ({ caller }: Context, token: TokenInfo): boolean =>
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
  const remedy = 'Revoke some with token.revoke, give new ones a ttlMs';
  assertCount(held - expired + 1, limits, 'tokens', 'tokens for a member', remedy);
}

export const tokenHandlers: Handlers<'token.create' | 'token.list' | 'token.setExpiry' | 'token.revoke'> = {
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

  'token.setExpiry'({ directory, caller, now }, { id, ttlMs }) {
    const [hash, token] = [...directory.tokens.entries()].find(([, one]) => one.id === id) ?? [];
    const old = token?.expiresAt ?? Infinity;
    if (!hash || !token || old <= now) {
      throw new CoslateError(
        'not_found',
        `There is no token with the id ${quote(id)} that still works. An expired one cannot be revived, so make another.`,
      );
    }
    const wanted = now + (ttlMs ?? Infinity);
    if (wanted > Math.max(old, caller.expiresAt ?? Infinity)) {
      throw new CoslateError(
        'forbidden',
        'A token cannot be made to outlast your own. Choose an earlier time, or ask the operator.',
      );
    }
    const changed = { ...token, expiresAt: wanted === Infinity ? null : wanted };
    directory.tokens.set(hash, changed);
    return changed;
  },

  'token.revoke'(context, { id }) {
    if (deleteTokens(context, (token) => token.id === id && manages(context, token)) > 0) return {};
    throw new CoslateError(
      'not_found',
      `There is no token with the id ${quote(id)} that you may revoke. List the tokens to see their ids.`,
    );
  },
};
