import { CoslateError } from '../../shared/base/errors.js';

/** The token in `COSLATE_TOKEN`, and the workspace that it is for. For a JWT that names none, that is `given`. */
export async function memberToken(given?: string): Promise<{ token: string; workspace: string }> {
  const { isJwt, workspaceOfToken } = await import('../base/tokens.js');
  const token = process.env.COSLATE_TOKEN?.trim() ?? '';
  const workspace = workspaceOfToken(token) ?? (isJwt(token) ? given : undefined);
  if (workspace) return { token, workspace };
  if (isJwt(token))
    throw new CoslateError('invalid_input', 'The JWT in COSLATE_TOKEN names no workspace. Set COSLATE_WORKSPACE.');
  throw new CoslateError(
    'unauthorized',
    `COSLATE_TOKEN is ${token ? "not a member's token" : 'not set'}. Make one with "coslate token <workspace> <member>".`,
  );
}
