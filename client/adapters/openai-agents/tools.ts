import { type Agent, type FunctionTool, tool } from '@openai/agents';
import { type Membership, memberTools, type ToolOptions } from '../member.js';
import { nameOf } from './identity.js';

/** The SDK copies a tool when it is put in a namespace, and this goes with the copy. */
const MEMBER = Symbol('member');

/** @internal The member whose tool gave this result, if it is one of Coslate's. */
export const ownerOf = (result: string): string | undefined => /^\{"coslateMember":"([^"]+)"/.exec(result)?.[1];

/** @internal The member whose tools an agent has. */
export const memberOf = ({ tools }: Pick<Agent, 'tools'>): Membership | undefined =>
  tools.map((one): Membership | undefined => Reflect.get(one, MEMBER)).find(Boolean);

/**
 * Gives the tools that MCP serves, acting as this member. A refusal is a result with `error`.
 * @example
 * const writer = new Agent({ name: 'Writer', tools: coslateTools(me, { only: ['read', 'edit'] }) });
 */
export function coslateTools(me: Membership, options: ToolOptions = {}): FunctionTool[] {
  return memberTools(me, options).map(({ name, description, parameters, run }) => {
    const made = tool({
      name,
      description,
      // The SDK passes the schema on as it is. Its type asks for keywords that only strict mode needs.
      parameters: parameters as never,
      strict: false,
      async execute(input, _context, details) {
        // The call takes its turn before anything is awaited.
        const [reply, coslateMember] = await Promise.all([run(input, details?.signal), nameOf(me)]);
        return JSON.stringify({ coslateMember, ...reply });
      },
    });
    return Object.assign(made, { [MEMBER]: me });
  });
}
