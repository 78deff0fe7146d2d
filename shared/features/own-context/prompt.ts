import { ownSource } from '../../state/member-view.js';
import type { Block } from '../prompt/block.js';
import { MAIN_THREAD } from '../prompt/chat.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { sealedText } from '../prompt/message-size.js';
import { asText, type Quotation, quoted } from '../prompt/quotation.js';
import { over, type Series } from '../prompt/series.js';
import { callsOf, type Message, resultsOf, sideOf, textOf } from '../prompt/shapes.js';
import { readTurns } from './conversation.js';
import { type Goal, Goals, type Step } from './goals.js';
import { type Observation, Observations } from './observations.js';
import { shownTurn } from './shown-turn.js';
import { quoteSummary, summaryMessages } from './summary.js';
import { TurnIndex } from './turns.js';

/** How many turns count as the recent part of a conversation. */
const RECENT_TURNS = 8;

function goalBlock(goal: Goal): Block {
  const line = ({ id, status, text, note }: Step): string =>
    `${id} (${status}): ${text}${note ? ` Note: ${note}` : ''}`;
  return {
    part: 'goals',
    name: goal.id,
    rank: goal.status === 'pending' || goal.status === 'active' ? 'goals' : 'observations',
    quotations: [quoted('goal', [], [line(goal), ...goal.steps.map((step) => `- ${line(step)}`)].join('\n'))],
  };
}

function observationSeries(all: readonly Observation[]): Series {
  const clock = new Intl.DateTimeFormat('sv-SE', { timeZone: 'UTC', dateStyle: 'short', timeStyle: 'medium' });
  const observations = over(all, ({ content, source, time }, index) => {
    const when = Math.abs(time) < 8e15 ? `${clock.format(time)} UTC` : 'At an unknown time';
    return {
      part: 'observations',
      name: `${index}`,
      rank: 'observations',
      age: all.length - index,
      quotations: [quoted('observation', [], `${when}${source ? `, from ${source}` : ''}: ${asText(content)}`)],
    };
  });
  return { part: 'observations', name: 'earlier', rank: 'observations', from: 'end', ...observations };
}

function turnQuotations(message: Message): Quotation[] {
  const text = textOf(message);
  return [
    ...resultsOf(message).map(({ id, text }) => quoted('tool result', [], `${id}: ${text}`)),
    ...(text ? [quoted(sideOf(message), [], text)] : []),
    ...callsOf(message).map(({ id, function: call }) =>
      quoted('tool call', [], `${id}: ${call.name}(${call.arguments})`),
    ),
  ];
}

/** It is kept however few of the later turns fit, as the last request is, which goes first. */
function summaryBlocks(thread: TurnIndex): Block[] {
  if (thread.summary === undefined) return [];
  const [chat, quotations] = [summaryMessages(thread), [quoteSummary(thread.summary)]];
  return [{ part: 'conversation', name: 'summary', rank: 'request', age: thread.turns.length, chat, quotations }];
}

function turnSeries(thread: TurnIndex, portableIds: boolean): Series {
  const { turns, silent, request } = thread;
  const blockAt = (position: number, age: number): Block => {
    const chat = shownTurn(thread, position, age === 0, portableIds);
    const byAge = age < RECENT_TURNS ? 'recentTurns' : 'olderTurns';
    const rank = age === 0 ? 'lastTurn' : position === request ? 'request' : byAge;
    // Providers read the reasoning since the last request. That of the last turn is needed whatever its size.
    const sealed = age > 0 && position > request ? chat.map(sealedText).join('') : '';
    const quotations = chat.flatMap(turnQuotations);
    return { part: 'conversation', name: `${position}`, rank, age, chat, sealed, quotations };
  };
  const length = turns.length - silent.size;
  /** The positions of the turns that are shown, from the newest, as far back as they were asked for. */
  const positions: number[] = [];
  const block = (index: number): Block => {
    const age = length - 1 - index;
    for (let position = (positions.at(-1) ?? turns.length) - 1; positions.length <= age; position--)
      if (!silent.has(position)) positions.push(position);
    return blockAt(positions[age] ?? 0, age);
  };
  // However many tool calls follow it, the model must still see what it was asked.
  const pinned = (size: number): Block | undefined =>
    request >= 0 && request < (positions[size - 1] ?? 0) ? blockAt(request, size) : undefined;
  return { part: 'conversation', name: 'earlier', rank: 'olderTurns', from: 'end', length, block, pinned };
}

export const ownContextPrompt: PromptHooks = {
  *contribute({ view, options, wants }) {
    const own = ownSource(view);
    const thread = wants('conversation') ? yield* readTurns(own, options.thread ?? MAIN_THREAD) : new TurnIndex();
    const goals = wants('goals') ? new Goals(own).get() : [];
    const observations = wants('observations') ? yield* new Observations(own).latest(Infinity) : [];
    return {
      entries: [
        ...goals.map(goalBlock),
        ...(observations.length > 0 ? [observationSeries(observations)] : []),
        ...summaryBlocks(thread),
        turnSeries(thread, options.portableIds ?? false),
      ],
      instructions: thread.instructions,
      omitted: [...thread.waiting]
        .flatMap((position) => thread.turns[position]?.pending ?? [])
        .map(({ id }) => ({ part: 'conversation', name: id, reason: 'unanswered' })),
      holderOf(quotation) {
        const position = thread.received.get(quotation);
        if (position === undefined || thread.summarised.has(position)) return undefined;
        return { part: 'conversation', name: `${position}` };
      },
    };
  },
};
