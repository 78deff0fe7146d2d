import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { randomId } from '../protocol/runtime.js';
import { assertJson, type Frozen, freeze, type Json } from '../state/json.js';
import { List } from '../state/list.js';
import { namesOf } from '../state/partition.js';
import type { Source, Unsubscribe } from '../state/source.js';
import { type Message, messageSchema } from './mailbox.js';
import { messageAsTurn } from './own-blocks.js';
import { threadSchema } from './thread.js';
import { argument, CONTEXT_PREFIX, fitting } from './view.js';

const PREFIX = `${CONTEXT_PREFIX}conversation/`;

export interface ToolCall {
  id: string;
  type: 'function';
  /** `arguments` is JSON text. */
  function: { name: string; arguments: string };
}

/** Text, or parts such as `{ type: 'text', text }` and `{ type: 'image_url', image_url }`. */
export type ChatContent = string | { type: string; [field: string]: Json }[];

/** A message in the shape of the Chat Completions API. Fields that are not listed here are kept too. */
export type ChatMessage =
  | { role: 'system'; content: ChatContent; name?: string }
  | { role: 'user'; content: ChatContent; name?: string }
  | { role: 'assistant'; content?: ChatContent | null; name?: string; tool_calls?: ToolCall[] }
  | { role: 'tool'; content: ChatContent; tool_call_id: string };

const content = z.union([z.string(), z.array(z.looseObject({ type: z.string() }))], 'expected text or a list of parts');
const name = z.string().optional();
const toolCall = z.looseObject({
  id: z.string().min(1),
  type: z.literal('function'),
  function: z.looseObject({ name: z.string().min(1), arguments: z.string('expected JSON text') }),
});

// The fields that the loose objects let through are JSON, since every write and request is.
export const chatMessageSchema = z.discriminatedUnion('role', [
  z.looseObject({ role: z.literal('system'), content, name }),
  z.looseObject({ role: z.literal('user'), content, name }),
  z.looseObject({
    role: z.literal('assistant'),
    content: content.nullish(),
    name,
    tool_calls: z.array(toolCall).nullish(),
  }),
  z.looseObject({ role: z.literal('tool'), content, tool_call_id: z.string().min(1) }),
]) as unknown as z.ZodType<ChatMessage, ChatMessage>;

const isChatMessage = fitting<Frozen<ChatMessage>>(chatMessageSchema);

/** A message with the results of its tool calls. A prompt holds all of a turn or none of it. */
export interface Turn {
  readonly message: Frozen<ChatMessage>;
  readonly results: Frozen<ChatMessage>[];
  /** Its calls that have no result yet. */
  readonly pending: Frozen<ToolCall>[];
}

/** Puts each result with its call, whatever was appended in between. Gives the results that have no call, too. */
function pair(items: readonly unknown[]): { turns: Turn[]; orphans: unknown[] } {
  const turns: Turn[] = [];
  const orphans: unknown[] = [];
  // Some providers number calls from 0 in each turn, so an id means its latest call that is still open.
  const open = new Map<string, Turn[]>();
  for (const message of items) {
    if (!isChatMessage(message)) continue;
    if (message.role === 'tool') {
      const turn = open.get(message.tool_call_id)?.pop();
      if (!turn) orphans.push(message);
      turn?.results.push(message);
      turn?.pending.splice(
        turn.pending.findIndex(({ id }) => id === message.tool_call_id),
        1,
      );
      continue;
    }
    const turn = { message, results: [], pending: message.role === 'assistant' ? [...(message.tool_calls ?? [])] : [] };
    for (const { id } of turn.pending) open.set(id, [...(open.get(id) ?? []), turn]);
    turns.push(turn);
  }
  return { turns, orphans };
}

const listOf = (source: Source, thread: string): List<unknown> => new List(source, PREFIX + thread);

export const turnsOf = (source: Source, thread: string): Turn[] => pair(listOf(source, thread).get()).turns;

/** The threads that have a conversation. */
export function threadsOf(source: Source): readonly string[] {
  const threads = namesOf(source.doc, 'list').flatMap((list) =>
    list.startsWith(PREFIX) ? list.slice(PREFIX.length) : [],
  );
  return Object.freeze(threads.filter((thread) => listOf(source, thread).get().length > 0));
}

/** One thread of a member's exchange with its model. It lies in the member's private partition. */
export class Conversation {
  readonly thread: string;
  readonly #source: Source;
  readonly #list: List<unknown>;

  constructor(source: Source, thread: string) {
    this.thread = argument(threadSchema, thread, 'open the conversation');
    this.#source = source;
    this.#list = listOf(source, thread);
  }

  /** The messages in order, with each tool result directly after its call. */
  get(): readonly Frozen<ChatMessage>[] {
    return Object.freeze(turnsOf(this.#source, this.thread).flatMap(({ message, results }) => [message, ...results]));
  }

  /** The tool calls that have no result yet, such as those that a crash interrupted. */
  pending(): readonly Frozen<ToolCall>[] {
    return freeze(turnsOf(this.#source, this.thread).flatMap(({ pending }) => pending));
  }

  /** Appends all the messages or none. A tool result needs a call that has no result yet. */
  append(...messages: (ChatMessage | Frozen<ChatMessage>)[]): void {
    for (const message of messages) argument(chatMessageSchema, message, 'append to the conversation');
    // Results that come with their calls need no look at the thread, which may be long.
    if (pair(messages.map((message) => ({ ...message }))).orphans.length > 0) {
      const { orphans } = pair([...this.#list.get(), ...messages.map((message) => ({ ...message }))]);
      const known = pair(this.#list.get()).orphans.length;
      const orphan = orphans[known];
      if (isChatMessage(orphan) && orphan.role === 'tool') {
        throw new CoslateError(
          'invalid_input',
          `No tool call ${quote(orphan.tool_call_id)} is waiting for a result in the thread ${quote(this.thread)}. Append the assistant's message with that call first.`,
        );
      }
    }
    this.#list.push(...messages);
  }

  /** Appends a message from the inbox as a user's turn, quoted under its sender's name, unless it is here already. */
  receive(message: Message): void {
    const content = messageAsTurn(argument(messageSchema, message, 'receive the message'));
    if (!this.get().some((turn) => turn.content === content)) this.append({ role: 'user', content });
  }

  /** Appends a tool call and its result together, and gives the call's id. */
  recordTool(call: { name: string; input: Json; result: Json; id?: string | undefined }): string {
    const { name, input, result, id = `call_${randomId(this.#source.host.runtime)}` } = call;
    for (const [what, value] of Object.entries({ input, result }))
      assertJson(value, what, this.#source.host.limits.valueDepth);
    this.append(
      {
        role: 'assistant',
        content: null,
        tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
      },
      { role: 'tool', tool_call_id: id, content: typeof result === 'string' ? result : JSON.stringify(result) },
    );
    return id;
  }

  /** Removes the messages that this replica has seen. */
  clear(): void {
    this.#list.clear();
  }

  subscribe(listener: (messages: readonly Frozen<ChatMessage>[]) => void): Unsubscribe {
    return this.#list.subscribe(() => listener(this.get()));
  }
}
