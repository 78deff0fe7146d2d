import { type JSONSchema7, jsonSchema, type ModelMessage, type TextStreamPart, type Tool, type ToolSet } from 'ai';
import { CoslateError, messageOf } from '../../shared/base/errors.js';
import { type PartitionRef, partitionName } from '../../shared/base/name-rule.js';
import { SHARED } from '../../shared/base/names.js';
import { assertSpelling } from '../../shared/base/options.js';
import { abortError } from '../../shared/base/runtime.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import type { Reply } from '../../shared/tools/tool.js';
import { isHighSurrogate } from '../../shared/yjs/characters.js';
import { httpCall } from '../http.js';
import type { Replica } from '../replica.js';
import {
  contextReader,
  type FreshContextOptions,
  type Membership,
  memberTools,
  type ToolName,
  type ToolOptions,
} from './member.js';

export { toModelPrompt } from './ai-messages.js';
export type { FreshContextOptions, Membership, ToolName, ToolOptions };

/**
 * Gives the tools that MCP serves, for `generateText`, `streamText` and agents. A refusal is a result with `error`.
 * @example
 * await generateText({ model, prompt, tools: coslateTools(me), prepareStep: freshContext(me) });
 */
export function coslateTools<Name extends ToolName = ToolName>(
  me: Membership,
  options: ToolOptions<Name> = {},
): Record<Name, Tool<Record<string, unknown>, Reply>> {
  const tools = memberTools(me, options).map(({ name, description, parameters, run }) => {
    const tool: Tool<Record<string, unknown>, Reply> = {
      description,
      // The two types describe the same JSON, one of them as read-only.
      inputSchema: jsonSchema(parameters as JSONSchema7),
      execute: (input, { abortSignal }) => run(input, abortSignal),
    };
    return [name, tool];
  });
  // There is an entry for each name that was asked for.
  return Object.fromEntries(tools) as Record<Name, Tool<Record<string, unknown>, Reply>>;
}

/** Marks the copy of the context in a step's messages. Providers read only the options under their own names. */
const CONTEXT_MARK = { providerOptions: { coslate: { context: true } } };
const isContext = ({ providerOptions }: Pick<ModelMessage, 'providerOptions'>): boolean =>
  providerOptions?.coslate?.context === true;

/** From `ai` 7 on, a step begins with the messages that the step before it was given. */
function withoutContext(message: ModelMessage): ModelMessage[] {
  if (isContext(message)) return [];
  if (message.role !== 'user' || typeof message.content === 'string') return [message];
  return [{ ...message, content: message.content.filter((part) => !isContext(part)) }];
}

/**
 * A `prepareStep` that shows the model its context as it is before each step, once, at the start of the last user message.
 * @example
 * await generateText({ model, prompt, prepareStep: freshContext(me, { maxTokens: 4000 }) });
 */
export function freshContext(
  me: Membership,
  options: FreshContextOptions = {},
): (step: { messages: ModelMessage[] }) => Promise<{ messages: ModelMessage[] }> {
  const read = contextReader(me, options);
  return async (step) => {
    const context = await read();
    const messages = step.messages.flatMap(withoutContext);
    const last = messages.findLastIndex(({ role }) => role === 'user');
    const asked = messages[last];
    if (asked?.role !== 'user') {
      const first = messages.findLastIndex(({ role }) => role === 'system') + 1;
      return { messages: messages.toSpliced(first, 0, { role: 'user', content: context, ...CONTEXT_MARK }) };
    }
    const own = typeof asked.content === 'string' ? [{ type: 'text', text: asked.content } as const] : asked.content;
    const content = [{ type: 'text', text: context, ...CONTEXT_MARK } as const, ...own];
    return { messages: messages.with(last, { ...asked, content }) };
  };
}

/** A document by its path, a text by its name, or a section's draft. */
export type TextTarget =
  | { readonly path: string; readonly partition?: PartitionRef }
  | { readonly name: string; readonly partition?: PartitionRef }
  | { readonly section: string };

interface Streaming {
  /** As in the result of `streamText`. */
  readonly fullStream: AsyncIterable<TextStreamPart<ToolSet>>;
}

/** Why a reply may end before it is whole, by the SDK's finish reason. */
const CUT_SHORT: Readonly<Record<string, string>> = {
  length: 'it reached its limit of tokens. Raise maxOutputTokens, or ask the model to go on',
  'content-filter': "the provider's content filter stopped it",
  error: 'the model failed',
};

/** The SDK's `textStream` ends quietly when the model fails, which would pass a broken draft for a whole one. */
async function* tokensOf({ fullStream }: Streaming): AsyncGenerator<string> {
  let written = false;
  let gap = '';
  for await (const part of fullStream) {
    if (part.type === 'error') throw part.error instanceof Error ? part.error : new Error(messageOf(part.error));
    if (part.type === 'abort') throw new CoslateError('aborted', 'The reply was aborted. What was written stays.');
    if (part.type === 'finish' && CUT_SHORT[part.finishReason]) {
      const { finishReason } = part;
      const why = `The reply was cut short (${finishReason}): ${CUT_SHORT[finishReason]}. What was written stays.`;
      throw new CoslateError('aborted', why, { details: { finishReason } });
    }
    if (part.type === 'start-step' && written) gap = '\n\n';
    if (part.type !== 'text-delta' || !part.text) continue;
    yield gap + part.text;
    [written, gap] = [true, ''];
  }
}

function textAt(me: Replica, target: TextTarget) {
  if ('section' in target) return me.article.section(target.section).draft;
  const partition = me.partition(target.partition ?? SHARED);
  return 'path' in target ? partition.document(target.path) : partition.text(target.name);
}

/** One request is in flight at a time, and carries all that came while the one before it was. */
async function streamOverHttp(call: Call, target: TextTarget, tokens: AsyncIterable<string>, signal?: AbortSignal) {
  const address = 'section' in target ? target : { ...target, partition: partitionName(target.partition ?? SHARED) };
  let written = '';
  let waiting = '';
  let anchor: string | undefined;
  let sending = Promise.resolve();
  let failed = false;
  const send = async (last: boolean): Promise<void> => {
    const half = !last && isHighSurrogate(waiting.charCodeAt(waiting.length - 1));
    const text = (half ? waiting.slice(0, -1) : waiting).toWellFormed();
    waiting = waiting.slice(text.length);
    if (text) ({ anchor } = await call('text.stream', { ...address, text, anchor }, { signal }));
    written += text;
  };
  try {
    for await (const token of tokens) {
      if (signal?.aborted) throw abortError(signal, 'tokens');
      if (failed) break;
      waiting += token;
      sending = sending.then(() => send(false));
      sending.catch(() => {
        failed = true;
      });
    }
  } finally {
    await sending;
  }
  await send(true);
  return written.replaceAll('\r\n', '\n');
}

/**
 * Appends the reply of `streamText` to a text as it comes, in one piece whatever others type meanwhile. Resolves with
 * all of it once it is stored. If the model fails, it rejects, and what was written stays. A reply that was cut short
 * rejects with `aborted`, and `details.finishReason` is `length`, `content-filter` or `error`.
 * @example
 * await streamInto(me, { path: 'notes/plan.md' }, streamText({ model, prompt }));
 */
export async function streamInto(
  me: Membership,
  target: TextTarget,
  reply: Streaming,
  { signal }: { readonly signal?: AbortSignal } = {},
): Promise<string> {
  assertSpelling('streamInto', target, ['partition']);
  if (!('call' in me)) return streamOverHttp(httpCall(me), target, tokensOf(reply), signal);
  const written = await textAt(me, target).stream(tokensOf(reply), { signal });
  await me.saved({ signal });
  return written;
}
