import { markdownKeymap, markdownLanguage } from '@codemirror/lang-markdown';
import { HighlightStyle, syntaxHighlighting, syntaxTree } from '@codemirror/language';
import type { EditorState, Extension, Range, TransactionSpec } from '@codemirror/state';
import { Decoration, EditorView, type KeyBinding, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const highlight = HighlightStyle.define([
  { tag: [tags.heading, tags.strong], fontWeight: '650' },
  { tag: tags.emphasis, fontStyle: 'italic' },
  { tag: tags.strikethrough, textDecoration: 'line-through' },
  { tag: tags.monospace, class: 'md-code' },
  { tag: tags.link, color: 'var(--accent)' },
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

const ownDirection = Decoration.line({ attributes: { dir: 'auto' } });

const blocks = EditorView.decorations.of(({ state, viewport }) => {
  const lines: Range<Decoration>[] = [];
  for (let at = viewport.from; at <= viewport.to; at = state.doc.lineAt(at).to + 1)
    lines.push(ownDirection.range(state.doc.lineAt(at).from));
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

/** The emphasis of a kind that holds a range. */
function emphasisAt(state: EditorState, kind: string, from: number, to: number) {
  let found: { from: number; to: number } | undefined;
  syntaxTree(state).iterate({
    from,
    to,
    enter(node) {
      const holds = from === to ? node.from < from && to < node.to : node.from <= from && to <= node.to;
      if (node.name === kind && holds) found = { from: node.from, to: node.to };
    },
  });
  return found;
}

/** Emphasises the selection, or stops that. At the end of what is being typed with emphasis, it steps out. */
function toggled(state: EditorState, mark: string, kind: string): TransactionSpec {
  const { main } = state.selection;
  const { length } = mark;
  // A mark beside a space is no emphasis in Markdown.
  const words = state.sliceDoc(main.from, main.to);
  const from = main.to - words.trimStart().length;
  const to = from + words.trim().length;
  const before = state.sliceDoc(state.doc.lineAt(from).from, from);
  if (from === to && state.sliceDoc(to, to + length) === mark && before.split(mark).length % 2 === 0) {
    if (before.endsWith(mark)) return { changes: { from: from - length, to: to + length } };
    const spaces = before.slice(before.trimEnd().length);
    const changes = [
      { from: from - spaces.length, to },
      { from: to + length, insert: spaces },
    ];
    return { changes, selection: { anchor: to + length } };
  }
  const node = emphasisAt(state, kind, from, to);
  if (node) return { changes: [node.from, node.to - length].map((start) => ({ from: start, to: start + length })) };
  const changes = [from, to].map((start) => ({ from: start, insert: mark }));
  return { changes, selection: { anchor: from + length, head: to + length } };
}

const emphasis = (key: string, mark: string, kind: string): KeyBinding => ({
  key,
  run({ state, dispatch }) {
    if (!state.readOnly) dispatch(toggled(state, mark, kind), { userEvent: 'input' });
    return true;
  },
});

/** The target of the link at a position. An image inside a link stands for that link. */
function targetAt(state: EditorState, position: number): string | undefined {
  let target: string | undefined;
  for (let at = syntaxTree(state).resolveStack(position, 1); ; at = at.next) {
    const url =
      at.node.name === 'URL' ? at.node : /^(Link|Image)$/.test(at.node.name) && at.node.getChildren('URL').at(-1);
    if (url) target = state.sliceDoc(url.from, url.to).replace(/^<(.*)>$/, '$1');
    if (!at.next) return target;
  }
}

/** A click with Ctrl or ⌘ follows a link, and so does Alt+Enter. In a text that is only read, any click does. */
export function links(follow: (target: string) => unknown): Extension {
  const followAt = ({ state }: EditorView, position: number | null): boolean => {
    const target = position === null ? undefined : targetAt(state, position);
    if (target) follow(target);
    return !!target;
  };
  return [
    keymap.of([{ key: 'Alt-Enter', run: (view) => followAt(view, view.state.selection.main.head) }]),
    EditorView.domEventHandlers({
      click({ target, ctrlKey, metaKey }, view) {
        // A line itself is the target of a click beside its words.
        if (!(target instanceof Element) || !target.matches('.cm-line span:not([data-thread] *)')) return false;
        const asked = ctrlKey || metaKey || (view.state.readOnly && getSelection()?.isCollapsed === true);
        return asked && followAt(view, view.posAtDOM(target));
      },
    }),
  ];
}

/** The language alone: `markdown()` would bring those of HTML, CSS and JavaScript along. */
export const markdown: Extension = [
  markdownLanguage,
  syntaxHighlighting(highlight),
  blocks,
  EditorView.perLineTextDirection.of(true),
  keymap.of([emphasis('Mod-b', '**', 'StrongEmphasis'), emphasis('Mod-i', '_', 'Emphasis'), ...markdownKeymap]),
];
