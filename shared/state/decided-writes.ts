import { CoslateError, quote } from '../base/errors.js';
import { atOnce, offThread, type Work } from '../base/slices.js';
import { patchOf, type TextPatch } from '../merge/patch.js';
import type { Parsed } from '../protocol/operations/table.js';
import { editOf } from '../rich/quotations.js';
import { cleanText } from '../yjs/characters.js';
import { contentOf, readingRich } from './content.js';
import { writePatch } from './patches.js';
import { findingQuote } from './quotations.js';
import { versionOf } from './register.js';
import { planningEdits, writeAtOnce } from './rich-writes.js';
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
  const rich = yield* readingRich(source.doc, name);
  if (rich) return writeAtOnce(source, name, yield* planningEdits(source.doc, name, rich, patch.edits));
  source.write({ kind: 'text', name, action: 'edit' }, (transaction) =>
    atOnce(writePatch({ source, transaction }, name, patch)),
  );
  yield;
};

export function* replaceText(source: Source, { name, ...input }: Replacement, edit = editText): Work {
  const quotation = cleanText(input.quote, name);
  const rich = yield* readingRich(source.doc, name);
  const found = yield* findingQuote({ text: rich?.text ?? contentOf(source.doc, name), rich }, quotation, name);
  const replacement = cleanText(input.replacement, name);
  if (rich) return yield* edit(source, name, { edits: [editOf(found, replacement)], moves: [] });
  const start = found.from;
  const { edits, moves } = yield* offThread(quotation.length + replacement.length, patchOf, quotation, replacement);
  yield* edit(source, name, {
    edits: edits.map((edit) => ({ ...edit, index: start + edit.index })),
    moves: moves.map((move) => ({ ...move, from: start + move.from, to: start + move.to })),
  });
}
