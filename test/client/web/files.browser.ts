import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { build } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { fileOf, fileUrl, hashOf, MiB } from '../../support/files.js';
import { startWorld } from '../../support/world.js';
import { newPage } from './pages.js';

/** An application's page on an origin of its own, which has the library as `Coslate`. */
async function serveApplication() {
  const entry = join(import.meta.dirname, '../../../client/index.ts');
  const lib = { entry, name: 'Coslate', formats: ['iife'] };
  const [{ output }] = await build({
    configFile: false,
    logLevel: 'silent',
    build: { lib, write: false, minify: false, rolldownOptions: { external: ['ws', /^gpt-tokenizer/] } },
  });
  const server = createServer(({ url }, response) => {
    const isScript = url === '/coslate.js';
    response.setHeader('content-type', isScript ? 'text/javascript; charset=utf-8' : 'text/html');
    response.end(isScript ? output[0].code : '<script src="/coslate.js"></script>');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

test('a page uploads a File and a stream and downloads them, and gets an SVG as plain bytes', async () => {
  const origin = await serveApplication();
  const world = await startWorld({ allowOrigins: [origin] });
  await world.create(['ann']);
  const { hash } = await world.workspace.documents.upload('large.bin', fileOf('large', 2 * MiB));
  const page = await newPage();
  await page.goto(origin);

  const given = { url: world.url, token: world.tokens.ann, svgUrl: fileUrl(world.url, { path: 'a.svg' }) };
  const found = await page.evaluate(async ({ url, token, svgUrl }) => {
    const { documents } = (await Coslate.connect({ url, workspace: 'job', token })).shared;
    const copy = await documents.upload('copy.bin', await documents.downloadStream('large.bin'), { replaces: null });
    const svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>parent.ran = true</script></svg>';
    const { type } = await documents.upload('a.svg', new File([svg], 'a.svg', { type: 'image/svg+xml' }));
    const served = await (await fetch(svgUrl, { headers: { authorization: `Bearer ${token}` } })).blob();
    return { copy: copy.hash, size: (await documents.download('copy.bin')).length, type, served: served.type };
  }, given);
  expect(found).toEqual({ copy: hash, size: 2 * MiB, type: 'image/svg+xml', served: 'application/octet-stream' });
  expect(hashOf(await world.workspace.documents.download('copy.bin'))).toBe(hash);
});
