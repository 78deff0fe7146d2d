import type { ComponentProps } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAction } from './actions.js';
import { useAllUnsent } from './unsent.js';

interface Acting {
  /** The server decides this action, so while offline it is refused in plain words. */
  readonly online?: boolean | undefined;
}

type ButtonProps = Omit<ComponentProps<'button'>, 'onClick'> & Acting & { onClick(): unknown };

/**
 * A button that does not submit its form. It takes no click while its action is under way, and if that fails, a toast
 * says why. In a list, key its row by the item's id, and let the action name that id.
 */
export function Button({ onClick, online, ...props }: ButtonProps) {
  const act = useAction();
  async function run({ currentTarget: button }: { currentTarget: HTMLButtonElement }): Promise<void> {
    if (button.hasAttribute('aria-busy')) return;
    button.setAttribute('aria-busy', 'true');
    await act(onClick, { online });
    button.removeAttribute('aria-busy');
  }
  return <button type="button" {...props} onClick={run} />;
}

/** A one-line field. `label` is for screen readers, and `hint` shows while it is empty. */
export function Field({ label, hint = label, ...props }: ComponentProps<'input'> & { label: string; hint?: string }) {
  return <input aria-label={label} placeholder={hint} autocomplete="off" {...props} />;
}

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;
const controlsOf = (form: HTMLFormElement | null): Control[] => [
  ...(form?.querySelectorAll<Control>(
    ':is(input, textarea, select)[name]:not([type=password], [type=file], [type=checkbox], [type=radio])',
  ) ?? []),
];

type FormProps = Omit<ComponentProps<'form'>, 'onSubmit' | 'ref'> &
  Acting & {
    /** Names the form and its target, such as `task/<id>/reject`. What is typed waits under that name. */
    readonly field: string;
    /** Gets each named control's text, trimmed. */
    submit(value: (name: string) => string): unknown;
  };

/** A form of uncontrolled, named controls. It is sent once, and keeps what was typed until sending has worked. */
export function Form({ field, online, submit, ...props }: FormProps) {
  const unsent = useAllUnsent();
  const act = useAction();
  const form = useRef<HTMLFormElement>(null);
  const nameOf = (control: Control): string => `${field}/${control.name}`;
  const keep = (control: Control, value: string | undefined): void =>
    control instanceof HTMLSelectElement ? unsent.choose(nameOf(control), value) : unsent.set(nameOf(control), value);
  const kept = (control: Control) => unsent.texts.get(nameOf(control)) ?? unsent.choices.get(nameOf(control));
  const sending = unsent.sending.has(field);
  function fill(): void {
    form.current?.reset();
    for (const control of controlsOf(form.current)) control.value = kept(control) ?? control.value;
  }
  useLayoutEffect(() => {
    fill();
    // The form that was sent may have left the page since, and this one stands in its place.
    unsent.addEventListener(`sent/${field}`, fill);
    return () => unsent.removeEventListener(`sent/${field}`, fill);
  }, [field]);
  function send(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const controls = controlsOf(event.currentTarget);
    const data = new FormData(event.currentTarget);
    void unsent.send(field, async () => {
      if (!(await act(() => submit((name) => String(data.get(name) ?? '').trim()), { online }))) return false;
      // What was typed since is the start of the next one.
      for (const control of controls) if (kept(control) === data.get(control.name)) keep(control, undefined);
      unsent.dispatchEvent(new Event(`sent/${field}`));
      return true;
    });
  }
  const note = ({ target }: Event): void => {
    const control = controlsOf(form.current).find((one) => one === target);
    if (control) keep(control, control.value || undefined);
  };
  return <form {...props} ref={form} aria-busy={sending || undefined} onInput={note} onSubmit={send} />;
}

/** Where the clipboard is out of reach, as over plain HTTP, the button leaves the text selected. */
export function Copyable({ label, text, rows = 4 }: { label: string; text: string; rows?: number }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [copied, setCopied] = useState('');
  const copy = (): void => {
    area.current?.select();
    navigator.clipboard?.writeText(text).then(
      () => setCopied(text),
      () => {},
    );
  };
  return (
    <div class="copyable">
      <div class="row spread">
        <strong>{label}</strong>
        <Button onClick={copy}>{copied === text ? 'Copied' : 'Copy'}</Button>
      </div>
      <textarea ref={area} class="mono" aria-label={label} readOnly rows={rows} value={text} />
    </div>
  );
}

interface ComposerProps extends Acting {
  /** Names the text's target, such as `reply/<thread id>`. Half-written text waits under that name. */
  readonly field: string;
  readonly label: string;
  readonly action: string;
  readonly focused?: boolean;
  send(text: string): unknown;
  cancel?(): void;
}

/** Enter sends and Shift+Enter breaks the line. The text stays if sending fails. */
export function Composer({ field, label, action, focused, online, send, cancel }: ComposerProps) {
  const unsent = useAllUnsent();
  const act = useAction();
  const text = unsent.texts.get(field) ?? '';
  const setText = (typed: string | undefined): void => unsent.set(field, typed);
  const busy = unsent.sending.has(field);
  const area = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => void (focused && area.current?.focus()), [focused]);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const typed = unsent.texts.get(field)?.trim();
    if (typed && (await unsent.send(field, () => act(() => send(typed), { online })))) setText(undefined);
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
            <Button class="quiet" onClick={discard}>
              Cancel
            </Button>
          )}
          <button type="submit" class="primary" disabled={busy || !text.trim()}>
            {action}
          </button>
        </div>
      )}
    </form>
  );
}
