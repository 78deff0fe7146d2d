import type { Json } from '../../base/json.js';
import { isSigned } from '../prompt/message-size.js';
import {
  approvalsIn,
  asMessage,
  callIdIn,
  callsOf,
  fieldsOf,
  isItem,
  isReasoning,
  isText,
  listIn,
  type Message,
  resultFor,
  resultsOf,
  stringIn,
  withCallIds,
  withParts,
} from '../prompt/shapes.js';
import { hashOf, type Turn, type TurnIndex } from './turns.js';

const NO_RESULT = 'No result of this call is stored. It may or may not have taken effect.';

/** The one form of id that every provider takes, since Mistral takes no other. */
const PORTABLE_ID = /^[a-zA-Z0-9]{9}$/;

/** The message less some calls, and less the empty texts and lists that providers refuse. */
function without(message: Message, ids: Set<string>): Message[] {
  if (isItem(message)) return callsOf(message).some(({ id }) => ids.has(id)) ? [] : [message];
  const { tool_calls, ...rest } = fieldsOf(
    withParts(message, (part) =>
      isText(part) ? /\S/.test(stringIn(part.text)) || Boolean(part.providerOptions) : !ids.has(callIdIn(part)),
    ),
  );
  const calls = listIn(tool_calls).filter(({ id }) => !ids.has(stringIn(id)));
  return [asMessage(calls.length > 0 ? { ...rest, tool_calls: calls as Json } : rest)];
}

/**
 * Providers refuse a call that has no result, so a turn goes without it. But a signature covers all the calls of its turn,
 * and Gemini puts it on the first alone. So in a signed turn the call stays, and gets a result that says there is none.
 */
function answered({ said, results, pending }: Turn, isLast: boolean): Turn {
  const approvals = said.flatMap(approvalsIn);
  const answers = results.flatMap(resultsOf).map(({ id }) => id);
  // The AI SDK runs the approved calls of the last turn itself.
  const isApproved = isLast && approvals.length > 0 && approvals.every((id) => answers.includes(id));
  const unanswered = isApproved ? [] : pending;
  const mustStay = approvals.length > 0 || said.some(isSigned);
  const dropped = new Set<string>();
  const all = [...results];
  for (const call of unanswered) {
    const caller = said.find((message) => callsOf(message).some(({ id }) => id === call.id));
    const result = caller && (mustStay || answers.includes(call.id)) && resultFor(caller, call, NO_RESULT);
    if (result) all.push(result);
    else dropped.add(call.id);
  }
  const kept = said.flatMap((message) => without(message, dropped));
  // OpenAI refuses reasoning that nothing follows.
  const end = kept.findLastIndex((message) => !isReasoning(fieldsOf(message))) + 1;
  // Gemini pairs results with calls by their order.
  const ids = kept.flatMap(callsOf).map(({ id }) => id);
  const place = (result: Message): number => ids.indexOf(resultsOf(result)[0]?.id ?? '');
  return { said: kept.slice(0, end), results: all.sort((a, b) => place(a) - place(b)), pending: [] };
}

/** A turn as providers take it. Anthropic refuses an id that occurs twice, so a repeated one is replaced. */
export function shownTurn(index: TurnIndex, position: number, isLast: boolean, portableIds: boolean): Message[] {
  const turn = index.turns[position];
  if (!turn) return [];
  const { said, results } = answered(turn, isLast);
  const own = new Set(said.flatMap(callsOf).map(({ id }) => id));
  if (own.size === 0) return [...said, ...results];
  return [said, results].flatMap((messages) => {
    const seen = new Map<string, number>();
    const rename = (id: string, isFirst: boolean): string => {
      const nth = (seen.get(id) ?? 0) + (isFirst ? 1 : 0);
      seen.set(id, nth);
      const isUnique = nth <= 1 && index.firstUse.get(id) === position;
      if (!own.has(id) || (isUnique && (!portableIds || PORTABLE_ID.test(id)))) return id;
      return hashOf([position, id, nth]).replace(/[-_]/g, '').slice(0, 9);
    };
    return messages.map((message) => withCallIds(message, rename));
  });
}
