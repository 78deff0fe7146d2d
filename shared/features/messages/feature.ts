import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { CLEARED_UP_TO, MARKS, MESSAGES } from './message.js';
import { messageOperations } from './operations.js';
import { messagesPrompt } from './prompt.js';

export const messagesFeature = {
  operations: messageOperations,
  roots: [
    // A message that was delivered stays delivered through a restore, since its sender will not send it again.
    { in: 'any', root: rootName('list', MESSAGES), bookkeeping: true, restore: 'kept', noHeadroom: true },
    { in: 'private', root: rootName('map', MARKS), bookkeeping: true },
    { in: 'private', root: rootName('value', CLEARED_UP_TO), bookkeeping: true },
  ],
  prompt: messagesPrompt,
} satisfies Feature;
