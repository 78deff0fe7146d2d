import * as Y from 'yjs';
import { CoslateError } from '../base/errors.js';
import { append } from './insert.js';

/** Stands for an embed that a rich-text client put in a text, so that indexes in the string are those of Yjs. */
const EMBED = '\uFFFC';

export const isHighSurrogate = (code: number): boolean => code >= 0xd800 && code <= 0xdbff;
const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** Checks text that is about to be written, and turns CRLF into LF. */
export function cleanText(text: unknown, name: string): string {
  if (typeof text !== 'string') {
    throw new CoslateError(
      'invalid_input',
      `Cannot write ${text === null ? 'null' : typeof text} to the text ${name}: give a string.`,
    );
  }
  if (!text.isWellFormed()) {
    throw new CoslateError(
      'invalid_input',
      `Cannot write half a character (a lone surrogate) to the text ${name}. To write pieces cut anywhere, use stream().`,
    );
  }
  return text.replaceAll('\r\n', '\n');
}

export const charactersOf = (content: Y.Item['content']): string =>
  content instanceof Y.ContentString ? content.str : EMBED.repeat(content.getLength());

export const visibleText = (item: Y.Item): string =>
  item.deleted || !item.countable ? '' : charactersOf(item.content);

export function readText(text: Y.Text): string {
  let all = '';
  for (let item = text._start; item; item = item.right) all += visibleText(item);
  return all;
}

const widthOf = (item: Y.Item): number => (item.deleted || !item.countable ? 0 : item.length);

/** Whether an index falls inside a surrogate pair. It walks from the nearest place that Yjs remembers editing. */
export function splitsCharacter(text: Y.Text, index: number): boolean {
  let item = text._start;
  let start = 0;
  for (const marker of text._searchMarker ?? []) {
    if (Math.abs(marker.index - index) < Math.abs(start - index)) [item, start] = [marker.p, marker.index];
  }
  while (item?.left && start > index) {
    item = item.left;
    start -= widthOf(item);
  }
  while (item && start + widthOf(item) <= index) {
    start += widthOf(item);
    item = item.right;
  }
  return item !== null && isLowSurrogate(visibleText(item).charCodeAt(index - start));
}

export function appendText(transaction: Y.Transaction, text: Y.Text, content: string): void {
  // Only Yjs knows where the end lies among format marks.
  if (text._hasFormatting) text.insert(text.length, content);
  else if (content) append(transaction, text, new Y.ContentString(content));
}
