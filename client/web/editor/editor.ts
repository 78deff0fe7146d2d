import { standardKeymap } from '@codemirror/commands';
import { Compartment, EditorSelection, EditorState, type Extension, Transaction } from '@codemirror/state';
import {
  EditorView,
  keymap,
  lineNumbers,
  placeholder,
  showTooltip,
  type TooltipView,
  ViewPlugin,
} from '@codemirror/view';
import { yCollab, yUndoManagerKeymap } from 'y-codemirror.next';
import type * as Y from 'yjs';
import type { Replica, Suggestions } from '../../index.js';
import { hueOf } from '../ui/people.js';
import { cursors } from './cursors.js';
import { links, markdown } from './markdown.js';
import { type Mark, marks, revealed } from './marks.js';
import { type Anchors, anchorsOf, indexOf } from './positions.js';
import { indexAt, positionOf, proposals } from './proposals.js';
import { Proposer } from './proposer.js';
import { Steady } from './steady.js';
import { Suggesting } from './suggesting.js';
import { releaseUndo, undoOf } from './undo.js';

interface EditorOptions {
  readonly me: Replica;
  readonly root: Y.Text;
  /** What typing does. To suggest, the text needs `suggestions`. */
  readonly mode: 'edit' | 'suggest' | 'read';
  readonly format: 'prose' | 'code';
  readonly suggestions: Suggestions | undefined;
  /** Where to put the cursor, and take the focus. */
  readonly selection: Anchors | undefined;
  readonly comment: ((from: number, to: number) => void) | undefined;
  choose(thread: string | undefined): void;
  /** The person has asked for the target of a link. */
  follow(target: string): unknown;
  /** The person has changed the text or their suggestions. */
  edited(): void;
}

interface Shown {
  readonly label: string;
  readonly hint: string;
  readonly language: Extension | undefined;
  readonly marks: readonly Mark[];
}

type Passage = Pick<Mark, 'from' | 'to'>;

const NONCE = document.querySelector<HTMLMetaElement>('meta[name="style-nonce"]')?.content ?? '';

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

function commenting(comment: (from: number, to: number) => void): Extension {
  const run = ({ state, dispatch }: EditorView): boolean => {
    const { from, to, empty, head } = state.selection.main;
    const passage = empty ? state.wordAt(head) : { from, to };
    if (!passage) return true;
    const [start, end] = [indexAt(state, passage.from), indexAt(state, passage.to)];
    dispatch({ selection: { anchor: passage.to } });
    if (start < end) comment(start, end);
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
    showTooltip.compute(['selection', 'doc'], (state) => {
      const { anchor, head } = state.selection.main;
      return indexAt(state, anchor) === indexAt(state, head) ? null : { pos: head, above: head < anchor, create };
    }),
  ];
}

/** Whether a transaction can move the lines, and is none of the person's doing. */
const isForeign = (transaction: Transaction): boolean =>
  !transaction.annotation(Transaction.userEvent) &&
  !transaction.scrollIntoView &&
  (transaction.docChanged || transaction.effects.some((effect) => effect.is(marks.set)));

/** CodeMirror, bound to one Y.Text. Its methods take indexes of that text. */
export class Editor {
  readonly #view: EditorView;
  readonly #root: Y.Text;
  readonly #suggesting: Suggesting | undefined;
  readonly #steady: Steady;
  readonly #labels = new Compartment();
  readonly #language = new Compartment();
  #shown: { labels: string; marks: string; language?: Extension | undefined } = { labels: '', marks: '' };

  constructor(
    parent: HTMLElement,
    { me, root, mode, format, suggestions, selection, comment, choose, follow, edited }: EditorOptions,
  ) {
    const { name } = me.member;
    const suggesting =
      mode === 'suggest' && suggestions ? new Suggesting(new Proposer(root, suggestions, name)) : undefined;
    const editable = mode === 'edit' || suggesting !== undefined;
    const prose = { spellcheck: 'true', autocapitalize: 'sentences' };
    this.#root = root;
    this.#suggesting = suggesting;
    this.#view = new EditorView({
      parent,
      doc: flatten(root.toDelta()),
      dispatchTransactions: (given, view) => {
        const update = (): void => view.update(suggesting ? given.map((one) => suggesting.translate(one)) : given);
        if (given.every(isForeign)) this.#steady.through(update);
        else update();
        if (given.some((one) => one.docChanged && !isForeign(one))) edited();
      },
      extensions: [
        EditorView.cspNonce.of(NONCE),
        EditorView.lineWrapping,
        EditorState.readOnly.of(!editable),
        EditorView.editable.of(editable),
        sameIndexes(root),
        proposals,
        suggesting?.extension(hueOf(me, name), me.displayNameOf(name)) ?? [
          yCollab(root, null, { undoManager: undoOf(root) }),
          editable ? keymap.of(yUndoManagerKeymap) : [],
        ],
        cursors(me, root),
        format === 'prose' ? [markdown, links(follow), EditorView.contentAttributes.of(prose)] : lineNumbers(),
        marks.field,
        revealed.field,
        this.#labels.of([]),
        this.#language.of([]),
        editable && comment ? commenting(comment) : [],
        keymap.of(standardKeymap),
        EditorView.domEventHandlers({
          click({ target }, { state }) {
            const marked = target instanceof Element ? target.closest<HTMLElement>('[data-thread]') : null;
            if (state.selection.main.empty) choose(marked?.dataset.thread);
          },
        }),
      ],
    });
    this.#steady = new Steady(this.#view, parent.closest('main') ?? parent);
    suggesting?.refresh(this.#view);
    if (!selection) return;
    const [anchor = 0, head = 0] = selection.map((one) => positionOf(this.#view.state, indexOf(root, one) ?? 0, 1));
    this.#view.dispatch({ selection: { anchor, head } });
    this.#view.focus();
  }

  show({ label, hint, language, marks: all }: Shown): void {
    this.#suggesting?.refresh(this.#view);
    const typed = new Set(this.#view.state.field(proposals).flatMap(({ id }) => id ?? []));
    const highlights = all.filter(({ thread = '' }) => !typed.has(thread));
    const [last, next] = [this.#shown, { labels: `${label}\n${hint}`, marks: JSON.stringify(highlights), language }];
    const attributes = EditorView.contentAttributes.of({ 'aria-label': label });
    const effects = [
      ...(next.labels === last.labels ? [] : [this.#labels.reconfigure([attributes, placeholder(hint)])]),
      ...(next.marks === last.marks ? [] : [marks.set.of(highlights)]),
      ...(language === last.language ? [] : [this.#language.reconfigure(language ?? [])]),
    ];
    this.#shown = next;
    if (effects.length > 0) this.#view.dispatch({ effects });
  }

  focusEnd(): void {
    this.#view.dispatch({ selection: { anchor: this.#view.state.doc.length } });
    this.#view.focus();
  }

  scrollTo({ from }: Passage): void {
    const start = positionOf(this.#view.state, Math.min(from, this.#root.length), -1);
    this.#view.dispatch({ effects: EditorView.scrollIntoView(EditorSelection.cursor(start), { y: 'center' }) });
  }

  /** Scrolls to a passage and highlights it. The text may have become shorter than a link says. */
  reveal({ from, to }: Passage): void {
    const [start = 0, end = 0] = [from, to].map((index) => Math.min(index, this.#root.length));
    this.#view.dispatch({ effects: revealed.set.of([{ from: start, to: end, class: 'revealed' }]) });
    this.scrollTo({ from, to });
  }

  /** Gives the selection, if the editor had the focus. */
  destroy(): Anchors | undefined {
    const { state, root, contentDOM } = this.#view;
    const [from, to] = [indexAt(state, state.selection.main.from), indexAt(state, state.selection.main.to)];
    const [start, end] = anchorsOf(this.#root, from, to);
    const focused = root.activeElement === contentDOM;
    this.#steady.destroy();
    this.#view.destroy();
    releaseUndo(this.#root);
    return focused ? [from === to ? end : start, end] : undefined;
  }
}
