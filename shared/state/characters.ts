import * as Y from 'yjs';
import { CoslateError } from '../protocol/errors.js';
import type { TextEdit } from './diff.js';
import { append, insertAfter } from './ends.js';

/** Stands for an embed that a rich-text client put in a text, so that indexes in the string are those of Yjs. */
const EMBED = '\uFFFC';

export const isHighSurrogate = (code: number): boolean => code >= 0xd800 && code <= 0xdbff;
const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

export const textRoot = (doc: Y.Doc, name: string): Y.Text => doc.getText(`text:${name}`);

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

export function visibleText(item: Y.Item): string {
  if (item.deleted || !item.countable) return '';
  return item.content instanceof Y.ContentString ? item.content.str : EMBED.repeat(item.length);
}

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

/** Applies ascending edits whose indexes refer to the text as it is before any of them. */
export function applyEdits(text: Y.Text, edits: readonly TextEdit[]): void {
  const before = readText(text);
  const delta: object[] = [];
  let done = 0;
  for (const { index, remove, insert } of edits) {
    // The new words go inside the old ones, so a comment anchored to either end of the old ones covers the new.
    const first = Math.min(remove, isHighSurrogate(before.charCodeAt(index)) ? 2 : 1);
    if (index > done) delta.push({ retain: index - done });
    if (first > 0) delta.push({ delete: first });
    if (insert) delta.push({ insert });
    if (remove > first) delta.push({ delete: remove - first });
    done = index + remove;
  }
  text.applyDelta(delta);
}

export function appendText(transaction: Y.Transaction, text: Y.Text, content: string): void {
  // Only Yjs knows where the end lies among format marks.
  if (text._hasFormatting) text.insert(text.length, content);
  else if (content) append(transaction, text, new Y.ContentString(content));
}

/**
 * Starts a run at the end of a text and gives the id of its last character. A deleted character closes the run:
 * Yjs inserts after tombstones, so what others append lands beyond it and cannot cut the run in two.
 */
export function startRun({ doc }: Y.Transaction, text: Y.Text, content: string): Y.ID {
  text.insert(text.length, `${content} `);
  const last = Y.createID(doc.clientID, Y.getState(doc.store, doc.clientID) - 2);
  text.delete(text.length - 1, 1);
  return last;
}

/** Inserts directly after a character, before any tombstone, and gives the id of the last one inserted. */
export function continueRun(transaction: Y.Transaction, text: Y.Text, after: Y.ID, content: string): Y.ID {
  const left = Y.getItemCleanEnd(transaction, transaction.doc.store, after);
  const last = insertAfter(transaction, text, left, new Y.ContentString(content));
  // The indexes that Yjs remembers are now out of date.
  text._searchMarker?.splice(0);
  return last;
}
