import {
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  HumanMessage,
} from '@langchain/core/messages';
import { type Runnable, RunnableLambda } from '@langchain/core/runnables';
import { DynamicStructuredTool } from '@langchain/core/tools';
import { assertSpelling } from '../../../shared/base/options.js';
import { contextReader, type FreshContextOptions, type Membership, memberTools, type ToolOptions } from '../member.js';

/**
 * Gives the tools that MCP serves, for `bindTools` and a `ToolNode`. A refusal is a result with `error`.
 * @example
 * const tools = coslateTools(me, { only: ['read', 'edit'] });
 * builder.addNode('tools', new ToolNode(tools));
 */
export function coslateTools(me: Membership, options: ToolOptions = {}): DynamicStructuredTool[] {
  return memberTools(me, options).map(({ name, description, parameters, run }) => {
    const func = async (input: unknown, _run: unknown, config?: { signal?: AbortSignal }): Promise<string> =>
      JSON.stringify(await run(input, config?.signal));
    // The tool checks its own input: it forgives a model's nulls, and says how to mend a call. LangChain does neither.
    const unchecked = new DynamicStructuredTool({ name, description, schema: { type: 'object' }, func });
    const tool = new DynamicStructuredTool({ name, description, schema: { ...parameters }, func });
    return Object.assign(tool, { invoke: unchecked.invoke.bind(unchecked) });
  });
}

/** A copy of the messages with the context at the start of the last user message, where it has a user's authority. */
function withContext(messages: readonly BaseMessage[], text: string): BaseMessage[] {
  const last = messages.findLastIndex(({ type }) => type === 'human');
  const asked = messages[last];
  if (!asked) {
    const first = messages.findIndex(({ type }) => type !== 'system');
    return messages.toSpliced(first < 0 ? messages.length : first, 0, new HumanMessage(text));
  }
  const { id, name, additional_kwargs, response_metadata } = asked;
  const content = typeof asked.content === 'string' ? text + asked.content : [{ type: 'text', text }, ...asked.content];
  return messages.with(last, new HumanMessage({ id, name, additional_kwargs, response_metadata, content }));
}

/**
 * A step that gives a copy of some messages with the member's context as it is now. Pipe it into the model, so that the
 * copy stays out of the graph's state.
 * @example
 * const reply = await freshContext(me).pipe(model).invoke(state.messages);
 */
export function freshContext(
  me: Membership,
  options: FreshContextOptions = {},
): Runnable<string | readonly BaseMessageLike[], BaseMessage[]> {
  const read = contextReader(me, options);
  return RunnableLambda.from(async (messages: string | readonly BaseMessageLike[]) =>
    withContext((typeof messages === 'string' ? [messages] : messages).map(coerceMessageLikeToMessage), await read()),
  );
}

export interface MiddlewareOptions extends ToolOptions {
  /** What the context shows, as for `freshContext`. */
  readonly context?: FreshContextOptions | undefined;
}

/** Middleware as `createAgent` of `langchain` takes it. */
export interface CoslateMiddleware {
  /** Tells it from other middleware. */
  readonly name: string;
  /** The tools that the agent gains. */
  readonly tools: DynamicStructuredTool[];
  /** Adds the context to one request to the model. */
  wrapModelCall<Request extends { messages: BaseMessage[] }, Reply>(
    request: Request,
    handler: (request: Request) => Reply | Promise<Reply>,
  ): Promise<Reply>;
}

/**
 * Gives an agent the tools, and shows it the member's present context once in each call of its model.
 * @example
 * const agent = createAgent({ model, middleware: [coslateMiddleware(me, { context: { maxTokens: 4000 } })] });
 */
export function coslateMiddleware(me: Membership, options: MiddlewareOptions = {}): CoslateMiddleware {
  assertSpelling('coslateMiddleware', options, ['only', 'context']);
  const { context = {}, ...tools } = options;
  const read = contextReader(me, context);
  return {
    name: 'Coslate',
    tools: coslateTools(me, tools),
    wrapModelCall: async (request, handler) =>
      handler({ ...request, messages: withContext(request.messages, await read()) }),
  };
}
