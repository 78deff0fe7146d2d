import { CoslateError } from '../../index.js';

/** If the error says that the history was pruned, the first revision that is left. */
export function earliestIn(error: unknown): number | undefined {
  const earliest = error instanceof CoslateError ? Reflect.get(Object(error.details), 'earliest') : undefined;
  return typeof earliest === 'number' ? earliest : undefined;
}
