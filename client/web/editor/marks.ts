import { StateEffect, StateField } from '@codemirror/state';
import { Decoration, EditorView } from '@codemirror/view';

/** A stretch of a draft to highlight. */
export interface Mark {
  readonly from: number;
  readonly to: number;
  readonly class: string;
  readonly title?: string;
  /** The thread or suggestion that a click on it opens. */
  readonly thread?: string;
}

export const setMarks = StateEffect.define<readonly Mark[]>();

const decorate = ({ from, to, title, thread, ...mark }: Mark) =>
  Decoration.mark({
    class: mark.class,
    attributes: { ...(title && { title }), ...(thread && { 'data-thread': thread }) },
  }).range(from, to);

export const marks = StateField.define({
  create: () => Decoration.none,
  update(old, { effects, changes }) {
    const fresh = effects.find((effect) => effect.is(setMarks));
    return fresh ? Decoration.set(fresh.value.map(decorate), true) : old.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
