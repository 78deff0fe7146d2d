import { z } from 'zod';
import type { Json } from '../../base/json.js';
import { INPUT_LIMITS } from '../../base/limits.js';

/** A model's request to run a tool, in the shape of the Chat Completions API. */
export interface ToolCall {
  /** The result names it as `tool_call_id`. */
  id: string;
  /** Always `function`. */
  type: 'function';
  /** The tool's name, and its arguments as JSON text. */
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

/**
 * What a conversation takes: a message of Chat Completions, Anthropic or the AI SDK, or an item of OpenAI Responses. The
 * type is loose so that each SDK's own types fit it. `append` checks the shape.
 */
export type AnyMessage =
  { readonly role: string } | { readonly type?: string | null | undefined } | { readonly [field: string]: unknown };

const id = z.string().min(1);
/** The fields that pair a call with its result, by the type of the part. */
const PAIRING: Record<string, readonly string[]> = {
  tool_use: ['id', 'name'],
  tool_result: ['tool_use_id'],
  'tool-call': ['toolCallId', 'toolName'],
  'tool-result': ['toolCallId', 'toolName'],
  'tool-approval-request': ['approvalId', 'toolCallId'],
  'tool-approval-response': ['approvalId'],
};
const part = z.looseObject({ type: z.string() }).superRefine((given, context) => {
  for (const field of Object.hasOwn(PAIRING, given.type) ? (PAIRING[given.type] ?? []) : [])
    if (typeof given[field] !== 'string' || !given[field])
      context.addIssue({ code: 'custom', path: [field], message: `a ${given.type} part needs it, as text` });
});
const content = z.union([z.string(), z.array(part)], 'expected text or a list of parts');
const name = z.string().optional();
export const toolCallSchema = z.looseObject({
  id,
  type: z.literal('function'),
  function: z.looseObject({ name: id, arguments: z.string('expected JSON text') }),
});
const customCall = z.looseObject({
  id,
  type: z.literal('custom'),
  custom: z.looseObject({ name: id, input: z.string() }),
});

/** The types of the items of OpenAI Responses that have no role. */
const ITEM_TYPE = /^(reasoning|compaction|item_reference|mcp_\w+|tool_search_output|\w+_call(_output)?)$/;
const SHAPES = 'expected a message of Chat Completions, Anthropic or the AI SDK, or an item of OpenAI Responses';

// The fields that the loose objects let through are JSON, since every write and request is. The type names only the
// commonest shape, which is the one that a thread holds unless its member appended another.
export const chatMessageSchema = z.discriminatedUnion(
  'role',
  [
    z.looseObject({ role: z.literal('system'), content, name }),
    z.looseObject({ role: z.literal('developer'), content, name }),
    z.looseObject({ role: z.literal('user'), content, name }),
    z.looseObject({
      role: z.literal('assistant'),
      content: content.nullish(),
      name,
      tool_calls: z.array(z.discriminatedUnion('type', [toolCallSchema, customCall])).nullish(),
    }),
    z
      .looseObject({ role: z.literal('tool'), content, tool_call_id: id.optional() })
      .refine(
        ({ content, tool_call_id }) =>
          tool_call_id ||
          (Array.isArray(content) &&
            content.length > 0 &&
            content.every(({ type }) => type === 'tool-result' || type === 'tool-approval-response')),
        { path: ['tool_call_id'], message: "give the call's id, or the AI SDK's tool-result parts as content" },
      ),
    z
      .looseObject({
        role: z.null().optional(),
        type: z.string(SHAPES).regex(ITEM_TYPE, SHAPES),
        call_id: id.nullish(),
      })
      .refine(({ type, call_id }) => call_id || !/^(function|custom_tool)_call/.test(type), {
        path: ['call_id'],
        message: 'a call and its output need it',
      }),
  ],
  SHAPES,
) as unknown as z.ZodType<ChatMessage, ChatMessage>;

/** The thread of messages and of the conversation when none is named. */
export const MAIN_THREAD = 'main';

const THREAD_RULE = `a thread is named by a well-formed string of 1 to ${INPUT_LIMITS.threadLength} characters (threadLength)`;

export const threadSchema = z
  .string(THREAD_RULE)
  .min(1, THREAD_RULE)
  .max(INPUT_LIMITS.threadLength, THREAD_RULE)
  .refine((thread) => thread.isWellFormed(), THREAD_RULE);
