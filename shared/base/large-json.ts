import { FACTS, factsOf, faultOf, type Json, type JsonFacts, keysOf } from './json.js';
import { COMMA, closes, endOfString, opens, QUOTE } from './json-text.js';
import { mapping, type Work } from './slices.js';

// JSON.parse and JSON.stringify take a tenth of a second for a few megabytes. These do the same as work, by handing
// them one short run of members at a time.

/** The characters that are parsed or written in one step. */
export const STEP = 32 * 1024;

const SPACE = /[ \t\n\r]*/y;
const WORD = /[^,\]}]*/y;

/** Freezes a short value, and gives how deeply it nests. That is NaN if `assertJson` would refuse it. */
function settle(value: unknown): number {
  if (faultOf(value)) return Number.NaN;
  if (typeof value !== 'object' || value === null) return 0;
  let depth = 0;
  if (Array.isArray(value)) for (const item of value) depth = Math.max(depth, settle(item));
  else for (const key in value) depth = Math.max(depth, settle(key), settle(Reflect.get(value, key)));
  Object.freeze(value);
  return depth + 1;
}

/** An array or object whose members come a few at a time. */
class Container {
  readonly #value: unknown[] | Record<string, unknown>;
  /** Given if the value is to carry `JsonFacts`. A depth of NaN says that it cannot. */
  readonly #facts: { text: string; depth: number; keys: string[] } | undefined;

  constructor(open: '[' | '{', withFacts: boolean) {
    this.#value = open === '[' ? [] : {};
    this.#facts = withFacts ? { text: '', depth: 1, keys: [] } : undefined;
  }

  /** Takes the members of a short array or object. */
  addRun(run: object): void {
    if (Array.isArray(run)) for (const item of run) this.#add('', item);
    else for (const key of Object.keys(run)) this.#add(key, Reflect.get(run, key));
    if (this.#facts) this.#note(JSON.stringify(run).slice(1, -1), settle(run));
  }

  /** Takes one long member. An array's has no key. */
  addLong(key: string | undefined, value: unknown): void {
    this.#add(key ?? '', value);
    if (!this.#facts) return;
    const isContainer = typeof value === 'object' && value !== null;
    const { text, depth } =
      factsOf(value) ??
      (isContainer ? { text: '', depth: Number.NaN } : { text: JSON.stringify(value), depth: settle(value) });
    this.#note(key === undefined ? text : `${JSON.stringify(key)}:${text}`, 1 + depth + settle(key ?? ''));
  }

  end(): unknown {
    const [value, facts] = [this.#value, this.#facts];
    if (!facts) return value;
    const text = Array.isArray(value) ? `[${facts.text}]` : `{${facts.text}}`;
    if (facts.depth > 0) Object.defineProperty(value, FACTS, { value: { ...facts, text } satisfies JsonFacts });
    return Object.freeze(value);
  }

  #add(key: string, member: unknown): void {
    const [value, facts] = [this.#value, this.#facts];
    if (Array.isArray(value)) return void value.push(member);
    // The text would hold a key that is given twice with both its values.
    if (facts && Object.hasOwn(value, key)) facts.depth = Number.NaN;
    facts?.keys.push(key);
    if (key !== '__proto__') value[key] = member;
    else Object.defineProperty(value, key, { value: member, enumerable: true, writable: true, configurable: true });
  }

  #note(text: string, depth: number): void {
    const facts = this.#facts;
    if (facts)
      Object.assign(facts, { text: facts.text ? `${facts.text},${text}` : text, depth: Math.max(facts.depth, depth) });
  }
}

class Parser {
  readonly #json: string;
  readonly #withFacts: boolean;
  #at = 0;

  constructor(json: string, withFacts: boolean) {
    this.#withFacts = withFacts;
    this.#json = json;
  }

  *whole(): Work<unknown> {
    const value = yield* this.#value();
    if (this.#next() !== undefined) throw this.#unexpected();
    return value;
  }

  *#value(): Work<unknown> {
    const first = this.#next();
    if (first === '[' || first === '{') return yield* this.#container(first);
    const start = this.#at;
    this.#at = first === '"' ? endOfString(this.#json, start) + 1 : this.#endOf(WORD);
    return JSON.parse(this.#json.slice(start, this.#at));
  }

  *#container(open: '[' | '{'): Work<unknown> {
    const close = open === '[' ? ']' : '}';
    const container = new Container(open, this.#withFacts);
    this.#at++;
    for (let more = this.#next() !== close; more; yield) {
      const end = this.#endOfRun();
      if (end > this.#at) {
        container.addRun(JSON.parse(open + this.#json.slice(this.#at, end) + close));
        this.#at = end;
      } else if (open === '[') container.addLong(undefined, yield* this.#value());
      else {
        if (this.#next() !== '"') throw this.#unexpected();
        const key = String(yield* this.#value());
        if (this.#next() !== ':') throw this.#unexpected();
        this.#at++;
        container.addLong(key, yield* this.#value());
      }
      more = this.#next() === ',';
      if (more) this.#at++;
      this.#next();
    }
    if (this.#next() !== close) throw this.#unexpected();
    this.#at++;
    return container.end();
  }

  /** Where the last member ends that fits in one step. If none does, where the first begins. */
  #endOfRun(): number {
    const json = this.#json;
    const stop = Math.min(json.length, this.#at + STEP);
    let end = this.#at;
    for (let at = end, depth = 0; at < stop; at++) {
      const code = json.charCodeAt(at);
      if (code === QUOTE) at = endOfString(json, at, stop);
      else if (opens(code)) depth++;
      else if (closes(code) && depth-- === 0) return at;
      else if (code === COMMA && depth === 0) end = at;
    }
    return end;
  }

  #endOf(pattern: RegExp): number {
    pattern.lastIndex = this.#at;
    return pattern.test(this.#json) ? pattern.lastIndex : this.#at;
  }

  /** Passes over white space, and gives the character after it. */
  #next(): string | undefined {
    this.#at = this.#endOf(SPACE);
    return this.#json[this.#at];
  }

  #unexpected(): SyntaxError {
    return new SyntaxError(`Unexpected ${this.#at < this.#json.length ? 'character' : 'end'} at position ${this.#at}`);
  }
}

/** `JSON.parse` as work. It recurses, so bound the depth of foreign text first. */
export function* parseJson(json: string): Work<unknown> {
  return json.length <= STEP ? JSON.parse(json) : yield* new Parser(json, false).whole();
}

/** `parseJson` for a value that will be checked or written again. If it is large, it is frozen and has `JsonFacts`. */
export function* readJson(json: string): Work<unknown> {
  return json.length <= STEP ? JSON.parse(json) : yield* new Parser(json, true).whole();
}

/** Whether two values are equal, whatever the order of their keys. */
export function* sameJson(a: Json | undefined, b: Json | undefined): Work<boolean> {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null || a === b) return a === b;
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
    for (let nth = 0; nth < a.length; nth++, yield) if (!(yield* sameJson(a[nth], b[nth]))) return false;
    return true;
  }
  const keys = keysOf(a);
  if (keys.length !== keysOf(b).length) return false;
  for (const key of keys) {
    if (!Object.hasOwn(b, key) || !(yield* sameJson(Reflect.get(a, key), Reflect.get(b, key)))) return false;
    yield;
  }
  return true;
}

/** What is left of `room` after a value, about in characters. It stops looking once nothing is. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === 'string') return room - 8 - value.length / 4;
  const facts = factsOf(value);
  if (facts) return room - facts.text.length;
  let left = room - 8;
  if (typeof value !== 'object' || value === null) return left;
  if (Array.isArray(value)) for (let nth = 0; nth < value.length && left > 0; nth++) left = roomAfter(value[nth], left);
  else {
    for (const key in value) {
      left = roomAfter(Reflect.get(value, key), left - key.length);
      if (left <= 0) break;
    }
  }
  return left;
}

/** Whether `JSON.stringify` is quick for a value. */
export const isShort = (value: unknown): boolean => roomAfter(value, STEP) > 0;

/** The JSON of a long string, in pieces. */
export function* stringPieces(text: string): Generator<string> {
  yield '"';
  for (let from = 0; from < text.length; ) {
    // The halves of a surrogate pair stay together.
    const to = from + 4 * STEP + ((text.codePointAt(from + 4 * STEP - 1) ?? 0) > 0xffff ? 1 : 0);
    yield JSON.stringify(text.slice(from, to)).slice(1, -1);
    from = to;
  }
  yield '"';
}

function* writeItems(items: readonly unknown[], write: (json: string) => void): Work {
  write('[');
  for (let from = 0; from < items.length; yield) {
    if (from > 0) write(',');
    let to = from;
    for (let room = roomAfter(items[to], STEP); room > 0 && to < items.length; ) room = roomAfter(items[++to], room);
    if (to > from) write(JSON.stringify(items.slice(from, to)).slice(1, -1));
    else yield* writeJson(items[to++], write);
    from = to;
  }
  write(']');
}

/** `JSON.stringify` of plain data as work, which gives `write` the text piece by piece. */
export function* writeJson(value: unknown, write: (json: string) => void): Work {
  if (typeof value === 'string' && value.length > 4 * STEP) return void (yield* mapping(stringPieces(value), write));
  const facts = factsOf(value);
  if (facts) return write(facts.text);
  if (Array.isArray(value)) return yield* writeItems(value, write);
  if (typeof value !== 'object' || value === null) return write(JSON.stringify(value) ?? 'null');
  let lead = '{';
  for (const key of Object.keys(value)) {
    const member: unknown = Reflect.get(value, key);
    if (member === undefined) continue;
    write(`${lead}${JSON.stringify(key)}:`);
    lead = ',';
    yield* writeJson(member, write);
    yield;
  }
  write(lead === '{' ? '{}' : '}');
}

/** JSON text in UTF-8, in pieces of moderate size. */
export function* encodeJson(value: unknown): Work<Uint8Array<ArrayBuffer>[]> {
  const encoder = new TextEncoder();
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  let text = '';
  yield* writeJson(value, (json) => {
    text += json;
    if (text.length < 4 * STEP) return;
    pieces.push(encoder.encode(text));
    text = '';
  });
  pieces.push(encoder.encode(text));
  return pieces;
}
