import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CoslateError, quote } from '../../shared/protocol/errors.js';

export const isDataFolder = (folder: string): boolean => existsSync(join(folder, 'coslate.db'));

/** Opening a store would make the folder, so a command that only reads one asks first. */
export function assertDataFolder(folder: string): void {
  if (isDataFolder(folder)) return;
  throw new CoslateError('not_found', `${quote(folder, 300)} is not a data folder. Name one with --data.`);
}
