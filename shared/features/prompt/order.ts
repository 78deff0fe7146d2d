import type { Json } from '../../base/json.js';
import {
  answeredBy,
  asMessage,
  callsOf,
  type Fields,
  fieldsOf,
  isItem,
  type Message,
  partsOf,
  resultsOf,
  sideOf,
  stringIn,
} from './shapes.js';

/** Stands where providers want a user's turn and there is none. */
const GO_ON: Message = { role: 'user', content: 'Continue.' };
/** Mistral refuses a user's turn straight after a tool's. */
const RESULTS_SEEN: Message = { role: 'assistant', content: 'I have the results.' };

/** Several messages of the user as one. Anthropic wants results ahead of any other part. */
function joined(messages: readonly Message[]): Message {
  const all = messages.map(fieldsOf);
  const isOneSpeaker = new Set(all.flatMap(({ name }) => name ?? [])).size <= 1;
  const { name, ...fields }: Fields = Object.assign({}, ...all);
  const pieces = messages.flatMap((message): (string | Fields)[] => {
    const { name, content } = fieldsOf(message);
    const speaker = !isOneSpeaker && name ? `${name}: ` : '';
    return typeof content === 'string' ? [speaker + content] : [...(speaker ? [speaker] : []), ...partsOf(message)];
  });
  const parts = pieces.filter((piece) => typeof piece !== 'string');
  const type = parts.some(({ type }) => stringIn(type).startsWith('input_') && type !== 'input_audio')
    ? 'input_text'
    : 'text';
  const content =
    parts.length === 0
      ? pieces.join('\n\n')
      : pieces
          .map((piece): Fields => (typeof piece === 'string' ? { type, text: piece } : piece))
          .sort((a, b) => Number(!answeredBy(a)) - Number(!answeredBy(b)));
  return asMessage({ ...fields, ...(isOneSpeaker && name && { name }), content: content as Json });
}

/** Whether a message goes on with the reply that the one before it is part of, as the items of OpenAI Responses do. */
export const continuesReply = (before: Message, message: Message): boolean =>
  sideOf(before) === 'assistant' &&
  sideOf(message) === 'assistant' &&
  [before, message].some(isItem) &&
  [before, message].every((one) => isItem(one) || callsOf(one).length === 0);

/** The turns in an order that every provider takes: they begin with the user, alternate, and end with the user or a tool. */
export function alternating(messages: readonly Message[]): Message[] {
  const runs: Message[][] = [];
  for (const message of messages) {
    const before = runs.at(-1)?.at(-1);
    const [was, is] = [before ? sideOf(before) : 'assistant', sideOf(message)];
    if (was === 'user' && is === 'user') {
      runs.at(-1)?.push(message);
      continue;
    }
    if (was === 'tool' && is === 'user' && resultsOf(message).length === 0) runs.push([RESULTS_SEEN]);
    if (was === 'assistant' && is === 'assistant' && !(before && continuesReply(before, message))) runs.push([GO_ON]);
    runs.push([message]);
  }
  const last = messages.at(-1);
  if (!last || sideOf(last) === 'assistant') runs.push([GO_ON]);
  return runs.flatMap((run) => (run.length > 1 ? [joined(run)] : run));
}
