import type { z } from 'zod';
import { CoslateError } from '../../shared/protocol/errors.js';
import { check } from '../../shared/state/schema.js';

/** Checks what a caller passed before anything is started with it. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, name: string): T {
  const result = check(schema, value, name);
  if (result.ok) return result.value;
  throw new CoslateError('invalid_input', `${result.path} is not valid: ${result.reason}.`);
}
