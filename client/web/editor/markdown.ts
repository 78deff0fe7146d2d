import { defineLanguageFacet, HighlightStyle, Language, syntaxHighlighting, syntaxTree } from '@codemirror/language';
import { EditorSelection, type Extension, type Range } from '@codemirror/state';
import { type Command, Decoration, EditorView, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { GFM, parser } from '@lezer/markdown';

const highlight = HighlightStyle.define([
  { tag: [tags.heading, tags.strong], class: 'md-strong' },
  { tag: tags.emphasis, class: 'md-emphasis' },
  { tag: tags.strikethrough, class: 'md-struck' },
  { tag: tags.monospace, class: 'md-code' },
  { tag: tags.link, class: 'md-link' },
  { tag: [tags.processingInstruction, tags.url, tags.contentSeparator, tags.labelName], class: 'md-mark' },
]);

const LINE_CLASSES: Partial<Record<string, string>> = {
  FencedCode: 'md-block',
  CodeBlock: 'md-block',
  Table: 'md-block',
  Blockquote: 'md-quote',
  ATXHeading1: 'md-heading',
  ATXHeading2: 'md-heading',
  ATXHeading3: 'md-heading',
};

const blocks = EditorView.decorations.of(({ state, viewport }) => {
  const lines: Range<Decoration>[] = [];
  syntaxTree(state).iterate({
    ...viewport,
    enter({ name, from, to }) {
      const style = LINE_CLASSES[name];
      if (!style) return name === 'Document' || name.includes('List');
      const last = state.doc.lineAt(Math.min(to, viewport.to)).number;
      for (let line = state.doc.lineAt(Math.max(from, viewport.from)).number; line <= last; line++)
        lines.push(Decoration.line({ class: style }).range(state.doc.line(line).from));
      return false;
    },
  });
  return Decoration.set(lines, true);
});

/** Puts a mark on both sides of the selection, or takes it away if it is there. */
const toggle =
  (mark: string): Command =>
  ({ state, dispatch }) => {
    if (state.readOnly) return false;
    const { from, to } = state.selection.main;
    const { length } = mark;
    const marked =
      from >= length && state.sliceDoc(from - length, from) === mark && state.sliceDoc(to, to + length) === mark;
    const shift = marked ? -length : length;
    const changes = marked
      ? [
          { from: from - length, to: from },
          { from: to, to: to + length },
        ]
      : [
          { from, insert: mark },
          { from: to, insert: mark },
        ];
    dispatch({ changes, selection: EditorSelection.range(from + shift, to + shift) });
    return true;
  };

/** Enter in a list starts the next item, and in an empty item ends the list. */
const continueList: Command = ({ state, dispatch }) => {
  const { head, empty } = state.selection.main;
  const line = state.doc.lineAt(head);
  const [prefix] = /^\s*(?:[-*+>]|\d+[.)]) /.exec(line.text) ?? [];
  if (state.readOnly || !empty || !prefix || head < line.from + prefix.length) return false;
  if (line.text === prefix) dispatch({ changes: { from: line.from, to: line.to } });
  else
    dispatch({
      ...state.replaceSelection(`\n${prefix.replace(/\d+/, (number) => `${Number(number) + 1}`)}`),
      scrollIntoView: true,
    });
  return true;
};

/** The parser alone: CodeMirror's Markdown package would bring those of HTML, CSS and JavaScript along. */
export const markdown: Extension = [
  new Language(defineLanguageFacet(), parser.configure(GFM)),
  syntaxHighlighting(highlight),
  blocks,
  keymap.of([
    { key: 'Mod-b', run: toggle('**') },
    { key: 'Mod-i', run: toggle('_') },
    { key: 'Enter', run: continueList },
  ]),
];
