import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MANIFEST_FILE, parseManifest } from '../../server/storage/snapshot/manifest.js';
import { CoslateError } from '../../shared/base/errors.js';
import { decodeTextFile } from '../../shared/base/text-file.js';
import { parseMarkdown, printMarkdown } from '../../shared/features/article/markdown.js';
import { withManifest } from '../support/manifest.js';
import { startWorld } from '../support/world.js';
import { mangling, reshaping, seeded } from './mutations.js';

const ARTICLE =
  '---\ntitle: Marées\n---\n# Tides\n\nWhy\n---\n\n```\n# code\n```\n\n## Café 😀 ##\n\n> - [a](b) <i>\n\n[b]: c\n';

test('damaged Markdown in any encoding is refused, or comes back as it was read', () => {
  const files = [
    Buffer.from(ARTICLE),
    Buffer.from(`\ufeff${ARTICLE}`, 'utf16le'),
    Buffer.from(ARTICLE.replaceAll('\n', '\r\n'), 'latin1'),
  ];
  fc.assert(
    fc.property(fc.constantFrom(...files), mangling, (file, mangle) => {
      let text: string;
      try {
        text = decodeTextFile(mangle(file), 'a.md');
      } catch (error) {
        return error instanceof CoslateError && error.message.includes('a.md');
      }
      return text.isWellFormed() && printMarkdown(parseMarkdown(text)) === text;
    }),
    seeded(1000),
  );
});

test.each(['>', '> ', '- ', '1. ', '[', '![', '*a ', '**_', '`a``', '<a ', '[a](', '\\', '#\n', '[a]: b\n', '---\n'])(
  'a line or heading of 20,000 times %j is read',
  (piece) => {
    for (const text of [`# A\n\n${piece.repeat(20_000)}x\n`, `# ${piece.repeat(20_000)}x\n`])
      expect(printMarkdown(parseMarkdown(text)) === text).toBe(true);
  },
);

test('a damaged snapshot, even with matching checksums, is refused with nothing stored, or loads and works', async () => {
  const world = await startWorld({ limits: { snapshotCommits: 1000 } });
  await world.create(['owner', 'bob']);
  await world.workspace.importMarkdown(ARTICLE);
  await world.workspace.call('team.add', { team: 'editors', members: ['bob'] });
  await world.workspace.call('checkpoint.create', { name: 'first' });
  const snapshots = await Promise.all([false, true].map((history) => world.workspace.snapshot({ history })));
  const outcomes = new Set<string>();

  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...snapshots),
      fc.noBias(fc.nat()),
      mangling,
      fc.option(reshaping),
      async (snapshot, pick, mangle, reshape) => {
        const files = new Map(snapshot.files);
        let { files: _, ...about } = parseManifest(files.get(MANIFEST_FILE));
        const read = [...files.keys()].filter((path) => !/^(partitions.*json|article.md)$/.test(path));
        const path = read[pick % read.length];
        const text = Buffer.from(files.get(path)).toString();
        if (path === MANIFEST_FILE) about = JSON.parse(reshape?.(about) || '{}');
        else if (!reshape || path.endsWith('.yjs')) files.set(path, mangle(files.get(path)));
        else if (path.endsWith('.json')) files.set(path, Buffer.from(reshape(JSON.parse(text))));
        else {
          const lines = text.trim().split('\n');
          const at = (pick >> 8) % lines.length;
          files.set(path, Buffer.from(lines.with(at, reshape(JSON.parse(lines[at]))).join('\n')));
        }
        files.delete(MANIFEST_FILE);

        const refusal = await world.admin.loadWorkspace({ files: withManifest(about, files) }, { as: 'copy' }).then(
          () => undefined,
          (error) => error,
        );
        outcomes.add(refusal?.code ?? 'loaded');
        if (refusal) {
          expect(['invalid_data', 'too_large'], `${path}: ${refusal.message} ${world.logs.at(-1)}`).toContain(
            refusal.code,
          );
          await expect(world.admin.workspace('copy').read()).rejects.toMatchObject({ code: 'not_found' });
        } else {
          const copy = world.admin.workspace('copy');
          await Promise.all([
            copy.read(),
            copy.exportMarkdown(),
            copy.call('history.list', {}),
            copy.snapshot({ history: true }),
          ]).catch((error) => expect.unreachable(`${path}: ${error.message} ${world.logs.at(-1)}`));
          await world.admin.deleteWorkspace('copy');
        }
      },
    ),
    seeded(150),
  );
  expect([...outcomes]).toEqual(expect.arrayContaining(['loaded', 'invalid_data']));
});
