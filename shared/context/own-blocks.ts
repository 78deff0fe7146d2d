import { canonicalJson, type Frozen, type Json } from '../state/json.js';
import type { Source } from '../state/source.js';
import { type Block, printQuotation, type Quotation, quoted } from './block.js';
import type { ChatMessage } from './conversation.js';
import { Goals, type Step } from './goals.js';
import type { Message } from './mailbox.js';
import { Observations } from './observations.js';
import { MAIN_THREAD } from './thread.js';
import type { Turn } from './turns.js';

/** How many turns count as the recent part of a conversation. */
const RECENT_TURNS = 8;

const asText = (content: Json): string => (typeof content === 'string' ? content : canonicalJson(content));

export function textOf({ content }: Frozen<ChatMessage>): string {
  if (typeof content === 'string') return content;
  return (content ?? []).map(({ type, text }) => (typeof text === 'string' ? text : `(${type})`)).join('\n');
}

export function goalBlocks(own: Source): Block[] {
  const line = ({ id, status, text, note }: Step): string =>
    `${id} (${status}): ${text}${note ? ` Note: ${note}` : ''}`;
  return new Goals(own).get().map((goal) => ({
    part: 'goals',
    name: goal.id,
    rank: goal.status === 'pending' || goal.status === 'active' ? 'goals' : 'observations',
    quotations: [quoted('goal', [], [line(goal), ...goal.steps.map((step) => `- ${line(step)}`)].join('\n'))],
  }));
}

export function observationBlocks(own: Source): Block[] {
  const clock = new Intl.DateTimeFormat('sv-SE', { timeZone: 'UTC', dateStyle: 'short', timeStyle: 'medium' });
  return new Observations(own).get().map(({ content, source, time }, index, all) => {
    const when = Math.abs(time) < 8e15 ? `${clock.format(time)} UTC` : 'At an unknown time';
    return {
      part: 'observations',
      name: `${index}`,
      rank: 'observations',
      age: all.length - index,
      quotations: [quoted('observation', [], `${when}${source ? `, from ${source}` : ''}: ${asText(content)}`)],
    };
  });
}

function quoteMessage({ id, from, team, everyone, to = [], thread, content }: Message): Quotation {
  const audience = everyone ? 'everyone' : team === undefined ? to.join(', ') : `team ${team}`;
  const place = thread === MAIN_THREAD ? '' : `In thread ${JSON.stringify(thread)}:\n`;
  return quoted(`message ${id} to ${audience}`, [from], place + asText(content));
}

export function messageBlock(message: Message): Block {
  return { part: 'messages', name: message.id, rank: 'messages', quotations: [quoteMessage(message)] };
}

/** The content of the turn that stands for a message in a conversation. */
export const messageAsTurn = (message: Message): string => printQuotation(quoteMessage(message));

function turnQuotations(message: Frozen<ChatMessage>): Quotation[] {
  if (message.role === 'tool') return [quoted('tool result', [], `${message.tool_call_id}: ${textOf(message)}`)];
  const calls = message.role === 'assistant' ? (message.tool_calls ?? []) : [];
  return [
    ...(textOf(message) ? [quoted(message.role, [], textOf(message))] : []),
    ...calls.map(({ id, function: call }) => quoted('tool call', [], `${id}: ${call.name}(${call.arguments})`)),
  ];
}

/** Chat APIs refuse a tool call that has no result, so a turn goes without those. */
function answered({ message, results, pending }: Turn): Frozen<ChatMessage>[] {
  if (message.role !== 'assistant') return [message];
  const { tool_calls: all, ...rest } = message;
  const calls = (all ?? []).filter((call) => !pending.includes(call));
  if (calls.length > 0) return [{ ...rest, tool_calls: calls }, ...results];
  return textOf(rest) ? [rest] : [];
}

export function turnBlocks(turns: readonly Turn[]): Block[] {
  const shown = turns.flatMap((turn, index) => {
    const chat = turn.message.role === 'system' ? [] : answered(turn);
    return chat.length > 0 ? { chat, name: `${index}` } : [];
  });
  // However many tool calls follow it, the model must still see what it was asked.
  const request = shown.findLastIndex(({ chat }) => chat[0]?.role === 'user');
  return shown.map(({ chat, name }, index) => {
    const age = shown.length - 1 - index;
    const byAge = age < RECENT_TURNS ? 'recentTurns' : 'olderTurns';
    const rank = age === 0 ? 'lastTurn' : index === request ? 'request' : byAge;
    return { part: 'conversation', name, rank, age, chat, quotations: chat.flatMap(turnQuotations) };
  });
}
