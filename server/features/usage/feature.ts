import { usageFeature } from '../../../shared/features/usage/feature.js';
import { addUsage, readUsage, retireUsage } from '../../../shared/features/usage/usage.js';
import type { ServerFeature } from '../../operations/feature.js';

export const usage: ServerFeature<keyof typeof usageFeature.operations> = {
  ...usageFeature,
  handlers: {
    'usage.record': (context, spending) => ({ usage: addUsage(context.ledger, context.caller.name, spending) }),
    'usage.get': (context) => readUsage(context.ledger),
  },
  memberRemoved: (context, name) => retireUsage(context.ledger, name),
};
