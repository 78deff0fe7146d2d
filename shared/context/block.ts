import { z } from 'zod';
import { compareText, type Frozen } from '../state/json.js';
import type { ChatMessage } from './conversation.js';

/** The parts of a prompt with their headings, in order. The slowly changing come first, so that prompt caches hit. */
export const HEADINGS = {
  instructions: '',
  outline: 'Outline',
  goals: 'Your goals',
  section: 'Section in focus',
  state: 'State',
  workflow: 'Workflow',
  notes: 'Recalled notes',
  observations: 'Your observations',
  messages: 'Unread messages',
  changes: 'Changes by others',
  conversation: 'Conversation',
} as const;

export type Part = keyof typeof HEADINGS;

export const partSchema = z.enum([
  'outline',
  'goals',
  'section',
  'state',
  'workflow',
  'notes',
  'observations',
  'messages',
  'conversation',
]);

/** What is kept when not everything fits, from the most important. */
export const RANKS = [
  'required',
  'workflow',
  'request',
  'lastTurn',
  'focus',
  'goals',
  'messages',
  'outline',
  'recentTurns',
  'notes',
  'research',
  'state',
  'observations',
  'olderTurns',
] as const;

/** Text under a label. The label holds only our own words and names that are safe by their form. */
export interface Quotation {
  readonly label: string;
  readonly text: string;
}

/** The unit that a prompt keeps, cuts short or leaves out. */
export interface Block {
  readonly part: Part;
  /** How the list of omissions names it. */
  readonly name: string;
  readonly rank: (typeof RANKS)[number];
  /** Within a rank, lower is kept first. */
  readonly age?: number;
  /** Our own words, or the member's instructions. They are never cut. */
  readonly plain?: string;
  readonly quotations?: readonly Quotation[];
  /** For a turn of the conversation: what stands for it among chat messages. */
  readonly chat?: readonly Frozen<ChatMessage>[];
  /** The paths of the state that it shows, for a conditional write. */
  readonly reads?: readonly string[];
}

export function quoted(what: string, authors: Iterable<string | undefined>, text: string): Quotation {
  const names = [...new Set(authors)].filter((name) => name !== undefined).sort(compareText);
  return { label: names.length > 0 ? `${what}, by ${names.join(', ')}` : what, text };
}

/** Everything that some model, template or terminal takes for the end of a line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const LINE_END = /\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]/;
/** A self-hosted model may read `<|im_end|>` in a message as the end of that message. */
const SPECIAL_TOKEN = /<(?=[|｜][^\s|｜]{1,64}[|｜]>|(?:start|end)_of_turn>)/g;

/** Every line gets the mark, so there is no closing delimiter for the text to imitate. */
export function markLines(text: string): string {
  return text
    .toWellFormed()
    .replace(SPECIAL_TOKEN, '<\\')
    .split(LINE_END)
    .map((line) => (line ? `> ${line}` : '>'))
    .join('\n');
}

export const printQuotation = ({ label, text }: Quotation): string => `[${label}]\n${markLines(text)}`;

export const CUT_MARK = '[…cut short]';

export function shorten(text: string, length: number): string {
  if (text.length <= length + CUT_MARK.length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}${CUT_MARK}`;
}

/** Chat APIs want a call's arguments to be JSON, so only the strings in them are cut. */
function shortenArguments(json: string, length: number): string {
  if (json.length <= length) return json;
  try {
    return JSON.stringify(JSON.parse(json), (_, value) => (typeof value === 'string' ? shorten(value, length) : value));
  } catch {
    // The model gave no JSON in the first place.
    return shorten(json, length);
  }
}

function cutMessage(message: Frozen<ChatMessage>, length: number): Frozen<ChatMessage> {
  const { content } = message;
  const calls = message.role === 'assistant' ? message.tool_calls : undefined;
  const cutText = (text: string): string => shorten(text, length);
  return {
    ...message,
    ...(content && {
      content:
        typeof content === 'string'
          ? cutText(content)
          : content.map((part) => (typeof part.text === 'string' ? { ...part, text: cutText(part.text) } : part)),
    }),
    ...(calls && {
      tool_calls: calls.map((call) => ({
        ...call,
        function: { ...call.function, arguments: shortenArguments(call.function.arguments, length) },
      })),
    }),
  };
}

/** A block with each of its texts cut to a length. */
export function cutBlock(block: Block, length: number): Block {
  return {
    ...block,
    quotations: block.quotations?.map(({ label, text }) => ({ label, text: shorten(text, length) })),
    chat: block.chat?.map((message) => cutMessage(message, length)),
  };
}

/** Prints blocks in the order given, with a heading for each part. A label is not repeated for one-line entries. */
export function printBlocks(blocks: readonly Block[]): string {
  const lines: string[] = [];
  let part: Part | undefined;
  let lastLabel: string | undefined;
  for (const block of blocks) {
    if (block.part !== part && HEADINGS[block.part]) lines.push(`${part ? '\n' : ''}## ${HEADINGS[block.part]}`);
    if (block.part !== part || block.plain) lastLabel = undefined;
    part = block.part;
    if (block.plain) lines.push(block.plain);
    for (const { label, text } of block.quotations ?? []) {
      const oneLine = !LINE_END.test(text) && !block.chat;
      lines.push(label === lastLabel && oneLine ? markLines(text) : printQuotation({ label, text }));
      lastLabel = oneLine ? label : undefined;
    }
  }
  return lines.join('\n');
}
