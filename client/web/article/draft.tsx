import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Replica, Section, Text } from '../../index.js';
import { Editor, type Place } from '../editor/editor.js';
import type { Mark } from '../editor/marks.js';
import { rangeOf, rootOf } from '../editor/positions.js';
import { lazy } from '../ui/lazy.js';
import { canEdit, useMe } from '../ui/live.js';
import { hueOf } from '../ui/people.js';
import type { ArticleState } from './controls.js';

const Markdown = lazy(async () => (await import('./markdown.js')).Markdown);

interface DraftProps {
  readonly text: Text;
  readonly label: string;
  readonly section?: Section;
  readonly state: ArticleState;
}

function marksOf(me: Replica, { text, section, state }: DraftProps): Mark[] {
  const marks: Mark[] = [];
  if (state.authors)
    for (const { from, to, author } of text.blame())
      marks.push({ from, to, class: `by ${hueOf(me, author)}`, title: author });
  for (const { id, passage } of section?.feedback.unresolved() ?? [])
    if (passage) marks.push({ ...passage, class: `commented ${id === state.thread ? 'chosen' : ''}`, thread: id });
  for (const { id, passage } of section?.suggestions.get() ?? [])
    if (passage) marks.push({ ...passage, class: 'contested', thread: id });
  const pending = state.selection && rangeOf(rootOf(me, text), state.selection.range);
  if (pending) marks.push({ ...pending, class: 'commented chosen' });
  return marks;
}

function Editing(props: DraftProps) {
  const me = useMe();
  const { text, label, section, state } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor | undefined>(undefined);
  const place = useRef<Place | undefined>(undefined);
  const root = rootOf(me, text);
  const editable = canEdit(me);

  // A reset gives a new root. The editor is bound anew, and the cursor stays where it was.
  useLayoutEffect(() => {
    if (!host.current) return;
    const created = new Editor(host.current, {
      me,
      root,
      editable,
      place: place.current,
      comment:
        section &&
        ((range) =>
          state.set({
            active: section.id,
            panel: true,
            tab: 'comments',
            thread: undefined,
            selection: { section: section.id, range },
          })),
      choose: (thread) => state.set(thread ? { thread, panel: true, tab: 'comments' } : { thread }),
    });
    editor.current = created;
    return () => {
      place.current = created.destroy();
    };
  }, [root, editable]);

  useLayoutEffect(() => {
    const hint = section?.description || (editable ? 'Start writing…' : 'Nothing is written yet.');
    editor.current?.show(label, hint, marksOf(me, props));
  });
  return <div ref={host} />;
}

/** An editor exists only near the viewport or while it has the focus. Elsewhere, plain text holds its place. */
export function Draft(props: DraftProps) {
  const box = useRef<HTMLDivElement>(null);
  // A section that was just added needs its editor at once, to take the cursor.
  const [near, setNear] = useState(props.section !== undefined && props.state.target?.id === props.section.id);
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
  const { text, state } = props;
  return (
    <div class="draft" ref={box}>
      {state.preview ? (
        <Markdown text={text.get()} />
      ) : near ? (
        <Editing {...props} />
      ) : (
        <div class="resting" style={{ minHeight: `${height.current}px` }}>
          {text.get()}
        </div>
      )}
    </div>
  );
}
