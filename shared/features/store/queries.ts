import { CoslateError, quote } from '../../base/errors.js';
import { canonicalJson, fieldOf, isObject, type Json } from '../../base/json.js';

const equal = (a: unknown, b: unknown): boolean => canonicalJson(a) === canonicalJson(b);
const among = (value: unknown, list: unknown): boolean => Array.isArray(list) && list.some((one) => equal(one, value));

const OPERATORS = new Map<string, (value: unknown, operand: unknown) => boolean>([
  ['$eq', equal],
  ['$ne', (value, operand) => !equal(value, operand)],
  ['$gt', (value, operand) => Number(value) > Number(operand)],
  ['$gte', (value, operand) => Number(value) >= Number(operand)],
  ['$lt', (value, operand) => Number(value) < Number(operand)],
  ['$lte', (value, operand) => Number(value) <= Number(operand)],
  ['$in', among],
  ['$nin', (value, operand) => !among(value, operand)],
]);

/** Whether a field passes a filter's test: a value to equal, or operators such as `{ $gt: 3 }`. */
export function passes(value: unknown, test: unknown): boolean {
  if (!isObject(test) || !Object.keys(test).every((name) => OPERATORS.has(name))) return equal(value, test);
  return Object.entries(test).every(([name, operand]) => OPERATORS.get(name)?.(value, operand));
}

/**
 * As `passes`, by the rules of LangGraph in Python: an object need only have the fields that the test names, and a
 * missing field equals null. Null is neither more nor less than a number.
 */
export function passesInPart(found: Json | undefined, test: unknown): boolean {
  const value = found ?? null;
  if (Array.isArray(test))
    return (
      Array.isArray(value) && value.length === test.length && test.every((one, at) => passesInPart(value[at], one))
    );
  if (!isObject(test)) return value === test;
  const entries = Object.entries(test);
  if (!entries.some(([name]) => name.startsWith('$')))
    return isObject(value) && entries.every(([name, one]) => passesInPart(fieldOf(value, name), one));
  return entries.every(([name, operand]) => {
    const operator = OPERATORS.get(name);
    if (operator) return !(value === null && /^\$[gl]t/.test(name)) && operator(value, operand);
    const known = [...OPERATORS.keys()].join(', ');
    throw new CoslateError('invalid_input', `A filter has no operator ${quote(name)}. There are: ${known}.`);
  });
}

export interface MatchCondition {
  readonly matchType: 'prefix' | 'suffix';
  /** Labels, of which `*` stands for any. */
  readonly path: readonly string[];
}

export function namespaceFits(namespace: readonly string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === 'prefix' ? 0 : namespace.length - path.length;
  return path.length <= namespace.length && path.every((label, at) => label === '*' || label === namespace[start + at]);
}

function textsAt(value: unknown, steps: readonly string[]): string[] {
  const [step, ...rest] = steps;
  if (typeof value !== 'object' || value === null)
    return step === undefined && ['string', 'number'].includes(typeof value) ? [`${value}`] : [];
  if (step === undefined || step === '*') return Object.values(value).flatMap((child) => textsAt(child, rest));
  if (step.startsWith('{'))
    return step
      .slice(1, -1)
      .split(',')
      .flatMap((path) => textsAt(value, [...stepsOf(path.trim()), ...rest]));
  return textsAt(Array.isArray(value) ? value.at(Number(step)) : Reflect.get(value, step), rest);
}

const stepsOf = (path: string): string[] => (path === '$' ? [] : (path.match(/\{[^}]*\}|[^.[\]]+/g) ?? []));

/** The strings and numbers under a path such as `a.b`, `a[0]`, `a[*].b` or `{a,b}`. */
export const textsUnder = (value: unknown, path: string): string[] => textsAt(value, stepsOf(path));
