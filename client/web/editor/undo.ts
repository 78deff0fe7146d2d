import * as Y from 'yjs';
import { type Anchors, anchorsOf, indexOf } from './positions.js';

type Step = Y.UndoManager['undoStack'][number];

/** How many of the others' replacements are remembered. */
const MAX_REPLACED = 200;

/**
 * Undoes only what was typed here, and none of that where another has since replaced the words. Bringing back what was
 * typed over would set it beside the new wording, as in "lightsradar".
 */
class OwnUndo extends Y.UndoManager {
  readonly #root: Y.Text;
  /** Each with the step that was the last when it was replaced. */
  #replaced: { readonly passage: Anchors; readonly last: Step }[] = [];

  constructor(root: Y.Text) {
    // With no origins but the binding's own, nobody else's edit is a step.
    super(root, { trackedOrigins: new Set() });
    this.#root = root;
    root.observe(this.#note);
  }

  readonly #note = (event: Y.YTextEvent): void => {
    const last = this.undoStack.at(-1);
    if (event.transaction.local || !last) return;
    const { delta } = event;
    let index = 0;
    for (const [nth, { insert, retain = 0 }] of delta.entries()) {
      const length = typeof insert === 'string' ? insert.length : insert ? 1 : 0;
      if (length && (delta[nth - 1]?.delete || delta[nth + 1]?.delete)) {
        const passage = anchorsOf(this.#root, index, index + length);
        this.#replaced = [...this.#replaced.slice(1 - MAX_REPLACED), { passage, last }];
        this.stopCapturing();
      }
      index += length + retain;
    }
  };

  /** Where the characters that a step inserted or deleted are now, or were. */
  #rangesOf({ insertions, deletions }: Step): [number, number][] {
    return [...insertions.clients, ...deletions.clients].flatMap(([client, runs]) =>
      runs.flatMap(({ clock, len }) => {
        const from = indexOf(this.#root, { item: { client, clock } });
        const to = indexOf(this.#root, { item: { client, clock: clock + len - 1 }, assoc: -1 });
        return from === undefined || to === undefined
          ? []
          : [[Math.min(from, to), Math.max(from, to)] as [number, number]];
      }),
    );
  }

  /** Drops the steps that touch a replaced passage, and the earlier ones that touch those. */
  #dropOvertaken(): void {
    const dropped = new Set<Step>();
    const ranges = new Map(this.#replaced.length > 0 ? this.undoStack.map((step) => [step, this.#rangesOf(step)]) : []);
    for (const { passage, last } of this.#replaced.splice(0)) {
      let [from = 0, to = 0] = passage.map((anchor) => indexOf(this.#root, anchor));
      for (const step of this.undoStack.slice(0, this.undoStack.indexOf(last) + 1).reverse())
        for (const [start, end] of ranges.get(step) ?? []) {
          if (start > to || end < from) continue;
          dropped.add(step);
          [from, to] = [Math.min(from, start), Math.max(to, end)];
        }
    }
    this.undoStack = this.undoStack.filter((step) => !dropped.has(step));
  }

  override undo(): Step | null {
    this.#dropOvertaken();
    return super.undo();
  }

  override destroy(): void {
    this.#root.unobserve(this.#note);
    super.destroy();
  }
}

/** A text's undo steps outlast its editor, which goes when it is scrolled away. */
const managers = new WeakMap<Y.Text, Y.UndoManager>();

export function undoOf(root: Y.Text): Y.UndoManager {
  const manager = managers.get(root) ?? new OwnUndo(root);
  managers.set(root, manager);
  return manager;
}

/** Each manager looks at every transaction, so only those with something to undo are kept. */
export function releaseUndo(root: Y.Text): void {
  const manager = managers.get(root);
  if (!manager || manager.canUndo() || manager.canRedo()) return;
  manager.destroy();
  managers.delete(root);
}
