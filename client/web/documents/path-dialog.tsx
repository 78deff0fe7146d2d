import { render } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Field } from '../ui/form.js';
import { messageOf } from '../ui/notices.js';

interface PathQuestion {
  readonly title: string;
  readonly action: string;
  readonly initial: string;
  /** If it throws, the dialog stays, with the reason and what was typed. */
  apply(path: string): unknown;
}

function PathDialog({ title, action, initial, apply, done }: PathQuestion & { done(path?: string): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [problem, setProblem] = useState('');
  const [busy, setBusy] = useState(false);
  const input = () => dialog.current?.querySelector('input');
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // The name without its folder and its extension is what people change most often.
    const [start, dot] = [initial.lastIndexOf('/') + 1, initial.lastIndexOf('.')];
    input()?.setSelectionRange(start, dot > start ? dot : initial.length);
  }, []);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy) return;
    const path = input()?.value.trim() ?? '';
    setBusy(true);
    try {
      await apply(path);
      dialog.current?.close();
      done(path);
    } catch (error) {
      setProblem(messageOf(error));
      setBusy(false);
    }
  }
  return (
    <dialog ref={dialog} aria-labelledby="path-question" onClose={() => done()}>
      <h2 id="path-question">{title}</h2>
      <form class="stack" aria-busy={busy} onSubmit={submit}>
        <Field label="Path" defaultValue={initial} required spellcheck={false} autocapitalize="off" />
        <p class={problem ? 'error' : 'muted'} aria-live="polite">
          {problem || 'A slash puts it into a folder, as in notes/plan.md.'}
        </p>
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary">
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** Asks for a path until one works, and gives it. It gives nothing if the person cancels. */
export function askPath(question: PathQuestion): Promise<string | undefined> {
  const host = document.body.appendChild(document.createElement('div'));
  return new Promise((answer) => {
    const done = (path?: string): void => {
      render(null, host);
      host.remove();
      answer(path);
    };
    render(<PathDialog {...question} done={done} />, host);
  });
}
