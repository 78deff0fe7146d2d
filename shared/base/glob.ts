import { CoslateError, quote } from './errors.js';

// The glob libraries compile a pattern to a regular expression, which backtracks for hours on one such as `*a*a*a…b`.
// Here a match takes at most the pattern's length times the path's.

/** Of a pattern, and of all that its braces stand for together. */
const MAX_LENGTH = 1024;

/** `any` stands for any number of items, and a function for one. */
type Step<Item> = 'any' | ((item: Item) => boolean);

/** After a mismatch only the last `any` takes one more item, since an earlier one could gain nothing by it. */
function fits<Item>(steps: readonly Step<Item>[], items: readonly Item[]): boolean {
  let [step, item, afterAny, taken] = [0, 0, -1, 0];
  while (item < items.length) {
    const next = steps[step];
    if (next === 'any') {
      afterAny = ++step;
      taken = item;
    } else if (next?.(items[item] as Item)) {
      // The cast holds because the index is below the length.
      step++;
      item++;
    } else if (afterAny < 0) {
      return false;
    } else {
      step = afterAny;
      item = ++taken;
    }
  }
  return steps.slice(step).every((rest) => rest === 'any');
}

function characterStep([token, escaped, negation, set]: RegExpMatchArray): Step<string> {
  if (token === '*') return 'any';
  if (token === '?') return () => true;
  if (set === undefined) return (character) => character === (escaped ?? token);
  const ranges = [...set.matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => ranges.some(([, low = '', high = low]) => low <= character && character <= high) !== !!negation;
}

function segmentStep(segment: string): Step<readonly string[]> {
  if (segment === '**') return 'any';
  const steps = [...segment.matchAll(/\\(.)|\[([!^]?)([^\]]+)\]|./gsu)].map(characterStep);
  return (characters) => fits(steps, characters);
}

/** The patterns that `{a,b}` stands for. The innermost braces go first. */
function withoutBraces(glob: string): string[] {
  const patterns = [glob];
  for (let at = 0, length = glob.length; at < patterns.length; ) {
    if (length > MAX_LENGTH) {
      throw new CoslateError(
        'invalid_input',
        `The glob ${quote(glob)} is too long: with its braces written out, it may have ${MAX_LENGTH} characters.`,
      );
    }
    const pattern = patterns[at] ?? '';
    const braces = /(?<!\\)\{([^{},]*,[^{}]*)\}/.exec(pattern);
    if (!braces) {
      at++;
      continue;
    }
    const [before, after] = [pattern.slice(0, braces.index), pattern.slice(braces.index + braces[0].length)];
    const choices = (braces[1] ?? '').split(',').map((choice) => before + choice + after);
    length += choices.join(',').length - pattern.length;
    patterns.splice(at, 1, ...choices);
  }
  return patterns;
}

/**
 * A test of whole paths. Within a name, `*` is any characters, `?` is one, and `[a-z]` or `[!a-z]` is one of a set. `**` is any
 * folders, `{a,b}` is either, and a slash at the end is everything in that folder. A path always matches itself.
 */
export function globMatcher(glob: string): (path: string) => boolean {
  if (typeof glob !== 'string') throw new CoslateError('invalid_input', 'A glob is a string, such as "notes/**".');
  const choices = withoutBraces(glob.normalize()).map((pattern) =>
    // At the end, `**` is what lies in a folder, and not a file of the folder's name.
    pattern
      .replace(/^\.\//, '')
      .replace(/\/(\*\*)?$/, '/**/*')
      .split('/')
      .map(segmentStep),
  );
  return (path) => {
    const segments = path
      .normalize()
      .split('/')
      .map((segment) => [...segment]);
    return path === glob || choices.some((steps) => fits(steps, segments));
  };
}
