import { setIfUndefined } from 'lib0/map';
import type { Frozen } from '../state/json.js';
import type { ChatMessage, ToolCall } from './conversation.js';

/** A message with the results of its tool calls. A prompt holds all of a turn or none of it. */
export interface Turn {
  readonly message: Frozen<ChatMessage>;
  readonly results: readonly Frozen<ChatMessage>[];
  /** Its calls that have no result yet. */
  readonly pending: readonly Frozen<ToolCall>[];
}

/** Puts each tool result with its call, whatever was appended in between. */
export class Pairing {
  readonly turns: Turn[] = [];
  /** The places of the turns that wait for a result, by call id. Some providers number calls from 0 in each turn. */
  readonly #open = new Map<string, number[]>();

  /** How many calls with this id have no result yet. */
  waitingFor(id: string): number {
    return this.#open.get(id)?.length ?? 0;
  }

  /** A result answers the latest open call with its id. Gives false, and drops the result, if there is none. */
  add(message: Frozen<ChatMessage>): boolean {
    if (message.role !== 'tool') {
      const pending = (message.role === 'assistant' && message.tool_calls) || [];
      for (const { id } of pending) setIfUndefined(this.#open, id, (): number[] => []).push(this.turns.length);
      this.turns.push({ message, results: [], pending });
      return true;
    }
    const place = this.#open.get(message.tool_call_id)?.pop() ?? -1;
    const turn = this.turns[place];
    if (!turn) return false;
    const call = turn.pending.findIndex(({ id }) => id === message.tool_call_id);
    this.turns[place] = { ...turn, results: [...turn.results, message], pending: turn.pending.toSpliced(call, 1) };
    return true;
  }
}
