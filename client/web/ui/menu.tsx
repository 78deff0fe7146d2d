import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Button } from './form.js';
import { Icon } from './icon.js';

type MenuItem = readonly [label: string, action: () => unknown];

/** A button that shows a short list of actions. Arrows move through them, and Escape closes it. */
export function Menu(props: { label: string; items: readonly (MenuItem | false)[]; children?: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const buttons = (): HTMLButtonElement[] => [...(root.current?.querySelectorAll('button') ?? [])];
  const close = (): void => {
    setOpen(false);
    buttons()[0]?.focus();
  };
  const choose = (action: () => unknown): unknown => {
    close();
    return action();
  };
  const actions = props.items.filter((item) => item !== false);
  useEffect(() => {
    if (!open) return;
    const closed = new AbortController();
    const { signal } = closed;
    const leave = (event: Event): unknown =>
      event.composedPath().some((node) => node === root.current) || setOpen(false);
    const steer = (event: KeyboardEvent): void => {
      const items = buttons().slice(1);
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.key === 'Escape') close();
      if (!step) return;
      event.preventDefault();
      items.at((items.findIndex((item) => item.matches(':focus')) + step) % items.length)?.focus();
    };
    addEventListener('pointerdown', leave, { signal });
    addEventListener('focusin', leave, { signal });
    addEventListener('keydown', steer, { signal });
    buttons()[1]?.focus();
    return () => closed.abort();
  }, [open]);
  return (
    <div class="menu" ref={root}>
      <Button
        class={props.children ? 'quiet' : 'quiet square'}
        aria-label={props.children ? undefined : props.label}
        title={props.label}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {props.children ?? <Icon name="more" />}
      </Button>
      {open && (
        <div class="menu-list">
          {actions.map(([label, action]) => (
            <Button class="quiet" key={label} onClick={() => choose(action)}>
              {label}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}
