import { useEffect, useRef } from 'preact/hooks';
import type { Section, Suggestion, Thread } from '../../index.js';
import { rangeOf, rootOf } from '../editor/positions.js';
import { Composer } from '../ui/composer.js';
import { Empty } from '../ui/empty.js';
import { IconButton } from '../ui/icon.js';
import { canEdit, useMe } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import { Byline } from '../ui/people.js';
import { type ArticleState, isWide } from './controls.js';
import { WordDiff } from './word-diff.js';

interface Props {
  readonly section: Section;
  readonly state: ArticleState;
}

function ThreadCard({ section, state, thread }: Props & { thread: Thread }) {
  const editable = canEdit(useMe());
  const { id, quote, passage, comments, resolved, resolvedBy } = thread;
  const card = useRef<HTMLDivElement>(null);
  const chosen = state.thread === id;
  useEffect(() => void (chosen && card.current?.scrollIntoView({ block: 'nearest' })), [chosen]);
  const reveal = (): void => {
    state.set({ thread: id });
    document.querySelector(`[data-thread="${CSS.escape(id)}"]`)?.scrollIntoView({ block: 'center' });
  };
  return (
    <div class={`card thread ${chosen ? 'chosen' : ''}`} ref={card} onFocusIn={() => state.set({ thread: id })}>
      {quote !== undefined && (
        <button
          type="button"
          class={`quote ${passage ? '' : 'gone'}`}
          title={passage ? 'Show in the draft' : 'This passage was deleted'}
          onClick={reveal}
        >
          <span>{passage?.text ?? quote}</span>
        </button>
      )}
      {comments.map(({ author, time, text }, index) => (
        <div class="comment" key={index}>
          <div class="row spread">
            <Byline name={author} time={time} />
            {index === 0 && editable && !resolved && (
              <IconButton icon="check" label="Resolve" onClick={() => attempt(() => section.feedback.resolve(id))} />
            )}
          </div>
          <p>{text}</p>
        </div>
      ))}
      {editable && !resolved && (
        <Composer
          field={`reply/${id}`}
          label="Reply"
          action="Reply"
          send={(text) => section.feedback.reply(id, text)}
        />
      )}
      {resolved && (
        <div class="row spread muted">
          Resolved by {resolvedBy}
          {editable && (
            <button type="button" class="quiet" onClick={() => attempt(() => section.feedback.reopen(id))}>
              Reopen thread
            </button>
          )}
        </div>
      )}
    </div>
  );
}

function SuggestionCard({ section, state, suggestion }: Props & { suggestion: Suggestion }) {
  const me = useMe();
  const { id, author, time, passage, proposed } = suggestion;
  return (
    <div class={`card ${state.thread === id ? 'chosen' : ''}`}>
      <Byline name={author} time={time} />
      <p class="muted">Suggested this while someone else changed the same passage.</p>
      <WordDiff before={passage?.text ?? ''} after={proposed} />
      {canEdit(me) && (
        <div class="row end">
          <button type="button" class="quiet" onClick={() => attempt(() => section.suggestions.dismiss(id))}>
            Dismiss
          </button>
          <button
            type="button"
            disabled={me.status !== 'connected'}
            onClick={() => attempt(() => section.suggestions.accept(id))}
          >
            Accept
          </button>
        </div>
      )}
    </div>
  );
}

export function Comments({ section, state }: Props) {
  const me = useMe();
  const threads = section.feedback.get();
  const position = ({ passage }: Thread): number => passage?.from ?? Number.MAX_SAFE_INTEGER;
  const open = threads.filter(({ resolved }) => !resolved).sort((a, b) => position(a) - position(b));
  const resolved = threads.filter((thread) => thread.resolved);
  // An agent answers and resolves in one step, and whoever asked must still get to see the answer.
  const answered = resolved.filter(
    ({ comments, resolvedBy }) =>
      resolvedBy !== me.member.name && comments.slice(0, -1).some(({ author }) => author === me.member.name),
  );
  const suggestions = section.suggestions.get();
  const selection = state.selection?.section === section.id ? state.selection : undefined;
  const passage = selection && rangeOf(rootOf(me, section.draft), selection.range);
  const finish = (thread?: string): void => {
    state.set({ selection: undefined, thread });
    if (isWide())
      document
        .getElementById(`section-${section.id}`)
        ?.querySelector<HTMLElement>('.cm-content')
        ?.focus({ preventScroll: true });
  };
  const card = (thread: Thread) => <ThreadCard key={thread.id} section={section} state={state} thread={thread} />;
  return (
    <>
      {selection && (
        <div class="card chosen">
          <div class={`quote ${passage ? '' : 'gone'}`}>
            <span>{passage ? section.draft.get().slice(passage.from, passage.to) : 'The passage was deleted.'}</span>
          </div>
          <Composer
            key={selection}
            field="passage"
            focused
            label="Comment on this passage"
            action="Comment"
            send={(text) => finish(section.feedback.add(text, passage))}
            cancel={() => finish()}
          />
        </div>
      )}
      {suggestions.map((suggestion) => (
        <SuggestionCard key={suggestion.id} section={section} state={state} suggestion={suggestion} />
      ))}
      {open.map(card)}
      {!selection && open.length + suggestions.length + answered.length === 0 && (
        <Empty title="No open comments">{canEdit(me) && 'Select a passage of the draft to comment on it.'}</Empty>
      )}
      {canEdit(me) && !selection && (
        <Composer
          field={`section/${section.id}`}
          label="Comment on the whole section"
          action="Comment"
          send={(text) => section.feedback.add(text)}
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
