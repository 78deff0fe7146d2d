import type { eventOperations } from '../../shared/protocol/operations/events.js';
import { appendEvent } from '../../shared/state/event-log.js';
import type { Handlers } from './handler.js';

export const eventHandlers: Handlers<keyof typeof eventOperations> = {
  'events.append': (context, input) => appendEvent(context.writable(input.partition), input),

  'events.get'(context, { partition, name, from, limit }) {
    const log = context.partition(partition).events(name);
    const rest = log.entries({ from });
    return { entries: rest.slice(0, limit), next: rest[limit]?.index ?? log.length, length: log.length };
  },
};
