import type { Frozen, Json } from '../../base/json.js';
import { contentText, fieldsOf, isFields, resultsOf, sideOf, stringIn, textOf } from '../prompt/shapes.js';
import { isChatMessage } from './conversation.js';

/** What search sees of one stored message. */
interface Spoken {
  readonly role: string;
  /** The message's `name`. */
  readonly speaker?: string;
  readonly text: string;
}

/** Gives nothing for an entry of a thread that is no message, such as a summary, or has no text. */
export function spokenIn(entry: Frozen<Json>): Spoken | undefined {
  // OpenAI's Agents SDK for TypeScript has a shape of its own for results, which no provider takes.
  if (isFields(entry) && entry.type === 'function_call_result') {
    const text = contentText(isFields(entry.output) ? [entry.output] : entry.output);
    return text.trim() ? { role: 'tool', text } : undefined;
  }
  if (!isChatMessage(entry)) return undefined;
  const results = resultsOf(entry).map(({ text }) => text);
  const said = textOf(entry);
  const text = [...results, said].filter(Boolean).join('\n');
  const speaker = stringIn(fieldsOf(entry).name);
  return text.trim() ? { role: said ? sideOf(entry) : 'tool', text, ...(speaker && { speaker }) } : undefined;
}
