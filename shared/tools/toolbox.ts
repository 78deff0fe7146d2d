import { CoslateError, type ErrorCode } from '../base/errors.js';
import type { Call } from '../protocol/operations/table.js';
import { Parameters, type ParametersSchema } from './arguments.js';
import { fitReply } from './budget.js';
import { claimTool } from './claim.js';
import { contextTools } from './context.js';
import { documentTools } from './documents.js';
import { feedbackTool } from './feedback.js';
import { outlineTool } from './outline.js';
import { readTool } from './read.js';
import { stateTools } from './state.js';
import { taskTools } from './tasks.js';
import { textTools } from './texts.js';
import { badCall, type Reply, type Tool } from './tool.js';
import { workflowTools } from './workflow.js';

const { get_context, ...otherContextTools } = contextTools;
const DEFINITIONS = {
  get_context,
  read: readTool,
  ...stateTools,
  ...textTools,
  ...documentTools,
  ...taskTools,
  outline: outlineTool,
  feedback: feedbackTool,
  ...workflowTools,
  claim: claimTool,
  ...otherContextTools,
};

export type ToolName = keyof typeof DEFINITIONS;

/** Every tool for a model. MCP, over both its transports, and the AI SDK adapter serve this one table. */
export const TOOLS: Readonly<Record<ToolName, Tool>> = DEFINITIONS;
// These are the table's own keys.
export const TOOL_NAMES = Object.keys(TOOLS) as readonly ToolName[];

const DEFAULT_REPLY_BYTES = 16_000;
const MIN_REPLY_BYTES = 4000;

const parameters = new Map<ToolName, Parameters>();

function parametersFor(name: ToolName): Parameters {
  const known = parameters.get(name) ?? new Parameters(name, TOOLS[name]);
  parameters.set(name, known);
  return known;
}

/** A tool's parameters, as models are told of them. */
export const parametersOf = (name: ToolName): ParametersSchema => parametersFor(name).shown;

const RECOVERY: Partial<Record<ErrorCode, string>> = {
  invalid_input: 'Nothing changed. Correct the arguments and call again.',
  not_found: 'Nothing changed. See what exists with "find_documents", or "read": kinds "outline", "names", "members".',
  already_exists: 'Nothing changed. Choose another name, or use what is there.',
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

/** The error of a limit names it. These are of what has piled up, not of one write. */
const FULL = /\((partitionBytes|partitionItems|messageBytes)\)/;

function recoveryFrom({ code, message, details }: CoslateError): string {
  if (code === 'too_large' && FULL.test(message))
    return 'Nothing changed, and smaller writes will not help for long. Delete what you no longer need, or tell the user this message.';
  if (code === 'not_found' && 'earliest' in Object(details))
    return 'Nothing changed. Call "get_context", and go on from its "revision".';
  return RECOVERY[code] ?? UNSURE;
}

const FOR_COMMENTER =
  'Nothing changed. As a commenter you propose changes: call "edit", "rewrite" or "append" with "suggest": true, or comment with "feedback".';

async function specialRecovery(call: Call, { recovery }: Tool, { code }: CoslateError): Promise<string | undefined> {
  const self = code === 'forbidden' ? await call('member.self', {}).catch(() => undefined) : undefined;
  return self?.role === 'commenter' ? FOR_COMMENTER : recovery?.[code];
}

/** A batch is how a tool does its work, and no concern of the model's. */
function failureOf(error: CoslateError, recovery = recoveryFrom(error)): Reply {
  const { code, message, details, cause } = error;
  const inBatch = /^Nothing was done, because steps\[\d+\] \(\S+\) failed: /;
  const plain = cause instanceof CoslateError ? cause.message : message.replace(inBatch, '');
  const facts = inBatch.test(message) ? undefined : details;
  return { error: { code, message: plain, recovery, details: facts } };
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

  constructor(call: Call, replyBytes = DEFAULT_REPLY_BYTES) {
    if (!Number.isSafeInteger(replyBytes) || replyBytes < MIN_REPLY_BYTES)
      throw badCall(`A tool's reply needs a budget of at least ${MIN_REPLY_BYTES} bytes, not ${replyBytes}.`);
    this.call = call;
    this.#replyBytes = replyBytes;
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
      return outcome(
        await TOOLS[name].run(parametersFor(name).parse(input), { call, replyBytes, letOthersPass }),
        false,
      );
    } catch (error) {
      if (!(error instanceof CoslateError) || signal?.aborted) throw error;
      return outcome(failureOf(error, await specialRecovery(call, TOOLS[name], error)), true);
    } finally {
      letOthersPass();
    }
  }
}

/** Answers every call with one refusal, which was decided before the call's arguments were parsed. */
export class RefusingToolbox extends Toolbox {
  readonly #refusal: CoslateError;

  constructor(call: Call, refusal: CoslateError) {
    super(call);
    this.#refusal = refusal;
  }

  override async run(): Promise<Outcome> {
    return { reply: JSON.parse(JSON.stringify(failureOf(this.#refusal))), failed: true };
  }
}

/** The partition that a call writes, as its caller would name it, if the tool takes one. */
export function targetOf(name: string | undefined, partition: string | undefined): string | undefined {
  const known = TOOL_NAMES.find((one) => one === name);
  if (!known || TOOLS[known].effect === 'read' || !('partition' in TOOLS[known].fields)) return undefined;
  return partition || (known === 'remember' ? 'private' : 'shared');
}
