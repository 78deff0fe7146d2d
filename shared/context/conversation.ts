import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { randomId } from '../protocol/runtime.js';
import { assertJson, type Frozen, freeze, type Json } from '../state/json.js';
import { type Element, List, scanList } from '../state/list.js';
import { namesOf } from '../state/partition.js';
import { argument } from '../state/schema.js';
import type { Source, Unsubscribe } from '../state/source.js';
import { type Message, messageSchema } from './mailbox.js';
import { messageAsTurn } from './own-blocks.js';
import { threadSchema } from './thread.js';
import { Pairing, type Turn } from './turns.js';
import { CONTEXT_PREFIX, fitting } from './view.js';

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

/** The last reading of each thread. While the thread only grows at its end, only the new messages are paired. */
const lastRead = new WeakMap<object, { elements: readonly Element[]; pairing: Pairing }>();

function pairingOf(source: Source, thread: string): Pairing {
  const root = source.doc.getArray(`list:${PREFIX}${thread}`);
  const { elements } = scanList(root);
  const last = lastRead.get(root);
  const grown = last?.elements.every((element, index) => element === elements[index]) ? last : undefined;
  const pairing = grown?.pairing ?? new Pairing();
  for (const { value } of elements.slice(grown?.elements.length)) if (isChatMessage(value)) pairing.add(value);
  lastRead.set(root, { elements, pairing });
  return pairing;
}

const listOf = (source: Source, thread: string): List<unknown> => new List(source, PREFIX + thread);

export const turnsOf = (source: Source, thread: string): Turn[] => [...pairingOf(source, thread).turns];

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

  /** @internal */
  constructor(source: Source, thread: string) {
    this.thread = argument(threadSchema, thread, 'open the conversation');
    this.#source = source;
    this.#list = listOf(source, thread);
  }

  /** The messages in order, with each tool result directly after its call. */
  get(): readonly Frozen<ChatMessage>[] {
    const messages: Frozen<ChatMessage>[] = [];
    for (const { message, results } of pairingOf(this.#source, this.thread).turns) {
      messages.push(message);
      for (const result of results) messages.push(result);
    }
    return Object.freeze(messages);
  }

  /** The tool calls that have no result yet, such as those that a crash interrupted. */
  pending(): readonly Frozen<ToolCall>[] {
    return freeze(turnsOf(this.#source, this.thread).flatMap(({ pending }) => pending));
  }

  /** Appends all the messages or none. A tool result needs a call that has no result yet. */
  append(...messages: (ChatMessage | Frozen<ChatMessage>)[]): void {
    for (const message of messages) argument(chatMessageSchema, message, 'append to the conversation');
    const together = new Pairing();
    const answers = new Map<string, number>();
    let stored: Pairing | undefined;
    for (const message of messages) {
      // Results that come with their calls need no look at the thread, which may be long.
      if (together.add(message) || message.role !== 'tool') continue;
      const id = message.tool_call_id;
      const earlier = answers.get(id) ?? 0;
      stored ??= pairingOf(this.#source, this.thread);
      if (earlier >= stored.waitingFor(id)) {
        throw new CoslateError(
          'invalid_input',
          `No tool call ${quote(id)} is waiting for a result in the thread ${quote(this.thread)}. Append the assistant's message with that call first.`,
        );
      }
      answers.set(id, earlier + 1);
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
