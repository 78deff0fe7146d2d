import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Source } from '../../client/demo/index.js';
import { CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';
import { decodeFile } from './encoding.js';

const SOURCE_NAME = /\.(md|markdown|mdown|mkd|mdx|txt|text)$|^readme$/i;
const MAX_FILE_BYTES = 2 * 1024 * 1024;
const MAX_TOTAL_BYTES = 32 * 1024 * 1024;

interface SourceOptions {
  /** Told of each file that is left out or is not UTF-8, in one line. */
  readonly warn: (message: string) => void;
  /** A folder to leave out, so that the demo never cites its own output. */
  readonly except?: string;
  readonly encoding?: string | undefined;
}

/**
 * The Markdown and text files under a folder, without hidden ones and nested `node_modules`. Links are followed, and
 * whatever can be reached in several ways is read once, under its own name if it has one here.
 */
export async function readSources(folder: string, { warn, except, encoding }: SourceOptions): Promise<Source[]> {
  await assertFolder(folder);
  const sources: Source[] = [];
  const seen = new Set(except === undefined ? [] : [await realpath(except).catch(() => except)]);
  const direct = [''];
  const linked: string[] = [];
  let bytes = 0;

  async function visit(path: string): Promise<void> {
    const real = await realpath(join(folder, path));
    if (seen.has(real) && path !== '') return;
    const stats = await stat(real);
    if (stats.isDirectory()) {
      seen.add(real);
      const entries = await readdir(real, { withFileTypes: true });
      for (const entry of entries.sort((a, b) => (a.name < b.name ? 1 : -1))) {
        if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
        const child = path ? `${path}/${entry.name}` : entry.name;
        if (entry.isSymbolicLink()) linked.push(child);
        else if (entry.isDirectory() || SOURCE_NAME.test(entry.name)) direct.push(child);
      }
      return;
    }
    if (!SOURCE_NAME.test(basename(path))) return;
    seen.add(real);
    // Reading a pipe or a device would never end.
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_FILE_BYTES) throw new Error('it is larger than 2 MiB');
    sources.push({ path, text: await decodeFile(await readFile(real), path, encoding, { say: warn }) });
    bytes += stats.size;
  }

  for (let path = direct.pop(); path !== undefined; path = direct.pop() ?? linked.pop()) {
    await visit(path).catch((error) => {
      const cause =
        error instanceof CoslateError ? error.message : `Cannot read ${quote(path || folder, 300)}: ${causeOf(error)}.`;
      warn(`Skipped a source. ${cause}`);
    });
    if (bytes > MAX_TOTAL_BYTES) {
      throw new CoslateError(
        'too_large',
        `The sources in ${quote(folder, 300)} are over 32 MiB. Choose a smaller folder.`,
      );
    }
  }
  if (sources.length > 0) return sources;
  throw new CoslateError(
    'invalid_input',
    `The folder ${quote(folder, 300)} has no readable Markdown or text file (.md, .txt). Choose another with --sources.`,
  );
}

async function assertFolder(folder: string): Promise<void> {
  const cause = await stat(folder).then((stats) => (stats.isDirectory() ? undefined : 'it is not a folder'), causeOf);
  if (cause === undefined) return;
  throw new CoslateError(
    'invalid_input',
    `Cannot read sources from ${quote(folder, 300)}: ${cause}. Give --sources a folder of Markdown or text files.`,
  );
}

const CAUSES: ReadonlyMap<unknown, string> = new Map([
  ['ENOENT', 'it does not exist'],
  ['EACCES', 'permission is denied'],
  ['ELOOP', 'it is a link that leads back to itself'],
]);

function causeOf(error: unknown): string {
  return CAUSES.get(codeOf(error)) ?? messageOf(error);
}
