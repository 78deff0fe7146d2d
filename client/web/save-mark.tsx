import { useLayoutEffect, useState } from 'preact/hooks';
import type { CoslateError } from '../index.js';
import { TITLE_FIELD } from './article/title.js';
import { unsavedText } from './entry/unsaved.js';
import { Copyable } from './ui/copyable.js';
import { Icon } from './ui/icon.js';
import { canEdit, useLive, useMe } from './ui/live.js';
import { ask, toast } from './ui/notices.js';
import { unsentOf, useLeaveWarning } from './ui/unsent.js';

function explain(error: CoslateError): void {
  if (error.unsaved.length === 0) {
    toast(error.message);
    return;
  }
  const text = unsavedText(error.unsaved);
  void ask({
    title: 'An edit was not saved',
    body: (
      <>
        <p>{error.message}</p>
        <p>The page now shows what the server has.</p>
        {text && <Copyable label="Unsaved text" text={text} />}
      </>
    ),
  });
}

/** "Saved" means that the server has said so of every write. It also tells of each write that is refused. */
export function SaveMark() {
  const me = useMe();
  const [unsaved, setUnsaved] = useState(me.hasUnsaved);
  const [status, setStatus] = useState(me.status);
  const [kept, setKept] = useState(true);

  useLayoutEffect(() => {
    const told = new WeakSet<CoslateError>();
    const tell = (error: CoslateError): void => {
      if (error.code === 'storage_failed' && error.cause !== undefined) setKept(false);
      if (!told.has(error) && me.status !== 'closed') explain(error);
      told.add(error);
    };
    const left = new AbortController();
    const { signal } = left;
    // Stored writes that were refused on opening are reported by the first `saved`.
    async function follow(): Promise<void> {
      while (!signal.aborted) {
        await me.saved().catch(tell);
        setUnsaved(me.hasUnsaved);
        await me.waitFor(() => me.hasUnsaved, { signal });
        setUnsaved(true);
      }
    }
    // It ends by rejecting, when the page is left or the replica closes.
    follow().catch(() => {});
    const stops = [me.on('error', tell), me.on('status', setStatus), () => left.abort()];
    return () => {
      for (const stop of stops) stop();
    };
  }, []);

  const unsent = unsentOf(me);
  useLive((changed) => unsent.subscribe(changed));
  useLeaveWarning((unsaved && !kept) || unsent.texts.size > 0);
  const renaming = [...unsent.texts.keys()].some((field) => field.startsWith(TITLE_FIELD));

  const state = status !== 'connected' ? 'offline' : renaming ? 'renaming' : unsaved ? 'saving' : 'saved';
  const label = {
    offline: 'Offline',
    renaming: 'Enter to save',
    saving: 'Saving…',
    saved: canEdit(me) ? 'Saved' : 'View only',
  }[state];
  return (
    <span class={`save-mark ${state}`} data-testid="save-mark">
      {state === 'saved' && <Icon name={canEdit(me) ? 'check' : 'eye'} />}
      {state !== 'offline' && label}
      <span role="status">
        {state === 'offline' && label}
        {state === 'offline' && unsaved && (
          <span class={kept ? 'detail' : undefined}>
            {kept ? ' · edits kept on this device' : ' · keep this tab open'}
          </span>
        )}
      </span>
    </span>
  );
}
