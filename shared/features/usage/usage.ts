import { z } from 'zod';
import { CoslateError } from '../../base/errors.js';
import { freeze } from '../../base/json.js';
import type { Handles } from '../../state/handles.js';
import type { ValueMap } from '../../state/map.js';

const count = z.int().nonnegative().default(0);

export const spendingSchema = z.strictObject({
  inputTokens: count,
  outputTokens: count,
  cost: z.number().nonnegative().default(0).describe('In any one currency.'),
  errors: count,
});

export type Spending = Readonly<z.output<typeof spendingSchema>>;

export interface UsageReport {
  /** The sums over all members. */
  readonly total: Spending;
  /** By name. What removed members used is under `@removed`. */
  readonly members: Readonly<Record<string, Spending>>;
}

const NONE: Spending = { inputTokens: 0, outputTokens: 0, cost: 0, errors: 0 };
const REMOVED = '@removed';

const sum = (a: Spending, b: Spending): Spending => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  // Rounding keeps the error of binary fractions from adding up: ten times 0.1 is 1.
  cost: Number((a.cost + b.cost).toPrecision(14)),
  errors: a.errors + b.errors,
});

export const usageMap = (ledger: Handles): ValueMap<Spending> => ledger.map('usage');

export function readUsage(ledger: Handles): UsageReport {
  const members = usageMap(ledger).toJSON();
  return freeze({ total: Object.values(members).reduce(sum, NONE), members });
}

/** Gives the member's new sum. */
export function addUsage(ledger: Handles, member: string, spending: Spending): Spending {
  if (Object.values(sum(readUsage(ledger).total, spending)).some((amount) => amount > Number.MAX_SAFE_INTEGER))
    throw new CoslateError('invalid_input', 'Cannot record this usage: the sum would be too large to keep exactly.');
  const next = sum(usageMap(ledger).get(member) ?? NONE, spending);
  usageMap(ledger).set(member, next);
  return next;
}

/** Keeps a removed member's usage in the total, and away from a later member of its name. */
export function retireUsage(ledger: Handles, member: string): void {
  const spent = usageMap(ledger).get(member);
  usageMap(ledger).delete(member);
  if (spent) addUsage(ledger, REMOVED, spent);
}
