import { z } from 'zod';
import type { Json } from '../../base/json.js';
import { jsonSchema } from '../../protocol/operation.js';
import type { Handles } from '../../state/handles.js';

/** The map that holds the results of a partition's finished steps, by key. */
export const STEPS = 'once';

const stepSchema = z.strictObject({ value: jsonSchema.optional() });

/** A finished step. One that gave nothing has no `value`. Throws if something else was written in its place. */
export function storedStep(partition: Handles, key: string): { readonly value?: Json | undefined } | undefined {
  return partition.map(STEPS, stepSchema).get(key);
}
