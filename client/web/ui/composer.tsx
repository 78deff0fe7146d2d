import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { attempt } from './notices.js';
import { useUnsent } from './unsent.js';

interface ComposerProps {
  /** Names the place where half-written text waits. */
  readonly field: string;
  readonly label: string;
  readonly action: string;
  readonly focused?: boolean;
  send(text: string): unknown;
  cancel?(): void;
}

/** Enter sends and Shift+Enter breaks the line. The text stays if sending fails. */
export function Composer({ field, label, action, focused, send, cancel }: ComposerProps) {
  const [text = '', setText] = useUnsent(field);
  const [busy, setBusy] = useState(false);
  const area = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => void (focused && area.current?.focus()), [focused]);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy || !text.trim()) return;
    setBusy(true);
    if (await attempt(() => send(text.trim()))) setText(undefined);
    setBusy(false);
  }
  const discard = (): void => {
    setText(undefined);
    cancel?.();
  };
  return (
    <form class="composer" onSubmit={submit}>
      <textarea
        ref={area}
        rows={1}
        aria-label={label}
        placeholder={`${label}…`}
        value={text}
        readOnly={busy}
        onInput={(event) => setText(event.currentTarget.value || undefined)}
        onKeyDown={(event) => {
          if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) void submit(event);
          if (event.key === 'Escape' && cancel && !event.isComposing) discard();
        }}
      />
      {(text || cancel) && (
        <div class="row end">
          {cancel && (
            <button type="button" class="quiet" onClick={discard}>
              Cancel
            </button>
          )}
          <button type="submit" class="primary" disabled={busy || !text.trim()}>
            {action}
          </button>
        </div>
      )}
    </form>
  );
}
