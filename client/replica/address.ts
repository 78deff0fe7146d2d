import { CoslateError, quote } from '../../shared/protocol/errors.js';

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
