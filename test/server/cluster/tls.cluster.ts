import { execFileSync } from 'node:child_process';
import { chownSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { Pool } from '../../../server/storage/postgres/pool.js';
import { POSTGRES, scratchDatabase } from '../../support/postgres.js';
import { startWorld } from '../../support/world.js';
import { PASSWORD, program, serviceFolder, sql, startPostgres } from './services.mjs';

const folder = serviceFolder();
let postgres: Awaited<ReturnType<typeof startPostgres>>;

/** A server that takes only TLS, with a certificate of its own making that names another host. */
beforeAll(async () => {
  for (const name of ['own', 'other']) {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}.invalid
      -keyout ${name}.key -out ${name}.crt`;
    execFileSync(program('openssl'), request.split(/\s+/), { cwd: folder, stdio: 'pipe' });
  }
  chownSync(join(folder, 'own.key'), statSync(folder).uid, statSync(folder).gid);
  writeFileSync(
    join(folder, 'hba.conf'),
    'hostssl all all 127.0.0.1/32 password\nhost postgres all 127.0.0.1/32 password\n',
  );
  const files = { ssl_cert_file: 'own.crt', ssl_key_file: 'own.key', hba_file: 'hba.conf' };
  const settings = Object.entries(files).map(([name, file]) => `${name}=${join(folder, file)}`);
  postgres = await startPostgres({ settings: ['ssl=on', ...settings] });
});

afterAll(async () => {
  await postgres?.close();
  rmSync(folder, { recursive: true });
});

/** `TLS`, `plain` or `refused`, for a node and for psql. */
async function outcomes(url: string) {
  const question =
    "SELECT CASE WHEN ssl THEN 'TLS' ELSE 'plain' END AS kind FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
  const ours = await Pool.open({ url }, async () => {}).then(
    async (pool) => (await pool.query<{ kind: string }>(question).finally(() => pool.close()))[0]?.kind,
    ({ code, message }) => (code === 'storage_failed' && !message.includes(PASSWORD) ? 'refused' : message),
  );
  try {
    return [ours, execFileSync(program('psql'), ['-XAtc', question, url], { encoding: 'utf8', stdio: 'pipe' }).trim()];
  } catch {
    return [ours, 'refused'];
  }
}

test.each([
  ['', 'TLS'],
  ['sslmode=disable', 'refused'],
  ['sslmode=allow', 'TLS'],
  ['sslmode=prefer', 'TLS'],
  ['sslmode=require', 'TLS'],
  ['sslmode=require&sslrootcert=own.crt', 'TLS'],
  ['sslmode=require&sslrootcert=other.crt', 'refused'],
  ['sslmode=verify-ca&sslrootcert=own.crt', 'TLS'],
  ['sslmode=verify-ca', 'refused'],
  ['sslmode=verify-full&sslrootcert=own.crt', 'refused'],
  ['sslrootcert=system', 'refused'],
  ['sslmode=requre', 'refused'],
])('with a private certificate, "%s" connects as psql does: %s', async (query, kind) => {
  const url = new URL(`/template1?${query.replace(/\w+\.crt/, (file) => join(folder, file))}`, postgres.url);
  expect(await outcomes(url.href)).toEqual([kind, kind]);
});

test.each([
  ['prefer', 'plain'],
  ['require', 'refused'],
])('without TLS on the server, PGSSLMODE=%s connects as psql does: %s', async (mode, kind) => {
  vi.stubEnv('PGSSLMODE', mode);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await outcomes(POSTGRES)).toEqual([kind, kind]);
});

test('a node is not ready while its database is read-only', async () => {
  const database = await scratchDatabase();
  const world = await startWorld({ database });
  const readiness = async () => (await fetch(`${world.url}/readyz`)).status;
  const name = new URL(database).pathname.slice(1);
  expect(await readiness()).toBe(200);

  await sql(POSTGRES, `ALTER DATABASE ${name} SET default_transaction_read_only = on`);
  await sql(POSTGRES, 'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1', [name]);
  await expect.poll(async () => [await readiness(), world.logs.join().includes('read-only')]).toEqual([503, true]);
  expect(await readiness()).toBe(503);

  await sql(POSTGRES, `ALTER DATABASE ${name} RESET default_transaction_read_only`);
  await expect.poll(readiness).toBe(200);
});
