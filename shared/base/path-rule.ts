// What a path must be for every file system to hold it. This file loads neither zod nor Yjs.
import { CoslateError, quote } from './errors.js';
import { exceedsBytes } from './json.js';
import { INPUT_LIMITS } from './limits.js';

/** It leaves room for what the names of a document's roots add to its path. */
const PATH_LENGTH = INPUT_LIMITS.keyLength - 64;
/** What common file systems allow for the name of one file or folder. */
export const NAME_BYTES = 255;
const CONTROL = /[\p{Cc}\u2028\u2029]/u;
const NOT_ON_WINDOWS = /[<>:"|?*]/;
export const DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;

function nameProblem(name: string): string | undefined {
  if (name === '') return 'it has an empty name. Put one "/" between names, and none at the end';
  if (name === '.' || name === '..') return `it has "${name}" in it. Give the path from the top folder down`;
  if (DEVICE.test(name)) return `Windows reserves the name ${quote(name)}. Choose another`;
  if (/[. ]$/.test(name)) return `Windows drops the dot or space at the end of ${quote(name)}. Leave it out`;
  if (exceedsBytes(name, NAME_BYTES)) return `one of its names is longer than ${NAME_BYTES} bytes. Shorten it`;
  return undefined;
}

/** Why a string is not a path that every file system can hold, with the remedy. Gives nothing for a valid path. */
export function pathProblem(path: string): string | undefined {
  if (typeof path !== 'string' || path === '') return 'it is empty or no string. Give one such as "notes/plan.md"';
  if (path.length > PATH_LENGTH) return `it is longer than ${PATH_LENGTH} characters. Shorten it`;
  if (!path.isWellFormed()) return 'it has half of a Unicode character. Remove that';
  if (CONTROL.test(path)) return 'it has a control character. Remove that';
  if (path.includes('\\')) return 'it has a backslash. Put "/" between folders';
  if (path.startsWith('/')) return 'it has a leading slash. Give a relative path';
  const [reserved] = NOT_ON_WINDOWS.exec(path) ?? [];
  if (reserved) return `Windows reserves the character ${quote(reserved)}. Leave it out`;
  for (const name of path.split('/')) {
    const problem = nameProblem(name);
    if (problem) return problem;
  }
  return undefined;
}

export const badPath = (path: string, problem: string): CoslateError =>
  new CoslateError('invalid_input', `${quote(String(path))} is not a valid path: ${problem}.`);

/** Gives a valid path back, and throws `invalid_input` for any other. */
export function checkPath(path: string): string {
  const problem = pathProblem(path);
  if (problem) throw badPath(path, problem);
  return path;
}

/** The folders that a path lies in, outermost first. */
export function foldersOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) folders.push(path.slice(0, end));
  return folders;
}
