import { z } from 'zod';
import { jsonSchema } from '../protocol/operations/operation.js';
import type { Json } from '../state/json.js';
import type { Partition } from '../state/partition.js';

/** The map that holds the results of a partition's finished steps, by key. */
export const STEPS = 'once';

const stepSchema = z.strictObject({ value: jsonSchema.optional() });

/** A finished step. One that gave nothing has no `value`. Throws if something else was written in its place. */
export function storedStep(partition: Partition, key: string): { readonly value?: Json | undefined } | undefined {
  return partition.map(STEPS, stepSchema).get(key);
}
