import type { ComponentChildren } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { messageOf } from './notices.js';

/** Keeps one part's failure from blanking the page. */
export function Boundary({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((cause) => console.error(cause));
  if (!error) return <>{children}</>;
  return (
    <div class="callout">
      <span>This part cannot be shown: {messageOf(error)}</span>
      <button type="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}
