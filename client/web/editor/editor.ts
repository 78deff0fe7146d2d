import { insertNewline, standardKeymap } from '@codemirror/commands';
import { Compartment, EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, placeholder, showTooltip, type TooltipView, ViewPlugin } from '@codemirror/view';
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next';
import * as Y from 'yjs';
import type { Replica } from '../../index.js';
import { cursors } from './cursors.js';
import { markdown } from './markdown.js';
import { type Mark, marks, setMarks } from './marks.js';
import { type Anchors, anchorsOf, indexOf } from './positions.js';

/** A selection that outlives its Y.Doc. */
export type Place = Anchors;

interface EditorOptions {
  readonly me: Replica;
  readonly root: Y.Text;
  readonly editable: boolean;
  /** Where to put the cursor, and take the focus. */
  readonly place: Place | undefined;
  readonly comment: ((passage: Anchors) => void) | undefined;
  choose(thread: string | undefined): void;
}

const NONCE = document.querySelector<HTMLMetaElement>('meta[name="style-nonce"]')?.content ?? '';
/** A draft's undo steps outlast its editor, which goes when it is scrolled away. */
const undoManagers = new WeakMap<Y.Text, Y.UndoManager>();

/** An embed from a rich-text client counts as one character in Yjs, so it must be one here too. */
function flatten(delta: readonly { insert?: unknown }[]): string {
  for (const step of delta) if ('insert' in step && typeof step.insert !== 'string') step.insert = '\uFFFC';
  return delta.map(({ insert }) => insert ?? '').join('');
}

/** Keeps indexes in the editor equal to those in Yjs. It must come before the binding, which reads the same delta. */
const sameIndexes = (root: Y.Text): Extension => [
  // By default a carriage return would be dropped.
  EditorState.lineSeparator.of('\n'),
  EditorView.clipboardInputFilter.of((text) => text.replace(/\r\n?/g, '\n').toWellFormed()),
  ViewPlugin.define(() => {
    const observer = (event: Y.YTextEvent): unknown => event.transaction.local || flatten(event.delta);
    root.observe(observer);
    return { destroy: () => root.unobserve(observer) };
  }),
];

function commenting(root: Y.Text, comment: (passage: Anchors) => void): Extension {
  const run = ({ state, dispatch }: EditorView): boolean => {
    const { from, to, empty, head } = state.selection.main;
    const passage = empty ? state.wordAt(head) : { from, to };
    if (!passage) return true;
    dispatch({ selection: { anchor: passage.to } });
    comment(anchorsOf(root, passage.from, passage.to));
    return true;
  };
  const create = (view: EditorView): TooltipView => {
    const dom = Object.assign(document.createElement('button'), {
      type: 'button',
      className: 'comment-button',
      textContent: 'Comment',
    });
    dom.title = 'Comment (Ctrl+Alt+M or ⌘⌥M)';
    dom.onmousedown = (event) => event.preventDefault();
    dom.onclick = () => run(view);
    return { dom, offset: { x: 0, y: 6 } };
  };
  return [
    keymap.of([{ key: 'Mod-Alt-m', run }]),
    showTooltip.compute(['selection', 'doc'], ({ selection: { main } }) =>
      main.empty ? null : { pos: main.head, above: main.head < main.anchor, create },
    ),
  ];
}

/** CodeMirror, bound to one Y.Text. */
export class Editor {
  readonly #view: EditorView;
  readonly #root: Y.Text;
  readonly #labels = new Compartment();
  #shown = { labels: '', marks: '' };

  constructor(parent: HTMLElement, { me, root, editable, place, comment, choose }: EditorOptions) {
    this.#root = root;
    // With no origins but the binding's own, undo touches only what was typed here.
    const undoManager = undoManagers.get(root) ?? new Y.UndoManager(root, { trackedOrigins: new Set() });
    undoManagers.set(root, undoManager);
    const [anchor, head] = place?.map((position) => indexOf(root, position)) ?? [];
    this.#view = new EditorView({
      parent,
      doc: flatten(root.toDelta()),
      selection: { anchor: anchor ?? head ?? 0, head: head ?? anchor ?? 0 },
      extensions: [
        EditorView.cspNonce.of(NONCE),
        EditorView.lineWrapping,
        EditorState.readOnly.of(!editable),
        EditorView.editable.of(editable),
        sameIndexes(root),
        yCollab(root, null, { undoManager }),
        cursors(me, root),
        markdown,
        marks,
        this.#labels.of([]),
        editable && comment ? commenting(root, comment) : [],
        keymap.of([
          ...yUndoManagerKeymap,
          { key: 'Enter', run: insertNewline, shift: insertNewline },
          ...standardKeymap,
        ]),
        EditorView.domEventHandlers({
          click({ target }, { state }) {
            const marked = target instanceof Element ? target.closest<HTMLElement>('[data-thread]') : null;
            if (state.selection.main.empty) choose(marked?.dataset.thread);
          },
        }),
      ],
    });
    if (place) this.#view.focus();
  }

  show(label: string, hint: string, highlights: readonly Mark[]): void {
    const next = { labels: `${label}\n${hint}`, marks: JSON.stringify(highlights) };
    const attributes = EditorView.contentAttributes.of({
      'aria-label': label,
      spellcheck: 'true',
      autocapitalize: 'sentences',
    });
    const effects = [
      ...(next.labels === this.#shown.labels ? [] : [this.#labels.reconfigure([attributes, placeholder(hint)])]),
      ...(next.marks === this.#shown.marks ? [] : [setMarks.of(highlights)]),
    ];
    this.#shown = next;
    if (effects.length > 0) this.#view.dispatch({ effects });
  }

  /** Gives the selection, if the editor had the focus. */
  destroy(): Place | undefined {
    const root = this.#root;
    const { from, to } = this.#view.state.selection.main;
    const [start, end] = anchorsOf(root, from, to);
    const focused = this.#view.root.activeElement === this.#view.contentDOM;
    this.#view.destroy();
    // Each manager looks at every transaction, so only those with something to undo are kept.
    const undoManager = undoManagers.get(root);
    if (undoManager && !undoManager.canUndo() && !undoManager.canRedo()) {
      undoManager.destroy();
      undoManagers.delete(root);
    }
    return focused ? [from === to ? end : start, end] : undefined;
  }
}
