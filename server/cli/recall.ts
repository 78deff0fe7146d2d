import { type Command, Option } from 'commander';
import { collect, wholeNumber } from './arguments.js';
import { type ClientFlags, clientCommand, openWorkspace } from './client.js';
import { note, printJson, printRows } from './output.js';

interface RecallFlags extends ClientFlags {
  readonly limit?: number;
  readonly partition?: string[];
  readonly tag?: string[];
  readonly mode?: 'keyword' | 'hybrid';
}

export function addRecallCommand(program: Command): void {
  const description = "Search a workspace's notes, research and drafts, in all partitions unless some are named.";
  clientCommand(program, 'recall <workspace> <query...>', description, { json: true })
    .option('--limit <count>', 'how many results; 10 unless given', wholeNumber(1, 100))
    .option('--partition <name>', 'search this partition only; repeatable', collect)
    .option('--tag <tag>', 'only notes with this tag; repeatable', collect)
    .addOption(new Option('--mode <mode>', 'insist on one kind of search').choices(['keyword', 'hybrid']))
    .action(async (name: string, words: string[], flags: RecallFlags) => {
      const { limit, partition: partitions, tag: tags, mode } = flags;
      const workspace = await openWorkspace(name, flags);
      const found = await workspace.call('memory.recall', { query: words.join(' '), limit, partitions, tags, mode });
      if (found.warning) note(`warning: ${found.warning}`);
      if (flags.json) return printJson(found);
      if (found.results.length === 0) return note('Nothing was found.');
      printRows(found.results, flags, {
        SCORE: ({ score }) => score.toPrecision(3),
        PARTITION: ({ partition }) => partition,
        KIND: ({ kind }) => kind,
        AUTHOR: ({ author }) => author,
        TEXT: ({ text }) => text,
      });
    });
}
