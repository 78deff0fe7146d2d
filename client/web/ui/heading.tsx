import type { ComponentChildren } from 'preact';

export function Heading({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="view-heading">
      <h1>{title}</h1>
      <p class="muted">{children}</p>
    </div>
  );
}
