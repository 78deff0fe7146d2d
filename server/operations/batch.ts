import { CoslateError } from '../../shared/protocol/errors.js';
import type { BATCHABLE, StepResult } from '../../shared/protocol/operations/batch.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { Later } from './later.js';
import { assertMayRun } from './roles.js';

/** A short step can read or copy a great deal, so a batch is stopped on the way rather than judged at its end. */
function assertModest({ workspace }: Context, answerBytes: number): void {
  const { frameBytes, partitionBytes } = workspace.environment.limits;
  const exceeded =
    answerBytes > frameBytes
      ? `answers exceed ${frameBytes} bytes (frameBytes)`
      : workspace.contents.edited().some((document) => document.uncommittedBytes() > partitionBytes)
        ? `writes exceed ${partitionBytes} bytes (partitionBytes)`
        : undefined;
  if (exceeded) throw new CoslateError('too_large', `The batch's ${exceeded}. Split it.`);
}

export const batchHandlers = (handlers: Handlers<keyof typeof BATCHABLE>): Handlers<'workspace.batch'> => ({
  async 'workspace.batch'(context, { steps }) {
    const results: StepResult[] = [];
    let answerBytes = 0;
    for (const [step, { operation, input }] of steps.entries()) {
      try {
        assertMayRun(context.caller, operation);
        // The handler, the input and the output all belong to one name.
        const output = await handlers[operation](context, input as never);
        if (output instanceof Later)
          throw new CoslateError('invalid_input', 'In a batch, give the text that you read rather than its revision.');
        answerBytes += Buffer.byteLength(JSON.stringify(output));
        assertModest(context, answerBytes);
        results.push({ operation, output } as StepResult);
      } catch (error) {
        if (!(error instanceof CoslateError)) throw error;
        const { code, message, details } = error;
        throw new CoslateError(code, `Nothing was done, because steps[${step}] (${operation}) failed: ${message}`, {
          details: { ...(typeof details === 'object' && details), step },
          cause: error,
        });
      }
    }
    return { results };
  },
});
