import { z } from 'zod';
import { INPUT_LIMITS } from '../limits.js';
import { articleOperations } from './article.js';
import { eventOperations } from './events.js';
import { handleOperations } from './handles.js';
import { machineOperations } from './machines.js';
import { memoryOperations } from './memory.js';
import type { Operation } from './operation.js';
import { sectionOperations } from './sections.js';
import { stateOperations } from './state.js';

const { 'text.splice': _readsThePast, ...handles } = handleOperations;

/** The operations that can share a commit: each is decided at once, and takes nothing from the commit's number. */
export const BATCHABLE = {
  ...handles,
  ...stateOperations,
  ...sectionOperations,
  ...eventOperations,
  'article.send': articleOperations['article.send'],
  'section.send': articleOperations['section.send'],
  'machine.send': machineOperations['machine.send'],
  'machine.get': machineOperations['machine.get'],
  'memory.remember': memoryOperations['memory.remember'],
  'memory.forget': memoryOperations['memory.forget'],
};

type Batchable = typeof BATCHABLE;
type Name = keyof Batchable;

export type Step = { [N in Name]: { operation: N; input: z.input<Batchable[N]['input']> } }[Name];
type ParsedStep = { [N in Name]: { operation: N; input: z.output<Batchable[N]['input']> } }[Name];
export type StepResult = { [N in Name]: { operation: N; output: z.output<Batchable[N]['output']> } }[Name];

function oneOfEach(side: 'input' | 'output'): z.ZodType {
  const [first, ...rest] = Object.entries(BATCHABLE).map(([name, operation]) =>
    z.strictObject({ operation: z.literal(name), [side]: operation[side] }),
  );
  return z.discriminatedUnion('operation', [first ?? z.strictObject({}), ...rest], {
    error: `give { operation, input }, with one of: ${Object.keys(BATCHABLE).join(', ')}`,
  });
}

export const batchOperations = {
  'workspace.batch': {
    summary: 'Run several reads and writes in order, as one commit. If one is refused, none takes effect.',
    access: 'member',
    effect: 'write',
    // The unions have one member for each name, with that name's schema, which is what the types say.
    input: z.strictObject({
      steps: z
        .array(z.lazy(() => oneOfEach('input')) as z.ZodType<ParsedStep, Step>)
        .min(1)
        .max(INPUT_LIMITS.batchSteps)
        .readonly(),
    }),
    output: z.object({ results: z.array(z.lazy(() => oneOfEach('output')) as z.ZodType<StepResult>) }),
  },
} as const satisfies Record<string, Operation>;
