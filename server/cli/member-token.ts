import { CoslateError } from '../../shared/base/errors.js';

/** The token in `COSLATE_TOKEN`, and the workspace that it is for. */
export async function memberToken(): Promise<{ token: string; workspace: string }> {
  const { workspaceOfToken } = await import('../base/tokens.js');
  const token = process.env.COSLATE_TOKEN?.trim() ?? '';
  const workspace = workspaceOfToken(token);
  if (workspace) return { token, workspace };
  throw new CoslateError(
    'unauthorized',
    `COSLATE_TOKEN is ${token ? "not a member's token" : 'not set'}. Make one with "coslate token <workspace> <member>".`,
  );
}
