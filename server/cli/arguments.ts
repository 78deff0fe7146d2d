import { InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../shared/base/errors.js';
import type { Json } from '../../shared/base/json.js';
import type { Point } from '../../shared/protocol/operations/history.js';

export const DEFAULT_DATA = '.coslate';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Parses `90s`, `5m` and the like into milliseconds. */
export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d|w)$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? 0));
  if (Number.isSafeInteger(ms) && ms > 0) return ms;
  throw new InvalidArgumentError('Give a number above 0 with a unit (ms, s, m, h, d or w), such as 5m.');
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number from ${min}${max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : ''}.`,
    );
  };
}

export function parseNumber(text: string): number {
  if (/^[-+]?\d{1,15}(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number, such as 5 or -1.');
}

/** The value is wrapped, since commander would turn a null into an empty string. */
export function parseJson(text: string): { readonly json: Json } {
  try {
    return { json: JSON.parse(text) };
  } catch (error) {
    throw new InvalidArgumentError(`Give JSON, with text in double quotes (${messageOf(error)}).`);
  }
}

/** An empty path, which is what an unset shell variable gives, would otherwise mean the current folder. */
export function parsePath(text: string): string {
  if (text) return text;
  throw new InvalidArgumentError('The path is empty.');
}

/** It has no parser, since commander quotes a value that a parser refuses, and this one holds a password. */
export const databaseOption = (description: string): Option =>
  new Option('--database <url>', description).env('COSLATE_DATABASE');

/** For a flag that may be repeated. */
export const collect = (text: string, earlier?: readonly string[] | false): string[] => [...(earlier || []), text];

const CHECKPOINT = 'checkpoint:';

export const POINT_HELP = `
A point is a revision (42), a checkpoint's name, a time (2030-01-31T09:00Z) or an age (2h).
For a checkpoint whose name reads as one of the others, write ${CHECKPOINT}<name>.`;

export function parsePoint(text: string): Point {
  if (text.startsWith(CHECKPOINT)) return text.slice(CHECKPOINT.length);
  if (/^-?\d*$/.test(text)) return wholeNumber(0)(text);
  if (/^[\d.]+(ms|s|m|h|d|w)$/.test(text)) return { time: Date.now() - parseDuration(text) };
  const [, day] = /^(\d{4}-\d\d-\d\d)([T ]\d.*)?$/.exec(text) ?? [];
  if (day === undefined) return text;
  // Date.parse takes the 30th of February for a day in March.
  const real = new Date(day).toJSON()?.startsWith(day);
  if (!real || Number.isNaN(Date.parse(text))) throw new InvalidArgumentError('That is not a real date and time.');
  return { time: Date.parse(text) };
}
