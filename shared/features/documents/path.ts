// This file loads neither zod nor Yjs, so the command line can check a path without them.
import { fingerprint } from '../../base/ids.js';
import { DEVICE, NAME_BYTES, pathProblem } from '../../base/path-rule.js';

export { badPath, checkPath, foldersOf, pathProblem } from '../../base/path-rule.js';

/** Tells apart the documents that would otherwise have one path. */
const MARK = /~~[\da-f]{12}/i;

const utf8 = new TextEncoder();

/** Equal for two paths that some file system takes for one, since they differ only by case or Unicode form. */
export const foldPath = (path: string): string => path.normalize('NFD').toLowerCase().toUpperCase().normalize('NFD');

const markOf = (id: string): string => `~~${fingerprint(id, 12)}`;

/** Whether a path has the form that `markedPath` gives, other than in the file name of the document with this id. */
export function hasForeignMark(path: string, id?: string): boolean {
  if (!MARK.test(path)) return false;
  const start = path.lastIndexOf('/') + 1;
  return id === undefined || MARK.test(path.slice(0, start) + path.slice(start).replace(markOf(id), ' '));
}

/** A valid path that only the document with this id can have. It keeps the folder and the extension if there is room. */
export function markedPath(path: string, id: string): string {
  const start = path.lastIndexOf('/') + 1;
  const [, stem = '', extension = ''] = /^(.*?)((?<=.)\.[^.]{1,16})?$/s.exec(path.slice(start)) ?? [];
  const named = (length: number): string => [...stem].slice(0, length).join('') + markOf(id) + extension;
  const choices = [path.slice(0, start) + named(NAME_BYTES), path.slice(0, start) + named(40), named(40)];
  return choices.find((choice) => !pathProblem(choice)) ?? markOf(id);
}

const percent = (characters: string): string =>
  [...utf8.encode(characters)].map((byte) => `%${byte.toString(16).toUpperCase().padStart(2, '0')}`).join('');

/** A valid path for a text whose name is none. What a path cannot hold is written as in a URL, such as `%3A` for `:`. */
export function escapedPath(name: string, id: string): string {
  const escaped = name
    .replace(/[\p{Cc}\u2028\u2029\\<>:"|?*]|^\/|\/(?=\/|$)|~(?=~[\da-f]{12})/giu, percent)
    .replace(/[^/]+/g, (part) => (DEVICE.test(part) ? part.replace(/^./, percent) : part).replace(/[. ]$/, percent));
  return pathProblem(escaped) ? markedPath(escaped.replaceAll('/', '%2F'), id) : escaped;
}
