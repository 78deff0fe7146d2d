import Collaboration from '@tiptap/extension-collaboration';
import CollaborationCaret from '@tiptap/extension-collaboration-caret';
import { EditorContent, useEditor } from '@tiptap/react';
import type { Replica } from 'coslate';
import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { CONTENT } from './document';
import { highlights } from './highlights';
import { NewComment, Suggestions, Threads } from './review';

const COLORS = ['#1d4ed8', '#a21caf', '#0f766e', '#c2410c', '#6d28d9'];
const colorOf = (name: string) => COLORS[[...name].reduce((sum, char) => sum + char.charCodeAt(0), 0) % COLORS.length];

export function App({ me }: { me: Replica }) {
  const page = useMemo(() => me.shared.document('default'), [me]);
  const online = useSyncExternalStore(me.presence.subscribe, me.presence.get);
  const status = useSyncExternalStore(
    (changed) => me.on('status', changed),
    () => me.status,
  );
  // A reset, as after a refused write, replaces the Y.Doc. The editor is then made anew.
  const doc = useSyncExternalStore(
    (changed) => me.on('reset', changed),
    () => me.shared.doc,
  );
  const [error, setError] = useState<Error>();
  useEffect(() => me.on('error', setError), [me]);
  // A failure to reconnect, as while your backend is down, is over once the replica is connected.
  useEffect(() => me.on('status', (next) => next === 'connected' && setError(undefined)), [me]);

  const editor = useEditor(
    {
      extensions: [
        ...CONTENT,
        Collaboration.configure({ document: doc }),
        // A caret needs no name here. Others see the display name that came with the JWT.
        CollaborationCaret.configure({
          provider: { awareness: me.presence.awareness() },
          user: { color: colorOf(me.member.name) },
        }),
        highlights(me.shared, page),
      ],
      editorProps: { attributes: { role: 'textbox', 'aria-label': 'Document' } },
      // Making an editor tells the replica's listeners, which must not happen while React renders.
      immediatelyRender: false,
    },
    [doc],
  );

  const others = online.filter(({ name }) => name !== me.member.name).map(({ name }) => me.displayNameOf(name));
  return (
    <>
      <header>
        <strong>{me.displayNameOf(me.member.name)}</strong>
        <span role="status">{status === 'connected' ? `Also here: ${others.join(', ') || 'nobody'}` : status}</span>
      </header>
      {error && <p role="alert">{error.message}</p>}
      <main>
        <EditorContent editor={editor} />
        <aside>
          {editor && <NewComment me={me} page={page} editor={editor} />}
          <Suggestions me={me} page={page} />
          <Threads me={me} page={page} />
        </aside>
      </main>
    </>
  );
}
