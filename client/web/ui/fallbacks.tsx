import type { ComponentChildren, ComponentType, FunctionComponent } from 'preact';
import { useErrorBoundary, useLayoutEffect, useState } from 'preact/hooks';
import { Button } from './form.js';
import { messageOf } from './notices.js';

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** A component whose code is fetched when it is first shown, or earlier by `preload`. */
export function lazy<P extends object>(
  load: () => Promise<ComponentType<P>>,
): FunctionComponent<P> & { preload(): Promise<'loaded' | 'failed'> } {
  let Loaded: ComponentType<P> | undefined;
  const preload = (): Promise<'loaded' | 'failed'> =>
    load().then(
      (component) => {
        Loaded = component;
        return 'loaded';
      },
      () => 'failed',
    );
  function Lazy(props: P) {
    const [state, setState] = useState<'loading' | 'loaded' | 'failed'>('loading');
    useLayoutEffect(() => void (Loaded || preload().then(setState)), []);
    if (Loaded) return <Loaded {...props} />;
    return state === 'failed' ? <p class="empty">This part could not be loaded. Reload the page.</p> : null;
  }
  return Object.assign(Lazy, { preload });
}

/** Keeps one part's failure from blanking the page. */
export function Boundary({ children }: { children: ComponentChildren }) {
  const [error, retry] = useErrorBoundary((cause) => console.error(cause));
  if (!error) return <>{children}</>;
  return (
    <div class="callout">
      <span>This part cannot be shown: {messageOf(error)}</span>
      <Button onClick={retry}>Try again</Button>
    </div>
  );
}
