import { useLayoutEffect, useState } from 'preact/hooks';
import type { CoslateError } from '../../index.js';
import { TITLE_FIELD } from '../article/title.js';
import { isOffered } from '../text/removal.js';
import { Copyable } from '../ui/form.js';
import { Icon } from '../ui/icon.js';
import { canComment, useMe, useOnline } from '../ui/live.js';
import { ask, toast } from '../ui/notices.js';
import { unsavedText, useAllUnsent, useLeaveWarning } from '../ui/unsent.js';

function explain(error: CoslateError): void {
  const text = unsavedText(error.unsaved);
  const body = (
    <>
      <p>{error.message}</p>
      <p>The page now shows what the server has.</p>
      {text && <Copyable label="Unsaved text" text={text} />}
    </>
  );
  if (error.unsaved.length === 0) toast(error.message);
  else void ask({ title: 'An edit was not saved', body });
}

/** "Saved" means that the server has said so of every write. It also tells of each write that is refused. */
export function SaveMark() {
  const me = useMe();
  const [unsaved, setUnsaved] = useState(me.hasUnsaved);
  const online = useOnline();
  const [kept, setKept] = useState(true);

  useLayoutEffect(() => {
    const told = new WeakSet<CoslateError>();
    const tell = (error: CoslateError): void => {
      if (error.code === 'storage_failed' && error.cause !== undefined) setKept(false);
      if (!told.has(error) && !isOffered(error) && me.status !== 'closed') explain(error);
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
    signal.addEventListener('abort', me.on('error', tell));
    return () => left.abort();
  }, []);

  const unsent = useAllUnsent();
  useLeaveWarning((unsaved && !kept) || unsent.texts.size > 0);
  const renaming = [...unsent.texts.keys()].some((field) => field.startsWith(TITLE_FIELD));

  const state = !online ? 'offline' : renaming ? 'renaming' : unsaved ? 'saving' : 'saved';
  const label = {
    offline: 'Offline',
    renaming: 'Enter to save',
    saving: 'Saving…',
    saved: canComment(me) ? 'Saved' : 'View only',
  }[state];
  return (
    <span class={`row muted save-mark ${state}`} data-testid="save-mark">
      {state === 'saved' && <Icon name={canComment(me) ? 'check' : 'eye'} />}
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
