import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Hono, type Context as HttpContext } from 'hono';
import { CoslateError } from '../../shared/base/errors.js';
import { type Runtime, randomId } from '../../shared/base/runtime.js';

const TYPES: Readonly<Record<string, string>> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};
const COMMON = { 'x-content-type-options': 'nosniff', 'referrer-policy': 'no-referrer' };

/**
 * The editor makes one style element, which the nonce admits, and the page shows images that it has downloaded itself.
 * Nothing else inline, and nothing remote, is allowed.
 */
const policy = (nonce: string): string =>
  `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' blob: data:; ` +
  "font-src 'self'; connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

interface Bundle {
  readonly page: string;
  /** By the path in the URL. A request only ever looks one up, so it cannot name a file on disk. */
  readonly files: ReadonlyMap<string, { plain: Uint8Array<ArrayBuffer>; gzipped?: Promise<Uint8Array<ArrayBuffer>> }>;
}

async function readBundle(): Promise<Bundle> {
  const folder = join(createRequire(import.meta.url).resolve('coslate/server'), '../../web');
  const paths = ['service-worker.js', ...(await readdir(join(folder, 'assets'))).map((name) => `assets/${name}`)];
  const files = paths.map(async (path) => [`/${path}`, { plain: await readFile(join(folder, path)) }] as const);
  return { files: new Map(await Promise.all(files)), page: await readFile(join(folder, 'index.html'), 'utf8') };
}

/** Serves the browser workspace. It holds no data, so it needs no credential. */
export function createWebApp(runtime: Runtime): Hono {
  let loading: Promise<Bundle> | undefined;
  const bundle = (): Promise<Bundle> =>
    (loading ??= readBundle().catch((cause) => {
      loading = undefined;
      throw new CoslateError('not_found', 'The browser workspace is not built. Run "npm run build".', { cause });
    }));

  async function file(http: HttpContext): Promise<Response> {
    const { path } = http.req;
    const found = (await bundle()).files.get(path);
    if (!found) return http.notFound();
    const compress = /\bgzip\b(?!;q=0(?![.\d]*[1-9]))/.test(http.req.header('accept-encoding') ?? '');
    // Most files are the highlighting of languages that nobody asks for.
    if (compress) found.gzipped ??= promisify(gzip)(found.plain);
    return http.body((compress && (await found.gzipped)) || found.plain, 200, {
      ...COMMON,
      ...(compress && { 'content-encoding': 'gzip' }),
      'content-type': TYPES[extname(path)] ?? 'application/octet-stream',
      // An asset's name holds a hash of its content.
      'cache-control': path.startsWith('/assets/') ? 'public, max-age=31536000, immutable' : 'no-cache',
      vary: 'accept-encoding',
    });
  }

  return new Hono()
    .get('/', async (http) => {
      const nonce = randomId(runtime);
      return http.html((await bundle()).page.replace('STYLE_NONCE', nonce), 200, {
        ...COMMON,
        'content-security-policy': policy(nonce),
        'cache-control': 'no-cache',
      });
    })
    .get('/service-worker.js', file)
    .get('/assets/:name', file);
}
