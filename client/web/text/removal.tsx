import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import type { CoslateError, Replica } from '../../index.js';
import { Copyable } from '../ui/form.js';
import { useMe } from '../ui/live.js';
import { ask, attempt } from '../ui/notices.js';
import { UnsentContext } from '../ui/unsent.js';
import { fieldsOf } from './begun-comments.js';
import type { Subject } from './subject.js';

/** The keys of the texts whose removal a dialog is showing. */
const showing = new Set<string>();

/** Whether an error tells of words in a deleted text that the page is offering back already. */
export const isOffered = ({ details }: CoslateError): boolean =>
  showing.has(`${Reflect.get(Object(details), 'partition')}/${Reflect.get(Object(details), 'deleted')}`);

const isGone = ({ record }: Subject): boolean => !!record && ('removed' in record ? record.removed : record.deleted);

function wordsOf(me: Replica, { text, suggestions }: Subject): string[] {
  const own = suggestions?.get().filter(({ author }) => author === me.member.name) ?? [];
  return [text.get(), ...own.map(({ proposed }) => proposed)];
}

async function offer(me: Replica, { key, title, noun, record, access }: Subject, text: string): Promise<void> {
  const body = (
    <>
      {/* It takes the focus from the buttons, since the person may still be typing. */}
      <p tabIndex={-1} autofocus>
        This {noun} was removed while you were writing in it. Here is what you had.
      </p>
      <Copyable label="Unsaved text" text={text} rows={8} />
    </>
  );
  showing.add(key);
  const back = await ask({
    title: `“${title}” was removed`,
    body,
    ...(access === 'edit' && { action: 'Bring it back' }),
  });
  showing.delete(key);
  if (!back || !record) return;
  const worked = await attempt(() => ('removed' in record ? me.article.restore(record.id) : record.undelete()));
  if (!worked) await ask({ title: `“${title}” could not be brought back`, body });
}

/**
 * Offers a person their words if the text is removed while they write in it or comment on it. The replica only tells of
 * words that the remover had not seen. Gives a function to call after each of their edits.
 */
export function useRemovalNotice(subject: Subject, hasFocus: () => boolean): () => void {
  const me = useMe();
  const unsent = useContext(UnsentContext);
  const last = useRef({ subject, words: [] as string[] });
  if (!isGone(subject)) last.current.subject = subject;
  /** Whether the server has yet to confirm an edit of theirs. */
  const unsaved = useRef(false);
  const note = (): void => {
    last.current.words = wordsOf(me, last.current.subject);
  };
  useLayoutEffect(() => {
    last.current.words = [];
    return subject.subscribe(() => {
      const { words } = last.current;
      if (!isGone(subject)) return void (words.length > 0 && note());
      const fields = unsent.targets(fieldsOf(subject)).map((rest) => fieldsOf(subject) + rest);
      const text = [...(hasFocus() || unsaved.current ? words : []), ...fields.map((field) => unsent.texts.get(field))]
        .join('\n\n')
        .trim();
      last.current.words = [];
      for (const field of fields) unsent.set(field, undefined);
      if (text) void offer(me, last.current.subject, text);
    });
  }, [subject.key]);
  return () => {
    note();
    if (unsaved.current) return;
    unsaved.current = true;
    const settled = (): void => {
      unsaved.current = false;
    };
    me.waitFor(() => !me.hasUnsaved).then(settled, settled);
  };
}
