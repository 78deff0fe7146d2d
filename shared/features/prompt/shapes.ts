import type { Frozen, Json } from '../../base/json.js';
import type { ChatMessage, ToolCall } from './chat.js';

// Where Chat Completions, OpenAI Responses, Anthropic and the AI SDK each keep a message's text, calls and results.

export type Message = Frozen<ChatMessage>;

/** A message, a part or a call, whichever API it is from. */
export type Fields = { readonly [field: string]: Frozen<Json> | undefined };

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Both casts hold because a message is a JSON object, of which `ChatMessage` names only the commonest shape. */
export const fieldsOf = (message: Message): Fields => message as unknown as Fields;
export const asMessage = (fields: Fields): Message => fields as unknown as Message;

export const listIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isFields) : []);
export const stringIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const partsOf = ({ content }: Message): Fields[] => listIn(content);

/** An item of OpenAI Responses other than a message. One reply of the model is several items. */
export const isItem = (message: Message): boolean => !fieldsOf(message).role;

/** Whose turn a message belongs to. Anthropic's results are in a user's message, so they count as the user's. */
export function sideOf(message: Message): 'system' | 'user' | 'assistant' | 'tool' {
  const { role, type } = fieldsOf(message);
  if (role === 'developer') return 'system';
  if (role) return message.role;
  return /_call_output$|^mcp_approval_response$/.test(stringIn(type)) ? 'tool' : 'assistant';
}

export const isReasoning = ({ type }: Fields): boolean =>
  /^(thinking|redacted_thinking|reasoning)(-file)?$/.test(stringIn(type));
export const isText = ({ type }: Fields): boolean => /^((in|out)put_)?text$/.test(stringIn(type));

/** The field that holds the call's id, by the type of a part. */
const ID_FIELDS = new Map<unknown, string>([
  ['tool_use', 'id'],
  ['tool_result', 'tool_use_id'],
  ['tool-call', 'toolCallId'],
  ['tool-result', 'toolCallId'],
  ['tool-approval-request', 'toolCallId'],
]);

/** The id of the call that a part makes, answers or asks approval for. */
export const callIdIn = (part: Fields): string => stringIn(part[ID_FIELDS.get(part.type) ?? '']);

const jsonText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value ?? {}));

/** The calls that the caller must answer, in the shape of Chat Completions. Those that a provider runs are not among them. */
export function callsOf(message: Message): Frozen<ToolCall>[] {
  if (sideOf(message) !== 'assistant') return [];
  const call = (id: unknown, name: unknown, input: unknown): ToolCall => ({
    id: stringIn(id),
    type: 'function',
    function: { name: stringIn(name), arguments: jsonText(input) },
  });
  const item = fieldsOf(message);
  if (isItem(message)) {
    if (!item.call_id || !stringIn(item.type).endsWith('_call') || item.execution === 'server') return [];
    return [call(item.call_id, item.name ?? item.type, item.arguments ?? item.input ?? item.action ?? item.operation)];
  }
  return [
    ...((message.role === 'assistant' && message.tool_calls) || []).map((given) => {
      const { custom }: Fields = { ...given };
      return isFields(custom) && !given.function ? call(given.id, custom.name, custom.input) : given;
    }),
    ...partsOf(message)
      .filter(({ type, providerExecuted }) => type === 'tool_use' || (type === 'tool-call' && !providerExecuted))
      .map((part) => call(callIdIn(part), part.name ?? part.toolName, part.input)),
  ];
}

/** The ids of the approvals that a message asks for. An answer to one is paired like a call's result. */
export function approvalsIn(message: Message): string[] {
  const { type, id } = fieldsOf(message);
  if (type === 'mcp_approval_request') return [stringIn(id)];
  return partsOf(message).flatMap((part) => (part.type === 'tool-approval-request' ? stringIn(part.approvalId) : []));
}

/** The id of the call or approval that a part answers, or the empty string. */
export function answeredBy(part: Fields): string {
  if (part.type === 'tool-approval-response') return stringIn(part.approvalId);
  return part.type === 'tool_result' || part.type === 'tool-result' ? callIdIn(part) : '';
}

/** The text of some content, with the type of each part that has none. */
export function contentText(content: unknown): string {
  if (isFields(content)) {
    const { type, value = content.reason } = content;
    return type === 'content' ? contentText(value) : value === undefined ? `(${stringIn(type)})` : jsonText(value);
  }
  if (!Array.isArray(content)) return stringIn(content);
  return listIn(content)
    .map(
      ({ type, text, refusal, stdout }) => [text, refusal, stdout].find((it) => typeof it === 'string') ?? `(${type})`,
    )
    .join('\n');
}

/** What a message answers, and with which text. */
export function resultsOf(message: Message): { id: string; text: string }[] {
  const side = sideOf(message);
  if (side !== 'tool' && side !== 'user') return [];
  const { tool_call_id, call_id, approval_request_id, content, output } = fieldsOf(message);
  const id = side === 'tool' && stringIn(tool_call_id ?? call_id ?? approval_request_id);
  if (id) return [{ id, text: contentText(content ?? output) }];
  return partsOf(message)
    .filter(answeredBy)
    .map((part) => ({ id: answeredBy(part), text: contentText(part.content ?? part.output) }));
}

/** What a message says, less its reasoning, calls and results. */
export function textOf(message: Message): string {
  const { content, refusal, tool_call_id } = fieldsOf(message);
  if (isItem(message) || (message.role === 'tool' && tool_call_id)) return '';
  if (!Array.isArray(content)) return stringIn(content ?? refusal);
  return contentText(partsOf(message).filter((part) => !isReasoning(part) && !callIdIn(part) && !answeredBy(part)));
}

/** The message with only some of its parts. It is the same object if all stay. */
export function withParts(message: Message, keep: (part: Fields) => boolean): Message {
  const parts = partsOf(message);
  const kept = parts.filter(keep);
  return kept.length === parts.length ? message : asMessage({ ...fieldsOf(message), content: kept as Json });
}

/** The message with other ids for its calls and results. `rename` is asked once for each, in order. */
export function withCallIds(message: Message, rename: (id: string, isFirst: boolean) => string): Message {
  const renamed = (fields: Fields, field: string | undefined): Fields => {
    const id = field && stringIn(fields[field]);
    return id ? { ...fields, [field]: rename(id, fields.type !== 'tool-approval-request') } : fields;
  };
  const fields = renamed(fieldsOf(message), isItem(message) ? 'call_id' : 'tool_call_id');
  const { tool_calls, content } = fields;
  return asMessage({
    ...fields,
    ...(Array.isArray(tool_calls) && { tool_calls: listIn(tool_calls).map((call) => renamed(call, 'id')) as Json }),
    ...(Array.isArray(content) && {
      content: listIn(content).map((part) => renamed(part, ID_FIELDS.get(part.type))) as Json,
    }),
  });
}

/** A result with this text for a call of this message, in the message's own shape. Some items of Responses have none. */
export function resultFor(
  message: Message,
  { id, function: call }: Frozen<ToolCall>,
  text: string,
): Message | undefined {
  const type = isItem(message) ? fieldsOf(message).type : partsOf(message).find((part) => callIdIn(part) === id)?.type;
  if (type === 'function_call' || type === 'custom_tool_call')
    return asMessage({ type: `${type}_output`, call_id: id, output: text });
  if (isItem(message)) return undefined;
  if (type === 'tool_use') return { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: text }] };
  if (!type) return { role: 'tool', tool_call_id: id, content: text };
  const result = { type: 'tool-result', toolCallId: id, toolName: call.name, output: { type: 'text', value: text } };
  return asMessage({ role: 'tool', content: [result] });
}
