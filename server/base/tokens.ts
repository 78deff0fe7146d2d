import { createHash } from 'node:crypto';
import { type Runtime, randomId } from '../../shared/base/runtime.js';

const TOKEN = /^cos_[0-9a-f]{48}_(.+)$/;

/** 192 random bits, then the workspace's name, so that a token alone says where to check it. */
export function newToken(runtime: Runtime, workspace: string): string {
  return `cos_${randomId(runtime, 24)}_${workspace}`;
}

export function workspaceOfToken(token: string): string | undefined {
  return TOKEN.exec(token)?.[1];
}

/** A token is too random to guess, so a fast hash is enough. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}
