import type { ModelMessage } from 'ai';
import type { Json } from '../../shared/base/json.js';
import { alternating, continuesReply } from '../../shared/features/prompt/order.js';
import {
  answeredBy,
  asMessage,
  callsOf,
  contentText,
  type Fields,
  fieldsOf,
  isFields,
  isItem,
  isText,
  listIn,
  type Message,
  partsOf,
  resultsOf,
  sideOf,
  stringIn,
  textOf,
} from '../../shared/features/prompt/shapes.js';

/** The AI SDK's own parts, which pass as they are. */
const OWN_PART = /^(reasoning(-file)?|custom|tool-[\w-]+)$/;

const fieldsIn = (value: unknown): Fields => (isFields(value) ? value : {});
const options = (provider: string, given: Fields): Fields =>
  Object.values(given).some(Boolean) ? { providerOptions: JSON.parse(JSON.stringify({ [provider]: given })) } : {};

/** An image, a sound or a file, from wherever its API keeps it. */
function mediaPart(part: Fields): Fields | undefined {
  const { image_url, source, file = part, input_audio } = part;
  const [{ url = image_url }, inline, { file_data, file_url, file_id, filename }] = [
    fieldsIn(image_url),
    fieldsIn(source),
    fieldsIn(file),
  ];
  if (isFields(input_audio)) return { type: 'file', data: input_audio.data, mediaType: `audio/${input_audio.format}` };
  if (inline.type === 'text') return { type: 'text', text: inline.data };
  const data = url ?? inline.data ?? inline.url ?? inline.file_id ?? file_data ?? file_url ?? file_id;
  if (!data) return undefined;
  if (stringIn(part.type).includes('image'))
    return { type: 'image', image: data, ...(inline.media_type && { mediaType: inline.media_type }) };
  return { type: 'file', data, mediaType: inline.media_type ?? 'application/pdf', ...(filename && { filename }) };
}

function convertPart(part: Fields): Fields[] {
  const { type, text, signature } = part;
  if (OWN_PART.test(stringIn(type)) || part.image || (type === 'file' && part.data)) return [part];
  if (type === 'text') return [{ ...options('anthropic', { cacheControl: part.cache_control }), ...part }];
  if (isText(part) || type === 'refusal') return [{ type: 'text', text: text ?? part.refusal }];
  if (type === 'thinking')
    return [{ type: 'reasoning', text: contentText(part.thinking), ...options('anthropic', { signature }) }];
  if (type === 'redacted_thinking')
    return [{ type: 'reasoning', text: '', ...options('anthropic', { redactedData: part.data }) }];
  if (type === 'tool_use') return [];
  return [mediaPart(part) ?? { type: 'text', text: `(${type})` }];
}

function parsed(json: string): Json {
  try {
    return JSON.parse(json);
  } catch {
    // It is a custom tool's free text, or the model gave no JSON. Providers want an object.
    return { input: json };
  }
}

function assistantParts(message: Message): Fields[] {
  const fields = fieldsOf(message);
  const { type, content, reasoning_content: reasoning } = fields;
  const item = type
    ? options('openai', { itemId: fields.id, reasoningEncryptedContent: fields.encrypted_content })
    : {};
  if (type === 'reasoning') return [{ type, text: contentText(fields.summary), ...item }];
  const text = Array.isArray(content) ? '' : textOf(message);
  const parts = [...listIn(fields.thinking_blocks), ...partsOf(message)].flatMap(convertPart);
  const isConverted = new Set(parts.map(({ toolCallId }) => toolCallId));
  const calls = callsOf(message).filter(({ id }) => !isConverted.has(id));
  return [
    ...(reasoning && !fields.thinking_blocks ? [{ type: 'reasoning', text: reasoning }] : []),
    ...[...parts, ...(text ? [{ type: 'text', text }] : [])].map((part) => ({ ...part, ...item })),
    ...calls.map(({ id, function: { name, arguments: json } }) => {
      const given = listIn(fields.tool_calls).find((call) => call.id === id);
      const thoughtSignature = fieldsIn(fieldsIn(given?.extra_content).google).thought_signature;
      const call = { type: 'tool-call', toolCallId: id, toolName: name, input: parsed(json) };
      return { ...call, ...item, ...options('google', { thoughtSignature }) };
    }),
  ];
}

/** A result's content, with its images. */
function outputOf({ content, output = content, is_error }: Fields): Fields {
  const value = listIn(output).map((part): Fields => {
    const { image, mediaType } = mediaPart(part) ?? {};
    if (!image) return { type: 'text', text: contentText([part]) };
    return mediaType ? { type: 'image-data', data: image, mediaType } : { type: 'image-url', url: image };
  });
  if (!is_error && value.some(({ type }) => type !== 'text')) return { type: 'content', value: value as Json };
  return { type: is_error ? 'error-text' : 'text', value: contentText(output) };
}

/** `names` has the tools' names by the ids of their calls. */
function convert(message: Message, names: ReadonlyMap<string, string>): Fields[] {
  const fields = fieldsOf(message);
  const { providerOptions } = fields;
  const as = (role: string, content: Fields[] | string): Fields[] =>
    content.length > 0 ? [{ role, content: content as Json, ...(providerOptions && { providerOptions }) }] : [];
  const result = (id: string, holder: Fields): Fields[] =>
    names.has(id)
      ? [{ type: 'tool-result', toolCallId: id, toolName: names.get(id), output: outputOf(holder) as Json }]
      : [];
  if (sideOf(message) === 'assistant') return as('assistant', assistantParts(message));
  if (isItem(message) || fields.tool_call_id) return as('tool', result(resultsOf(message)[0]?.id ?? '', fields));
  if (message.role === 'tool') return [fields];
  if (typeof message.content === 'string') return as('user', message.content);
  const [results, others] = [partsOf(message).filter(answeredBy), partsOf(message).filter((part) => !answeredBy(part))];
  return [
    ...as(
      'tool',
      results.flatMap((part) => result(answeredBy(part), part)),
    ),
    ...as('user', others.flatMap(convertPart)),
  ];
}

/**
 * Converts a context's messages, whichever API they are from, to what `generateText` and `streamText` take. Calls, results,
 * images and signatures go with them.
 * @example
 * const { response } = await generateText({ model, ...toModelPrompt(await me.context()) });
 */
export function toModelPrompt({ messages }: { readonly messages: readonly Message[] }): {
  system: string;
  messages: ModelMessage[];
} {
  const turns = messages.filter((message) => sideOf(message) !== 'system');
  const names = new Map<string, string>();
  const converted: Fields[] = [];
  let isOpen = false;
  for (const [index, message] of turns.entries()) {
    for (const { id, function: call } of callsOf(message)) names.set(id, call.name);
    const before = turns[index - 1];
    // The items of one reply of OpenAI Responses become one message.
    isOpen &&= before !== undefined && continuesReply(before, message);
    for (const next of convert(message, names)) {
      const earlier = isOpen ? converted.pop() : undefined;
      converted.push(
        earlier ? { ...next, content: [...listIn(earlier.content), ...listIn(next.content)] as Json } : next,
      );
      isOpen = next.role === 'assistant';
    }
  }
  return {
    system: messages.flatMap((message) => (sideOf(message) === 'system' ? textOf(message) : [])).join('\n\n'),
    // Each has the SDK's shape, which it checks again. They are copies, since a context is frozen and providers may edit.
    messages: structuredClone(alternating(converted.map(asMessage))) as unknown as ModelMessage[],
  };
}
