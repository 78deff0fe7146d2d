import { pipeline } from 'node:stream/promises';
import { InvalidArgumentError, Option } from 'commander';
import type { AdminWorkspace } from '../../client/admin.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import { parsePath, wholeNumber } from './arguments.js';
import { type CliCommand, type ClientFlags, jsonCommand } from './client.js';
import { put } from './documents-put.js';
import { encodingOption } from './encoding.js';
import { STDIN } from './input.js';
import { counted, formatTime, note, print, printDocument, printJson, printRows } from './output.js';

interface Flags extends ClientFlags {
  readonly partition: string;
}

interface GrepFlags extends Flags {
  readonly regex?: boolean;
  readonly ignoreCase?: boolean;
  readonly context?: number;
  readonly limit?: number;
}

function parseBase(text: string): number | string {
  if (/^[\da-f]{64}$/.test(text)) return text;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give the revision or the hash that "documents get" printed.');
}

async function list(
  workspace: AdminWorkspace,
  glob: string | undefined,
  flags: Flags & { deleted?: boolean },
): Promise<void> {
  const { partition, deleted } = flags;
  const rows: DocumentEntry[] = [];
  for (let after: string | null | undefined; after !== null; ) {
    const page = await workspace.call('document.list', { partition, glob, deleted, after });
    rows.push(...page.documents);
    after = page.next;
  }
  printRows(rows, flags, {
    PATH: ({ path }) => path,
    BYTES: ({ bytes }) => bytes,
    TYPE: ({ type }) => type ?? 'text',
    ...(deleted && { DELETED: (row: DocumentEntry) => `${formatTime(row.deleted?.time ?? 0)} by ${row.deleted?.by}` }),
  });
}

async function get(workspace: AdminWorkspace, path: string, { partition, json }: Flags): Promise<void> {
  const facts = await workspace.call('document.get', { partition, path });
  if (!facts.binary) {
    const { text, revision } = await workspace.call('text.get', { partition, document: facts.id });
    if (json) return printJson({ ...facts, text, revision });
    printDocument(text);
    return note(`To put a changed copy back, add: --base ${revision}`);
  }
  if (json) return printJson(facts);
  if (process.stdout.isTTY)
    throw new CoslateError('invalid_input', `${quote(path, 300)} is a binary file. Send it to a file with ">".`);
  const stream = await workspace.documents.downloadStream(path, { partition, hash: facts.hash });
  await pipeline(stream, process.stdout, { end: false }).catch((error) => {
    if (error.code !== 'EPIPE') throw error;
  });
  note(`To put a changed copy back, add: --base ${facts.hash}`);
}

async function grepDocuments(
  workspace: AdminWorkspace,
  pattern: string,
  glob: string | undefined,
  flags: GrepFlags,
): Promise<void> {
  const { partition, regex, ignoreCase, context, limit } = flags;
  const matches = await workspace.documents.grep(pattern, { partition, glob, regex, ignoreCase, context, limit });
  if (flags.json) return printJson(matches);
  if (matches.length === 0) return note('Nothing was found.');
  // As in grep, a line is printed once, with ":" if it matches and "-" if it is only near a match.
  let last = { path: '', line: 0 };
  for (const [nth, { path, line, text, before, after }] of matches.entries()) {
    const next = matches[nth + 1];
    for (const [at, words] of [...before, text, ...after].entries()) {
      const number = line - before.length + at;
      if (path === last.path && number <= last.line) continue;
      if (path === next?.path && number >= next.line) break;
      if (context && last.line > 0 && (path !== last.path || number > last.line + 1)) print('--');
      print([path, number, words].join(number === line ? ':' : '-'));
      last = { path, line: number };
    }
  }
}

export function addDocumentCommands(program: CliCommand): void {
  const documents = program.command('documents').description('List, print, put, move and delete documents.');
  const command = (usage: string, description: string): CliCommand =>
    jsonCommand(documents, usage, description).option('--partition <name>', 'where the documents are', 'shared');

  command('list <workspace> [glob]', 'List the documents by path, or those that match a glob such as "notes/*.md".')
    .option('--deleted', 'list the deleted ones instead')
    .asMember(list);

  command('get <workspace> <path>', 'Print a text document, or write a binary one to stdout.').asMember(get);

  command('put <workspace> <path>', 'Make a document of a file. One that exists needs --base, --append or --force.')
    .argument('[file]', `a text or binary file, or ${STDIN} for standard input`, parsePath, STDIN)
    .option('--base <version>', 'what "documents get" printed; changes since then are kept', parseBase)
    .addOption(new Option('--append', 'add the text at the end').conflicts(['base', 'binary', 'type']))
    .addOption(new Option('--force', 'replace whatever it holds now').conflicts(['base', 'append']))
    .addOption(new Option('--binary', 'store the bytes as they are, even if they are text').conflicts('encoding'))
    .addOption(
      new Option('--type <media-type>', "a binary file's type (default: by the path's extension)")
        .implies({ binary: true })
        .conflicts('encoding'),
    )
    .addOption(encodingOption('the file'))
    .asMember(put);

  command('move <workspace> <path> <new-path>', 'Rename a document, or a folder with all that is in it.').asMember(
    async (workspace, path: string, to: string, { partition, json }: Flags) => {
      const result = await workspace.call('document.rename', { partition, path, to });
      if (json) printJson(result);
      else print(`Moved ${counted(result.renamed.length, 'document')} to ${quote(to, 300)}.`);
    },
  );

  command('delete <workspace> <path>', 'Delete a document. "documents undelete" brings it back.')
    .option('-r, --recursive', 'the path may be a folder, and all that is in it is deleted')
    .asMember(async (workspace, path: string, { partition, recursive, json }: Flags & { recursive?: boolean }) => {
      const result = await workspace.call('document.delete', { partition, path, recursive });
      if (json) printJson(result);
      else print(`Deleted ${counted(result.deleted.length, 'document')}.`);
    });

  command('undelete <workspace> <path>', 'Bring back the last document that was deleted at a path.')
    .option('--to <path>', 'another path for it, if its own is taken')
    .asMember(async (workspace, path: string, { partition, to, json }: Flags & { to?: string }) => {
      const result = await workspace.call('document.undelete', { partition, path, to });
      if (json) printJson(result);
      else print(`Brought back ${quote(result.path, 300)}.`);
    });

  command('grep <workspace> <pattern> [glob]', 'Print the lines that hold an exact text, with their paths and numbers.')
    .option('-E, --regex', "the pattern is a regular expression, in RE2's syntax")
    .option('-i, --ignore-case', 'let upper and lower case match each other')
    .option('-C, --context <lines>', 'also print this many lines above and below', wholeNumber(0, 10))
    .option('--limit <count>', 'the most matches to print (default: all)', wholeNumber(1))
    .asMember(grepDocuments);
}
