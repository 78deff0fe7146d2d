import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { codeOf, messageOf, quote } from '../../../shared/base/errors.js';

/** One way to connect. With no `ssl`, the driver reads the URL's own parameters. */
export interface Attempt {
  readonly connectionString: string;
  readonly ssl?: ConnectionOptions | false;
}

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** Postgres's code for a connection that `pg_hba.conf` does not allow. */
const NOT_ALLOWED = '28000';

/**
 * The ways to connect that a URL allows, in the order in which libpq tries them. The driver gives `sslmode` other
 * meanings, so it gets the URL without the parameters of TLS.
 */
export function attemptsFor(given: string): Attempt[] {
  const url = new URL(given);
  const { searchParams } = url;
  const take = (name: string): string | undefined => {
    const value = searchParams.get(name) || process.env[`PG${name.toUpperCase()}`];
    searchParams.delete(name);
    return value || undefined;
  };
  const named = take('sslmode');
  // These two are the driver's own, and mean nothing to libpq.
  if (named === 'no-verify' || (!named && searchParams.has('ssl'))) return [{ connectionString: given }];
  const [root, cert, key] = [take('sslrootcert'), take('sslcert'), take('sslkey')];
  // Naming a certificate asks for TLS, and naming the authority asks that it be checked.
  const direct = searchParams.get('sslnegotiation') === 'direct';
  const mode = named ?? (root || cert || direct ? 'verify-full' : 'prefer');
  if (!MODES.includes(mode)) throw new Error(`sslmode is ${quote(mode)}, and must be one of ${MODES.join(', ')}`);

  searchParams.delete('ssl');
  const connectionString = url.href;
  const plain = { connectionString, ssl: false } as const;
  if (mode === 'disable') return [plain];
  const ca = root === 'system' ? undefined : fileIn(root, 'root.crt');
  const ssl: ConnectionOptions = {
    ca,
    cert: fileIn(cert, 'postgresql.crt'),
    key: fileIn(key, 'postgresql.key'),
    rejectUnauthorized: root !== undefined || ca !== undefined || mode.startsWith('verify'),
    // Anyone can get a certificate from a public authority, so with those the name is always checked.
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  const secure = { connectionString, ssl };
  return mode === 'allow' ? [plain, secure] : mode === 'prefer' ? [secure, plain] : [secure];
}

/** The file that is named, or libpq's default one if there is one. */
function fileIn(named: string | undefined, usual: string): Buffer | undefined {
  const path = named ?? join(homedir(), '.postgresql', usual);
  return named || existsSync(path) ? readFileSync(path) : undefined;
}

/** Whether an attempt failed only because it used TLS, or because it did not. */
export const isWrongKind = (error: unknown): boolean =>
  codeOf(error) === NOT_ALLOWED || /does not support SSL|SSL required|certificate/.test(messageOf(error));
