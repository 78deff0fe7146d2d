import { useEffect, useRef } from 'preact/hooks';
import type { Feedback, Thread } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { Button, Composer } from '../ui/form.js';
import { IconButton } from '../ui/icon.js';
import { useMe } from '../ui/live.js';
import { ask, attempt } from '../ui/notices.js';
import { Byline, Who } from '../ui/people.js';
import { useAllUnsent } from '../ui/unsent.js';
import { begunOn, fieldsOf } from './begun-comments.js';
import { isWide, useReview } from './review.js';
import type { Subject } from './subject.js';
import { SuggestionList } from './suggestions.js';

const replyField = (subject: Subject, { id }: Thread): string => `${fieldsOf(subject)}reply/${id}`;

function ThreadCard({ subject, feedback, thread }: { subject: Subject; feedback: Feedback; thread: Thread }) {
  const review = useReview();
  const editable = subject.access !== 'read';
  const { id, quote, passage, comments, resolved, resolvedBy } = thread;
  const field = replyField(subject, thread);
  const isReplying = useAllUnsent().texts.has(field);
  const card = useRef<HTMLDivElement>(null);
  const chosen = review.thread === id;
  useEffect(() => void (chosen && card.current?.scrollIntoView({ block: 'nearest' })), [chosen]);
  async function remove(): Promise<void> {
    const body = <p>Its comments are deleted for everyone.</p>;
    if (await ask({ title: 'Delete this thread?', body, action: 'Delete' })) await feedback.delete(id);
  }
  const reveal = (): void => review.set({ thread: id, wanted: passage && { key: subject.key, ...passage } });
  return (
    <div class={`card thread ${chosen ? 'chosen' : ''}`} ref={card} onFocusIn={() => review.set({ thread: id })}>
      {quote !== undefined && (
        <Button
          class={`quote ${passage ? '' : 'gone'}`}
          title={passage ? 'Show in the text' : 'This passage was deleted'}
          onClick={reveal}
        >
          <span dir="auto">{quote}</span>
        </Button>
      )}
      {passage && passage.text !== quote && (
        <p class="muted since">
          Now reads <q dir="auto">{passage.text}</q>
        </p>
      )}
      {comments.map(({ author, time, text }, index) => (
        <div class="comment" key={index}>
          <div class="row spread">
            <Byline name={author} time={time} />
            {index === 0 && editable && !resolved && (
              <IconButton icon="check" label="Resolve" onClick={() => attempt(() => feedback.resolve(id))} />
            )}
          </div>
          <p dir="auto">{text}</p>
        </div>
      ))}
      {editable && (!resolved || isReplying) && (
        <Composer field={field} label="Reply" action="Reply" send={(text) => feedback.reply(id, text)} />
      )}
      {resolved && (
        <div class="row muted settled">
          <span class="clip">Resolved by {resolvedBy && <Who name={resolvedBy} />}</span>
          {subject.access === 'edit' && (
            <Button class="quiet" online onClick={remove}>
              Delete
            </Button>
          )}
          {editable && (
            <Button class="quiet" onClick={() => feedback.reopen(id)}>
              Reopen thread
            </Button>
          )}
        </div>
      )}
    </div>
  );
}

export function Comments({ subject }: { subject: Subject }) {
  const me = useMe();
  const review = useReview();
  const unsent = useAllUnsent();
  const { comments: feedback, suggestions, noun } = subject;
  if (!feedback || !suggestions) return null;
  const editable = subject.access !== 'read';
  const threads = feedback.get();
  const position = ({ passage }: Thread): number => passage?.from ?? Number.MAX_SAFE_INTEGER;
  // A thread stays where it is while a reply to it is half written, whoever resolves it.
  const isOpen = (thread: Thread): boolean => !thread.resolved || unsent.texts.has(replyField(subject, thread));
  const open = threads.filter(isOpen).sort((a, b) => position(a) - position(b));
  const resolved = threads.filter((thread) => !isOpen(thread));
  // An agent answers and resolves in one step, and whoever asked must still get to see the answer.
  const answered = resolved.filter(
    ({ comments, resolvedBy }) =>
      resolvedBy !== me.member.name && comments.slice(0, -1).some(({ author }) => author === me.member.name),
  );
  const begun = begunOn(subject, [review.begun, ...unsent.texts.keys()]);
  const finish = (thread?: string): void => {
    review.set({ begun: undefined, thread });
    const editor = document.querySelector<HTMLElement>(`[data-text-key="${CSS.escape(subject.key)}"] .cm-content`);
    if (isWide()) editor?.focus({ preventScroll: true });
  };
  const card = (thread: Thread) => <ThreadCard key={thread.id} subject={subject} feedback={feedback} thread={thread} />;
  const whole = `${fieldsOf(subject)}whole`;
  return (
    <>
      {begun.map(({ field, quote, passage }) => (
        <div
          key={field}
          class={`card ${field === review.begun ? 'chosen' : ''}`}
          onFocusIn={() => review.set({ begun: field })}
        >
          <div class={`quote ${passage ? '' : 'gone'}`}>
            <span dir="auto">{passage ? subject.text.get().slice(passage.from, passage.to) : quote}</span>
          </div>
          {!passage && <p class="muted">This passage was deleted, so the comment will be on the whole {noun}.</p>}
          <Composer
            field={field}
            focused={field === review.begun}
            label="Comment on this passage"
            action="Comment"
            send={(text) => finish(feedback.add(passage ? text : `“${quote}”: ${text}`, passage))}
            cancel={() => finish()}
          />
        </div>
      ))}
      <SuggestionList subject={subject} suggestions={suggestions} />
      {open.map(card)}
      {begun.length + open.length + answered.length + suggestions.get().length === 0 && (
        <Empty title="No open comments">{editable && 'Select a passage to comment on it.'}</Empty>
      )}
      {editable && (begun.length === 0 || unsent.texts.has(whole)) && (
        <Composer
          field={whole}
          label={`Comment on the whole ${noun}`}
          action="Comment"
          send={(text) => feedback.add(text)}
        />
      )}
      {resolved.length > 0 && (
        <details key={answered.length} open={answered.length > 0}>
          <summary>{resolved.length} resolved</summary>
          <div class="stack">{[...new Set([...answered.toReversed(), ...resolved])].map(card)}</div>
        </details>
      )}
    </>
  );
}
