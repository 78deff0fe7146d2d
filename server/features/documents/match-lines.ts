import { RE2JS, RE2JSException } from 're2js';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { GrepMatch } from '../../../shared/features/documents/grep-operation.js';
import { isHighSurrogate } from '../../../shared/yjs/characters.js';

/** The instructions that a regular expression may compile to. Matching takes at most that many steps a character. */
const MAX_PROGRAM_SIZE = 1000;
/** The steps of one line. At worst they take a worker thread half a second. */
const MAX_LINE_STEPS = 25_000_000;
/** A longer line is given in part. */
const LINE_LENGTH = 400;

export interface Sought {
  readonly pattern: string;
  readonly regex: boolean;
  readonly ignoreCase: boolean;
  readonly context: number;
}

export interface Lines {
  readonly path: string;
  readonly text: string;
  /** How many lines an earlier request has searched. */
  readonly done: number;
}

/** What one call may use. It finishes the line in which its steps run out. */
interface Allowance {
  readonly matches: number;
  readonly steps: number;
}

export interface Matched {
  readonly matches: readonly GrepMatch[];
  readonly left: Allowance;
  /** Where the allowance ran out, if it did. */
  readonly stop?: Omit<Lines, 'text'>;
}

interface Finder {
  readonly stepsPerCharacter: number;
  /** The start and end of the first match in a line. */
  find(line: string): readonly [number, number] | undefined;
}

function exactFinder({ pattern, ignoreCase }: Sought): Finder {
  // With every sign escaped, there is nothing to backtrack over.
  const expression = new RegExp(pattern.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'), ignoreCase ? 'iu' : 'u');
  return {
    stepsPerCharacter: Math.ceil(pattern.length / 32),
    find(line) {
      const match = expression.exec(line);
      return match ? [match.index, match.index + match[0].length] : undefined;
    },
  };
}

function regexFinder({ pattern, ignoreCase }: Sought): Finder {
  const refusal = (cause: string) => new CoslateError('invalid_input', `Cannot search for ${quote(pattern)}: ${cause}`);
  let expression: RE2JS;
  try {
    expression = RE2JS.compile(pattern, ignoreCase ? RE2JS.CASE_INSENSITIVE : 0);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    throw refusal(
      `${error.message}. Use RE2's syntax, which has no lookaround or backreferences, or search for exact text.`,
    );
  }
  if (expression.programSize() > MAX_PROGRAM_SIZE)
    throw refusal('it repeats too much. Use smaller counts, or * and +.');
  return {
    stepsPerCharacter: expression.programSize(),
    find(line) {
      const matcher = expression.test(line) ? expression.matcher(line) : undefined;
      return matcher?.find() ? [matcher.start(), matcher.end()] : undefined;
    },
  };
}

/** A line, or the part of a long one around a place. An ellipsis marks each cut. */
function partOf(line: string, around = 0): string {
  if (line.length <= LINE_LENGTH) return line;
  const whole = (index: number): number => (isHighSurrogate(line.charCodeAt(index - 1)) ? index - 1 : index);
  const from = whole(Math.max(0, Math.min(around - LINE_LENGTH / 4, line.length - LINE_LENGTH)));
  const to = whole(from + LINE_LENGTH);
  return `${from > 0 ? '…' : ''}${line.slice(from, to)}${to < line.length ? '…' : ''}`;
}

/** The lines of some texts that match. Its time is bounded by the allowance, whatever the pattern. */
export function matchLines(texts: readonly Lines[], sought: Sought, allowance: Allowance): Matched {
  const { find, stepsPerCharacter } = sought.regex ? regexFinder(sought) : exactFinder(sought);
  const matches: GrepMatch[] = [];
  let { steps } = allowance;
  const outcome = (stop?: Matched['stop']): Matched => ({
    matches,
    left: { steps, matches: allowance.matches - matches.length },
    stop,
  });
  for (const { path, text, done } of texts) {
    const lines = text.split('\n');
    if (lines.at(-1) === '') lines.pop();
    const some = (from: number, to: number): string[] => lines.slice(Math.max(0, from), to).map((line) => partOf(line));
    let next = 0;
    for (const [at, line] of lines.entries()) {
      const offset = next;
      next += line.length + 1;
      if (at < done) continue;
      const cost = (line.length + 1) * stepsPerCharacter;
      if (cost > MAX_LINE_STEPS) {
        throw new CoslateError(
          'too_large',
          `Line ${at + 1} of ${quote(path, 200)} is too long for this pattern. Use a simpler one, or a glob that leaves it out.`,
        );
      }
      if (steps <= 0) return outcome({ path, done: at });
      steps -= cost;
      const found = find(line);
      if (!found) continue;
      if (matches.length === allowance.matches) return outcome({ path, done: at });
      const [start, end] = found;
      const [before, after] = [some(at - sought.context, at), some(at + 1, at + 1 + sought.context)];
      matches.push({
        path,
        line: at + 1,
        text: partOf(line, start),
        start: offset + start,
        end: offset + end,
        before,
        after,
      });
    }
  }
  return outcome();
}
