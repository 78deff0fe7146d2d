import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props<T> {
  readonly items: readonly T[];
  keyOf(item: T): string;
  children(item: T): ComponentChildren;
}

/**
 * A list in which the item with the focus is never moved: the others move around it. An element that is moved loses
 * the focus, its selection and any composition. So Preact is given an order that never changes, and this sets the real one.
 */
export function InOrder<T>({ items, keyOf, children }: Props<T>) {
  const list = useRef<HTMLDivElement>(null);
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  useLayoutEffect(() => {
    const elements = new Map([...(list.current?.children ?? [])].map((one) => [one.getAttribute('data-key'), one]));
    const wanted = keyed.flatMap(({ key }) => elements.get(key) ?? []);
    const focused = wanted.findIndex((element) => element.contains(document.activeElement));
    const still = Math.max(focused, 0);
    for (let at = still + 1; at < wanted.length; at++) {
      const [before, element] = [wanted[at - 1], wanted[at]];
      if (element && before?.nextSibling !== element) before?.after(element);
    }
    for (let at = still - 1; at >= 0; at--) {
      const [element, after] = [wanted[at], wanted[at + 1]];
      if (element && after?.previousSibling !== element) after?.before(element);
    }
  });
  return (
    <div class="in-order" ref={list}>
      {keyed
        .toSorted((a, b) => (a.key < b.key ? -1 : 1))
        .map(({ item, key }) => (
          <div key={key} data-key={key}>
            {children(item)}
          </div>
        ))}
    </div>
  );
}
