import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { Document, DocumentEntry, Partition } from '../../index.js';
import { approve, ChangedSinceApproval } from '../text/approval.js';
import { Legend } from '../text/legend.js';
import { Markdown } from '../text/markdown.js';
import { Panel } from '../text/panel.js';
import { useReview } from '../text/review.js';
import { documentSubject } from '../text/subject.js';
import { TextView } from '../text/text-view.js';
import { Boundary } from '../ui/fallbacks.js';
import { Button, Copyable } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { canWrite, useAnswer, useLive, useMe, useOnline } from '../ui/live.js';
import { passageOf, type Route } from '../ui/route.js';
import { fresh, restore } from './actions.js';
import { dropTarget } from './drop.js';
import { BinaryFile, Picture } from './file.js';
import { PlaceHeading } from './heading.js';
import { isImage } from './images.js';
import { indentationOf } from './indentation.js';
import { baseNameOf, goTo, parentOf } from './places.js';
import { surroundingsOf } from './surroundings.js';

interface DocumentProps {
  readonly partition: Partition;
  readonly document: Document;
  readonly route: Route;
}

function TextDocument({ partition, document, route, entry }: DocumentProps & { entry: DocumentEntry }) {
  const me = useMe();
  const review = useReview();
  const online = useOnline();
  useLive((changed) => document.subscribe(changed));
  const { path, format, approval } = document;
  const subject = documentSubject(me, partition, document);
  const [isFresh, setFresh] = useState(() => fresh.delete(`${partition.name}/${path}`));
  useLayoutEffect(() => setFresh(false), []);
  useLayoutEffect(() => {
    review.set({ active: subject.key, ...(route.thread && { thread: route.thread, panel: true, tab: 'comments' }) });
  }, [route.thread]);
  // Code that cannot be highlighted, as while offline, is shown plain.
  const { value: highlighting } = useAnswer(
    async () => (format === 'code' ? (await import('./language.js')).languageOf(baseNameOf(path)) : undefined),
    [baseNameOf(path), online],
  );
  const language = useMemo(
    () => (format === 'code' ? [indentationOf(baseNameOf(path), document.get()), highlighting ?? []] : undefined),
    [baseNameOf(path), highlighting],
  );
  const isApproved = approval && !approval.changed;
  return (
    <>
      <div class="row wrap spread muted standing">
        <span>
          {isApproved
            ? `Approved by ${me.displayNameOf(approval.by)}, `
            : approval
              ? 'Changed since approval'
              : 'Not approved'}
          {isApproved && <Time at={approval.time} />}
        </span>
        {subject.access === 'edit' && !isApproved && (
          <Button online onClick={() => approve(me, subject, review.readings)}>
            {approval ? 'Approve again' : 'Approve'}
          </Button>
        )}
      </div>
      <ChangedSinceApproval subject={subject} />
      {review.authors && <Legend texts={[document]} />}
      {isImage(entry) && entry.bytes > 0 && <Picture partition={partition} entry={entry} version={document.get()} />}
      <TextView
        subject={subject}
        language={language}
        passage={passageOf(route)}
        focused={isFresh}
        surroundings={{ ...surroundingsOf(me, { partition, path }), fragment: route.key }}
      />
    </>
  );
}

/** Only its own editor knows its schema, so it is not edited here. */
function RichDocument({ document }: Pick<DocumentProps, 'document'>) {
  useLive((changed) => document.subscribe(changed));
  return (
    <>
      <p class="muted standing">Rich text, shown as Markdown. Edit it in the application that it belongs to.</p>
      <Markdown text={document.get()} />
    </>
  );
}

/** The text has whatever was typed into it until the deletion was known here. */
function Deleted({ partition, document }: DocumentProps) {
  const me = useMe();
  const { name, path } = document;
  const { deleted, binary } = partition.documents.entries({ deleted: true }).find(({ id }) => id === name) ?? {};
  const text = binary ? '' : partition.text(name).get();
  return (
    <>
      <div class="callout" role="status">
        <span>
          {deleted
            ? `${deleted.by === me.member.name ? 'You' : me.displayNameOf(deleted.by)} deleted this document, `
            : 'This document is gone'}
          {deleted && <Time at={deleted.time} />}.
        </span>
        {deleted && canWrite(me, partition) && <Button onClick={() => restore(me, partition, name)}>Restore</Button>}
      </div>
      {partition.documents.entry(path) && (
        <div class="callout">
          Another document has its path now.
          <Button onClick={() => goTo(me, { partition, path })}>Open that</Button>
        </div>
      )}
      {text && <Copyable label="Its last text" text={text} rows={16} />}
    </>
  );
}

export function DocumentPage(props: DocumentProps) {
  const me = useMe();
  const { partition, document } = props;
  const { panel } = useReview();
  const { name, path, format } = document;
  useLive((changed) =>
    partition.documents.subscribe((_list, changes) => changes.some(({ after }) => after?.id === name) && changed()),
  );
  const entry = document.exists ? partition.documents.entry(path) : undefined;
  const { onDrop, ...dragging } = dropTarget(me, { partition, path: parentOf(path) });
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a viewer has nothing in it to focus */}
      <main class="view" tabIndex={0} {...dragging} onDropCapture={onDrop}>
        <article class={`stack page document ${entry?.binary || format === 'code' ? 'wide' : ''}`}>
          <PlaceHeading place={{ partition, path }} />
          {!entry ? (
            <Deleted {...props} />
          ) : entry.binary ? (
            <BinaryFile partition={partition} entry={entry} />
          ) : document.rich ? (
            <RichDocument document={document} />
          ) : (
            <TextDocument {...props} entry={entry} />
          )}
        </article>
      </main>
      {panel && entry && !entry.binary && !document.rich && (
        <Boundary>
          <Panel subject={documentSubject(me, partition, document)} />
        </Boundary>
      )}
    </>
  );
}
