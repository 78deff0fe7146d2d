import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CoslateError } from '../../shared/base/errors.js';
import { replaceFile } from './replace-file.js';

const adminKeyFile = (folder: string): string => join(folder, 'admin.key');

export function readAdminKey(folder: string): string | undefined {
  const file = adminKeyFile(folder);
  if (!existsSync(file)) return undefined;
  const bytes = readFileSync(file);
  if (!isUtf8(bytes)) throw new CoslateError('invalid_input', `${file} is not UTF-8. Save it again as UTF-8.`);
  const key = bytes.toString().trim();
  if (key !== '') return key;
  throw new CoslateError(
    'invalid_input',
    `${file} is empty. Put the admin key in it, or delete it and start the server to get a new one.`,
  );
}

/** Gives the data folder's key, and makes one the first time. Call it while holding the folder. */
export function ensureAdminKey(folder: string): string {
  const kept = readAdminKey(folder);
  if (kept) return kept;
  const key = `cosadmin_${randomBytes(24).toString('hex')}`;
  replaceFile(adminKeyFile(folder), `${key}\n`);
  return key;
}

export function checkAdminKey(key: string): string {
  if (/^[\x21-\x7e]+$/.test(key)) return key;
  throw new CoslateError(
    'invalid_input',
    'The admin key must be one or more printable ASCII characters, with no spaces.',
  );
}
