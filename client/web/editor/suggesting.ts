import {
  type ChangeSpec,
  type EditorState,
  type Extension,
  Transaction,
  type TransactionSpec,
} from '@codemirror/state';
import { Decoration, EditorView, keymap, ViewPlugin } from '@codemirror/view';
import { ySyncAnnotation } from 'y-codemirror.next';
import type * as Y from 'yjs';
import { attempt } from '../ui/notices.js';
import {
  asProposals,
  changesBetween,
  laidOut,
  type Proposal,
  positionOf,
  proposals,
  setProposals,
} from './proposals.js';
import type { Proposer } from './proposer.js';

type Delta = Y.YTextEvent['delta'];

/** A change to the shared text, as changes to the editor that leave the proposed words alone. */
function changesOf(state: EditorState, delta: Delta, next: readonly Proposal[]): ChangeSpec[] {
  const shown = state.field(proposals);
  const changes: ChangeSpec[] = [];
  let [index, fresh] = [0, 0];
  for (const { insert, retain = 0, delete: deleted = 0 } of delta) {
    if (typeof insert === 'string') {
      const here = shown.find(({ to }) => to === index);
      const goesFirst = next.some(({ id, to }) => id === here?.id && to > fresh);
      changes.push({ from: positionOf(state, index, goesFirst ? -1 : 1), insert });
      fresh += insert.length;
    }
    const end = index + deleted;
    for (const to of deleted ? [...shown.map(({ to }) => to).filter((to) => to > index && to < end), end] : []) {
      changes.push({ from: positionOf(state, index, 1), to: positionOf(state, to, -1) });
      index = to;
    }
    index += retain;
    fresh += retain;
  }
  return changes;
}

/** Brings an editor up to date with a change to the text, and with the proposals as they are after it. */
function following(state: EditorState, delta: Delta, next: readonly Proposal[]) {
  const first = state.changes(changesOf(state, delta, next));
  const places = laidOut(state.field(proposals));
  const carried = places.map(({ proposal, middle }) => {
    const to = first.mapPos(middle, 1) - (middle - proposal.to);
    return { ...proposal, from: to, to };
  });
  const { state: between } = state.update({ changes: first });
  const second = between.changes(changesBetween(carried, next));
  const changes = first.compose(second);
  // A cursor in proposed words goes with them, to wherever their passage moves, and into the text if they are accepted.
  const { head, empty } = state.selection.main;
  const held = places.find(({ middle, end }) => empty && middle < head && head <= end);
  const accepted = ({ start, proposal: { proposed } }: (typeof places)[number]): number | undefined => {
    const at = changes.mapPos(start, -1);
    return second.apply(between.doc).sliceString(at, at + proposed.length) === proposed ? at : undefined;
  };
  const words =
    held && (laidOut(next).find(({ proposal }) => proposal.id === held.proposal.id)?.middle ?? accepted(held));
  const anchor = held && words !== undefined ? words + head - held.middle : undefined;
  const selection = anchor === undefined || anchor === changes.mapPos(head) ? undefined : { anchor };
  return { changes, effects: setProposals.of(next), ...(selection && { selection }) };
}

/** Binds an editor to a text so that it never changes the text: whatever is typed or deleted becomes a suggestion. */
export class Suggesting {
  readonly #proposer: Proposer;
  /** A composition that happens to spell its passage is no suggestion, but must stay in the editor until it ends. */
  #idle: Proposal[] = [];

  constructor(proposer: Proposer) {
    this.#proposer = proposer;
  }

  /** `look` is the class of the member's colour, and `member` what people call it. */
  extension(look: string, member: string): Extension {
    const { root } = this.#proposer;
    const mark = (tagName: string) =>
      Decoration.mark({ tagName, class: `suggested ${look}`, attributes: { title: `Suggested by ${member}` } });
    const [struck, inserted] = [mark('del'), mark('ins')];
    const struckIn = (state: EditorState) =>
      laidOut(state.field(proposals)).flatMap(({ start, middle }) =>
        start < middle ? struck.range(start, middle) : [],
      );
    const insertedIn = (state: EditorState) =>
      laidOut(state.field(proposals)).flatMap(({ middle, end }) => (middle < end ? inserted.range(middle, end) : []));
    return [
      ViewPlugin.define((view) => {
        const observer = ({ delta }: Y.YTextEvent): void => this.refresh(view, delta);
        root.observe(observer);
        return { destroy: () => root.unobserve(observer) };
      }),
      EditorView.decorations.compute([proposals], (state) =>
        Decoration.set([...struckIn(state), ...insertedIn(state)], true),
      ),
      EditorView.atomicRanges.of(({ state }) => Decoration.set(struckIn(state))),
      keymap.of([
        { key: 'Mod-z', run: (view) => this.#travel(view, 'undo'), shift: (view) => this.#travel(view, 'redo') },
        { key: 'Mod-y', run: (view) => this.#travel(view, 'redo') },
      ]),
      EditorView.domEventHandlers({
        beforeinput: ({ inputType }, view) =>
          inputType.startsWith('history') && this.#travel(view, inputType === 'historyUndo' ? 'undo' : 'redo'),
        // A composition cannot be moved once it has begun, so the cursor first goes to where its words will stand.
        compositionstart(_event, view) {
          const { empty, head } = view.state.selection.main;
          const place = laidOut(view.state.field(proposals)).find(
            ({ start, middle }) => start <= head && head < middle,
          );
          if (!empty) view.dispatch(view.state.replaceSelection(''));
          else if (place) view.dispatch({ selection: { anchor: place.middle } });
        },
      }),
    ];
  }

  /** Shows the suggestions as they are stored now. `delta` is how the text has changed. */
  refresh(view: EditorView, delta: Delta = []): void {
    if (delta.length > 0 || !view.composing) this.#idle = [];
    const next = this.#wanted();
    if (delta.length === 0 && JSON.stringify(next) === JSON.stringify(view.state.field(proposals))) return;
    // The annotation's value only serves the binding for editing, which is not in use.
    view.dispatch({ ...following(view.state, delta, next), annotations: ySyncAnnotation.of(null as never) });
  }

  /** Stores a person's edit as suggestions, and gives the transaction that shows them in its place. */
  translate(transaction: Transaction): Transaction {
    if (!transaction.docChanged || transaction.annotation(ySyncAnnotation) !== undefined) return transaction;
    const { startState } = transaction;
    const composing = transaction.isUserEvent('input.type.compose');
    const { revisions, anchor, head } = asProposals(transaction, composing);
    this.#idle = revisions.flatMap(({ made, idle }) => (idle && composing && made.proposed ? made : []));
    void attempt(() => this.#proposer.revise(revisions));
    const spec = following(startState, [], this.#wanted());
    const within = (position: number): number => Math.min(position, spec.changes.newLength);
    const shown: TransactionSpec = {
      ...spec,
      selection: { anchor: within(anchor), head: within(head) },
      userEvent: transaction.annotation(Transaction.userEvent) ?? 'input',
      scrollIntoView: transaction.scrollIntoView,
    };
    return startState.update(shown);
  }

  #wanted(): Proposal[] {
    return [...this.#proposer.own(), ...this.#idle].sort((a, b) => a.to - b.to);
  }

  #travel(view: EditorView, way: 'undo' | 'redo'): true {
    void attempt(() => {
      const index = this.#proposer.travel(way);
      this.refresh(view);
      if (index !== undefined)
        view.dispatch({ selection: { anchor: positionOf(view.state, index, 1) }, scrollIntoView: true });
    });
    return true;
  }
}
