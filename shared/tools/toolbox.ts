import { z } from 'zod';
import { CoslateError, type ErrorCode } from '../protocol/errors.js';
import type { Call } from '../protocol/operations/table.js';
import { check } from '../state/schema.js';
import { fitReply } from './budget.js';
import { contextTools } from './context.js';
import { readTool } from './read.js';
import { stateTools } from './state.js';
import { badCall, type Reply, type Tool } from './tool.js';
import { workflowTools } from './workflow.js';

const { get_context, ...otherContextTools } = contextTools;
const DEFINITIONS = { get_context, read: readTool, ...stateTools, ...workflowTools, ...otherContextTools };

export type ToolName = keyof typeof DEFINITIONS;

/** Every tool for a model. MCP, over both its transports, and the AI SDK adapter serve this one table. */
export const TOOLS: Readonly<Record<ToolName, Tool>> = DEFINITIONS;
// These are the table's own keys.
export const TOOL_NAMES = Object.keys(TOOLS) as readonly ToolName[];

const DEFAULT_REPLY_BYTES = 16_000;
const MIN_REPLY_BYTES = 4000;

function checkReplyBytes(replyBytes: number = DEFAULT_REPLY_BYTES): number {
  if (Number.isSafeInteger(replyBytes) && replyBytes >= MIN_REPLY_BYTES) return replyBytes;
  throw badCall(`A tool's reply needs a budget of at least ${MIN_REPLY_BYTES} bytes, not ${replyBytes}.`);
}

interface ParametersSchema {
  readonly type: 'object';
  readonly properties: Readonly<Record<string, object>>;
  readonly required?: string[];
}

const schemas = new Map<ToolName, ParametersSchema>();

/** A tool's parameters, with only the keywords that OpenAI, Anthropic and Gemini all take. */
export function parametersOf(name: ToolName): ParametersSchema {
  const known = schemas.get(name);
  if (known) return known;
  const portable = (schema: z.core.JSONSchema._JSONSchema | z.core.JSONSchema._JSONSchema[]): object => {
    const {
      type,
      description,
      enum: choices,
      items,
    } = typeof schema === 'object' && !Array.isArray(schema) ? schema : {};
    return {
      type,
      ...(description && { description }),
      ...(choices && { enum: choices }),
      ...(items && { items: portable(items) }),
    };
  };
  const { properties = {}, required } = z.toJSONSchema(z.object(TOOLS[name].fields), { io: 'input' });
  const fields = Object.entries(properties).map(([field, schema]) => [field, portable(schema)]);
  const schema = { type: 'object', properties: Object.fromEntries(fields), ...(required && { required }) } as const;
  schemas.set(name, schema);
  return schema;
}

const MAY_BE_EMPTY = ['value', 'amount'];
const isEmpty = (value: unknown): boolean =>
  value === '' || value === 0 || (Array.isArray(value) && value.length === 0);

/** Models fill the optional fields that they do not mean with null, "", 0 or []. */
function parse(name: ToolName, input: unknown): Record<string, unknown> {
  const { fields } = TOOLS[name];
  const { required = [] } = parametersOf(name);
  const isFiller = (field: string, value: unknown): boolean =>
    Object.hasOwn(fields, field) &&
    !required.includes(field) &&
    (value === null || (!MAY_BE_EMPTY.includes(field) && isEmpty(value)));
  const meant =
    typeof input === 'object' && !Array.isArray(input)
      ? Object.fromEntries(Object.entries(input ?? {}).filter(([field, value]) => !isFiller(field, value)))
      : (input ?? {});
  const checked = check(z.strictObject(fields), meant, '');
  if (checked.ok) return checked.value;
  const where = checked.path ? `"${checked.path}" is not valid. ` : '';
  throw badCall(`${where}${checked.reason}. The fields of ${name} are: ${Object.keys(fields).join(', ')}.`);
}

const RECOVERY: Partial<Record<ErrorCode, string>> = {
  invalid_input: 'Nothing changed. Correct the arguments and call again.',
  not_found: 'Nothing changed. See what exists with "read": kinds "outline", "names" and "members".',
  no_match: 'Nothing changed. Call "read" for the present text, and copy the passage from it.',
  ambiguous_match: 'Nothing changed. Call again with a longer quotation.',
  conflict: 'Nothing changed. Call "read" for the present state, then decide anew.',
  changed: 'Call "read" again.',
  invalid_transition: 'Nothing changed. Send one of the allowed events, or leave this to the member who may.',
  claim_lost: 'Nothing changed. Take the claim again with "claim", then read anew.',
  forbidden: 'Nothing changed, and trying again will not help. Ask another member with "message".',
  unauthorized: 'Trying again will not help. Tell the user that the token must be replaced.',
  id_reused: 'Nothing changed. Tell the user that the application gave two calls one key.',
  too_large: 'Nothing changed. Split it into smaller writes.',
};
const UNSURE = 'A write may or may not have been made. Wait a moment, and check with "read" before you repeat it.';

/** A batch is how a tool does its work, and no concern of the model's. */
function failureOf({ code, message, details, cause }: CoslateError): Reply {
  const inBatch = /^Nothing was done, because steps\[\d+\] \(\S+\) failed: /;
  const plain = cause instanceof CoslateError ? cause.message : message.replace(inBatch, '');
  const facts = inBatch.test(message) ? undefined : details;
  return { error: { code, message: plain, recovery: RECOVERY[code] ?? UNSURE, details: facts } };
}

export interface Outcome {
  readonly reply: Reply;
  readonly failed: boolean;
}

/** One member's tools. Calls take effect in the order in which they were made, even if they are made all at once. */
export class Toolbox {
  readonly call: Call;
  readonly #replyBytes: number;
  #turn: Promise<void> = Promise.resolve();

  constructor(call: Call, replyBytes?: number) {
    this.call = call;
    this.#replyBytes = checkReplyBytes(replyBytes);
  }

  /**
   * A refusal is an outcome, for the model to read. It rejects only for an abort or a fault of the program. `through`
   * sends this one call's operations.
   */
  async run(name: ToolName, input: unknown, signal?: AbortSignal, through: Call = this.call): Promise<Outcome> {
    const replyBytes = this.#replyBytes;
    const call: Call = (operation, given, options) => {
      signal?.throwIfAborted();
      return through(operation, given, { ...options, signal });
    };
    const outcome = (reply: Reply, failed: boolean): Outcome => ({
      reply: JSON.parse(JSON.stringify(fitReply(reply, replyBytes))),
      failed,
    });
    const earlier = this.#turn;
    let letOthersPass = (): void => {};
    this.#turn = new Promise((resolve) => {
      letOthersPass = resolve;
    });
    try {
      await earlier;
      return outcome(await TOOLS[name].run(parse(name, input), { call, replyBytes, letOthersPass }), false);
    } catch (error) {
      if (!(error instanceof CoslateError) || signal?.aborted) throw error;
      return outcome(failureOf(error), true);
    } finally {
      letOthersPass();
    }
  }
}
