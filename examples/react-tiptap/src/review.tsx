import { type Editor, useEditorState } from '@tiptap/react';
import type { Document, Replica, Suggestion } from 'coslate';
import { useState, useSyncExternalStore } from 'react';
import { selectedPassage } from './highlights';

type Props = { me: Replica; page: Document };

export function NewComment({ me, page, editor }: Props & { editor: Editor }) {
  const isEmpty = useEditorState({ editor, selector: () => editor.state.selection.empty });
  const [text, setText] = useState('');
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        page.comments.add(text, selectedPassage(me.shared, editor.state));
        setText('');
      }}
    >
      <input
        aria-label="New comment"
        placeholder={isEmpty ? 'Select some text first' : 'Comment on the selection'}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <button type="submit" disabled={isEmpty || !text.trim()}>
        Comment
      </button>
    </form>
  );
}

export function Threads({ me, page }: Props) {
  const threads = useSyncExternalStore(page.subscribe, page.comments.unresolved);
  return threads.map(({ id, quote, comments }) => (
    <article key={id} aria-label="Thread">
      <blockquote>{quote}</blockquote>
      {comments.map(({ author, time, text }) => (
        <p key={`${author} ${time}`}>
          <b>{me.displayNameOf(author)}</b> {text}
        </p>
      ))}
      <button type="button" onClick={() => page.comments.resolve(id)}>
        Resolve
      </button>
    </article>
  ));
}

export function Suggestions({ me, page }: Props) {
  const suggestions = useSyncExternalStore(page.subscribe, page.suggestions.get);
  return suggestions.map((one) => <SuggestionCard key={one.id} me={me} page={page} suggestion={one} />);
}

function SuggestionCard({ me, page, suggestion }: Props & { suggestion: Suggestion }) {
  const { id, author, proposed, stale } = suggestion;
  const [error, setError] = useState<Error>();
  return (
    <article aria-label="Suggestion">
      <p>
        <b>{me.displayNameOf(author)}</b> suggests {proposed ? <ins>{proposed}</ins> : 'a removal'}
      </p>
      {stale && <p>The passage has changed since.</p>}
      {error && <p role="alert">{error.message}</p>}
      <button type="button" disabled={stale} onClick={() => page.suggestions.accept(id).catch(setError)}>
        Accept
      </button>
      <button type="button" onClick={() => page.suggestions.dismiss(id)}>
        Dismiss
      </button>
    </article>
  );
}
