import { isHighSurrogate } from '../yjs/characters.js';
import type { Reply } from './tool.js';

const encoder = new TextEncoder();

/** The size of a value as JSON in UTF-8. No tokenizer makes more tokens than that. */
export const sizeOf = (value: unknown): number => encoder.encode(JSON.stringify(value)).length;

/** The longest beginning of a text that takes at most `bytes` inside JSON, but at least one whole character. */
export function beginningOf(text: string, bytes: number): string {
  const upTo = (end: number): string => text.slice(0, isHighSurrogate(text.charCodeAt(end - 1)) ? end + 1 : end);
  let [low, high] = [1, Math.min(text.length, bytes)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (sizeOf(upTo(middle)) <= bytes) low = middle;
    else high = middle - 1;
  }
  return upTo(low);
}

const MIN_STRING_BYTES = 200;

function shorten(value: unknown, bytes: number, count: number): unknown {
  if (typeof value === 'string') {
    const kept = beginningOf(value, bytes);
    return kept.length < value.length ? `${kept}…` : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.slice(0, count).map((item) => shorten(item, bytes, count));
  const entries = Object.entries(value).slice(0, count);
  return Object.fromEntries(entries.map(([key, child]) => [key, shorten(child, bytes, count)]));
}

/** Makes any reply fit: first long strings are cut, then long lists. A reply that was cut says so. */
export function fitReply(reply: Reply, replyBytes: number): Reply {
  if (sizeOf(reply) <= replyBytes) return reply;
  const cut = 'Parts of this reply were too long and are cut. Use "read" to get them whole.';
  for (let bytes = replyBytes, count = 1000; count > 0; ) {
    const fields = Object.entries(reply).map(([field, value]) => [field, shorten(value, bytes, count)]);
    const shorter = { ...Object.fromEntries(fields), cut };
    if (sizeOf(shorter) <= replyBytes) return shorter;
    if (bytes > MIN_STRING_BYTES) bytes = Math.floor(bytes / 2);
    else count = Math.floor(count / 2);
  }
  return { revision: reply.revision, cut };
}
