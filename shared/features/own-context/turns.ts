import { toBase64UrlEncoded } from 'lib0/buffer';
import { digest } from 'lib0/hash/sha256';
import { setIfUndefined } from 'lib0/map';
import { encodeUtf8 } from 'lib0/string';
import { canonicalJson, type Frozen } from '../../base/json.js';
import type { ToolCall } from '../prompt/chat.js';
import { continuesReply } from '../prompt/order.js';
import {
  answeredBy,
  approvalsIn,
  callsOf,
  type Message,
  partsOf,
  resultsOf,
  sideOf,
  textOf,
  withParts,
} from '../prompt/shapes.js';

/** A message with the results of its tool calls. A prompt holds all of a turn or none of it. */
export interface Turn {
  /** One message, or the items of one reply of OpenAI Responses. */
  readonly said: readonly Message[];
  readonly results: readonly Message[];
  /** Its calls that have no result yet. */
  readonly pending: readonly Frozen<ToolCall>[];
}

export const messagesOf = ({ said, results }: Turn): Message[] => [...said, ...results];

/** A hash of some JSON, in 43 characters that are safe in a URL. */
export const hashOf = (value: unknown): string => toBase64UrlEncoded(digest(encodeUtf8(canonicalJson(value))));

/**
 * Puts each tool result with its call, whatever was appended in between. It also notes the few turns that a prompt needs
 * however far back they are.
 */
export class TurnIndex {
  readonly turns: Turn[] = [];
  /** The texts of the system and developer messages. */
  readonly instructions = new Set<string>();
  /** The positions of the turns that have calls with no result, in order. */
  readonly waiting = new Set<number>();
  /** The positions of those that a prompt's conversation leaves out: instructions, summarised turns and empty ones. */
  readonly silent = new Set<number>();
  /** The positions of those that `summary` stands for. */
  readonly summarised = new Set<number>();
  summary: string | undefined;
  /** The position of the last user turn, or -1. */
  request = -1;
  /** The positions of the turns that quote a message from the inbox, by their content. */
  readonly received = new Map<string, number>();
  /** The position of the first turn that has a call with each id. Some providers number calls from 0 in each turn. */
  readonly firstUse = new Map<string, number>();
  /** The positions of the turns that wait for a result, by the id of the call or approval. */
  readonly #open = new Map<string, number[]>();

  /** How many calls with this id have no result yet. */
  waitingFor(id: string): number {
    return this.#open.get(id)?.length ?? 0;
  }

  /** A result answers the latest open call with its id. One that has none is dropped, and its id is given. */
  add(message: Message): string[] {
    const ids = resultsOf(message).map(({ id }) => id);
    if (ids.length === 0) this.#addSaid(message);
    const positions = ids.map((id) => this.#open.get(id)?.pop() ?? -1);
    const last = Math.max(-1, ...positions);
    for (const position of new Set(positions)) {
      const turn = this.turns[position];
      if (!turn) continue;
      let nth = 0;
      // One message may answer several turns. Each gets its own results, and the latest also gets the other parts.
      const own = withParts(message, (part) => (answeredBy(part) ? positions[nth++] : last) === position);
      const pending = [...turn.pending];
      for (const id of ids.filter((_, at) => positions[at] === position)) {
        const call = pending.findIndex((call) => call.id === id);
        if (call >= 0) pending.splice(call, 1);
      }
      this.turns[position] = { ...turn, results: [...turn.results, own], pending };
      this.silent.delete(position);
      this.summarised.delete(position);
      if (pending.length === 0) this.waiting.delete(position);
    }
    if (ids.length > 0 && last < 0 && message.role === 'user') {
      const rest = withParts(message, (part) => !answeredBy(part));
      if (partsOf(rest).length > 0) this.#addSaid(rest);
    }
    return ids.filter((_, at) => positions[at] === -1);
  }

  #addSaid(message: Message): void {
    const last = this.turns.at(-1);
    const before = last?.results.length === 0 && !this.summarised.has(this.turns.length - 1) && last.said.at(-1);
    const earlier = before && continuesReply(before, message) ? this.turns.pop() : undefined;
    const position = this.turns.length;
    const [side, calls, text] = [sideOf(message), callsOf(message), textOf(message)];
    this.turns.push({
      said: [...(earlier?.said ?? []), message],
      results: [],
      pending: [...(earlier?.pending ?? []), ...calls],
    });
    for (const id of [...calls.map(({ id }) => id), ...approvalsIn(message)]) {
      setIfUndefined(this.#open, id, (): number[] => []).push(position);
      setIfUndefined(this.firstUse, id, () => position);
    }
    if (calls.length > 0) this.waiting.add(position);
    if (side === 'system') this.instructions.add(text);
    // OpenAI reads these two in place of items that it has stored or compacted.
    const stands = 'type' in message && (message.type === 'item_reference' || message.type === 'compaction');
    if (side !== 'system' && (stands || /\S/.test(text))) this.silent.delete(position);
    else if (!earlier) this.silent.add(position);
    if (side === 'user' && !this.silent.has(position)) this.request = position;
    if (message.content === text && text.startsWith('[message ')) this.received.set(text, position);
  }
}
