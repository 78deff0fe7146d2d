import type { AgentInputItem, CallModelInputFilter } from '@openai/agents';
import { fingerprint } from '../../../shared/base/ids.js';
import { partSchema } from '../../../shared/features/prompt/block.js';
import { contextReader, type FreshContextOptions, type Membership } from '../member.js';
import { nameOf } from './identity.js';
import { memberOf, ownerOf } from './tools.js';

/** The SDK's own history has the conversation. */
const PARTS = partSchema.options.filter((part) => part !== 'conversation');

const sealOf = (text: string): string => `(Context ${fingerprint(text, 8)})`;
const SEAL = /^\(Context [\da-f]{8}\)$/;
const SEAL_LENGTH = sealOf('').length;

/**
 * @internal The SDK hands a session whatever a filter added, and on the way may drop any field that it does not know.
 * So the context is known by its text, which ends with its own hash.
 */
export function isContext(item: AgentInputItem): boolean {
  const { role, content } = Object(item);
  const text: unknown = Array.isArray(content) && content.length === 1 ? content[0]?.text : content;
  if (role !== 'user' || typeof text !== 'string') return false;
  const seal = text.slice(-SEAL_LENGTH);
  return SEAL.test(seal) && seal === sealOf(text.slice(0, -SEAL_LENGTH));
}

const isMember = (members: object): members is Membership =>
  typeof Reflect.get(members, 'call') === 'function' || typeof Reflect.get(members, 'token') === 'string';

/** A filter is given copies, and the SDK knows each by its identity, so they are changed in place. */
function hideOthersCalls(items: readonly AgentInputItem[], reader: string | undefined): void {
  const hidden = new Set<string>();
  for (const item of items.toReversed()) {
    if (item.type === 'function_call' && hidden.delete(item.callId)) item.arguments = '{}';
    if (item.type !== 'function_call_result') continue;
    const { output } = item;
    const owner = ownerOf(typeof output === 'string' ? output : 'text' in output ? output.text : '');
    if (owner === undefined || owner === reader) continue;
    item.output = { type: 'text', text: `Only the member ${owner} may see this call and its result.` };
    hidden.add(item.callId);
  }
}

/**
 * A `callModelInputFilter` that shows each agent its member's context as it is before each model call, once, ahead of
 * the last user message. It hides from each the calls that other members made to Coslate's tools.
 *
 * Given one member, it takes an agent to be the member whose tools it has, or else that one. Given members by the names
 * of their agents, it shows any other agent nothing.
 * @example
 * await run(writer, 'Go on.', { session, callModelInputFilter: freshContext(me, { maxTokens: 4000 }) });
 */
export function freshContext(
  members: Membership | Readonly<Record<string, Membership>>,
  options: FreshContextOptions = {},
): CallModelInputFilter {
  const named = isMember(members) ? undefined : new Map(Object.entries(members));
  return async ({ modelData, agent }) => {
    const me = isMember(members) ? (memberOf(agent) ?? members) : named?.get(agent.name);
    const input = modelData.input.filter((item) => !isContext(item));
    hideOthersCalls(input, me && (await nameOf(me)));
    if (!me) return { ...modelData, input };
    const text = await contextReader(me, { parts: PARTS, ...options })();
    const context = { type: 'message', role: 'user', content: text + sealOf(text) } as const;
    const last = input.findLastIndex((item) => 'role' in item && item.role === 'user');
    return { ...modelData, input: input.toSpliced(Math.max(0, last), 0, context) };
  };
}
