// This file loads no zod, since the admin client uses it.
import { CoslateError, quote } from './errors.js';

/** Words that people reach for, and the options that they mean. */
const SYNONYMS = new Map([
  ...['expires', 'expiresin', 'expiresat', 'expiry', 'lifetime', 'maxage'].map((word) => [word, 'ttlMs'] as const),
  ...['tools', 'allow', 'include', 'readonly'].map((word) => [word, 'only'] as const),
  ['fence', 'claim'],
  ['idempotencykey', 'id'],
]);

const bare = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');

/** Whether one letter more, fewer or other, or two that have changed places, is all that tells two words apart. */
function differByOneSlip(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2);
  const [restOfA, restOfB] = [a.slice(at + 1), b.slice(at + 1)];
  return swapped || restOfA === restOfB || a.slice(at) === restOfB || restOfA === b.slice(at);
}

/** The known name that an unknown one was probably meant to be. */
export function meantBy(given: string, known: readonly string[]): string | undefined {
  const word = bare(given);
  const isNear = (name: string): boolean =>
    name === word ||
    (name.length >= 4 && differByOneSlip(name, word)) ||
    (word.length >= 3 && name.length - word.length <= 2 && (name.startsWith(word) || name.endsWith(word)));
  return known.find((name) => isNear(bare(name))) ?? known.find((name) => name === SYNONYMS.get(word));
}

/** The end of the sentence that refuses an unknown name. */
export function adviceFor(given: string, known: readonly string[]): string {
  const meant = meantBy(given, known);
  if (meant !== undefined) return `Use "${meant}"`;
  return known.length === 0 ? 'Leave it out' : `Use one of: ${known.join(', ')}`;
}

const givenIn = (options: object): string[] =>
  Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : name));

const noSuchOption = (call: string, name: string, known: readonly string[]): CoslateError =>
  new CoslateError(
    'invalid_input',
    `${call} has no option ${quote(name)}, so nothing was done. ${adviceFor(name, known)}.`,
  );

/** The options that every operation takes. */
export const CALL_OPTIONS = ['signal', 'id', 'claim', 'ifUnchanged'];

/** Refuses every option but the known ones. It is for calls that grant or undo more when an option is left out. */
export function onlyOptions<T extends object>(
  call: string,
  options: T | undefined,
  known: readonly string[],
): Partial<T> {
  if (options === undefined) return {};
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    throw new CoslateError('invalid_input', `${call} takes its options as an object, such as { ${known[0]}: … }.`);
  const unknown = givenIn(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw noSuchOption(call, unknown, known);
  return options;
}

/** Refuses an option that looks like one of these, and lets any other pass, since a caller may hand on a wider object. */
export function assertSpelling(call: string, options: object | undefined, guarded: readonly string[]): void {
  // An instance of a class, such as a claim that is passed for its signal, was not spelt by the caller.
  if (typeof options !== 'object' || options === null || Object.getPrototypeOf(options)?.constructor.name !== 'Object')
    return;
  for (const name of givenIn(options)) {
    const meant = guarded.includes(name) ? undefined : meantBy(name, guarded);
    if (meant !== undefined && !(meant in options)) throw noSuchOption(call, name, guarded);
  }
}
