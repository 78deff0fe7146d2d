import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { CoslateError } from '../../index.js';
import { IconButton } from './icon.js';

interface Question {
  readonly title: string;
  readonly body: ComponentChildren;
  /** The label of the button that says yes. Without one, the dialog only tells. */
  readonly action?: string;
}

/** What a toast offers to do about its news, such as to undo it. */
interface Offer {
  readonly label: string;
  run(): unknown;
}

const TOAST_MS = 8000;
let showToast: (text: string, offer?: Offer) => void = () => {};
let showQuestion: (question: Question & { answer(yes: boolean): void }) => void = () => {};

/** An error in words for a person, who knows neither an operation's name nor the shape of its input. */
export function messageOf(error: unknown): string {
  if (error instanceof CoslateError && error.code === 'unavailable' && error.details === undefined)
    return 'The server cannot be reached. Check your connection, and try again.';
  const message = error instanceof Error ? error.message : String(error);
  return message
    .replace(/^(Cannot run \S+: )(?:\S+\.)?(\w+)(?:\[\d+\])?(?= is not valid)/, '$1$2')
    .replace(/^Cannot run \S+: (.)/, (_all, first: string) => first.toUpperCase());
}

export const toast = (text: string, offer?: Offer): void => showToast(text, offer);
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
  const [note, setNote] = useState<{ text: string; offer?: Offer | undefined }>();
  const [questions, setQuestions] = useState<readonly Parameters<typeof showQuestion>[0][]>([]);
  showToast = (text, offer) => setNote({ text, offer });
  showQuestion = (question) => setQuestions((waiting) => [...waiting, question]);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setNote(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [note]);
  function take({ run }: Offer): void {
    setNote(undefined);
    void attempt(run);
  }
  const [question] = questions;
  return (
    <>
      <div role="alert">
        {note && (
          <div class="row toast">
            <span>{note.text}</span>
            {note.offer && (
              <button type="button" onClick={() => note.offer && take(note.offer)}>
                {note.offer.label}
              </button>
            )}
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
