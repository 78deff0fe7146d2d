import { CoslateError } from './errors.js';
import type { Json } from './json.js';
import { atOnce, type Work } from './slices.js';

/** Where a value stands in JSON text. */
export interface JsonSpan {
  readonly start: number;
  end: number;
  /** The keys of an object, or the items of an array. */
  width: number;
  /** It takes at least this many bytes once it is written out again without padding. */
  leastBytes: number;
  /** By key or index. Only for the containers that were looked into, and only the first `MOST_CHILDREN`. */
  readonly children: Map<string, JsonSpan> | undefined;
}

/** What can be told about JSON text without building its values. */
export interface JsonOutline {
  readonly root: JsonSpan | undefined;
  readonly depth: number;
  /** Arrays, objects, strings, numbers, booleans and nulls. */
  readonly values: number;
  /** The first number that parsing would change. */
  readonly inexact: string | undefined;
}

const MOST_CHILDREN = 1001;
const LONGEST_NAME = 256;
const CHARACTERS_PER_STEP = 16_384;
const SPACE = 32;
export const QUOTE = 34;
export const COMMA = 44;
const ZERO = 48;
const NINE = 57;
const COLON = 58;
const BACKSLASH = 92;
export const opens = (code: number): boolean => code === 91 || code === 123;
export const closes = (code: number): boolean => code === 93 || code === 125;
const endsWord = (code: number): boolean => code <= SPACE || code === COMMA || closes(code);

/** The index of the quote that closes the string opened at `start`, or `stop` if none comes before that. */
export function endOfString(json: string, start: number, stop = json.length): number {
  for (let quote = json.indexOf('"', start + 1); quote >= 0 && quote < stop; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(quote - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return stop;
}

/** The string that a span holds, unless it is something else or too long to be a name. */
export function nameAt(json: string, span: Pick<JsonSpan, 'start' | 'end'> | undefined): string | undefined {
  if (!span || json[span.start] !== '"' || span.end - span.start > 6 * LONGEST_NAME + 2) return undefined;
  try {
    return JSON.parse(json.slice(span.start, span.end));
  } catch {
    return undefined;
  }
}

function significantDigits(literal: string): string {
  const digits = literal.replace(/[eE].*/, '').replace(/\D/g, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end).replace(/^0+/, '');
}

/**
 * Whether a number would lose whole digits, or all of them. A fraction is rounded as every float is, and so is a number
 * with an exponent and no more digits than a float prints.
 */
function isChanged(literal: string): boolean {
  const number = Number(literal);
  if (!Number.isFinite(number) || (number !== 0 && Math.abs(number) <= Number.MAX_SAFE_INTEGER)) return false;
  const digits = significantDigits(literal);
  if (number !== 0 && digits.length <= 17 && /e/i.test(literal)) return false;
  return digits !== significantDigits(number.toExponential());
}

class Scanner implements JsonOutline {
  root: JsonSpan | undefined;
  depth = 0;
  values = 0;
  inexact: string | undefined;
  readonly #json: string;
  readonly #into: readonly string[];
  /** The recorded containers that are open. There is one for each level, down to the first that is not looked into. */
  readonly #open: JsonSpan[] = [];
  #at = 0;
  #level = 0;
  #leastBytes = 0;
  #key: string | undefined;
  /** The first backslash that has not been passed. */
  #backslash: number;

  constructor(json: string, into: readonly string[]) {
    this.#json = json;
    this.#into = into;
    this.#backslash = json.indexOf('\\');
  }

  /** Reads on for a fraction of a millisecond, and says whether anything is left. */
  step(): boolean {
    const json = this.#json;
    const stop = Math.min(json.length, this.#at + CHARACTERS_PER_STEP);
    while (this.#at < stop) {
      const start = this.#at++;
      const code = json.charCodeAt(start);
      if (code <= SPACE) continue;
      const before = this.#leastBytes++;
      if (code === COMMA || code === COLON) continue;
      if (closes(code)) this.#close();
      else if (code === QUOTE ? this.#string(start) : opens(code) || this.#word(start, code)) {
        this.values++;
        if (this.#level === this.#open.length) this.#record(start, code, before);
        if (opens(code) && ++this.#level > this.depth) this.depth = this.#level;
      }
    }
    return this.#at < json.length;
  }

  #close(): void {
    const span = this.#level === this.#open.length ? this.#open.pop() : undefined;
    if (this.#level > 0) this.#level--;
    if (!span) return;
    span.end = this.#at;
    span.leastBytes = this.#leastBytes - span.leastBytes;
  }

  /** Passes a string, and says whether it is a value rather than a key. */
  #string(start: number): boolean {
    const json = this.#json;
    const end = endOfString(json, start) + 1;
    const escaped = this.#backslash >= 0 && this.#backslash < end;
    if (escaped) this.#backslash = json.indexOf('\\', end);
    // An escape may write one byte as six.
    this.#leastBytes += escaped ? Math.floor((end - start - 1) / 6) : end - start - 1;
    this.#at = end;
    let next = end;
    while (next < json.length && json.charCodeAt(next) <= SPACE) next++;
    if (next >= json.length || json.charCodeAt(next) !== COLON) return true;
    const parent = this.#level === this.#open.length ? this.#open[this.#level - 1] : undefined;
    if (parent?.children && parent.width < MOST_CHILDREN) this.#key = nameAt(json, { start, end });
    return false;
  }

  /** Passes a number, `true`, `false` or `null`. */
  #word(start: number, first: number): true {
    const json = this.#json;
    let end = start + 1;
    let plain = true;
    let exponent = false;
    for (; end < json.length && !endsWord(json.charCodeAt(end)); end++) {
      const code = json.charCodeAt(end);
      plain &&= code >= ZERO && code <= NINE;
      exponent ||= code === 69 || code === 101;
    }
    this.#at = end;
    const isShort = end - start <= 15;
    if (plain && isShort) this.#leastBytes += Math.max(0, end - start - 2);
    if (first > NINE || (isShort && !exponent) || this.inexact !== undefined) return true;
    const literal = json.slice(start, end);
    if (isChanged(literal)) this.inexact = literal;
    return true;
  }

  /** Counts a value in its container, and notes where it stands if that container is looked into. */
  #record(start: number, code: number, bytesBefore: number): void {
    const parent = this.#open[this.#level - 1];
    const index = parent ? parent.width++ : 0;
    if (parent && (!parent.children || index >= MOST_CHILDREN)) return;
    const inArray = parent !== undefined && this.#json[parent.start] === '[';
    const key = inArray ? `${index}` : (this.#key ?? '');
    const looked = opens(code) && (!parent || (inArray ? this.#json[start] === '{' : this.#into.includes(key)));
    // Until a container closes, it holds the count at which it began.
    const leastBytes = opens(code) ? bytesBefore : this.#leastBytes - bytesBefore;
    const span = { start, end: this.#at, width: 0, leastBytes, children: looked ? new Map() : undefined };
    this.root ??= span;
    parent?.children?.set(key, span);
    if (opens(code)) this.#open.push(span);
  }
}

/**
 * Goes over JSON text once, and builds none of it. It looks into the outermost value, into those under the keys in
 * `into`, and into the objects of an array that it looks into. Text that is not JSON is left for the parser to refuse.
 */
export function* outline(json: string, into: readonly string[] = []): Work<JsonOutline> {
  const scanner = new Scanner(json, into);
  while (scanner.step()) yield;
  return scanner;
}

/** How many values JSON text holds. It stops counting soon after `most`. */
export function countValues(json: string, most: number): number {
  const scanner = new Scanner(json, []);
  while (scanner.step() && scanner.values <= most);
  return scanner.values;
}

export function inexactNumber(literal: string): CoslateError {
  const shown = literal.length > 40 ? `${literal.slice(0, 40)}…` : literal;
  return new CoslateError(
    'invalid_input',
    `The number ${shown} has more digits than JSON keeps, and would be stored as ${Number(literal)}. Send it as text, in quotes.`,
  );
}

/** `JSON.parse`, for text that a user wrote: it throws a `CoslateError` rather than change a number. */
export function parseExactly(json: string): Json {
  const value: Json = JSON.parse(json);
  const { inexact } = atOnce(outline(json));
  if (inexact !== undefined) throw inexactNumber(inexact);
  return value;
}

/** For values that another program has parsed already. A large integer that uses every digit was probably rounded there. */
export function assertNotRounded(value: unknown): void {
  const parts = [value];
  for (let part = parts.pop(); part !== undefined || parts.length > 0; part = parts.pop()) {
    if (typeof part === 'object' && part !== null) for (const child of Object.values(part)) parts.push(child);
    const large = typeof part === 'number' && Math.abs(part) > Number.MAX_SAFE_INTEGER;
    if (!large || significantDigits(`${part}`).length <= 15) continue;
    throw new CoslateError(
      'invalid_input',
      `A number arrived as ${part}, and may have lost digits on its way, since JSON keeps about 16. Send it as text, in quotes.`,
    );
  }
}
