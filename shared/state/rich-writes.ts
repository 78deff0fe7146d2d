import type * as Y from 'yjs';
import { z } from 'zod';
import { CoslateError, quote } from '../base/errors.js';
import { atOnce, type Work } from '../base/slices.js';
import { planAppend, planEdits } from '../rich/edits.js';
import type { RichText } from '../rich/fragments.js';
import type { RichEdit } from '../rich/quotations.js';
import { Vocabulary } from '../rich/vocabulary.js';
import type { Step } from '../rich/writing.js';
import type { Writer } from '../yjs/cursor.js';
import { declaredIn, SCHEMAS } from './content.js';
import type { Source } from './source.js';

// The writes to a text that is rich. Each is planned whole before any of it is written, so a refusal changes nothing.

const names = z.array(z.string());
const declaredSchema = z.object({ nodes: names, marks: names, inline: names.optional() });

export function vocabularyOf(doc: Y.Doc, name: string, rich: RichText): Work<Vocabulary> {
  const stored = declaredIn(doc, name);
  const declared = declaredSchema.safeParse(stored).data;
  if (stored === undefined || declared?.nodes.includes('paragraph')) return Vocabulary.of(rich, name, declared);
  throw new CoslateError(
    'invalid_input',
    `The schema of ${quote(name)} in the map "${SCHEMAS}" must have "nodes", with "paragraph" among them, and "marks", as lists of names. Declare it again.`,
  );
}

export function* planningEdits(doc: Y.Doc, name: string, rich: RichText, edits: readonly RichEdit[]): Work<Step[]> {
  return edits.length === 0 ? [] : yield* planEdits(rich, edits, yield* vocabularyOf(doc, name, rich));
}

export function* planningAppend(doc: Y.Doc, name: string, rich: RichText, markdown: string): Work<Step[]> {
  return yield* planAppend(rich, markdown, yield* vocabularyOf(doc, name, rich));
}

/** Throws unless the fragment could take each of these edits by itself. */
export function* assertTakes(doc: Y.Doc, name: string, rich: RichText, edits: readonly RichEdit[]): Work {
  const vocabulary = yield* vocabularyOf(doc, name, rich);
  for (const edit of edits) yield* planEdits(rich, [edit], vocabulary);
}

export function* writeSteps(writer: Writer, steps: readonly Step[]): Work {
  for (const step of steps) {
    step(writer.transaction);
    yield;
  }
}

/** In one transaction. `appended` is the Markdown, if the steps append that. */
export function writeAtOnce(source: Source, name: string, steps: readonly Step[], appended?: string): void {
  const write =
    appended === undefined ? ({ action: 'edit' } as const) : ({ action: 'append', content: appended } as const);
  if (steps.length > 0)
    source.write({ kind: 'text', name, ...write }, (transaction) => atOnce(writeSteps({ transaction }, steps)));
}
