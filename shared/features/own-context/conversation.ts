import { toBase64 } from 'lib0/buffer';
import { CoslateError, codeOf, quote } from '../../base/errors.js';
import { assertJson, type Frozen, freeze, type Json } from '../../base/json.js';
import { assertSpelling } from '../../base/options.js';
import { argument } from '../../base/schema.js';
import { atOnce, mapping, type Work } from '../../base/slices.js';
import { type Element, scanningList } from '../../state/elements.js';
import { bindStore } from '../../state/external-store.js';
import { hasShape } from '../../state/fitting.js';
import { List } from '../../state/list.js';
import type { Source, Unsubscribe } from '../../state/source.js';
import { type Derived, derived } from '../../yjs/derived.js';
import { listRoot, namesOf } from '../../yjs/roots.js';
import { CONTEXT_PREFIX, type Message, messageAsTurn, messageSchema } from '../messages/message.js';
import { type AnyMessage, type ChatMessage, chatMessageSchema, type ToolCall, threadSchema } from '../prompt/chat.js';
import { asMessage, fieldsOf, isFields } from '../prompt/shapes.js';
import {
  applySummary,
  coveredBy,
  keepSchema,
  MARK_LENGTH,
  markOf,
  olderTurns,
  type Summary,
  summarySchema,
} from './summary.js';
import { messagesOf, TurnIndex } from './turns.js';

export const CONVERSATION_PREFIX = `${CONTEXT_PREFIX}conversation/`;

export const isChatMessage = hasShape<Frozen<ChatMessage>>(chatMessageSchema);
export const isSummary = hasShape<Summary>(summarySchema);

/** Nine of these make an id that every provider takes. */
const ID_CHARACTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

/** The AI SDK's messages hold undefined fields, bytes and URLs. It takes the last two back as base64 and as text. */
function storable(value: unknown, depth: number): unknown {
  if (value instanceof Uint8Array) return toBase64(value);
  if (value instanceof ArrayBuffer) return toBase64(new Uint8Array(value));
  if (value instanceof URL) return value.href;
  // What is too deep, or no JSON at all, is left for the list to refuse.
  if (depth === 0) return value;
  if (Array.isArray(value)) return value.map((item) => storable(item, depth - 1));
  if (!isFields(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (value.type === 'url' && value.url instanceof URL) return value.url.href;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([key, field]) => [key, storable(field, depth - 1)]));
}

/** The short form of a large item names the file that holds it whole, in a field that providers would refuse. */
function withoutFile(message: Frozen<ChatMessage>): Frozen<ChatMessage> {
  if (!('coslateFile' in message)) return message;
  const { coslateFile: _, ...rest } = fieldsOf(message);
  return Object.freeze(asMessage(rest));
}

/** The last reading of a thread. While the thread only grows at its end, only the new messages are indexed. */
class TurnCache implements Derived {
  #elements: readonly Element[] = [];
  #indexed = 0;
  #index = new TurnIndex();

  // It compares elements, so it follows nothing and has nothing to undo.
  detach(): void {}
  rolledBack(): void {}

  *of(elements: readonly Element[]): Work<TurnIndex> {
    if (elements !== this.#elements && this.#elements.some((element, at) => element !== elements[at]))
      [this.#indexed, this.#index] = [0, new TurnIndex()];
    this.#elements = elements;
    while (this.#indexed < elements.length) {
      const value = elements[this.#indexed++]?.value;
      if (isChatMessage(value)) this.#index.add(withoutFile(value));
      else if (isSummary(value)) yield* applySummary(this.#index, value);
      yield;
    }
    return this.#index;
  }
}

/** A thread's entries as `get` last gave them on this replica, and those that this replica has appended since. */
class LastReading implements Derived {
  entries: unknown[] | undefined;

  detach(): void {}
}

/** The result changes as the thread grows, so use it before the next write. */
export function* readTurns(source: Source, thread: string): Work<TurnIndex> {
  const root = listRoot(source.doc, CONVERSATION_PREFIX + thread);
  return yield* derived(root, TurnCache).of((yield* scanningList(root, 'borrow')).elements);
}

/** Checking and writing this many messages takes about a millisecond. */
export const MESSAGES_PER_WRITE = 128;

/** How far into a message the AI SDK puts what is no JSON. */
const MESSAGE_DEPTH = 8;

const listOf = (source: Source, thread: string): List<unknown> => new List(source, CONVERSATION_PREFIX + thread);

/** The threads that have a conversation. */
export function threadsOf(source: Source): readonly string[] {
  const threads = namesOf(source.doc, 'list').flatMap((list) =>
    list.startsWith(CONVERSATION_PREFIX) ? list.slice(CONVERSATION_PREFIX.length) : [],
  );
  return Object.freeze(threads.filter((thread) => listOf(source, thread).page(0, 0).length > 0));
}

/**
 * One thread of a member's exchange with its model. It is private, and the member's prompts end with it.
 * @example me.conversation().append({ role: 'user', content: 'What is left to do?' });
 */
export class Conversation {
  /** The thread's name, by default `main`. */
  readonly thread: string;
  readonly #source: Source;
  readonly #list: List<unknown>;

  /** @internal */
  constructor(source: Source, thread: string) {
    this.thread = argument(threadSchema, thread, 'open the conversation');
    this.#source = source;
    this.#list = listOf(source, thread);
    bindStore(this, 'get');
  }

  /**
   * All messages in order, compacted or not, with each tool result directly after its call. If you append another shape
   * than that of Chat Completions, name its type.
   */
  get<M = Frozen<ChatMessage>>(): readonly M[] {
    this.noteReading();
    // M is the caller's own claim about what it appended.
    return this.#messages() as readonly M[];
  }

  #messages(): readonly Frozen<ChatMessage>[] {
    return Object.freeze(atOnce(readTurns(this.#source, this.thread)).turns.flatMap(messagesOf));
  }

  /** The tool calls that have no result yet, such as those that a crash interrupted. */
  pending(): readonly Frozen<ToolCall>[] {
    return freeze(atOnce(readTurns(this.#source, this.thread)).turns.flatMap(({ pending }) => pending));
  }

  /**
   * Appends all the messages or none, each in the shape of Chat Completions, OpenAI Responses, Anthropic or the AI SDK.
   * Throws `invalid_input` for another shape, and for a tool result that no call is waiting for.
   */
  append(...given: AnyMessage[]): void {
    const messages = given.map((one) => {
      const message = storable(one, MESSAGE_DEPTH);
      argument(chatMessageSchema, message, 'append to the conversation');
      // It was checked above, and unlike the schema's output it has its fields in their own order.
      return message as Frozen<ChatMessage>;
    });
    atOnce(this.#assertAnswerCalls(messages));
    this.#list.push(...messages);
    this.noteAppended(messages);
  }

  /**
   * Puts a summary in place of the older turns in prompts, and gives their number. They stay stored and searchable.
   * `summarise` gets those turns, after the summary so far if there is one, and is not called if there are none. The last
   * `keep` turns (4 by default) stay as they are, and so does any that is appended meanwhile.
   * @example await chat.compact((messages) => model(`Summarise this talk: ${JSON.stringify(messages)}`));
   */
  async compact<M = ChatMessage>(
    summarise: (messages: M[]) => string | PromiseLike<string>,
    options: { readonly keep?: number | undefined } = {},
  ): Promise<number> {
    assertSpelling('compact', options, ['keep']);
    const keep = argument(keepSchema, options.keep, 'compact the conversation');
    if (typeof summarise !== 'function')
      throw new CoslateError('invalid_input', 'compact takes a function that gives the summary of some messages.');
    const { messages, turns, covers } = atOnce(olderTurns(atOnce(readTurns(this.#source, this.thread)), keep));
    if (turns === 0) return 0;
    // M is the caller's own claim about what it appended.
    const summary: unknown = await summarise(messages as M[]);
    if (typeof summary !== 'string' || !summary.trim())
      throw new CoslateError('invalid_input', 'Nothing was compacted: summarise must give the summary, as some text.');
    atOnce(this.summarising({ summary, covers }));
    return turns;
  }

  /** Stores a summary, if the turns that it stands for are still as they were. @internal */
  *summarising(summary: Summary): Work {
    if (!(yield* coveredBy(yield* readTurns(this.#source, this.thread), summary.covers))) {
      throw new CoslateError(
        'changed',
        `Nothing was compacted: the thread ${quote(this.thread)} was cleared, replaced or compacted while the summary was written. Compact it again if it is still long.`,
      );
    }
    this.#list.push(summary);
  }

  get #root() {
    return listRoot(this.#source.doc, CONVERSATION_PREFIX + this.thread);
  }

  get #lastReading(): LastReading {
    return derived(this.#root, LastReading);
  }

  *#entries(): Work<Json[]> {
    return (yield* scanningList(this.#root, 'borrow')).elements.map(({ value }) => value);
  }

  /** Notes that the program knows the thread as it is now. @internal */
  noteReading(): void {
    this.#lastReading.entries = atOnce(this.#entries());
  }

  /** Notes that the program knows these messages, since it appended them. @internal */
  noteAppended(messages: readonly unknown[]): void {
    // Copies, since the caller may go on to change its own.
    for (const message of messages) this.#lastReading.entries?.push(JSON.parse(JSON.stringify(message)));
  }

  /** From now on, all that the replica holds counts as known. @internal */
  forgetReading(): void {
    this.#lastReading.entries = undefined;
  }

  /** A mark for each entry of the last reading, or with none, of the thread as it is. @internal */
  *marks(): Work<string> {
    let marks = '';
    for (const entry of this.#lastReading.entries ?? (yield* this.#entries())) {
      marks += markOf(entry);
      yield;
    }
    return marks;
  }

  /** Puts messages in place of the entries with the marks in `seen`, or of all. The others follow. For a handler. @internal */
  *replacing(messages: readonly Frozen<ChatMessage>[], seen?: string): Work {
    const later: Frozen<ChatMessage>[] = [];
    if (seen !== undefined) {
      const counts = new Map<string, number>();
      for (let at = 0; at < seen.length; at += MARK_LENGTH, yield) {
        const mark = seen.slice(at, at + MARK_LENGTH);
        counts.set(mark, (counts.get(mark) ?? 0) + 1);
      }
      for (const entry of yield* this.#entries()) {
        const mark = markOf(entry);
        const left = counts.get(mark) ?? 0;
        if (left > 0) counts.set(mark, left - 1);
        else if (isChatMessage(entry)) later.push(entry);
        yield;
      }
    }
    this.clear();
    yield* this.appending(messages);
    try {
      yield* this.appending(later);
    } catch (cause) {
      if (codeOf(cause) !== 'invalid_input') throw cause;
      const what = `a tool result was appended to the thread ${quote(this.thread)} since you read it, and would lose its call`;
      throw new CoslateError('changed', `Nothing was replaced: ${what}. Read the thread again.`, { cause });
    }
  }

  /** `append` of checked messages as work. It makes several writes, so it is for a handler, which is undone whole. @internal */
  *appending(messages: readonly Frozen<ChatMessage>[]): Work {
    yield* this.#assertAnswerCalls(messages);
    for (let from = 0; from < messages.length; from += MESSAGES_PER_WRITE, yield)
      this.#list.push(...messages.slice(from, from + MESSAGES_PER_WRITE));
    this.noteAppended(messages);
  }

  *#assertAnswerCalls(messages: readonly Frozen<ChatMessage>[]): Work {
    const together = new TurnIndex();
    const answers = new Map<string, number>();
    let stored: TurnIndex | undefined;
    for (const message of messages) {
      yield;
      // Results that come with their calls need no look at the thread, which may be long.
      for (const id of together.add(message)) {
        const earlier = answers.get(id) ?? 0;
        stored ??= yield* readTurns(this.#source, this.thread);
        if (earlier >= stored.waitingFor(id)) {
          throw new CoslateError(
            'invalid_input',
            `No tool call ${quote(id)} is waiting for a result in the thread ${quote(this.thread)}. Append the assistant's message with that call first.`,
          );
        }
        answers.set(id, earlier + 1);
      }
    }
  }

  /** Appends a message from the inbox as a user's turn, quoted under its sender's name, unless it is here already. */
  receive(message: Message): void {
    atOnce(this.receiving([argument(messageSchema, message, 'receive the message')]));
  }

  /** `receive` of several messages as work. @internal */
  *receiving(messages: readonly Message[]): Work {
    const { received } = yield* readTurns(this.#source, this.thread);
    const contents = (yield* mapping(messages, messageAsTurn)).filter((content) => !received.has(content));
    yield* this.appending(contents.map((content) => ({ role: 'user', content })));
  }

  /** Appends a tool call and its result together, and gives the call's id. */
  recordTool(call: { name: string; input: Json; result: Json; id?: string | undefined }): string {
    const newId = (): string =>
      Array.from(this.#source.host.runtime.randomBytes(9), (byte) => ID_CHARACTERS[byte % ID_CHARACTERS.length]).join(
        '',
      );
    const { name, input, result, id = newId() } = call;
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

  /** Removes all messages of the thread. One that another replica appends at the same time stays. */
  clear(): void {
    this.#list.clear();
    this.forgetReading();
  }

  /** Calls `listener` with all messages after each change. Gives a function that stops it. */
  subscribe(listener: (messages: readonly Frozen<ChatMessage>[]) => void): Unsubscribe {
    return this.#list.subscribe(() => listener(this.#messages()));
  }
}
