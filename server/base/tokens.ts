import { createHash } from 'node:crypto';
import { CoslateError } from '../../shared/base/errors.js';
import type { Json } from '../../shared/base/json-types.js';
import { type Runtime, randomId } from '../../shared/base/runtime.js';

const TOKEN = /^cos_[0-9a-f]{48}_(.+)$/;

/** 192 random bits, then the workspace's name, so that a token alone says where to check it. */
export function newToken(runtime: Runtime, workspace: string): string {
  return `cos_${randomId(runtime, 24)}_${workspace}`;
}

/** Whether a secret has the shape of a JWT, signed or not. */
export const isJwt = (secret: string): boolean => /^[\w-]+\.[\w-]+\.[\w-]*$/.test(secret) && !TOKEN.test(secret);

/** Where a token or a JWT says that it is to be checked. Nothing about it has been verified. */
export function workspaceOfToken(token: string): string | undefined {
  if (!isJwt(token)) return TOKEN.exec(token)?.[1];
  try {
    const { workspace } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return typeof workspace === 'string' ? workspace : undefined;
  } catch {
    return undefined;
  }
}

/** The one answer to every JWT that is refused, so that it tells a stranger nothing. */
export const jwtRefused = (details?: Json): CoslateError =>
  new CoslateError(
    'unauthorized',
    'The JWT is not valid for this workspace, or has expired. Sign in again, or ask an owner.',
    {
      details,
    },
  );

/** A token is too random to guess, so a fast hash is enough. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}
