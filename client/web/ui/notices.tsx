import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { IconButton } from './icon.js';

interface Question {
  readonly title: string;
  readonly body: ComponentChildren;
  /** The label of the button that says yes. Without one, the dialog only tells. */
  readonly action?: string;
}

const TOAST_MS = 8000;
let showToast: (text: string) => void = () => {};
let showQuestion: (question: Question & { answer(yes: boolean): void }) => void = () => {};

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
export const toast = (text: string): void => showToast(text);
export const ask = (question: Question): Promise<boolean> =>
  new Promise((answer) => showQuestion({ ...question, answer }));

/** Runs what a person asked for, shows why if it fails, and gives whether it worked. */
export async function attempt(action: () => unknown): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    toast(messageOf(error));
    return false;
  }
}

function Dialog({ title, body, action, answer }: Question & { answer(yes: boolean): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => answer(dialog.current?.returnValue === 'yes')}>
      <h2 id="question">{title}</h2>
      <div class="stack">{body}</div>
      <div class="row end">
        <button type="button" onClick={() => dialog.current?.close()}>
          {action ? 'Cancel' : 'Close'}
        </button>
        {action && (
          <button type="button" class="primary" onClick={() => dialog.current?.close('yes')}>
            {action}
          </button>
        )}
      </div>
    </dialog>
  );
}

export function Notices() {
  const [note, setNote] = useState<{ text: string }>();
  const [questions, setQuestions] = useState<readonly Parameters<typeof showQuestion>[0][]>([]);
  showToast = (text) => setNote({ text });
  showQuestion = (question) => setQuestions((waiting) => [...waiting, question]);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setNote(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [note]);
  const [question] = questions;
  return (
    <>
      <div role="alert">
        {note && (
          <div class="toast">
            <span>{note.text}</span>
            <IconButton icon="close" label="Dismiss" onClick={() => setNote(undefined)} />
          </div>
        )}
      </div>
      {question && (
        <Dialog
          key={question}
          {...question}
          answer={(yes) => {
            setQuestions((waiting) => waiting.slice(1));
            question.answer(yes);
          }}
        />
      )}
    </>
  );
}
