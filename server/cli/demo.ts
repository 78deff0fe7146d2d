import { type Command, InvalidArgumentError } from 'commander';
import { parseDuration, parsePath, wholeNumber } from './arguments.js';
import type { DemoFlags } from './demo-run.js';
import { encodingOption } from './encoding.js';
import { addServeFlags } from './serve.js';

function parseWords(text: string): string {
  const line = text.trim().replace(/\s+/g, ' ');
  if (line) return line;
  throw new InvalidArgumentError('It is empty.');
}

function parsePace(text: string): number {
  const ms = /^0(m?s)?$/.test(text) ? 0 : parseDuration(text);
  if (ms <= 1000) return ms;
  throw new InvalidArgumentError('Give at most 1s.');
}

export function addDemoCommand(program: Command): void {
  const command = program
    .command('demo')
    .description('Run the server and a team of agents that writes an article. Resumes an unfinished one.')
    .option('--topic <words>', 'what to write about (default: what the sources are about)', parseWords)
    .option('--sources <folder>', "Markdown and text files to write from (default: Coslate's docs)", parsePath)
    .addOption(encodingOption('all the files in --sources'))
    .option('--model <name>', 'the model to use; without it the agents are rule-based', parseWords)
    .option('--base-url <url>', "the model's OpenAI-compatible endpoint (default: OPENAI_BASE_URL)")
    .option('--audience <words>', 'whom the model writes for', parseWords)
    .option('--tone <words>', 'how the model should sound', parseWords)
    .option('--length <words>', 'about how many words the article has (default: up to 1200)', wholeNumber(50, 20_000))
    .option('--approve-outline', 'wait for a person to approve the outline on the board')
    .option(
      '--budget <tokens>',
      'stop asking the model once the article has taken so many (default: 200000)',
      wholeNumber(1),
    )
    .option('--model-timeout <duration>', 'how long the model may stay silent (default: 2m)', parseDuration)
    .option('--once', 'exit when the article is finished')
    .option('--pace <duration>', 'the pause after each word of a draft (default: 60ms, or 0 with --once)', parsePace)
    .addHelpText('after', '\nEnvironment:\n  OPENAI_BASE_URL, OPENAI_API_KEY  the endpoint and key for --model');
  addServeFlags(command, { logLevel: 'warn' }).action(async (flags: DemoFlags) => {
    const { runDemo } = await import('./demo-run.js');
    await runDemo(flags);
  });
}
