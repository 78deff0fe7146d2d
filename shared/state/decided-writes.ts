import { CoslateError, quote } from '../base/errors.js';
import { atOnce, offThread, type Work } from '../base/slices.js';
import { patchOf, type TextPatch } from '../merge/patch.js';
import type { Parsed } from '../protocol/operations/table.js';
import { cleanText, readText } from '../yjs/characters.js';
import { textRoot } from '../yjs/roots.js';
import { writePatch } from './patches.js';
import { versionOf } from './register.js';
import type { Source } from './source.js';
import { registerAt, Value } from './value.js';

// The decided writes on state. The server runs them for partitions, and a replica runs them for `temp`.

export type Replacement = Readonly<Record<'name' | 'quote' | 'replacement', string>>;

export function swapValue(source: Source, { name, key, version, value }: Parsed<'value.swap'>): void {
  if (versionOf(registerAt(source.doc, { name, key })) !== version) {
    throw new CoslateError('conflict', `${quote(name)} has changed since it was read. Read it again, then retry.`);
  }
  const handle = new Value(source, { name, key });
  if (value === undefined) handle.delete();
  else handle.set(value);
}

/** Writes a patch to a text. */
export type EditText = (source: Source, name: string, patch: TextPatch) => Work;

/** In one transaction. */
export const editText: EditText = function* (source, name, patch) {
  if (patch.edits.length === 0) return;
  source.write({ kind: 'text', name, action: 'edit' }, (transaction) =>
    atOnce(writePatch({ source, transaction }, name, patch)),
  );
  yield;
};

/** The index of the one place where a quotation stands. */
export function findQuote(text: string, quotation: string, name: string): number {
  if (!quotation) throw new CoslateError('invalid_input', `The quotation is empty. Quote a passage of ${quote(name)}.`);
  const index = text.indexOf(quotation);
  if (index < 0) {
    throw new CoslateError(
      'no_match',
      `${quote(quotation)} is not in ${quote(name)}; someone may have changed it. Read the text again and quote it exactly.`,
    );
  }
  if (text.includes(quotation, index + 1)) {
    throw new CoslateError(
      'ambiguous_match',
      `${quote(quotation)} is in ${quote(name)} more than once. Quote more of the words around it.`,
    );
  }
  return index;
}

export function* replaceText(source: Source, { name, ...input }: Replacement, edit = editText): Work {
  const quotation = cleanText(input.quote, name);
  const start = findQuote(readText(textRoot(source.doc, name)), quotation, name);
  const replacement = cleanText(input.replacement, name);
  const { edits, moves } = yield* offThread(quotation.length + replacement.length, patchOf, quotation, replacement);
  yield* edit(source, name, {
    edits: edits.map((edit) => ({ ...edit, index: start + edit.index })),
    moves: moves.map((move) => ({ ...move, from: start + move.from, to: start + move.to })),
  });
}
