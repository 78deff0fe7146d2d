import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';

/** Writes a small file that only its owner can read. It appears whole and on disk, or not at all. */
export function replaceFile(file: string, text: string): void {
  const partial = `${file}.new`;
  try {
    writeFileSync(partial, text, { mode: 0o600, flush: true });
    renameSync(partial, file);
  } catch (cause) {
    rmSync(partial, { force: true });
    const full = codeOf(cause) === 'ENOSPC' || codeOf(cause) === 'EDQUOT';
    const reason = full ? 'the disk is full. Make room, and start again' : messageOf(cause);
    throw new CoslateError('storage_failed', `Cannot write ${quote(file, 300)}: ${reason}.`, { cause });
  }
}
