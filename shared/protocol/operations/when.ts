import { CoslateError } from '../../base/errors.js';
import type { Point } from './history.js';

/** A revision, a checkpoint's name, or a time as a `Date` or `{ time }`. */
export type When = Point | { getTime(): number };

export function pointOf(when: When): Point {
  if (typeof when !== 'object' || when === null || !('getTime' in when)) return when;
  const time = when.getTime();
  if (Number.isNaN(time)) throw new CoslateError('invalid_input', 'The Date is not valid. Give a real time.');
  return { time };
}
