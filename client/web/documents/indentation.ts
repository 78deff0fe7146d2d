import { indentWithTab } from '@codemirror/commands';
import { indentOnInput, indentUnit } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { keymap } from '@codemirror/view';

const SAMPLE_CHARACTERS = 20_000;

/** The step by which a file is most often indented. Spaces for its tabs would break a Makefile, or Python. */
function unitOf(name: string, text: string): string {
  const steps = new Map<string, number>([[/makefile$|\.(go|mk)$/i.test(name) ? '\t' : '  ', 0]]);
  let last = '';
  for (const [indent] of text.slice(0, SAMPLE_CHARACTERS).matchAll(/^[ \t]*(?=\S)/gm)) {
    const step = indent.startsWith(last) ? indent.slice(last.length) : '';
    if (/^(\t| {2,8})$/.test(step)) steps.set(step, (steps.get(step) ?? 0) + 1);
    last = indent;
  }
  return [...steps].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

/** Indents new lines as the file's own are. Escape and then Tab leaves the editor. */
export const indentationOf = (name: string, text: string): Extension => [
  indentUnit.of(unitOf(name, text)),
  indentOnInput(),
  keymap.of([indentWithTab]),
];
