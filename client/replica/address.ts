import { CoslateError, quote } from '../../shared/base/errors.js';
import { checkName } from '../../shared/base/name-rule.js';

/** A server's address with no slash at the end. It takes `http`, `https`, `ws` and `wss` addresses alike. */
export function serverAddress(url: string, scheme: 'http' | 'ws'): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  const secure = /^(?:http|ws)(s?):$/.exec(parsed?.protocol ?? '')?.[1];
  if (!parsed || secure === undefined) {
    throw new CoslateError(
      'invalid_input',
      `${quote(String(url))} is not a server's address. Give one like http://127.0.0.1:4455.`,
    );
  }
  return `${scheme}${secure}://${parsed.host}${parsed.pathname.replace(/\/+$/, '')}`;
}

/** A link that opens a workspace in the browser. The token is in the fragment, which browsers send to no server. */
export function inviteLink(url: string, workspace: string, token: string): string {
  const fragment = new URLSearchParams({ workspace: checkName(workspace, 'workspace'), token });
  return `${serverAddress(url, 'http')}/#${fragment}`;
}
