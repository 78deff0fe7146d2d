import { parse } from 'node:path';
import { Option } from 'commander';
import type { Admin } from '../../client/admin.js';
import { CoslateError } from '../../shared/base/errors.js';
import { parsePath } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, jsonCommand, openAdmin } from './client.js';
import { encodingOption } from './encoding.js';
import { readText, STDIN } from './input.js';
import { counted, print, printDocument, printJson } from './output.js';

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

export function addArticleCommands(program: CliCommand): void {
  const summary = 'Make a Markdown file the article of a new or empty workspace.';
  jsonCommand(program, 'import <workspace>', summary)
    .argument('<file>', `a Markdown or text file, or ${STDIN} for standard input`, parsePath)
    .addOption(encodingOption('the file'))
    .action(async (name: string, file: string, flags: ClientFlags & { encoding?: string }) => {
      const markdown = await readText(file, flags.encoding);
      const topic = file === STDIN ? name : parse(file).name;
      const sections = await importInto(await openAdmin(flags), name, markdown, topic);
      if (flags.json) printJson({ workspace: name, sections });
      else print(`Imported ${counted(sections.length, 'section')} into "${name}".`);
    });

  clientCommand(program, 'export <workspace>', 'Print the article, or all shared state.')
    .addOption(
      new Option('--format <format>', 'the article, or all shared state').choices(['md', 'json']).default('md'),
    )
    .addOption(new Option('--json', 'the same as --format json').conflicts('format'))
    .inWorkspace(async (workspace, flags: ClientFlags & { format: string }) => {
      if (flags.json || flags.format === 'json') printJson(await workspace.read());
      else printDocument(await workspace.exportMarkdown());
    });
}
