import { type JSONSchema7, jsonSchema, type ModelMessage, type TextStreamPart, type Tool, type ToolSet } from 'ai';
import { CoslateError, messageOf, quote } from '../../shared/protocol/errors.js';
import { SHARED } from '../../shared/protocol/names.js';
import type { Call, Input } from '../../shared/protocol/operations/table.js';
import { abortError } from '../../shared/protocol/runtime.js';
import { isHighSurrogate } from '../../shared/state/characters.js';
import type { Reply } from '../../shared/tools/tool.js';
import { parametersOf, TOOL_NAMES, TOOLS, Toolbox, type ToolName } from '../../shared/tools/toolbox.js';
import { type HttpMember, httpCall } from '../replica/http.js';
import type { Replica } from '../replica/replica.js';

export type { ToolName };

/** A connected replica, or an address and a token, which needs no connection and suits a short-lived function. */
export type Membership = Replica | HttpMember;

const callOf = (me: Membership): Call => ('call' in me ? me.call : httpCall(me));

export interface ToolOptions<Name extends ToolName> {
  /** By default, all. */
  readonly only?: readonly Name[] | undefined;
  /** The most that a reply may take, as JSON in UTF-8. By default 16,000. */
  readonly replyBytes?: number | undefined;
}

/** The tools that MCP serves, for `generateText`, `streamText` and agents. A refusal is a result with `error`. */
export function coslateTools<Name extends ToolName = ToolName>(
  me: Membership,
  { only, replyBytes }: ToolOptions<Name> = {},
): Record<Name, Tool<Record<string, unknown>, Reply>> {
  const toolbox = new Toolbox(callOf(me), replyBytes);
  const tools = (only ?? TOOL_NAMES).map((name): [ToolName, Tool<Record<string, unknown>, Reply>] => {
    if (!TOOL_NAMES.includes(name))
      throw new CoslateError('invalid_input', `There is no tool ${quote(name)}. There are: ${TOOL_NAMES.join(', ')}.`);
    // Providers may edit the schema that they are given.
    const schema: JSONSchema7 = JSON.parse(JSON.stringify(parametersOf(name)));
    return [
      name,
      {
        description: TOOLS[name].description,
        inputSchema: jsonSchema(schema),
        execute: async (input, { abortSignal }) => (await toolbox.run(name, input, abortSignal)).reply,
      },
    ];
  });
  // There is an entry for each name that was asked for.
  return Object.fromEntries(tools) as Record<Name, Tool<Record<string, unknown>, Reply>>;
}

export type FreshContextOptions = Omit<Input<'context.build'>, 'member' | 'at'> & {
  readonly signal?: AbortSignal | undefined;
};

/** A `prepareStep` that shows the model its context as it is before each step, once, after your own `system`. */
export function freshContext(
  me: Membership,
  { signal, ...options }: FreshContextOptions = {},
): (step: { messages: ModelMessage[] }) => Promise<{ messages: ModelMessage[] }> {
  const call = callOf(me);
  return async ({ messages }) => {
    const { text, at } = await call('context.build', options, { signal });
    const context: ModelMessage = { role: 'system', content: `${text}\n\nThis is revision ${at}.` };
    const first = messages.findIndex(({ role }) => role !== 'system');
    return { messages: messages.toSpliced(first < 0 ? messages.length : first, 0, context) };
  };
}

/** A section's draft, or a text by its name. */
export type TextTarget = { readonly section: string } | { readonly name: string; readonly partition?: string };

interface Streaming {
  readonly fullStream: AsyncIterable<TextStreamPart<ToolSet>>;
}

/** The SDK's `textStream` ends quietly when the model fails, which would pass a broken draft for a whole one. */
async function* tokensOf({ fullStream }: Streaming): AsyncGenerator<string> {
  let written = false;
  let gap = '';
  for await (const part of fullStream) {
    if (part.type === 'error') throw part.error instanceof Error ? part.error : new Error(messageOf(part.error));
    if (part.type === 'abort') throw new CoslateError('aborted', 'The reply was aborted. What was written stays.');
    if (part.type === 'start-step' && written) gap = '\n\n';
    if (part.type !== 'text-delta' || !part.text) continue;
    yield gap + part.text;
    [written, gap] = [true, ''];
  }
}

/** One request is in flight at a time, and carries all that came while the one before it was. */
async function streamOverHttp(call: Call, target: TextTarget, tokens: AsyncIterable<string>, signal?: AbortSignal) {
  let written = '';
  let waiting = '';
  let anchor: string | undefined;
  let sending = Promise.resolve();
  let failed = false;
  const send = async (last: boolean): Promise<void> => {
    const half = !last && isHighSurrogate(waiting.charCodeAt(waiting.length - 1));
    const text = (half ? waiting.slice(0, -1) : waiting).toWellFormed();
    waiting = waiting.slice(text.length);
    if (text) ({ anchor } = await call('text.stream', { ...target, text, anchor }, { signal }));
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
 * all of it once it is stored. If the model fails, it rejects, and what was written stays.
 */
export async function streamInto(
  me: Membership,
  target: TextTarget,
  reply: Streaming,
  { signal }: { readonly signal?: AbortSignal } = {},
): Promise<string> {
  if (!('call' in me)) return streamOverHttp(httpCall(me), target, tokensOf(reply), signal);
  const text =
    'section' in target
      ? me.article.section(target.section).draft
      : me.partition(target.partition ?? SHARED).text(target.name);
  const written = await text.stream(tokensOf(reply), { signal });
  await me.saved({ signal });
  return written;
}
