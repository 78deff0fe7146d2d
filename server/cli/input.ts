import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { CoslateError, messageOf, quote } from '../../shared/base/errors.js';
import { decodeFile } from './encoding.js';

export const STDIN = '-';

const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'you may not read it',
};

export const nameOfInput = (file: string): string => (file === STDIN ? 'standard input' : file);

/** The content of a user's file, or of standard input. */
export async function readBytes(file: string): Promise<Buffer> {
  if (file === STDIN) return buffer(process.stdin);
  return readFile(file).catch((cause: NodeJS.ErrnoException) => {
    const reason = READ_FAILURES[cause.code ?? ''] ?? messageOf(cause);
    throw new CoslateError('invalid_input', `Cannot read ${quote(file, 300)}: ${reason}.`, { cause });
  });
}

export const readText = async (file: string, encoding?: string): Promise<string> =>
  decodeFile(await readBytes(file), nameOfInput(file), encoding);
