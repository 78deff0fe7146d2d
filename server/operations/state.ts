import { swapValue } from '../../shared/state/decisions.js';
import type { Handlers } from './handler.js';

export const stateHandlers: Handlers<'state.read' | 'value.swap'> = {
  'state.read': (context, { partition }) => ({ state: context.partition(partition).toJSON() }),

  'value.swap'(context, input) {
    swapValue(context.writable(input.partition), input);
    return {};
  },
};
