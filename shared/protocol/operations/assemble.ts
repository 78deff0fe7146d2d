import { z } from 'zod';
import { atMost } from '../../base/limits.js';
import type { Feature } from '../feature.js';
import { memberWrites, type Operation } from '../operation.js';
import { CORE_OPERATIONS, type OperationTable } from './table.js';

function batchOf(steps: readonly [name: string, operation: Operation][]): Operation {
  const oneOfEach = (side: 'input' | 'output'): z.ZodType =>
    z.lazy(() => {
      const [first, ...rest] = steps.map(([name, operation]) =>
        z.strictObject({ operation: z.literal(name), [side]: operation[side] }),
      );
      return z.discriminatedUnion('operation', [first ?? z.strictObject({}), ...rest], {
        error: `give { operation, input }, with one of: ${steps.map(([name]) => name).join(', ')}`,
      });
    });
  return {
    summary: 'Run several reads and writes in order, as one commit. If one is refused, none takes effect.',
    ...memberWrites,
    input: z.strictObject({
      steps: z
        .array(oneOfEach('input'))
        .min(1)
        .max(...atMost('batchSteps'))
        .readonly(),
    }),
    output: z.object({ results: z.array(oneOfEach('output')) }),
  };
}

/** The core's operations, those of some features, and a batch whose steps are the batchable ones among them. */
export function assembleOperations(features: readonly Feature[]): OperationTable {
  const tables = [CORE_OPERATIONS, ...features.map(({ operations = {} }) => operations)];
  const single = tables.flatMap((table) => Object.entries<Operation>(table));
  const steps = single.filter(([, { batchable }]) => batchable);
  return new Map([...single, ['workspace.batch', batchOf(steps)]]);
}
