import { InvalidArgumentError } from 'commander';
import type { Point } from '../../shared/protocol/operations/history.js';
import { parseDuration, wholeNumber } from './arguments.js';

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
