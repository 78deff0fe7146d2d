import { CoslateError, quote } from '../protocol/errors.js';
import type { Parsed } from '../protocol/operations/table.js';
import { applyEdits, cleanText, readText, textRoot } from './characters.js';
import { diffText, type TextEdit } from './diff.js';
import { mergeText, type TextConflict } from './merge.js';
import { versionOf } from './register.js';
import type { Source } from './source.js';
import { registerAt, Value } from './value.js';

// The decided writes on state. The server runs them for partitions, and a replica runs them for `temp`.

export type Replacement = Readonly<Record<'name' | 'quote' | 'replacement', string>>;
export type Rewrite = Readonly<Record<'name' | 'base' | 'proposed', string>>;

export function swapValue(source: Source, { name, key, version, value }: Parsed<'value.swap'>): void {
  if (versionOf(registerAt(source.doc, { name, key })) !== version) {
    throw new CoslateError('conflict', `${quote(name)} has changed since it was read. Read it again, then retry.`);
  }
  const handle = new Value(source, { name, key });
  if (value === undefined) handle.delete();
  else handle.set(value);
}

function editText(source: Source, name: string, edits: readonly TextEdit[]): void {
  if (edits.length === 0) return;
  source.write({ kind: 'text', name, action: 'edit' }, ({ doc }) => applyEdits(textRoot(doc, name), edits));
}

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

export function replaceText(source: Source, { name, ...input }: Replacement): void {
  const quotation = cleanText(input.quote, name);
  const start = findQuote(readText(textRoot(source.doc, name)), quotation, name);
  const edits = diffText(quotation, cleanText(input.replacement, name));
  editText(
    source,
    name,
    edits.map((edit) => ({ ...edit, index: start + edit.index })),
  );
}

export function rewriteText(source: Source, { name, base, proposed }: Rewrite): TextConflict[] {
  const { edits, conflicts } = mergeText(base, readText(textRoot(source.doc, name)), cleanText(proposed, name));
  editText(source, name, edits);
  return conflicts;
}
