import { createInterface } from 'node:readline/promises';
import { CoslateError, messageOf } from '../../shared/base/errors.js';

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Spells out the control characters that could drive a terminal. Tabs and line feeds stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]/gu, escaped);
}

export function oneLine(text: string): string {
  return printable(text.trim().replace(/\s*[\r\n]\s*/g, ' '));
}

/** Prints a line of the command's result. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Prints a remark to stderr, where it stays out of a script's way. */
export function note(text: string): void {
  process.stderr.write(`${oneLine(text)}\n`);
}

/** Prints a user's text with nothing added: exactly into a file or pipe, and harmlessly on a terminal. */
export function printDocument(text: string): void {
  process.stdout.write(process.stdout.isTTY ? printable(text) : text);
}

/** Aborts once a reader such as `head` has left, so that a command which would print for ever can end. */
export function whenReaderLeaves(): AbortSignal {
  const left = new AbortController();
  process.stdout.once('error', () => left.abort());
  return left.signal;
}

/** The escapes that `print` adds are JSON's own, so the value is unchanged. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Prints rows as JSON, or as a table with these columns. */
export function printRows<Row>(
  rows: readonly Row[],
  { json }: { readonly json?: boolean | undefined },
  columns: Record<string, (row: Row) => string | number>,
): void {
  if (json) {
    printJson(rows);
    return;
  }
  const cells = [
    Object.keys(columns),
    ...rows.map((row) => Object.values(columns).map((cell) => oneLine(String(cell(row))))),
  ];
  const widths = Object.keys(columns).map((_, at) =>
    cells.reduce((width, line) => Math.max(width, line[at]?.length ?? 0), 0),
  );
  const padded = (cell: string, at: number): string => cell.padEnd(widths[at] ?? 0);
  for (const line of cells) print(line.map(padded).join('  ').trimEnd());
}

export const formatTime = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Reports an error on one line, and makes the process exit with 1 once its output is written. */
export function fail(error: unknown): void {
  note(`error: ${messageOf(error)}`);
  if (process.env.COSLATE_DEBUG) console.error(error);
  process.exitCode = 1;
}

export const YES = ['-y, --yes', 'do not ask first, as is done at a terminal'] as const;

/** Asks only a person at a terminal. A script has said what it wants by running the command. */
export async function confirm(question: string, { yes }: { readonly yes?: boolean }): Promise<void> {
  if (yes || !process.stdin.isTTY || !process.stderr.isTTY) return;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new CoslateError('aborted', 'Nothing was deleted.');
}
