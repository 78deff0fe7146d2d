import type { ComponentChildren } from 'preact';

export interface ViewProps {
  readonly articleHref: string;
  goTo(section: string): void;
}

export function Heading({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="view-heading">
      <h1>{title}</h1>
      <p class="muted">{children}</p>
    </div>
  );
}

/** A submit handler that hands on a form's fields as text, and empties the form if that works. */
export const onFields =
  (action: (field: (name: string) => string) => Promise<boolean>) =>
  async (event: Event & { currentTarget: HTMLFormElement }): Promise<void> => {
    event.preventDefault();
    const form = event.currentTarget;
    const data = new FormData(form);
    if (await action((name) => String(data.get(name) ?? '').trim())) form.reset();
  };
