import { useState } from 'preact/hooks';
import type { Article } from '../../index.js';
import { sectionSubject } from '../text/subject.js';
import { Field, Form } from '../ui/form.js';
import { Icon } from '../ui/icon.js';
import { canEdit, useMe } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import { Avatar } from '../ui/people.js';
import type { ArticleState } from './controls.js';
import { StatusIcon } from './status.js';

/** Moves a section one place up or down, if there is one. */
export function shift(article: Article, id: string, step: -1 | 1): void {
  const { sections } = article;
  const neighbour = sections[sections.findIndex((section) => section.id === id) + step]?.id;
  if (neighbour) article.section(id).move(step < 0 ? { before: neighbour } : { after: neighbour });
}

/** To the library, a title that has been added before names that section. A person who adds it again means a new one. */
function addNew(article: Article, title: string): string {
  const taken = new Set(article.sections.map(({ id }) => id));
  const { id } = article.add(title);
  let nth = 2;
  while (taken.has(`${id}.${nth}`)) nth++;
  return taken.has(id) ? article.add(title, { id: `${id}.${nth}` }).id : id;
}

export function AddSection({ state, label }: { state: ArticleState; label: string }) {
  const { article } = useMe();
  const { id = '', to } = state.target ?? {};
  // The new section's editor may have to be loaded. Until it has the cursor, what is typed here is passed on to it.
  const waiting = to === 'write' && article.has(id) ? article.section(id).draft : undefined;
  function add(title: string): void {
    if (waiting) waiting.append('\n');
    else if (title) state.goTo(addNew(article, title), 'write');
  }
  function passOn({ currentTarget: field }: { currentTarget: HTMLInputElement }): void {
    if (!waiting || !field.value) return;
    waiting.append(field.value);
    field.value = '';
  }
  return (
    <Form class="row muted add-section" field={`outline/${label}`} submit={(value) => add(value('title'))}>
      <Icon name="plus" />
      <Field name="title" label={label} onInput={passOn} />
    </Form>
  );
}

interface OutlineProps {
  readonly state: ArticleState;
  readonly showing: boolean;
  /** Loads the editor, so that it is there for the first key after a section is added. */
  prepare(): unknown;
}

export function Outline({ state, showing, prepare }: OutlineProps) {
  const me = useMe();
  const { article } = me;
  const { sections } = article;
  const editable = canEdit(me);
  const [drag, setDrag] = useState<{ id: string; over?: string; side?: 'before' | 'after' }>();
  // An approval is worked out at each reading, and is needed twice.
  const approvals = sections.map(({ approval }) => approval);
  const approved = sections.filter(({ status }, index) => status === 'complete' && !approvals[index]?.changed);
  const active = sections.find((section) => sectionSubject(me, section).key === state.active)?.id;
  const top = Math.min(...sections.map(({ level }) => level));

  function onKey(event: KeyboardEvent & { currentTarget: HTMLElement }, id: string): void {
    const { key, altKey, currentTarget } = event;
    if (key === 'F2') state.goTo(id, 'rename');
    if (!altKey || (key !== 'ArrowUp' && key !== 'ArrowDown')) return;
    event.preventDefault();
    void attempt(() => shift(article, id, key === 'ArrowUp' ? -1 : 1));
    // An element that is moved loses the focus.
    requestAnimationFrame(() => currentTarget.focus());
  }

  return (
    <nav class="outline" aria-label="Outline" onFocusIn={prepare}>
      <div class="row spread muted heading">
        Outline
        {sections.length > 0 && (
          <span title="Sections that are approved as they stand">
            {approved.length}/{sections.length}
          </span>
        )}
      </div>
      <ol>
        {sections.map(({ id, title, status, holder, level }, index) => (
          <li
            key={id}
            class={drag?.over === id ? `drop-${drag.side}` : undefined}
            draggable={editable}
            onDragStart={() => setDrag({ id })}
            onDragEnd={() => setDrag(undefined)}
            onDragOver={(event) => {
              if (!drag) return;
              event.preventDefault();
              const { y, height } = event.currentTarget.getBoundingClientRect();
              const side = event.clientY < y + height / 2 ? 'before' : 'after';
              if (drag.over !== id || drag.side !== side) setDrag({ id: drag.id, over: id, side });
            }}
            onDrop={() => drag?.side && attempt(() => article.section(drag.id).move({ [drag.side ?? 'after']: id }))}
          >
            <button
              type="button"
              class={`quiet depth-${Math.min(level - top, 2)}`}
              title={title}
              aria-current={showing && active === id ? 'true' : undefined}
              aria-keyshortcuts={editable ? 'Alt+ArrowUp Alt+ArrowDown F2' : undefined}
              onClick={() => state.goTo(id)}
              onDblClick={() => state.goTo(id, 'rename')}
              onKeyDown={(event) => editable && onKey(event, id)}
            >
              <StatusIcon status={status} approval={approvals[index]} />
              <span class="clip">{title}</span>
              {holder && <Avatar name={holder.member} title={`Held by ${me.displayNameOf(holder.member)}`} />}
            </button>
          </li>
        ))}
      </ol>
      {editable && <AddSection state={state} label="Add a section" />}
    </nav>
  );
}
