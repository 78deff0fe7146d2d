import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort, listening, program, serviceFolder, startService } from '../server/cluster/services.mjs';

/** Runs a guide's example, changing only its addresses and paths. `aim` puts the test's servers in it. */
export async function startNginx(guide: string, aim: (example: string) => string) {
  const docs = readFileSync(new URL(`../../docs/guides/${guide}`, import.meta.url), 'utf8');
  const [folder, port] = [serviceFolder(), await freePort()];
  const example = aim(/```nginx\n(.*?)```/s.exec(docs)?.[1] ?? '')
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replace(/\/(?:etc|var\/log)\/nginx\//g, `${folder}/`);
  const certificate = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test
    -addext subjectAltName=IP:127.0.0.1 -keyout coslate.key -out coslate.crt`;
  execFileSync(program('openssl'), certificate.split(/\s+/), { cwd: folder, stdio: 'pipe' });
  chmodSync(join(folder, 'coslate.key'), 0o644);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const whole = `daemon off; master_process off; pid nginx.pid; events {} http { ${temporary.join(' ')}\n${example}}`;
  writeFileSync(join(folder, 'nginx.conf'), whole);
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const nginx = await startService({ name: 'nginx', args, folder, ready: () => listening(port) });
  onTestFinished(() => nginx.close());
  return { port, folder, ca: join(folder, 'coslate.crt') };
}
