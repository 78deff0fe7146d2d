import { readFile } from 'node:fs/promises';
import { parse } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import type { Admin } from '../../client/replica/admin.js';
import { CoslateError, messageOf, quote } from '../../shared/protocol/errors.js';
import { decodeTextFile } from '../../shared/text-file.js';
import { parsePath } from './arguments.js';
import { type ClientFlags, clientCommand, openAdmin, openWorkspace } from './client.js';
import { counted, print, printDocument, printJson } from './output.js';

const STDIN = '-';

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'you may not read it',
};

async function readText(file: string): Promise<string> {
  if (file === STDIN) return decodeTextFile(await buffer(process.stdin), 'standard input');
  const bytes = await readFile(file).catch((cause: NodeJS.ErrnoException) => {
    const reason = READ_FAILURES[cause.code ?? ''] ?? messageOf(cause);
    throw new CoslateError('invalid_input', `Cannot read ${quote(file, 300)}: ${reason}.`, { cause });
  });
  return decodeTextFile(bytes, file);
}

async function importInto(admin: Admin, name: string, markdown: string, topic: string): Promise<readonly string[]> {
  const workspace = admin.workspace(name);
  const { created } = await admin.createWorkspace(name, { ifMissing: true });
  try {
    return await workspace.importMarkdown(markdown, { fallbackTopic: topic });
  } catch (error) {
    // A refused import leaves nothing behind, unless somebody else has begun to use the workspace.
    const refused = error instanceof CoslateError && !error.retryable;
    if (created && refused && (await workspace.call('workspace.head', {})).revision === 1) {
      await admin.deleteWorkspace(name);
    }
    throw error;
  }
}

export function addArticleCommands(program: Command): void {
  const summary = 'Make a Markdown file the article of a new or empty workspace.';
  clientCommand(program, 'import <workspace>', summary, { json: true })
    .argument('<file>', `a Markdown or text file, or ${STDIN} for standard input`, parsePath)
    .action(async (name: string, file: string, flags: ClientFlags) => {
      const markdown = await readText(file);
      const sections = await importInto(
        await openAdmin(flags),
        name,
        markdown,
        file === STDIN ? name : parse(file).name,
      );
      if (flags.json) printJson({ workspace: name, sections });
      else print(`Imported ${counted(sections.length, 'section')} into "${name}".`);
    });

  clientCommand(program, 'export <workspace>', 'Print the article, or all shared state.')
    .addOption(
      new Option('--format <format>', 'the article, or all shared state').choices(['md', 'json']).default('md'),
    )
    .addOption(new Option('--json', 'the same as --format json').conflicts('format'))
    .action(async (name: string, flags: ClientFlags & { format: string }) => {
      const workspace = await openWorkspace(name, flags);
      if (flags.json || flags.format === 'json') printJson(await workspace.read());
      else printDocument(await workspace.exportMarkdown());
    });
}
