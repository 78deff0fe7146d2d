import { type EditorState, type Range, StateEffect, StateField } from '@codemirror/state';
import { Decoration, EditorView, WidgetType } from '@codemirror/view';
import { positionOf } from './proposals.js';

/** A passage of a text to highlight. */
export interface Mark {
  readonly from: number;
  readonly to: number;
  readonly class: string;
  readonly title?: string;
  /** The thread or suggestion that a click on it opens. */
  readonly thread?: string;
  /** Makes it a suggestion: the passage is struck, and these words follow it. */
  readonly proposed?: string;
  /** Who suggested it and why, to show behind it. */
  readonly byline?: { readonly author: string; readonly note: string } | undefined;
}

const attributesOf = ({ title, thread }: Mark) => ({
  ...(title && { title }),
  ...(thread && { 'data-thread': thread }),
});

/** What follows a suggestion's passage. The byline is drawn by CSS, so it is never part of the text that is copied. */
class ProposedWords extends WidgetType {
  /** With `wholeLines`, it stands at the end of a line, and its words go below that. */
  constructor(
    readonly mark: Mark,
    readonly wholeLines: boolean,
  ) {
    super();
  }

  override eq({ mark, wholeLines }: ProposedWords): boolean {
    const looks = (one: Mark): string => JSON.stringify([one.thread, one.class, one.proposed, one.byline]);
    return wholeLines === this.wholeLines && looks(mark) === looks(this.mark);
  }

  override get lineBreaks(): number {
    return (this.mark.proposed ?? '').split('\n').length - 1;
  }

  override ignoreEvent(): boolean {
    return false;
  }

  toDOM(): HTMLElement {
    const { proposed, byline, class: className } = this.mark;
    const all = document.createElement('span');
    for (const [name, value] of Object.entries(attributesOf(this.mark))) all.setAttribute(name, value);
    const textContent = this.wholeLines ? proposed?.slice(0, -1) : proposed;
    if (proposed && this.wholeLines) all.append('\n');
    if (proposed) all.append(Object.assign(document.createElement('ins'), { className, textContent }));
    if (!byline) return all;
    const tag = Object.assign(document.createElement('small'), { className, dir: 'auto' });
    Object.assign(tag.dataset, byline);
    all.append(tag);
    return all;
  }
}

function decorate(state: EditorState, mark: Mark): Range<Decoration>[] {
  const [from, end] = [positionOf(state, mark.from, 1), positionOf(state, mark.to, -1)];
  // Suggested lines must not share a line with the text that follows them, which would lose its number.
  const endsLine = mark.proposed === '' ? from < end : mark.proposed?.endsWith('\n') === true;
  const wholeLines = endsLine && end > 0 && [from, end].every((at) => at === 0 || state.sliceDoc(at - 1, at) === '\n');
  const to = wholeLines ? end - 1 : end;
  const tagName = mark.proposed === undefined ? 'span' : 'del';
  const passage = Decoration.mark({ tagName, class: mark.class, attributes: attributesOf(mark) });
  const words = Decoration.widget({
    widget: new ProposedWords(mark, wholeLines),
    side: from < to && !wholeLines ? -1 : 1,
  });
  return [...(from < to ? [passage.range(from, to)] : []), ...(mark.proposed || mark.byline ? [words.range(to)] : [])];
}

/** Replaces the marks of a kind. Until then, they follow the edits. */
function markField(clearsOnSelection: boolean) {
  const set = StateEffect.define<readonly Mark[]>();
  const field = StateField.define({
    create: () => Decoration.none,
    update(old, transaction) {
      const { effects, changes, startState } = transaction;
      const fresh = effects.find((effect) => effect.is(set));
      if (fresh)
        return Decoration.set(
          fresh.value.flatMap((mark) => decorate(startState, mark)),
          true,
        );
      return clearsOnSelection && transaction.isUserEvent('select') ? Decoration.none : old.map(changes);
    },
    provide: (field) => EditorView.decorations.from(field),
  });
  return { set, field };
}

export const marks = markField(false);
/** The passage that a link led to. It stays until the person moves the cursor. */
export const revealed = markField(true);
