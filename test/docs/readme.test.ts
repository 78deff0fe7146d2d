import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS, INPUT_LIMITS } from '../../shared/base/limits.js';
import { PAGES } from '../support/manual.js';
import { scratchFolder } from '../support/world.js';

const root = resolve(import.meta.dirname, '../..');
const read = (file) => readFileSync(join(root, file), 'utf8');

test("the README's example runs against the built package, and prints what it says", async () => {
  const [, example] = /```js\n(.*?)```/s.exec(read('README.md'));
  const app = scratchFolder();
  mkdirSync(join(app, 'node_modules'));
  symlinkSync(root, join(app, 'node_modules', 'coslate'));
  writeFileSync(join(app, 'example.mjs'), example);

  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['example.mjs'], { cwd: app });

  expect({ stdout, stderr }).toEqual({ stdout: 'Ship on Monday. Tell the customers.\n', stderr: '' });
  expect(example).toContain(`// ${stdout}`);
});

test('the README and the index list every page', () => {
  const pages = PAGES.filter((name) => name !== 'README.md');
  expect(pages.filter((name) => !read('README.md').includes(`](docs/${name})`))).toEqual([]);
  expect(pages.filter((name) => !read('docs/README.md').includes(`](${name})`))).toEqual([]);
  expect(pages).toContain('start/tutorial.md');
});

test('every link between pages leads to a file and its heading', () => {
  const pages = PAGES.map((name) => `docs/${name}`);
  const anchorsOf = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = ['README.md', 'CONTRIBUTING.md', 'examples/react-tiptap/README.md', ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\(([\w./-]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : page + link;
    }),
  );
  expect(broken).toEqual([]);
});

test('every limit is in the table of limits', () => {
  const listed = [...read('docs/reference/limits.md').matchAll(/^\| `(\w+)` +\|/gm)].map(([, name]) => name);
  expect(listed).toEqual(expect.arrayContaining(Object.keys({ ...DEFAULT_LIMITS, ...INPUT_LIMITS })));
});
