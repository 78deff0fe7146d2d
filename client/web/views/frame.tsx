import type { ComponentChildren } from 'preact';
import { CoslateError } from '../../index.js';

export function Heading({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="view-heading">
      <h1>{title}</h1>
      <p class="muted">{children}</p>
    </div>
  );
}

/** If the error says that the history was pruned, the first revision that is left. */
export function earliestIn(error: unknown): number | undefined {
  const earliest = error instanceof CoslateError ? Reflect.get(Object(error.details), 'earliest') : undefined;
  return typeof earliest === 'number' ? earliest : undefined;
}
