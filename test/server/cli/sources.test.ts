import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSources } from '../../../server/cli/sources.js';
import { sourcesFolder } from '../../support/demo.js';

async function read(folder: string, except?: string) {
  const warnings: string[] = [];
  const sources = await readSources(folder, { warn: (line) => warnings.push(line), except });
  return { sources, paths: sources.map(({ path }) => path).sort(), warnings };
}

const files = (...paths: string[]) => paths.map((path) => ({ path, text: `Words of ${path}.` }));

test('hidden files, nested packages, other kinds of file and the data folder are left out in silence', async () => {
  const root = sourcesFolder(
    files('a.md', 'deep/B.TXT', 'README', '.git/c.md', '.d.md', 'x/node_modules/e.md', 'f.png', 'data/article.md').map(
      (file) => ({ ...file, path: `node_modules/${file.path}` }),
    ),
  );
  const folder = join(root, 'node_modules');

  expect(await read(folder, join(folder, 'data'))).toMatchObject({
    paths: ['README', 'a.md', 'deep/B.TXT'],
    warnings: [],
  });
});

test('UTF-16 is decoded, and a binary or empty file is skipped with a warning', async () => {
  const folder = sourcesFolder([
    { path: 'wide.md', text: Buffer.from('\ufeffMarée\r\nhaute', 'utf16le') },
    { path: 'binary.md', text: new Uint8Array([0x89, 0, 1, 2, 0, 0, 3]) },
    { path: 'empty.md', text: '' },
  ]);

  expect(await read(folder)).toMatchObject({
    sources: [{ path: 'wide.md', text: 'Marée\nhaute' }],
    warnings: [
      expect.stringMatching(/binary\.md.*binary file/),
      expect.stringMatching(/empty\.md.*empty/),
      expect.stringMatching(/wide\.md.* as UTF-16LE/),
    ],
  });
});

test('sources are read in the encoding that is named', async () => {
  const folder = sourcesFolder([{ path: 'a.md', text: Buffer.from('P\xf8\xedliv', 'latin1') }]);
  const sources = await readSources(folder, { warn: expect.unreachable, encoding: 'windows-1250' });
  expect(sources).toEqual([{ path: 'a.md', text: 'Příliv' }]);
});

test('links are followed, loops end, and a file is read once under its own name', async () => {
  const folder = sourcesFolder(files('z/real.md'));
  symlinkSync(folder, join(folder, 'z/up'));
  symlinkSync(join(folder, 'z/real.md'), join(folder, 'alias.md'));
  symlinkSync(join(folder, 'self.md'), join(folder, 'self.md'));
  symlinkSync(sourcesFolder(files('far.md')), join(folder, 'outside'));

  expect(await read(folder)).toMatchObject({
    paths: ['outside/far.md', 'z/real.md'],
    warnings: [expect.stringMatching(/self\.md.*back to itself/)],
  });
});

test('a missing folder, a file and a folder with nothing to read are each refused', async () => {
  const folder = sourcesFolder(files('a.png'));

  await expect(read(join(folder, 'gone'))).rejects.toThrow(/does not exist/);
  await expect(read(join(folder, 'a.png'))).rejects.toThrow(/not a folder/);
  await expect(read(folder)).rejects.toThrow(/no readable Markdown or text file/);
});
