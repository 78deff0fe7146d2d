import { atOnce } from '../../../shared/base/slices.js';
import { Conversation } from '../../../shared/features/own-context/conversation.js';
import { MAIN_THREAD } from '../../../shared/features/prompt/chat.js';
import type { Call } from '../../../shared/protocol/operations/table.js';
import { type MemberView, ownSource } from '../../../shared/state/member-view.js';

/**
 * Makes a replica's `conversation.replace` say which turns the program had seen, so that the server keeps all others.
 * A revision could not say that, since the program also knows the turns that it has not saved yet.
 */
export function keepingUnseenTurns(view: MemberView, call: Call): Call {
  const onThread: Call = async (name, input, options) => {
    const { thread = MAIN_THREAD, messages, since } = Object(input);
    const chat = new Conversation(ownSource(view), thread);
    const isBare = name === 'conversation.replace' && since === undefined && options?.ifUnchanged === undefined;
    const output = await call(name, isBare ? { ...input, seen: atOnce(chat.marks()) } : input, options);
    if (name === 'conversation.get') chat.noteReading();
    else if (name === 'conversation.append') chat.noteAppended(messages);
    else chat.forgetReading();
    return output;
  };
  return (name, input, options) =>
    (/^conversation\.(get|append|receive|replace)$/.test(name) ? onThread : call)(name, input, options);
}
