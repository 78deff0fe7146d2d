import type { EditorView } from '@codemirror/view';

/**
 * Keeps the line with the cursor at its place on the screen, whatever grows, shrinks or moves above it. A browser only
 * holds the top of the screen still.
 */
export class Steady {
  readonly #view: EditorView;
  readonly #scroller: HTMLElement;
  readonly #left = new AbortController();
  readonly #resized = new ResizeObserver(() => this.#follow());
  readonly #changed = new MutationObserver(() => this.#follow());
  /** How far down the page the editor starts, while its cursor is on screen. */
  #top: number | undefined;

  constructor(view: EditorView, scroller: HTMLElement) {
    this.#view = view;
    this.#scroller = scroller;
    const { signal } = this.#left;
    view.contentDOM.addEventListener('focus', () => this.#watch(), { signal });
    view.contentDOM.addEventListener('blur', () => this.#rest(), { signal });
    scroller.addEventListener('scroll', () => this.#focused && this.#follow(), { signal, passive: true });
  }

  /** Makes a change to the editor that is not the person's own. */
  through(change: () => void): void {
    const before = this.#focused ? this.#cursor() : undefined;
    change();
    const after = before === undefined ? undefined : this.#line();
    if (before !== undefined && after !== undefined && Math.abs(after - before) >= 1)
      this.#scroller.scrollTop += after - before;
  }

  destroy(): void {
    this.#left.abort();
    this.#rest();
  }

  get #focused(): boolean {
    return document.activeElement === this.#view.contentDOM;
  }

  #line(): number | undefined {
    return this.#view.coordsAtPos(this.#view.state.selection.main.head)?.top;
  }

  /** Where the cursor is, if that is on screen. */
  #cursor(): number | undefined {
    const [line, { top, bottom }] = [this.#line(), this.#scroller.getBoundingClientRect()];
    return line !== undefined && line >= top && line < bottom ? line : undefined;
  }

  #watch(): void {
    for (const child of this.#scroller.children) this.#resized.observe(child);
    this.#changed.observe(this.#scroller, { childList: true, subtree: true });
  }

  #rest(): void {
    this.#resized.disconnect();
    this.#changed.disconnect();
    this.#hold(undefined);
  }

  #follow(): void {
    const top = this.#view.dom.getBoundingClientRect().top + this.#scroller.scrollTop;
    const shift = Math.round(top - (this.#top ?? top));
    if (shift !== 0) this.#scroller.scrollTop += shift;
    // What rounding leaves over is kept, so that the line does not creep.
    this.#hold(this.#cursor() === undefined ? undefined : (this.#top ?? top) + shift);
  }

  #hold(top: number | undefined): void {
    if ((top === undefined) !== (this.#top === undefined))
      this.#scroller.style.overflowAnchor = top === undefined ? '' : 'none';
    this.#top = top;
  }
}
