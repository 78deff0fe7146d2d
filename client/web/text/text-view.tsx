import type { Extension } from '@codemirror/state';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Replica } from '../../index.js';
import { Editor } from '../editor/editor.js';
import type { Mark } from '../editor/marks.js';
import type { Anchors } from '../editor/positions.js';
import { lazy } from '../ui/fallbacks.js';
import { useLive, useMe } from '../ui/live.js';
import { hueOf } from '../ui/people.js';
import { begunOn, fieldOn } from './begun-comments.js';
import { follow, headingIn, type Surroundings } from './links.js';
import { useReading } from './readings.js';
import { useRemovalNotice } from './removal.js';
import { type Review, useReview, useSuggesting } from './review.js';
import type { Subject } from './subject.js';

export const Markdown = lazy(async () => (await import('./markdown.js')).Markdown);

interface TextViewProps {
  readonly subject: Subject;
  /** For code: its indentation, and its highlighting, which may arrive later. */
  readonly language?: Extension | undefined;
  /** A passage to scroll to and highlight, as from a link. */
  readonly passage?: { readonly from: number; readonly to: number } | undefined;
  /** Takes the cursor, at the end, as soon as it is drawn. */
  readonly focused?: boolean | undefined;
  /** Where a preview's relative links and images lead. */
  readonly surroundings?: Surroundings | undefined;
}

/** Neighbours by one author for one reason share a byline, and a note stands once. The chosen one has its own. */
function suggestionMarks(me: Replica, { text, suggestions }: Subject, chosen: string | undefined): Mark[] {
  const all = suggestions?.get().toSorted((a, b) => a.index - b.index) ?? [];
  const whole = all.length > 1 ? text.get() : '';
  return all.map(({ id, author, note = '', index, passage, proposed }, nth) => {
    const last = all[nth - 1];
    const repeats = id !== chosen && last?.author === author && (last.note ?? '') === note;
    const isBeside = repeats && !whole.slice(last.index, index).includes('\n');
    return {
      from: index,
      to: passage?.to ?? index,
      proposed,
      class: `suggested ${hueOf(me, author)} ${id === chosen ? 'chosen' : ''}`,
      title: `Suggested by ${me.displayNameOf(author)}${note ? `: ${note}` : ''}`,
      thread: id,
      byline: isBeside ? undefined : { author: me.displayNameOf(author), note: repeats ? '' : shortened(note) },
    };
  });
}

/** A card in the panel has the whole note. */
const shortened = (note: string): string => note.replace(/\s+/g, ' ').replace(/^(.{80}).{2,}/u, '$1…');

function marksOf(me: Replica, subject: Subject, review: Review): Mark[] {
  const marks: Mark[] = [];
  if (review.authors)
    for (const { from, to, author } of subject.text.blame())
      marks.push({ from, to, class: `by ${hueOf(me, author)}`, title: me.displayNameOf(author) });
  for (const { id, passage } of subject.comments?.unresolved() ?? [])
    if (passage) marks.push({ ...passage, class: `commented ${id === review.thread ? 'chosen' : ''}`, thread: id });
  marks.push(...suggestionMarks(me, subject, review.thread));
  for (const { passage } of begunOn(subject, [review.begun]))
    if (passage) marks.push({ ...passage, class: 'commented chosen' });
  return marks;
}

function Editing(props: TextViewProps & { edited(): void }) {
  const { subject, language, passage, focused, surroundings, edited } = props;
  const latest = useRef(props);
  latest.current = props;
  const me = useMe();
  const review = useReview();
  const { set, wanted } = review;
  const [suggesting] = useSuggesting();
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor | undefined>(undefined);
  const selection = useRef<Anchors | undefined>(undefined);
  const { key, root, label, format, access, comments, suggestions } = subject;
  const suggests = access === 'suggest' || (access === 'edit' && suggesting);
  const mode = suggests ? (suggestions ? 'suggest' : 'read') : access;
  const open = { active: key, panel: true, tab: 'comments' };

  function showHeading(fragment: string): boolean {
    const heading = headingIn(latest.current.subject.text.get(), fragment);
    if (heading) editor.current?.reveal(heading);
    return heading !== undefined;
  }

  // A reset gives a new root. The editor is bound anew, and the cursor stays where it was.
  useLayoutEffect(() => {
    if (!host.current) return;
    const comment = (from: number, to: number): void =>
      set({ ...open, thread: undefined, begun: fieldOn(subject, from, to) });
    const created = new Editor(host.current, {
      me,
      root,
      mode,
      format,
      suggestions,
      selection: selection.current,
      comment: comments && access !== 'read' ? comment : undefined,
      edited,
      follow: (target) =>
        (target.startsWith('#') && showHeading(target.slice(1))) || follow(target, latest.current.surroundings),
      choose: (thread) => set(thread ? { ...open, thread } : { thread }),
    });
    editor.current = created;
    return () => {
      selection.current = created.destroy();
    };
  }, [root, mode, format]);

  useLayoutEffect(() => {
    const hint = subject.hint || (mode === 'read' ? 'Nothing is written yet.' : 'Start writing…');
    editor.current?.show({ label, hint, language, marks: marksOf(me, subject, review) });
    if (wanted?.key !== key) return;
    editor.current?.scrollTo(wanted);
    set({ wanted: undefined });
  });
  useLayoutEffect(() => void (passage && editor.current?.reveal(passage)), [key, passage?.from, passage?.to]);
  useLayoutEffect(() => void (surroundings?.fragment && showHeading(surroundings.fragment)), [surroundings?.fragment]);
  useLayoutEffect(() => void (focused && editor.current?.focusEnd()), [focused]);
  return <div ref={host} />;
}

/**
 * A text with its cursors, comments and suggestions. Its editor exists only near the viewport or while it has the
 * focus. Elsewhere, plain text holds its place.
 */
export function TextView(props: TextViewProps) {
  const { subject, passage, focused, surroundings } = props;
  const { key, text, format } = subject;
  const { preview, wanted, readings, set } = useReview();
  useLive((changed) => subject.subscribe(changed), [key]);
  const box = useRef<HTMLDivElement>(null);
  useReading(readings, subject, box);
  const edited = useRemovalNotice(subject, () => box.current?.contains(document.activeElement) === true);
  const needed = !!passage || !!focused || wanted?.key === key || subject.noun === 'document';
  const [near, setNear] = useState(needed);
  const height = useRef(0);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const observer = new IntersectionObserver(
      (entries) => {
        height.current = element.offsetHeight;
        setNear(entries.at(-1)?.isIntersecting === true || element.matches(':focus-within'));
      },
      { root: element.closest('main'), rootMargin: '600px 0px' },
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (!passage && !focused && wanted?.key !== key) return;
    setNear(true);
    set({ preview: false });
  }, [passage?.from, passage?.to, focused, wanted]);
  return (
    <div class={`draft ${format === 'code' ? 'code' : ''}`} data-text-key={key} ref={box}>
      {preview && format === 'prose' && !focused ? (
        <Markdown text={text.get()} surroundings={surroundings} />
      ) : near || needed ? (
        <Editing {...props} edited={edited} />
      ) : (
        <div class="resting" style={{ minHeight: `${height.current}px` }}>
          {text.get()}
        </div>
      )}
    </div>
  );
}
