import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Button } from './form.js';

const PAGE = 50;

interface PagedProps<T> {
  readonly items: readonly T[];
  /** What the items are, for screen readers. */
  readonly label: string;
  /** The index of an item whose page is turned to. */
  readonly wanted?: number;
  /** Items that stay in the list on every page, such as one that is being edited. */
  readonly pinned?: readonly T[];
  children(item: T, index: number): ComponentChildren;
}

/** A list that draws one page of its items. */
export function Paged<T>({ items, label, wanted = -1, pinned = [], children }: PagedProps<T>) {
  const pageWanted = Math.max(0, Math.floor(wanted / PAGE));
  const [chosen, choose] = useState(pageWanted);
  useLayoutEffect(() => choose(pageWanted), [pageWanted]);
  const last = Math.max(0, Math.ceil(items.length / PAGE) - 1);
  const page = Math.min(chosen, last);
  const shown = items.slice(page * PAGE, (page + 1) * PAGE);
  const turn = (name: string, to: number) => (
    <Button class="quiet" data-repeats disabled={to === page || to < 0 || to > last} onClick={() => choose(to)}>
      {name}
    </Button>
  );
  return (
    <>
      {last > 0 && (
        <nav class="row wrap pager" aria-label={`Pages of ${label}`}>
          <span class="count grow" role="status">
            {(page * PAGE + 1).toLocaleString()}–{(page * PAGE + shown.length).toLocaleString()} of{' '}
            {items.length.toLocaleString()}
          </span>
          {turn('First', 0)}
          {turn('Previous', page - 1)}
          {turn('Next', page + 1)}
          {turn('Last', last)}
        </nav>
      )}
      <ul class="rows">
        {[...shown, ...pinned.filter((item) => !shown.includes(item))].map((item, nth) =>
          children(item, page * PAGE + nth),
        )}
      </ul>
    </>
  );
}

interface FoldProps {
  readonly summary: ComponentChildren;
  /** Opens it when this becomes true. */
  readonly open?: boolean;
  children(): ComponentChildren;
}

/** What is folded away is not drawn. */
export function Fold({ summary, open = false, children }: FoldProps) {
  const [shown, show] = useState(open);
  useLayoutEffect(() => void (open && show(true)), [open]);
  return (
    <details open={shown} onToggle={(event) => show(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {shown && children()}
    </details>
  );
}
