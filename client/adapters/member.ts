import { CoslateError, quote } from '../../shared/base/errors.js';
import { assertSpelling } from '../../shared/base/options.js';
import type { Call, Input } from '../../shared/protocol/operations/table.js';
import type { ParametersSchema } from '../../shared/tools/arguments.js';
import type { Reply } from '../../shared/tools/tool.js';
import { parametersOf, TOOL_NAMES, TOOLS, Toolbox, type ToolName } from '../../shared/tools/toolbox.js';
import { type HttpMember, httpCall } from '../http.js';
import type { Replica } from '../replica.js';

export type { ToolName };

/** A connected replica, or an address and a token, which needs no connection and suits a short-lived function. */
export type Membership = Replica | HttpMember;

/** @internal */
export const callOf = (me: Membership): Call => ('call' in me ? me.call : httpCall(me));

export interface ToolOptions<Name extends ToolName = ToolName> {
  /** The tools to give. By default, all. */
  readonly only?: readonly Name[] | undefined;
  /** The most that a reply may take, as JSON in UTF-8. By default 16,000. */
  readonly replyBytes?: number | undefined;
}

/** @internal A tool as every framework wants it. */
export interface MemberTool<Name extends ToolName> {
  readonly name: Name;
  readonly description: string;
  /** JSON Schema. It is a copy, since providers may edit the schema that they are given. */
  readonly parameters: ParametersSchema;
  /** Checks the input itself. A refusal is a reply with `error`, for the model to read. */
  run(input: unknown, signal?: AbortSignal): Promise<Reply>;
}

/** @internal The tools that MCP serves. Their calls take effect in the order in which they are made. */
export function memberTools<Name extends ToolName>(me: Membership, options: ToolOptions<Name>): MemberTool<Name>[] {
  assertSpelling('coslateTools', options, ['only']);
  const toolbox = new Toolbox(callOf(me), options.replyBytes);
  // Without `only`, `Name` is every tool's name.
  return (options.only ?? (TOOL_NAMES as readonly Name[])).map((name) => {
    if (!TOOL_NAMES.includes(name))
      throw new CoslateError('invalid_input', `There is no tool ${quote(name)}. There are: ${TOOL_NAMES.join(', ')}.`);
    return {
      name,
      description: TOOLS[name].description,
      parameters: JSON.parse(JSON.stringify(parametersOf(name))),
      run: async (input, signal) => (await toolbox.run(name, input, signal)).reply,
    };
  });
}

export type FreshContextOptions = Omit<Input<'context.build'>, 'member' | 'at'> & {
  readonly signal?: AbortSignal | undefined;
};

/**
 * @internal Gives a function that reads the member's context as it is now. The text ends with a blank line, to stand in
 * front of a user's words. It quotes what others wrote, so it must not go into a system message.
 */
export function contextReader(me: Membership, { signal, ...options }: FreshContextOptions): () => Promise<string> {
  const call = callOf(me);
  return async () => {
    const { text, at, version } = await call('context.build', options, { signal });
    const shown = version ? ` To rewrite or approve a text as it is shown here, pass the version "${version}".` : '';
    return `${text}\n\nThis is revision ${at}.${shown}\n\n`;
  };
}
