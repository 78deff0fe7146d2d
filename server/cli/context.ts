import type { Command } from 'commander';
import type { Point } from '../../shared/protocol/operations/history.js';
import { wholeNumber } from './arguments.js';
import { type ClientFlags, clientCommand, openWorkspace } from './client.js';
import { counted, note, printDocument, printJson } from './output.js';
import { POINT_HELP, parsePoint } from './point.js';

interface ContextFlags extends ClientFlags {
  readonly at?: Point;
  readonly maxTokens?: number;
  readonly section?: string;
  readonly thread?: string;
  readonly query?: string;
}

export function addContextCommand(program: Command): void {
  clientCommand(program, 'context <workspace> <member>', "Print a member's prompt, as it is or as it was.", {
    json: true,
  })
    .option('--at <point>', 'as it was then (default: now)', parsePoint)
    .option('--max-tokens <count>', 'the budget (default: 8000)', wholeNumber(1))
    .option('--section <id>', 'the section in focus')
    .option('--thread <name>', 'the thread of the conversation and of messages')
    .option('--query <text>', 'add the notes that are recalled for this')
    .addHelpText('after', POINT_HELP)
    .action(async (name: string, member: string, flags: ContextFlags) => {
      const { at, maxTokens, section, thread, query } = flags;
      const workspace = await openWorkspace(name, flags);
      const context = await workspace.call('context.build', { member, at, maxTokens, section, thread, query });
      if (flags.json) return printJson(context);
      printDocument(`${context.text}\n`);
      const omitted =
        context.omitted.length > 0 ? `; ${context.omitted.length} left out or cut, which --json lists` : '';
      note(`Revision ${context.at}, ${counted(context.tokens, 'token')}${omitted}.`);
    });
}
