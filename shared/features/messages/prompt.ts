import { mapping } from '../../base/slices.js';
import type { Block } from '../prompt/block.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { over } from '../prompt/series.js';
import { Mailbox } from './mailbox.js';
import { type Message, messageAsTurn, quoteMessage } from './message.js';

function messageBlock(message: Message): Block {
  return { part: 'messages', name: message.id, rank: 'messages', quotations: [quoteMessage(message)] };
}

export const messagesPrompt: PromptHooks = {
  *contribute({ view, options, wants, holderOf }) {
    if (!wants('messages')) return {};
    const unread = (yield* new Mailbox(view).load()).get({ thread: options.thread, unread: true });
    // A message that the conversation has received is shown there, and not a second time.
    const holders = yield* mapping(unread, (message) => holderOf(messageAsTurn(message)));
    const others = unread.filter((_, nth) => !holders[nth]);
    return {
      entries: [{ part: 'messages', name: 'later', rank: 'messages', from: 'start', ...over(others, messageBlock) }],
      unread: (isShown) =>
        unread.map(({ id }) => id).filter((name, nth) => isShown(holders[nth] ?? { part: 'messages', name })),
    };
  },

  *arrivals(view, since, until) {
    const unread = (yield* new Mailbox(view).load()).get({ unread: true });
    const arrived = unread.filter(({ revision }) => revision > since && revision <= until);
    return yield* mapping(arrived, messageBlock);
  },
};
