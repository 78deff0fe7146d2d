import type { Frozen, Json } from '../../base/json.js';
import { shorten } from './quotation.js';
import {
  asMessage,
  type Fields,
  fieldsOf,
  isFields,
  isReasoning,
  isText,
  listIn,
  type Message,
  partsOf,
  stringIn,
} from './shapes.js';
import type { CountTokens } from './tokenizer.js';

// Counting and cutting go through one walk, so whatever text is counted can also be cut.

type Value = Frozen<Json> | Fields | undefined;

/** What chat APIs add around each message, and before the answer. */
export const MESSAGE_TOKENS = 4;
/** A guess for an image, a sound or a file. */
const MEDIA_TOKENS = 1000;

/** Fields that a provider wants back exactly as it gave them, and that the model does not read as text. */
const OPAQUE =
  /signature|encrypted|^(extra_content|thinking_blocks|reasoning_details|provider(Options|Metadata|_specific_fields))$/i;
/** Fields that name something, so a part of one is worth nothing. */
const NAMES = /^(role|type|status|url|id|name)$|_id$|Id$|Name$/;
const MEDIA = /image|audio|video|media|screenshot|document|file(?!_search|_citation)/;

const isMedia = ({ type, source }: Fields): boolean =>
  MEDIA.test(stringIn(type)) && !(isFields(source) && (source.type === 'text' || source.type === 'content'));

/** Reasoning that a provider has signed or stored, and refuses if one character differs. */
const isSealed = (fields: Fields): boolean =>
  isReasoning(fields) && Boolean(fields.signature ?? fields.data ?? fields.id ?? fields.providerOptions);

/** Whether a provider has signed any of the message, which must then keep all its calls. */
export const isSigned = (message: Message): boolean => {
  const fields = fieldsOf(message);
  return [fields, ...partsOf(message), ...listIn(fields.tool_calls)].some(
    (one) => isSealed(one) || Object.keys(one).some((key) => one[key] && OPAQUE.test(key)),
  );
};

/** The readable reasoning in a message that cannot be cut. */
export function sealedText(message: Message): string {
  const fields = fieldsOf(message);
  const blocks = [...partsOf(message), ...listIn(fields.thinking_blocks)].filter(isSealed);
  return [...blocks, ...listIn(fields.reasoning_details)]
    .map(({ thinking, text }) => stringIn(thinking ?? text))
    .join('');
}

interface Visitor {
  text(text: string): string;
  /** A tool's input, as a value or as JSON text. */
  input(input: Value): Value;
  /** What must stay as it is. */
  whole(value: Value, isMedia: boolean): Value;
  list?(items: readonly Value[]): readonly Value[];
}

function walk(value: Value, visitor: Visitor): Value {
  if (typeof value === 'string') return visitor.text(value);
  if (Array.isArray(value)) return (visitor.list?.(value) ?? value).map((item) => walk(item, visitor)) as Json;
  if (!isFields(value)) return value;
  if (isSealed(value) || isMedia(value)) return visitor.whole(value, !isSealed(value));
  if (value.type === 'json' || value.type === 'error-json') {
    // A result of the AI SDK. Once cut it is no JSON, so it goes as text.
    const json = JSON.stringify(value.value ?? null);
    const text = visitor.text(json);
    return text === json ? value : { ...value, type: value.type.replace('json', 'text'), value: text };
  }
  const entries = Object.entries(value).map(([key, field]) => {
    if (OPAQUE.test(key)) return [key, visitor.whole(field, false)];
    if (key === 'arguments' || key === 'input') return [key, visitor.input(field)];
    return [key, NAMES.test(key) ? field : walk(field, visitor)];
  });
  return Object.fromEntries(entries);
}

/** The tokens of some messages. Signatures and the reasoning that they seal count for nothing. */
export function chatTokens(messages: readonly Message[], count: CountTokens): number {
  let tokens = 0;
  const visitor: Visitor = {
    text(text) {
      tokens += count(text);
      return '';
    },
    input: (input) => visitor.text(typeof input === 'string' ? input : JSON.stringify(input ?? null)),
    whole(_, isMedia) {
      if (isMedia) tokens += MEDIA_TOKENS;
      return undefined;
    },
  };
  for (const message of messages) {
    const frame = walk(fieldsOf(message), visitor);
    const { role: _, content, ...rest } = isFields(frame) ? frame : {};
    for (const fields of [rest, ...listIn(content).filter((part) => !isText(part))])
      if (Object.keys(fields).length > 0) tokens += count(JSON.stringify(fields));
    tokens += MESSAGE_TOKENS;
  }
  return tokens;
}

/** The length of the longest text in some messages that can be cut. */
export function longestIn(messages: readonly Message[]): number {
  let longest = 0;
  const text = (text: string): string => {
    longest = Math.max(longest, text.length);
    return text;
  };
  for (const message of messages) walk(fieldsOf(message), { text, input: (input) => input, whole: (value) => value });
  return longest;
}

/** The first items, up to the one with which their sizes reach a length. Those of size 0 all stay. */
function firstItems<T>(items: readonly T[], length: number, sizeOf: (item: T) => number): T[] {
  let used = 0;
  return items.filter((item) => {
    const [before, size] = [used, sizeOf(item)];
    used += size;
    return size === 0 || before < length;
  });
}

/** Providers want a call's input to stay JSON of the same form, so its strings and lists are cut. */
function cutInput(input: Value, length: number): Value {
  const json = typeof input === 'string' ? input : JSON.stringify(input ?? null);
  if (json.length <= length) return input;
  try {
    const cut = JSON.stringify(JSON.parse(json), (_, value) => {
      if (Array.isArray(value)) return firstItems(value, length, (item) => JSON.stringify(item).length + 1);
      return typeof value === 'string' ? shorten(value, length) : value;
    });
    return typeof input === 'string' ? cut : JSON.parse(cut);
  } catch {
    // It is a custom tool's free text, or the model gave no JSON in the first place.
    return shorten(json, length);
  }
}

/** The message with each of its texts cut to a length. */
export function cutMessage(message: Message, length: number): Message {
  const cut = walk(fieldsOf(message), {
    text: (text) => shorten(text, length),
    input: (input) => cutInput(input, length),
    whole: (value) => value,
    list: (items) =>
      firstItems(items, length, (item) => (isFields(item) && isText(item) ? stringIn(item.text).length : 0)),
  });
  return isFields(cut) ? asMessage(cut) : message;
}
