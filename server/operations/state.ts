import { swapValue } from '../../shared/state/decisions.js';
import type { Source } from '../../shared/state/source.js';
import { assertWritable } from '../workspace/access.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

/** Refuses a reader at once, even where the write would turn out to change nothing. */
export function writable(context: Context, partition: string): Source {
  const source = context.source(partition);
  assertWritable(context.caller, partition);
  return source;
}

export const stateHandlers: Handlers<'state.read' | 'value.swap'> = {
  'state.read': (context, { partition }) => ({ state: context.partition(partition).toJSON() }),

  'value.swap'(context, input) {
    swapValue(writable(context, input.partition), input);
    return {};
  },
};
