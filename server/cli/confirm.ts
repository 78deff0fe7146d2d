import { createInterface } from 'node:readline/promises';
import { CoslateError } from '../../shared/protocol/errors.js';

export const YES = ['-y, --yes', 'do not ask first, as is done at a terminal'] as const;

/** Asks only a person at a terminal. A script has said what it wants by running the command. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new CoslateError('aborted', 'Nothing was deleted.');
}
