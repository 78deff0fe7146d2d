import { CoslateError } from '../../shared/base/errors.js';
import { Pace } from '../../shared/base/slices.js';
import type { OperationTable, StepResult } from '../../shared/protocol/operations/table.js';
import type { Context } from '../dispatch/context.js';
import { Deferred, type Handler, type Handlers } from '../dispatch/handler.js';
import { assertMayRun } from '../engine/admission/access.js';

/** A short step can read or copy a great deal, so a batch is stopped on the way rather than judged at its end. */
function assertWithinLimits({ workspace }: Context, answerBytes: number): void {
  const { frameBytes, partitionBytes } = workspace.environment.limits;
  const tooLarge = (what: string): CoslateError => new CoslateError('too_large', `The batch's ${what}. Split it.`);
  if (answerBytes > frameBytes) throw tooLarge(`answers exceed ${frameBytes} bytes (frameBytes)`);
  if (workspace.contents.edited().some((document) => document.uncommittedBytes() > partitionBytes))
    throw tooLarge(`writes exceed ${partitionBytes} bytes (partitionBytes)`);
}

export const batchHandler =
  (
    operations: OperationTable,
    handlers: ReadonlyMap<string, Handler>,
  ): Handlers<'workspace.batch'>['workspace.batch'] =>
  async (context, { steps }) => {
    const results: StepResult[] = [];
    let answerBytes = 0;
    const pace = new Pace(context.workspace.environment.runtime);
    for (const [step, { operation, input }] of steps.entries()) {
      if (pace.due) await pace.rest();
      try {
        const [declared, handler] = [operations.get(operation), handlers.get(operation)];
        if (!declared || !handler) throw new CoslateError('internal', 'The operation has no handler.');
        assertMayRun(context.caller, operation, declared);
        // The handler, the input and the output all belong to one name.
        const output = (await handler(context, input as never)) ?? {};
        if (output instanceof Deferred)
          throw new CoslateError('invalid_input', 'In a batch, give the text that you read rather than its revision.');
        answerBytes += Buffer.byteLength(JSON.stringify(output));
        assertWithinLimits(context, answerBytes);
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
  };
